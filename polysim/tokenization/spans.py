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
    """In order of their starts. A span that is not `whole` is still to be split by the plugin."""

    starts: Ints
    ends: Ints
    whole: NDArray[np.bool_]


def spans_between_spaces(codes: Ints) -> Spans:
    edges = np.flatnonzero(np.diff(_IS_SPACE.take(codes, mode="clip"), prepend=True, append=True))
    return Spans(edges[::2], edges[1::2], np.zeros(len(edges) // 2, bool))


class SpanNumbers:
    """A hash table that takes a batch at a time. Spans with the same 64-bit hash count as the same."""

    def __init__(self) -> None:
        self._keys, self._numbers, self._count = np.zeros(0, np.uint64), np.zeros(0, np.int32), 0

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
        """The slot of each key, which is put into the first free one if it has none."""
        slots = (keys * GOLDEN >> np.uint64(65 - len(self._keys).bit_length())).view(np.int64)
        pending = np.flatnonzero(self._keys.take(slots) != keys)
        while len(pending):
            at, wanted = slots.take(pending), keys.take(pending)
            there = self._keys.take(at)
            self._keys[at] = np.where(there, there, wanted)
            pending = pending[self._keys.take(at) != wanted]
            slots[pending] = (slots.take(pending) + 1) & (len(self._keys) - 1)
        return slots

    def _make_room(self, more: int) -> None:
        if (needed := 3 * self._count + more + more // 2) >= len(self._keys):
            used = np.flatnonzero(self._keys)
            keys, numbers, size = self._keys.take(used), self._numbers.take(used), 2 << needed.bit_length()
            self._keys, self._numbers = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
            self._numbers[self._place(keys)] = numbers


def _hashes(text: str, codes: Ints, spans: Spans) -> Ints:
    """Never 0, which marks a free slot."""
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
    powers, inverses = (np.full(1 << bits, base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 2**64)))
    return powers * np.uint64(_BASE), inverses
