"""Character n-grams for Japanese and Korean, which need no dictionary and miss no word."""

import functools
from collections.abc import Callable
from operator import itemgetter

import polysim
from polysim_plugins._words import split_by_script


class Ngram:
    """Character n-grams over kana, kanji and Hangul; whole words for other scripts."""

    splits_on_whitespace = True

    def __init__(self, min_n: int = 1, max_n: int = 2, jamo: bool = False) -> None:
        if type(min_n) is not int or type(max_n) is not int or not 1 <= min_n <= max_n:
            raise polysim.PolysimError(
                f"ngram needs whole numbers with 1 <= min_n <= max_n, not min_n={min_n!r} and max_n={max_n!r}."
            )
        if not isinstance(jamo, bool):
            raise polysim.PolysimError(f"ngram's option jamo is true or false, not {jamo!r}.")
        self._min_n, self._max_n, self._jamo = min_n, max_n, jamo

    def __call__(self, text: str) -> list[str]:
        if text.isascii() and text.isalpha():
            return [text]
        if text.isascii() and text[:-1].isalpha() and text[-1] in ",.":
            return [text[:-1], text[-1]]
        tokens: list[str] = []
        for run, japanese, hangul in split_by_script(text):
            if hangul and self._jamo:
                run = polysim.to_jamo(run)
            if not (japanese or hangul) or len(run) <= self._min_n:
                tokens.append(run)
            else:
                cutter = _cached_cutter if len(run) <= 100 else _cutter
                tokens += cutter(len(run), self._min_n, self._max_n)(run)
        return tokens


def _cutter(length: int, min_n: int, max_n: int) -> Callable[[str], tuple[str, ...]]:
    """Cuts every n-gram out of a run of this length, which is over `min_n`, in one call."""
    spans = [(start, end) for start in range(length) for end in range(start + min_n, min(start + max_n, length) + 1)]
    return itemgetter(*(start if end == start + 1 else slice(start, end) for start, end in spans))


_cached_cutter = functools.cache(_cutter)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("ngram", Ngram)
