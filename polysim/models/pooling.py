"""Pools the vectors of a text's tokens into one vector for the text."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.models.quantization import PackedTable

Table: TypeAlias = Floats | PackedTable

POOLINGS = ("sif", "mean")

_BLOCK = 1024  # this many rows are gathered at a time, so that they stay in the CPU's cache
_LONGEST_SUM = 512  # a longer text is summed in pieces, since a PackedTable's sums are exact up to this many rows
_SIF_SMOOTHING = 1e-3


def weighted_sums(table: Table, rows: Ragged, weights: Floats | None = None) -> Floats:
    """For each text, return the sum of its `rows` of `table`, each times its entry in `weights`.

    Texts of one length are summed together, without padding, so a text's sum does not depend on its batch.
    """
    weights = np.ones(len(rows.values), np.float32) if weights is None else weights
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    if not len(rows):
        return sums
    lengths = rows.lengths
    order = lengths.argsort()
    changes = np.flatnonzero(lengths[order[1:]] != lengths[order[:-1]]) + 1
    for first, last in pairwise([0, *changes.tolist(), len(rows)]):
        length = int(lengths[order[first]])
        batch_size = max(1, _BLOCK // max(length, 1))
        for start in range(first, last, batch_size):
            texts = order[start : min(start + batch_size, last)]
            for column in range(0, length, _LONGEST_SUM):
                positions = rows.offsets[texts, None] + np.arange(column, min(column + _LONGEST_SUM, length))
                block_rows, block_weights = rows.values.take(positions), weights.take(positions)
                if isinstance(table, PackedTable):
                    block = table.weighted_sums(block_rows, block_weights)
                else:
                    block = (block_weights[:, None, :] @ table.take(block_rows, axis=0))[:, 0]
                sums[texts] = sums[texts] + block if column else block
    return sums


def gather(table: Table, rows: Ints) -> Floats:
    """Return some rows of a table as float32, unpacking them if the table is quantized."""
    return table.unpack(rows) if isinstance(table, PackedTable) else table[rows]


def sif_weights(counts: Ints | Floats, total: float | None = None) -> Floats:
    """Weigh words by smooth inverse frequency, a / (a + p(word)), from Arora, Liang and Ma (2017)."""
    return (_SIF_SMOOTHING / (_SIF_SMOOTHING + counts / (total or counts.sum()))).astype(np.float32)


def remove_direction(vectors: Floats, direction: Floats) -> Floats:
    """Subtract from each row its projection onto the unit vector `direction`."""
    return vectors - np.einsum("ij,j->i", vectors, direction)[:, None] * direction  # type: ignore[no-any-return]


def damp_repeats(rows: Ragged) -> Floats:
    """Weigh each occurrence of a token so that n occurrences in one text count for the square root of n."""
    keys = rows.row_numbers() << 32 | rows.values
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (1 / np.sqrt(counts.astype(np.float32)))[places]
