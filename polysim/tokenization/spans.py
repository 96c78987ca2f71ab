"""Tokens as spans of one long string, numbered in NumPy without making a Python string of each."""

import functools
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim._utils.hashing import GOLDEN
from polysim._utils.types import Ints

_BASE = int.from_bytes(os.urandom(8)) | 1  # random, so that no text can be made to collide
_LONGEST_HASHED = 64  # characters; a polynomial modulo 2**64 has collisions among longer strings, whatever its base
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])


class Spans(NamedTuple):
    """Stretches of a text, in order of their starts. One that is `whole` is a token; the plugin splits the others."""

    starts: Ints
    ends: Ints
    whole: NDArray[np.bool_]


def spans_between_spaces(codes: Ints) -> Spans:
    """Return the space-separated parts of a text, given as code points, as spans that are still to be split."""
    edges = np.flatnonzero(np.diff(_IS_SPACE.take(codes, mode="clip"), prepend=True, append=True))
    return Spans(edges[::2], edges[1::2], np.zeros(len(edges) // 2, bool))


class SpanNumbers:
    """Numbers distinct spans in a hash table with linear probing. Spans with the same 64-bit hash count as the same."""

    def __init__(self) -> None:
        self._keys, self._numbers = np.zeros(0, np.uint64), np.zeros(0, np.int32)
        self._count = 0

    def number(self, text: str, codes: Ints, spans: Spans) -> tuple[Ints, Ints]:
        """The number of each span, in first-seen order, and which spans are the first of a new number."""
        self._make_room(len(spans.starts))
        slots = self._place(_hashes(text, codes, spans))
        numbers = self._numbers.take(slots)
        new = np.flatnonzero(numbers < 0)
        slots = slots.take(new)
        self._numbers[slots[::-1]] = new[::-1]  # of repeated slots, the last assignment stands
        is_first = self._numbers.take(slots) == new
        firsts = new[is_first]
        self._numbers[slots[is_first]] = np.arange(self._count, self._count + len(firsts))
        numbers[new] = self._numbers.take(slots)
        self._count += len(firsts)
        return numbers, firsts

    def _place(self, keys: Ints) -> Ints:
        """Return the slot of each key. A new key is put into the first free slot from its own on."""
        slots = (keys * GOLDEN >> np.uint64(65 - len(self._keys).bit_length())).view(np.int64)
        pending = np.flatnonzero(self._keys.take(slots) != keys)
        while len(pending):
            at, wanted = slots.take(pending), keys.take(pending)
            occupants = self._keys.take(at)
            self._keys[at] = np.where(occupants, occupants, wanted)
            pending = pending[self._keys.take(at) != wanted]
            slots[pending] = (slots.take(pending) + 1) & (len(self._keys) - 1)
        return slots

    def _make_room(self, more: int) -> None:
        """Enlarge the table, if need be, so that it stays sparse even if `more` new spans come."""
        if (needed := 3 * self._count + more + more // 2) >= len(self._keys):
            used = np.flatnonzero(self._keys)
            keys, numbers = self._keys.take(used), self._numbers.take(used)
            size = 2 << needed.bit_length()
            self._keys, self._numbers = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
            self._numbers[self._place(keys)] = numbers


def _hashes(text: str, codes: Ints, spans: Spans) -> Ints:
    """Return a polynomial hash of each span, taken from running sums over the text. None is 0, a free slot's mark."""
    starts, ends, whole = spans
    powers, inverses = _powers(len(codes).bit_length())
    sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum((codes + 1) * powers[: len(codes)], out=sums[1:])
    hashes = (sums.take(ends) - sums.take(starts)) * inverses.take(starts)
    for long in np.flatnonzero(ends - starts > _LONGEST_HASHED).tolist():
        hashes[long] = hash(text[starts[long] : ends[long]]) % 2**64
    hashes += whole * GOLDEN
    return np.maximum(hashes, 1, out=hashes)


@functools.lru_cache(maxsize=2)
def _powers(bits: int) -> tuple[Ints, Ints]:
    """Return the first 2**bits powers of the base, and of its inverse modulo 2**64."""
    powers = np.full(1 << bits, _BASE, np.uint64).cumprod() * np.uint64(_BASE)
    return powers, np.full(1 << bits, pow(_BASE, -1, 2**64), np.uint64).cumprod()
