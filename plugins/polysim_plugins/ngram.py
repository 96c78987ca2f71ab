"""Character n-grams for Japanese and Korean, which need no dictionary and miss no word."""

import numpy as np

import polysim
from polysim_plugins._runs import HANGUL, KANJI, OTHER, Array, Spans, count_from, runs, separable_kinds
from polysim_plugins._words import split_by_script

_LONGEST_IN_NUMPY = 8


class Ngram:
    """Character n-grams over kana, kanji and Hangul; whole words for other scripts."""

    splits_on_whitespace = True

    def __init__(self, min_n: int = 1, max_n: int = 2, jamo: bool = False) -> None:
        if type(min_n) is not int or type(max_n) is not int or not 1 <= min_n <= max_n <= 32:
            raise polysim.PolysimError(
                f"ngram needs whole numbers with 1 <= min_n <= max_n <= 32, not min_n={min_n!r} and max_n={max_n!r}."
            )
        if not isinstance(jamo, bool):
            raise polysim.PolysimError(f"ngram's option jamo is true or false, not {jamo!r}.")
        self._min_n, self._max_n, self._jamo = min_n, max_n, jamo
        self.spans = None if jamo or max_n > _LONGEST_IN_NUMPY else self._spans

    def __call__(self, text: str) -> list[str]:
        tokens: list[str] = []
        for run, japanese, hangul in split_by_script(text):
            if hangul and self._jamo:
                run = polysim.to_jamo(run)
            if not (japanese or hangul) or len(run) <= self._min_n:
                tokens.append(run)
            else:
                sizes = range(self._min_n, min(self._max_n, len(run)) + 1)
                tokens += [run[at : at + size] for at in range(len(run)) for size in sizes if at + size <= len(run)]
        return tokens

    def _spans(self, text: str, codes: Array) -> Spans:
        """Cut a whole batch in NumPy, into the same n-grams as the plain call and in the same order."""
        kinds = np.minimum(separable_kinds(codes), KANJI)  # kana and kanji are one kind here
        starts, ends, kinds = runs(kinds, kinds[:-1] != kinds[1:])
        lengths = ends - starts
        whole = kinds > OTHER
        if not (is_cut := (kinds >= HANGUL) & (lengths > self._min_n)).any():
            return starts, ends, whole
        # A row for each place where a token starts, and a column for each size.
        sizes = np.arange(self._min_n, self._max_n + 1)
        places = np.where(is_cut, lengths - self._min_n + 1, 1)
        firsts = places.cumsum() - places
        starts = count_from(starts, places)
        room = np.where(is_cut, ends, 0).repeat(places) - starts
        fits, all_ends = np.ones((len(starts), len(sizes)), bool), np.empty((len(starts), len(sizes)), np.int64)
        for column, size in enumerate(sizes):
            fits[:, column], all_ends[:, column] = room >= size, starts + size
        # A run that is not cut is one span, in the first column.
        fits[firsts[~is_cut], 0], all_ends[firsts[~is_cut], 0] = True, ends[~is_cut]
        cells = np.flatnonzero(fits)
        rows = cells // len(sizes)
        return starts.take(rows), all_ends.take(cells), whole.repeat(places).take(rows)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("ngram", Ngram)
