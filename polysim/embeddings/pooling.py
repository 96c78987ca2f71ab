"""From word vectors to sentence vectors."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysim.ragged import Floats, Ints, Ragged

_BLOCK = 512  # rows gathered at a time, which then stay in the CPU's cache
_SIF_SMOOTHING = 1e-3


def weighted_sums(table: NDArray[Any], rows: Ragged, weights: Floats) -> Floats:
    """For each text, the sum of its rows of `table`, times the weight of each row.

    Texts of one length are done together, without padding, so a text's sum does not depend on its batch.
    """
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    lengths = rows.lengths
    order = np.argsort(lengths, kind="stable")
    edges = np.flatnonzero(np.diff(lengths[order], prepend=0, append=0)).tolist()
    for first, last in pairwise(edges):
        length = int(lengths[order[first]])
        together = max(1, _BLOCK // length)
        ids = rows.values[rows.offsets[order[first:last], None] + np.arange(length)]
        for start in range(0, last - first, together):
            texts = order[first:last][start : start + together]
            for column in range(0, length, _BLOCK):
                block = ids[start : start + together, column : column + _BLOCK]
                vectors = table.take(block, axis=0).astype(np.float32, copy=False)
                sums[texts] += (weights[block][:, None, :] @ vectors)[:, 0]
    return sums


def sif_weights(counts: Ints) -> Floats:
    """Smooth inverse frequency, a / (a + p(word)), from Arora, Liang and Ma (2017)."""
    return (_SIF_SMOOTHING / (_SIF_SMOOTHING + counts / counts.sum())).astype(np.float32)  # type: ignore[no-any-return]


def remove_direction(vectors: Floats, direction: Floats) -> Floats:
    """Take away each row's part along a unit vector."""
    return vectors - np.einsum("ij,j->i", vectors, direction)[:, None] * direction  # type: ignore[no-any-return]
