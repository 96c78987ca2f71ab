"""Runs of one script in a long text, found in NumPy, from which the shipped tokenizers make their `spans`."""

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
    """The kind of each character. ー counts as katakana."""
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
    """Every place of the stretches of `inside` that have one of the `places`, which are sorted."""
    if not len(places):
        return places
    edges = np.flatnonzero(np.diff(inside, prepend=False))
    found = edges.searchsorted(places, "right")
    found = found[np.diff(found, prepend=0) > 0]
    starts, lengths = edges.take(found - 1), edges.take(found) - edges.take(found - 1)
    return count_from(starts, lengths)


def count_from(starts: Array, lengths: Array) -> Array:
    """Each start and the numbers after it, so many in all."""
    return (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())  # type: ignore[no-any-return]


def separable_kinds(codes: Array) -> Array:
    """Like `kinds_of`, but OTHER spreads to all that a word with it may depend on: 1,000 and, in a whole part, 끝.5."""
    kinds = kinds_of(codes)
    others = np.flatnonzero(kinds == OTHER)
    is_number = (codes.take(others - 1) == ord(".")) & (kinds.take(others - 2, mode="clip") >= HANGUL)
    is_joined = (kinds.take(others + 1) >= HANGUL) & np.isin(codes.take(others), (ord("_"), 0x200D))
    kinds[stretches_with(others, (kinds != SPACE) & (kinds < HANGUL))] = OTHER
    kinds[stretches_with(others[is_number | is_joined], kinds != SPACE)] = OTHER
    return kinds


@functools.cache
def _kinds() -> Array:
    table = np.full(0x32400, OTHER, np.uint8)
    table[[code for code in range(0x3001) if chr(code).isspace()]] = SPACE
    table[list(string.ascii_letters.encode())], table[list(map(ord, ',.;:!?()"、。「」'))] = LETTER, PUNCTUATION
    for kind, ranges in enumerate((_words.HANGUL, _words.KANJI, _words.HIRAGANA, _words.KATAKANA), HANGUL):
        for first, last in re.findall("(.)(?:-(.))?", ranges):
            table[ord(first) : ord(last or first) + 1] = kind
    return table
