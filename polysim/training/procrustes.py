"""Finds the rotation that lays one set of word vectors over another (Conneau and others, 2018)."""

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.scoring.metrics import unit_rows
from polysim.scoring.top_k import top_k

_CSLS_NEIGHBOURS = 10
_FREQUENT = 10_000  # the most frequent words, whose vectors are reliable enough to guess translations and find hubs


def standardize(vectors: Floats) -> Floats:
    """Return the vectors scaled to length 1, centred, and scaled to length 1 again."""
    units = unit_rows(np.asarray(vectors, np.float32))
    return unit_rows(units - units.mean(axis=0))  # type: ignore[no-any-return]


def rotation(source: Floats, target: Floats, pairs: Ints) -> Floats:
    """Return the orthogonal map that best fits a dictionary, in which each pair is a source row and a target row."""
    return orthogonal_map(source[pairs[:, 0]], target[pairs[:, 1]])


def orthogonal_map(source: Floats, target: Floats) -> Floats:
    """Return the orthogonal matrix that takes each row of `source` nearest to the same row of `target`."""
    left, _, right = np.linalg.svd(source.T @ target, full_matrices=False)
    return left @ right  # type: ignore[no-any-return]


def refined(source: Floats, target: Floats, pairs: Ints, mapping: Floats) -> Floats:
    """Fit the map again, adding the frequent words that `mapping` makes each other's best translation."""
    mapped, frequent = source[:_FREQUENT] @ mapping, target[:_FREQUENT]
    forward = translations(mapped, mapped, frequent, 1)[:, 0]
    backward = translations(frequent, frequent, mapped, 1)[:, 0]
    mutual = np.flatnonzero(backward[forward] == np.arange(len(forward)))
    return rotation(source, target, np.concatenate([pairs, np.stack([mutual, forward[mutual]], axis=1)]))


def translations(queries: Floats, source: Floats, target: Floats, k: int) -> Ints:
    """Return the `k` best rows of `target` for each query by CSLS, which marks down words near many of `source`."""
    hubness = top_k(target, source[:_FREQUENT], _CSLS_NEIGHBOURS)[1].mean(axis=1, keepdims=True)
    # With one more column on each side, a dot product gives the CSLS score: 2 × cosine − hubness.
    extended = np.hstack([2 * queries, -np.ones((len(queries), 1), np.float32)])
    return top_k(extended, np.hstack([target, hubness]), k)[0]
