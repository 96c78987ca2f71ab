"""Several processes that train one model, each on its share of the spans, and merge their tables now and then."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import distributed

from polysim._utils.types import Floats
from polysim.errors import PolysimError
from polysim.kernels.sgd.replicas import CURVATURE, fair_shares

FULL_MERGE_EVERY = 8  # One merge in this many sends whole tables, and the others send only the busiest rows.
_BUSY_SHARE, _FEWEST_BUSY = 0.05, 5000  # the share of the rows that count as busy, and their least number
_ROWS_AT_A_TIME = 1 << 16


class ProcessGroup:
    """The ranks that torchrun started."""

    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()

    def gather(self, value: Any) -> list[Any]:
        """Return the value that each rank passed, in the order of the ranks."""
        values = [None] * self.size
        with _reporting_loss_of_rank():
            distributed.all_gather_object(values, value)
        return values

    def copy_from_first(self, tables: Sequence[torch.Tensor]) -> None:
        """Overwrite the tables of every rank with those of the first."""
        for table in tables:
            for rows in torch.split(table, _ROWS_AT_A_TIME):
                packed = rows.contiguous()
                with _reporting_loss_of_rank():
                    distributed.broadcast(packed, 0)
                rows.copy_(packed)


@contextmanager
def joined(device: torch.device) -> Iterator[ProcessGroup]:
    """Join the other ranks for the length of the block. A group that the caller has set up is used as it is."""
    if distributed.is_initialized():
        yield ProcessGroup()
        return
    if "WORLD_SIZE" not in os.environ:
        raise PolysimError("distributed is for a program that torchrun started. Start it so, or leave it out.")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup()
    finally:
        distributed.destroy_process_group()


class TableSynchronizer:
    """Keeps one table alike on all ranks. `scores` is that of the table's `RowLoad`."""

    def __init__(self, table: torch.Tensor, scores: Floats) -> None:
        self._table, self._agreed = table, table.clone()
        self._curvatures = torch.tensor(CURVATURE * scores, dtype=torch.float32, device=table.device)
        busy = min(len(table), max(_FEWEST_BUSY, int(_BUSY_SHARE * len(table))))
        # The busiest rows mostly come first, but a tree's root follows the words.
        self._busy = int(np.flatnonzero(scores > np.sort(scores)[-busy]).max(initial=busy - 1)) + 1
        self._rest_effort = 0.0

    def merge(self, effort: float, whole: bool) -> None:
        """Combine the ranks' changes to the busiest rows or, if `whole`, to all rows.

        `effort` is the number of samples that one rank has trained on since the last merge, times the learning rate.
        """
        self._rest_effort += effort
        self._merge_rows(0, self._busy, effort)
        if whole:
            self._merge_rows(self._busy, len(self._table), self._rest_effort)
            self._rest_effort = 0.0

    def _merge_rows(self, first: int, last: int, effort: float) -> None:
        """Add up the ranks' changes, damped so that a row which they all corrected does not overshoot."""
        for start in range(first, last, _ROWS_AT_A_TIME):
            rows = slice(start, min(start + _ROWS_AT_A_TIME, last))
            change = self._table[rows] - self._agreed[rows]
            # Once summed, the extra column counts the ranks that changed each row.
            totals = torch.cat([change, change.any(dim=1, keepdim=True)], dim=1)
            with _reporting_loss_of_rank():
                distributed.all_reduce(totals)
            pulls = (effort * self._curvatures[rows]).clamp(min=1e-12)
            shares = fair_shares(pulls, totals[:, -1].clamp(min=1), torch.expm1)
            self._agreed[rows] += shares[:, None] * totals[:, :-1]
            self._table[rows] = self._agreed[rows]


@contextmanager
def _reporting_loss_of_rank() -> Iterator[None]:
    """Turn a lost connection into a PolysimError.

    Wrap only one collective call in this, because Gloo reports the loss as a plain RuntimeError.
    """
    try:
        yield
    except RuntimeError as error:
        cause = str(error).partition("\n")[0][:200]
        raise PolysimError(f"Lost another rank ({cause}). Start the job again with --resume.") from error
