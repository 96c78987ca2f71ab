"""A table in four bits a number, an eighth of the size, at the cost of about 1% of noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from polysim.ragged import Floats, Ints

_STEP = 0.3352  # standard deviations between the 16 even levels that fit a normal distribution best


@dataclass(frozen=True)
class PackedTable:
    """Byte `j` of a row holds columns `j` (high half) and `j + width / 2`. A number is (code - 7.5) x scale."""

    codes: NDArray[np.uint8]
    scales: Floats

    @classmethod
    def pack(cls, table: Floats) -> Self:
        scales = (_STEP * np.sqrt(np.square(table).mean(axis=1))).astype(np.float16)
        levels = np.floor(table / np.maximum(scales.astype(np.float32), 1e-12)[:, None] + 8).clip(0, 15)
        high, low = np.hsplit(levels.astype(np.uint8), 2)
        return cls(high << 4 | low, scales)

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[0], 2 * self.codes.shape[1]

    def take(self, rows: Ints, axis: int = 0) -> NDArray[np.int8]:
        """Whole numbers, which `steps` turns into the values."""
        codes = self.codes.take(rows, axis)
        doubled = np.concatenate([codes >> 3 & 30, (codes + codes) & 30], axis=-1)
        return doubled.view(np.int8) - np.int8(15)

    def steps(self, rows: Ints) -> Floats:
        return self.scales[rows].astype(np.float32) / 2
