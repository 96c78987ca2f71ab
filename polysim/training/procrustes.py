"""Finds the rotation that lays one set of word vectors over another (Conneau and others, 2018)."""

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.scoring.metrics import unit_rows
from polysim.scoring.top_k import top_k

_CSLS_NEIGHBOURS = 10
_FREQUENT = 10_000  # words whose vectors are sure enough to guess translations from, and to measure hubs by


def standardize(vectors: Floats) -> Floats:
    """Unit length, zero mean, and unit length again."""
    units = unit_rows(np.asarray(vectors, np.float32))
    return unit_rows(units - units.mean(axis=0))  # type: ignore[no-any-return]


def rotation(source: Floats, target: Floats, pairs: Ints) -> Floats:
    """`pairs` holds a source row and a target row each."""
    return orthogonal_map(source[pairs[:, 0]], target[pairs[:, 1]])


def orthogonal_map(source: Floats, target: Floats) -> Floats:
    """Orthogonal Procrustes, from each row of `source` to the same row of `target`."""
    left, _, right = np.linalg.svd(source.T @ target, full_matrices=False)
    return left @ right  # type: ignore[no-any-return]


def refined(source: Floats, target: Floats, pairs: Ints, turn: Floats) -> Floats:
    """One round: frequent words that are each other's best translation join the dictionary."""
    turned, frequent = source[:_FREQUENT] @ turn, target[:_FREQUENT]
    forward = translations(turned, turned, frequent, 1)[:, 0]
    backward = translations(frequent, frequent, turned, 1)[:, 0]
    mutual = np.flatnonzero(backward[forward] == np.arange(len(forward)))
    return rotation(source, target, np.concatenate([pairs, np.stack([mutual, forward[mutual]], axis=1)]))


def translations(queries: Floats, source: Floats, target: Floats, k: int) -> Ints:
    """The best rows of `target` by CSLS, which marks down hubs: words that are near to many in `source`."""
    hubness = top_k(target, source[:_FREQUENT], _CSLS_NEIGHBOURS)[1].mean(axis=1, keepdims=True)
    # 2 cos - hubness, as one dot product.
    extended = np.hstack([2 * queries, -np.ones((len(queries), 1), np.float32)])
    return top_k(extended, np.hstack([target, hubness]), k)[0]
