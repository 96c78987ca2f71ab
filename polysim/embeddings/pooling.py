"""From word vectors to sentence vectors."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np

from polysim.embeddings.quantizing import PackedTable
from polysim.ragged import Floats, Ints, Ragged

Table: TypeAlias = Floats | PackedTable

_BLOCK = 256  # rows gathered at a time, which then stay in the CPU's cache
_SIF_SMOOTHING = 1e-3


def weighted_sums(table: Table, rows: Ragged, weights: Floats | None = None) -> Floats:
    """For each text, the sum of its rows of `table`, each times its entry in `weights`.

    Texts of one length are done together, without padding, so a text's sum does not depend on its batch.
    """
    weights = np.ones(len(rows.values), np.float32) if weights is None else weights
    if isinstance(table, PackedTable):
        weights = weights * table.steps(rows.values)
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    lengths = rows.lengths
    order = lengths.argsort()
    changes = np.flatnonzero(lengths[order[1:]] != lengths[order[:-1]]) + 1
    for first, last in pairwise([0, *changes.tolist(), len(rows)] if len(rows) else []):
        length = int(lengths[order[first]])
        positions = rows.offsets[order[first:last], None] + np.arange(length)
        ids, factors, texts = rows.values[positions], weights[positions][:, None, :], order[first:last]
        together = _BLOCK // max(length, 1) or 1
        for start in range(0, last - first, together):
            group, total = slice(start, start + together), None
            for column in range(0, length, _BLOCK):
                span = slice(column, column + _BLOCK)
                part = factors[group, :, span] @ table.take(ids[group, span], 0).astype(
                    np.float32, copy=False
                )
                total = part if total is None else total + part
            if total is not None:
                sums[texts[group]] = total[:, 0]
    return sums


def gather(table: Table, rows: Ints) -> Floats:
    """Rows of a table as float32."""
    values = table.take(rows, 0).astype(np.float32, copy=False)
    if isinstance(table, PackedTable):
        values *= table.steps(rows)[:, None]
    return values


def sif_weights(counts: Ints | Floats, total: float | None = None) -> Floats:
    """Smooth inverse frequency, a / (a + p(word)), from Arora, Liang and Ma (2017)."""
    return (_SIF_SMOOTHING / (_SIF_SMOOTHING + counts / (total or counts.sum()))).astype(np.float32)


def remove_direction(vectors: Floats, direction: Floats) -> Floats:
    """Take away each row's part along a unit vector."""
    return vectors - np.einsum("ij,j->i", vectors, direction)[:, None] * direction  # type: ignore[no-any-return]
