"""A thread's own copy of the busiest rows of a table.

Threads that write the same rows spend much of their time passing cache lines between cores. So each works
on a copy of the first rows, kept in spare rows of the same table, and adds its changes back after each span.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import kernel

CURVATURE = 0.1  # of the loss along a row, for one bag and one output; found by measuring


def fair_shares(pulls: Any, copies: Any, expm1: Callable[[Any], Any]) -> Any:
    """Every copy corrects the same error, so the sum of their changes would overshoot.

    This share of it is what they would do in turn: all of a rare row's change, and the mean of a busy one's.
    """
    return expm1(-copies * pulls) / (copies * expm1(-pulls))


class Replica:
    """Copies the first `len(pulls)` rows to `table[start:]`.

    `pulls` estimates how far a span moves each row towards its optimum at a rate of 1, as the exponent of
    the distance that remains.
    """

    def __init__(self, table: Floats, start: int, pulls: Floats, threads: int) -> None:
        self._start, self._pulls, self._threads = start, pulls, threads
        self._shared, self._copy = table[: len(pulls)], table[start : start + len(pulls)]
        self._before = self._shared.copy()
        self._copy[:] = self._before

    def redirect(self, rows: Ints) -> None:
        """Point row numbers at the copy."""
        _redirect(rows, len(self._pulls), self._start)

    def merge(self, rate: float) -> None:
        shares = fair_shares(np.maximum(rate * self._pulls, 1e-12), self._threads, np.expm1)
        _merge(self._shared, self._copy, self._before, shares.astype(np.float32))


@kernel
def _redirect(rows: Ints, copied: int, start: int) -> None:
    for at in range(len(rows)):
        rows[at] += start * (rows[at] < copied)


@kernel
def _merge(shared: Floats, copy: Floats, before: Floats, shares: Floats) -> None:
    for row in range(len(shares)):
        share = shares[row]
        for column in range(shared.shape[1]):
            value = shared[row, column] + share * (copy[row, column] - before[row, column])
            shared[row, column] = copy[row, column] = before[row, column] = value
