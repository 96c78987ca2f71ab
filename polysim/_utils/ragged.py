"""Rows of different lengths in one flat array: the token ids of many texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from polysim._utils.types import Ints

_CHUNK = 1 << 20  # values handled at a time, so that a corpus in a file is never copied whole


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths. Row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: Ints
    offsets: Ints

    @classmethod
    def from_lengths(cls, values: Ints, lengths: ArrayLike) -> Self:
        """Cut `values` into rows of the given lengths."""
        lengths = np.asarray(lengths, np.int64)
        offsets = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def one_each(cls, values: Ints) -> Self:
        """Make each value a row of its own."""
        return cls(values, np.arange(len(values) + 1))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls.from_lengths(np.empty(0, np.int32), [])
        values = np.concatenate([part.values for part in parts])
        return cls.from_lengths(values, np.concatenate([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def longest(self) -> int:
        """Return the length of the longest row."""
        starts = range(0, len(self), _CHUNK)
        return max((int(np.diff(self.offsets[start : start + _CHUNK + 1]).max()) for start in starts), default=0)

    def counts(self, size: int) -> Ints:
        """How often each number below `size` occurs."""
        counts = np.zeros(size, np.int64)
        for start in range(0, len(self.values), _CHUNK):
            np.add.at(counts, self.values[start : start + _CHUNK], 1)
        return counts

    def row_numbers(self) -> Ints:
        """The row that each value is in."""
        return np.arange(len(self)).repeat(self.lengths)

    def slice(self, start: int, stop: int) -> "Ragged":
        """Return the rows from `start` up to `stop`, without copying their values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: Ints) -> "Ragged":
        """The given rows, in the given order."""
        starts = self.offsets.take(rows)
        lengths = self.offsets[1:].take(rows) - starts
        if (lengths == 1).all():
            return Ragged.one_each(self.values.take(starts))
        offsets = Ragged.from_lengths(self.values, lengths).offsets
        positions = (starts - offsets[:-1]).repeat(lengths)
        positions += np.arange(len(positions))
        return Ragged(self.values.take(positions), offsets)

    def take_pairs(self, pairs: Ints) -> "Ragged":
        """The two rows of each given pair, where pair `i` is rows `2 * i` and `2 * i + 1`."""
        return self.take(np.column_stack([2 * pairs, 2 * pairs + 1]).ravel())

    def expand(self, table: "Ragged") -> "Ragged":
        """Replace each value with that row of `table`."""
        expanded = table.take(self.values)
        return Ragged(expanded.values, expanded.offsets[self.offsets])

    def drop_negative(self) -> "Ragged":
        """Remove the negative values, which shortens their rows."""
        kept = self.values >= 0
        if kept.all():
            return self
        return Ragged(self.values[kept], self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets))

    def renumber(self, new_numbers: Ints) -> "Ragged":
        """Look each value up in `new_numbers`, dropping those that map to -1."""
        return Ragged(new_numbers.take(self.values), self.offsets).drop_negative()
