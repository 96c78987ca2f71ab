"""Reads the parts of binary files. Memory grows only as bytes arrive, since a header may claim any size."""

import re
from collections.abc import Iterator
from io import BufferedReader

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polysim._utils.types import Ints

_CHUNK = 1 << 21
_LONGEST_WORD = 1 << 20  # bytes


class MalformedError(Exception):
    """A file cannot be read. `problem` is worded to follow the file's name."""

    def __init__(self, problem: str, remedy: str = "Download or export it again.") -> None:
        self.problem, self.remedy = problem, remedy


def read_exactly(file: BufferedReader, size: int) -> bytearray:
    """Read `size` bytes, or raise MalformedError if the file ends first."""
    data = bytearray()
    while len(data) < size:
        if not (chunk := file.read(min(_CHUNK, size - len(data)))):
            raise MalformedError(f"is cut short: {size - len(data):,} or more bytes are missing")
        data += chunk
    return data


def read_entries(file: BufferedReader, count: int, end: bytes, size: int) -> Iterator[tuple[list[bytes], Ints]]:
    """Read `count` entries that are each a word, the byte `end`, and `size` more bytes, and nothing after them.

    An entry has at least `size` + 1 bytes, so reading that many for each one that is left never passes the last.

    Yields:
        Batches of words, each with a matrix that has the `size` bytes of each word as a row.
    """
    entry = re.compile(b"([^%b]*)%b.{%d}|.+" % (end, end, size), re.DOTALL)  # .+ takes an unfinished last entry
    rest, left = b"", count
    while left:
        begun = len(rest) - rest.index(end) if end in rest else 0
        if not (chunk := file.read(min(_CHUNK, left * (size + 1) - begun))):
            raise MalformedError(f"is cut short: it has {count - left:,} of the {count:,} words that its header claims")
        rest += chunk
        if end not in rest[:_LONGEST_WORD]:
            if len(rest) >= _LONGEST_WORD:
                raise MalformedError(f"has no end to its word number {count - left + 1:,}")
            continue
        words = entry.findall(rest)
        ends = (np.fromiter(map(len, words), np.int64, len(words)) + size + 1).cumsum()
        ends = ends[ends <= len(rest)]
        if len(ends) and rest[ends[-1] - size - 1] != end[0]:  # an unfinished word, which matched as empty
            ends = ends[:-1]
        if len(ends):
            yield words[: len(ends)], sliding_window_view(np.frombuffer(rest, np.uint8), size)[ends - size]
            rest, left = rest[ends[-1] :], left - len(ends)
