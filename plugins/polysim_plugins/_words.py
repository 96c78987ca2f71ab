"""What the shipped tokenizers agree a word is, outside Japanese and Korean."""

import functools
from collections.abc import Iterable
from itertools import pairwise

import regex

# Signs that change a word's meaning stay attached: -5 is not 5, .5 is not 5, and C# is not C.
_NUMBER_START = r"(?:(?<![\p{Latin}\p{N})\]%−\-])[−\-]\.?|(?<![\p{L}\p{N}.)\]])\.)(?=\d)"
_NAME_END = r"(?<=\p{Latin})(?:#|\+\+)(?![\p{Latin}+#])"
_JAPANESE = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー]&&\w]"
HANGUL = r"[\p{Hangul}&&\w]"
_LETTER = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*"
_JOINER = r"(?:(?<=\d)[.,](?=\d)|(?<=\p{L})['’](?=\p{L})|_+)"
# A word or a number, or any other character on its own, with its marks.
OTHER_WORD = (
    rf"(?:{_NUMBER_START})?{_LETTERS}(?:{_JOINER}{_LETTERS})*(?:{_NAME_END})?"
    r"|\p{Regional_Indicator}{2}|[^\s\x1c-\x1f](?:\u200d\p{Extended_Pictographic}|[\p{M}\p{Emoji_Modifier}])*"
)
_HAS_SIGN = regex.compile(r"[−.-]\d|#|\+\+")


def split_by_script(text: str) -> list[tuple[str, str, str]]:
    """Triples with one of three set: a Japanese run, a Hangul run, or a word of any other script."""
    return [("", "", text)] if text.isascii() and text.isalpha() else _runs().findall(text)


def cut_at_icu_boundaries(text: str, boundaries: Iterable[int]) -> list[str]:
    """Cut a text where ICU says. ICU counts UTF-16 units, in which emoji and rare kanji are two long."""
    cuts = [0, *boundaries]
    if cuts[-1] != len(text):
        cuts = _to_code_points(text, cuts)
    if _HAS_SIGN.search(text):
        attached = {cut for sign in _signs().finditer(text) for cut in _cuts_beside(sign)}
        cuts = [cut for cut in cuts if cut not in attached]
    return " ".join([text[start:end] for start, end in pairwise(cuts)]).split()


@functools.cache
def _runs() -> regex.Pattern[str]:
    return regex.compile(f"({_JAPANESE}+)|({HANGUL}+)|({OTHER_WORD})", regex.VERSION1)


@functools.cache
def _signs() -> regex.Pattern[str]:
    return regex.compile(f"(?P<before>{_NUMBER_START})|{_NAME_END}")


def _cuts_beside(sign: regex.Match[str]) -> range:
    shift = 1 if sign["before"] else 0
    return range(sign.start() + shift, sign.end() + shift)


def _to_code_points(text: str, cuts: list[int]) -> list[int]:
    positions = []
    for position, character in enumerate(text):
        positions += [position, position] if character > "\uffff" else [position]
    positions.append(len(text))
    return [positions[cut] for cut in cuts]
