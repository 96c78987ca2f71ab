"""Draws GloVe's samples from a matrix of counts. A cell is drawn as often as GloVe would weigh it.

The torch form is `DeviceCooccurrences` in `device.py`.
"""

import math
from typing import NamedTuple

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import kernel
from polysim.kernels.rng import random_bits

BLOCK = 256  # this many neighbouring cells are read together
_EXPONENT = 0.75  # GloVe weighs a count x below x_max by (x / x_max) to this power
_THRESHOLD_BITS = 12
LONGEST_SAMPLE = 6  # a sample has at most this many cells, since all its gradients come from the same old vector
_U = np.uint64  # unsigned indices spare Numba's check for negative ones


class Cooccurrences(NamedTuple):
    """A CSR matrix of the logarithms of counts."""

    logs: Floats
    columns: Ints
    row_offsets: Ints
    biases: Floats
    thresholds: Floats  # a cell is drawn when its logarithm exceeds a random one of them


def thresholds_for(x_max: float) -> Floats:
    """Return thresholds with which a count x is drawn with the probability min(1, (x / x_max) ** 0.75)."""
    chances = (np.arange(1 << _THRESHOLD_BITS) + 0.5) / (1 << _THRESHOLD_BITS)
    return (np.log(x_max) + np.log(chances) / _EXPONENT).astype(np.float32)  # type: ignore[no-any-return]


@kernel
def fit_biases(cells: Cooccurrences, x_max: float, weights: Floats) -> None:
    """Improve the biases by one sweep of weighted least squares, as if all vectors were zero.

    It also fills `weights` with the sum of the weights of each row's cells.
    """
    logs, columns, row_offsets, biases, _ = cells
    ceiling = math.log(x_max)
    for row in range(len(biases)):
        total = residuals = own = 0.0
        for at in range(row_offsets[row], row_offsets[row + 1]):
            weight = math.exp(np.float32(_EXPONENT * min(0, logs[_U(at)] - ceiling)))
            total += weight
            own += weight * (columns[_U(at)] == row)  # on the diagonal the bias counts twice
            residuals += weight * (logs[_U(at)] - biases[row] - biases[_U(columns[_U(at)])])
        weights[row] = total
        if total:
            biases[row] += residuals / (total + own)


@kernel
def draw_cooccurrences(
    cells: Cooccurrences,
    starts: Ints,
    rows: Ints,
    seed: np.uint64,
    inputs: Ints,
    outputs: Ints,
    labels: Floats,
    offsets: Ints,
) -> int:
    """Fill `inputs`, `outputs`, `labels` and `offsets` with samples, and return how many there are.

    They are drawn from the blocks of cells that begin at `starts`. `rows` has the matrix row of each of those starts.
    """
    logs, columns, row_offsets, biases, thresholds = cells
    state, count, filled = seed, 0, 0
    for block in range(len(starts)):
        start, row = starts[block], rows[block]
        stop = min(start + BLOCK, len(logs))
        while start < stop:
            done, row_end = filled, min(stop, row_offsets[row + 1])
            for at in range(start, row_end):
                state, bits = random_bits(state)
                outputs[_U(filled)], labels[_U(filled)] = columns[_U(at)], logs[_U(at)]
                filled += logs[_U(at)] > thresholds[bits >> _U(64 - _THRESHOLD_BITS)]
            for at in range(done, filled):
                labels[_U(at)] -= biases[_U(row)] + biases[_U(outputs[_U(at)])]
            while done < filled:
                done = min(filled, done + LONGEST_SAMPLE)
                inputs[_U(count)] = row
                count += 1
                offsets[_U(count)] = done
            start, row = row_end, row + 1
    return count
