"""A table of which each training step reads and updates only a few rows."""

import numpy as np
import torch
from torch.nn import functional

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints

_ADAGRAD_FLOOR = 1e-2  # keeps a row's first tiny gradient from being a full step


class SparseRows:
    """Sums rows of `table`, and updates the rows that a batch touches by row-wise Adagrad."""

    def __init__(self, table: torch.Tensor) -> None:
        self.table = table
        self.squared_gradients = torch.full((len(table),), _ADAGRAD_FLOOR, device=table.device)

    def state(self, prefix: str = "") -> dict[str, torch.Tensor]:
        """Return the tensors that a checkpoint keeps, by name."""
        return {f"{prefix}table": self.table, f"{prefix}squares": self.squared_gradients}

    def update(self, rows: Ragged, gradients: torch.Tensor, rate: float) -> None:
        """Take a step, given the gradients of `sum_rows(self.table, rows)`."""
        # Autograd's sparse gradient would have a row for each occurrence. This has one for each row touched.
        touched, sums_of_rows = invert(rows)
        places, gradients = self._to_device(touched), sum_rows(gradients, sums_of_rows)
        squares = self.squared_gradients[places] + torch.linalg.vector_norm(gradients, dim=1).square()
        self.squared_gradients[places] = squares
        self.table.index_add_(0, places, gradients.mul_(-rate * squares.rsqrt()[:, None]))

    def _to_device(self, array: Ints) -> torch.Tensor:
        return torch.from_numpy(array).to(self.table.device, torch.int64)


def sum_rows(table: torch.Tensor, rows: Ragged) -> torch.Tensor:
    """Return, for each row of `rows`, the sum of the table's rows that it names."""
    values, starts = (torch.from_numpy(ints).to(table.device, torch.int64) for ints in (rows.values, rows.offsets[:-1]))
    return functional.embedding_bag(values, table, starts.contiguous(), mode="sum")


def invert(texts: Ragged) -> tuple[Ints, Ragged]:
    """Return the distinct rows of the texts, and for each of those the texts that have it."""
    keys = np.sort(texts.values.astype(np.int64) << 32 | texts.row_numbers())
    starts = np.flatnonzero(np.diff(keys >> 32, prepend=-1))
    return keys[starts] >> 32, Ragged(keys & 0xFFFFFFFF, np.append(starts, len(keys)))


def drop_out(rows: Ragged, share: float, random: np.random.Generator) -> Ragged:
    """Leave out about this share of the values of each row that has more than two."""
    is_dropped = (random.random(len(rows.values), np.float32) < share) & (rows.lengths > 2).repeat(rows.lengths)
    return Ragged(np.where(is_dropped, -1, rows.values), rows.offsets).drop_negative()
