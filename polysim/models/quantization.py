"""Quantizes a table of vectors to four bits a number: an eighth of the size, at the cost of about 1% of noise."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats, Ints

_MOST_UNITS = 1023  # a scale is at most this many units, so that a sum of 512 rows fits in float32's 24 bits
_STEP = 0.3352  # standard deviations between the 16 even levels that fit a normal distribution best


@dataclass(frozen=True)
class PackedTable:
    """A table of vectors with a four-bit code for each number and a scale for each row.

    Byte `j` of a row holds columns `j` (high half) and `j + width / 2`. A number is (code - 7.5) x scale.
    Scales, and the weights of a sum, are rounded to whole multiples of `unit`, a power of two. Sums are then
    exact in float32, so they do not depend on the order of adding.
    """

    codes: NDArray[np.uint8]
    scales: Floats
    unit: float

    @classmethod
    def pack(cls, table: Floats) -> Self:
        """Quantize a float table that has an even number of columns."""
        scales = _STEP * np.sqrt(np.square(table).mean(axis=1))
        unit = 2.0 ** math.ceil(math.log2(max(scales.max(), 1e-9) / _MOST_UNITS))
        scales = np.rint(scales / unit) * unit
        levels = np.floor(table / np.maximum(scales, unit)[:, None] + 8).clip(0, 15)
        high, low = np.hsplit(levels.astype(np.uint8), 2)
        return cls(high << 4 | low, scales.astype(np.float32), unit)

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[0], 2 * self.codes.shape[1]

    def weighted_sums(self, rows: Ints, weights: Floats) -> Floats:
        """For each row of `rows`, the sum of the table's rows that it names, times `weights`."""
        weights = (np.rint(weights * self.scales[rows] / self.unit) * self.unit)[:, None, :]
        codes = self.codes.take(rows, axis=0)
        high, low = weights @ (codes & 0xF0).astype(np.float32), weights @ (codes & 0x0F).astype(np.float32)
        return np.concatenate([high / 16, low], axis=2)[:, 0] - 7.5 * weights.sum(axis=2)  # type: ignore[no-any-return]

    def unpack(self, rows: Ints) -> Floats:
        """Return some rows as float32."""
        codes = self.codes[rows]
        levels = np.concatenate([codes >> 4, codes & 0x0F], axis=1).astype(np.float32)
        return (levels - 7.5) * self.scales[rows, None]
