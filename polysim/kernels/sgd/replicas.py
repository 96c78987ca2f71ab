"""A thread's own copy of the busiest rows of a table.

Threads that write the same rows spend much of their time passing cache lines between cores. So each works
on a copy of the first rows, kept in spare rows of the same table, and adds its changes back after each span.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import kernel

CURVATURE = 0.1  # the loss's measured second derivative along a row, for one bag and one output


def fair_shares(pulls: Any, copies: Any, expm1: Callable[[Any], Any]) -> Any:
    """Return the factor by which to scale each row's change, when several copies of the row learn at once.

    Every copy corrects the same error, so the sum of their changes would overshoot. Scaled, it is what they would do
    in turn: the whole sum for a rare row, and the mean for a busy one. `pulls` is as in `Replica`, times the
    learning rate, and `expm1` is NumPy's or torch's, to suit the arrays.
    """
    return expm1(-copies * pulls) / (copies * expm1(-pulls))


class Replica:
    """One thread's copy of the first `len(pulls)` rows of a table, which is kept at `table[start:]`.

    `pulls` estimates how far one span moves each row: at a learning rate of 1, the row's distance from its optimum
    shrinks by the factor exp(-pull).
    """

    def __init__(self, table: Floats, start: int, pulls: Floats, threads: int) -> None:
        self._start, self._pulls, self._threads = start, pulls, threads
        self._shared, self._copy = table[: len(pulls)], table[start : start + len(pulls)]
        self._before = self._shared.copy()
        self._copy[:] = self._before

    def redirect(self, rows: Ints) -> None:
        """Change the numbers of copied rows, in place, to those of their copies."""
        _redirect(rows, len(self._pulls), self._start)

    def merge(self, rate: float) -> None:
        """Add this thread's changes to the shared rows, and refresh the copy with the other threads' changes."""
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
