"""Finds runs of one kind of character in NumPy, from which the shipped tokenizers make their `spans`.

A `spans` method states its tokenizer's rule a second time, for speed on large batches. It decides only the common
cases, and marks the rest as not whole, which leaves them to the tokenizer's plain call.
"""

import functools
import re
import string
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polysim_plugins import _words

Array: TypeAlias = NDArray[Any]
Spans: TypeAlias = tuple[Array, Array, Array]

# A run of OTHER is left to the regular expressions. LETTER and PUNCTUATION are only the commonest.
SPACE, OTHER, LETTER, PUNCTUATION, HANGUL, KANJI, HIRAGANA, KATAKANA = range(8)


def kinds_of(codes: Array) -> Array:
    """Return the kind of each code point. The long-vowel mark ー counts as katakana."""
    return _kinds().take(codes, mode="clip")


def runs(kinds: Array, changes: Array) -> Spans:
    """The start, the end and the first kind of each run that is not of spaces. The text ends in a space.

    `changes` says which characters end a run. Punctuation always does.
    """
    ends = np.flatnonzero(changes | (kinds[:-1] == PUNCTUATION)) + 1
    starts = np.concatenate([[0], ends])[:-1]
    first_kinds = kinds.take(starts)
    kept = np.flatnonzero(first_kinds != SPACE)
    return starts.take(kept), ends.take(kept), first_kinds.take(kept)


def stretches_with(places: Array, inside: Array) -> Array:
    """Find the stretches where `inside` is true that hold one of the sorted `places`, and return all their places."""
    if not len(places):
        return places
    edges = np.flatnonzero(np.diff(inside, prepend=False))
    found = edges.searchsorted(places, "right")
    found = found[np.diff(found, prepend=0) > 0]
    starts, lengths = edges.take(found - 1), edges.take(found) - edges.take(found - 1)
    return count_from(starts, lengths)


def count_from(starts: Array, lengths: Array) -> Array:
    """Return the ranges with these starts and lengths, end to end: [3, 7] and [2, 3] give [3, 4, 7, 8, 9]."""
    return (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())  # type: ignore[no-any-return]


def separable_kinds(codes: Array) -> Array:
    """Return the kind of each code point, with OTHER for all that is too intricate to cut here.

    An OTHER character can join its neighbours into one token, as in 1,000, so it spreads to the Latin letters and
    punctuation around it. Where the token also depends on Hangul or Japanese, as in 끝.5, it spreads up to the spaces.
    """
    kinds = kinds_of(codes)
    others = np.flatnonzero(kinds == OTHER)
    is_number = (codes.take(others - 1) == ord(".")) & (kinds.take(others - 2, mode="clip") >= HANGUL)
    is_joined = (kinds.take(others + 1) >= HANGUL) & np.isin(codes.take(others), (ord("_"), 0x200D))
    kinds[stretches_with(others, (kinds != SPACE) & (kinds < HANGUL))] = OTHER
    kinds[stretches_with(others[is_number | is_joined], kinds != SPACE)] = OTHER
    return kinds


@functools.cache
def _kinds() -> Array:
    """Return the table from code point to kind. Its last entry, OTHER, also serves all higher code points."""
    table = np.full(0x32400, OTHER, np.uint8)
    table[[code for code in range(0x3001) if chr(code).isspace()]] = SPACE
    table[list(map(ord, string.ascii_letters))] = LETTER
    table[list(map(ord, ',.;:!?()"、。「」'))] = PUNCTUATION
    for kind, ranges in enumerate((_words.HANGUL, _words.KANJI, _words.HIRAGANA, _words.KATAKANA), HANGUL):
        for first, last in re.findall("(.)(?:-(.))?", ranges):
            table[ord(first) : ord(last or first) + 1] = kind
    return table
