"""Every similarity and distance, for paired rows and for all against all. Rows are dense or CSR."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from polysim._utils.types import Floats
from polysim.errors import PolysimError, check_choice

Rows: TypeAlias = Any  # a 2-D NumPy array or a SciPy CSR array; SciPy is too slow to import for an annotation

_LARGE = 1_000_000  # a matrix of more cosines than this is computed in float32, for speed and memory
_NEAR_PAIRS_AT_A_TIME = 1 << 14


@dataclass(frozen=True)
class Metric:
    """A way to score rows against each other.

    Attributes:
        name: What users call it.
        score: `score(a, b, paired)` scores row i of `a` against row i of `b` if `paired`, and else all against all.
        is_distance: Whether a lower score means more alike.
        on_tokens: Whether it compares token counts, whatever the model, instead of the model's vectors.
        needs_scorer: Whether `score` gives only the cosine from which the model's scorer starts.
    """

    name: str
    score: Callable[[Rows, Rows, bool], Floats]
    is_distance: bool = False
    on_tokens: bool = False
    needs_scorer: bool = False


def get_metric(name: str, *, distance: bool | None = None) -> Metric:
    """Look a metric up by name. If `distance` is given, refuse a metric of the other kind."""
    check_choice("metric", name, METRICS)
    metric = METRICS[name]
    if distance is not None and metric.is_distance != distance:
        kind = "distance" if metric.is_distance else "similarity"
        raise PolysimError(f"{name!r} is a {kind}. Use polysim.{kind} for it.")
    return metric


def squared_norms(rows: Rows) -> Floats:
    if isinstance(rows, np.ndarray) or not rows.has_canonical_format:
        return dot_products(rows, rows, paired=True)
    return type(rows)((rows.data**2, rows.indices, rows.indptr), shape=rows.shape).sum(axis=1)  # type: ignore[no-any-return]


def unit_rows(rows: Rows) -> Rows:
    """Scale each row to length 1. A row of zeros stays so."""
    scales = _ratio(np.ones(1, np.float32), np.sqrt(squared_norms(rows))).astype(rows.dtype)
    if isinstance(rows, np.ndarray):
        return rows * scales[:, None]
    values = rows.data * scales.repeat(np.diff(rows.indptr))
    return type(rows)((values, rows.indices, rows.indptr), shape=rows.shape)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, giving 0 where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def dot_products(a: Rows, b: Rows, paired: bool = False) -> Floats:
    """Return the dot product of every row of `a` with every row of `b` or, if `paired`, with the same row of `b`."""
    if isinstance(a, np.ndarray):
        return np.einsum("ij,ij->i", a, b) if paired else a @ b.T  # type: ignore[no-any-return]
    return a.multiply(b).sum(axis=1) if paired else (a @ b.T).toarray()  # type: ignore[no-any-return]


def _products(a: Rows, b: Rows, paired: bool) -> tuple[Floats, Floats, Floats]:
    """Return a·b, a·a and b·b, shaped to broadcast. They are float64, so that equal rows score exactly alike."""
    if paired and isinstance(a, np.ndarray):  # einsum sums in float64 without copying the rows
        ab, aa, bb = (np.einsum("ij,ij->i", x, y, dtype=np.float64) for x, y in ((a, b), (a, a), (b, b)))
        return ab, aa, bb
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    return dot_products(a, b, paired), squared_norms(a) if paired else squared_norms(a)[:, None], squared_norms(b)


def _precise_dot(a: Rows, b: Rows, paired: bool) -> Floats:
    return dot_products(a.astype(np.float64, copy=False), b.astype(np.float64, copy=False), paired)


def _cosine(a: Rows, b: Rows, paired: bool) -> Floats:
    if not paired and a.shape[0] * b.shape[0] > _LARGE:
        units = unit_rows(a.astype(np.result_type(a.dtype, np.float32), copy=False))
        # b is scaled anew even if it is a, because NumPy takes a slower route for an array times its own transpose.
        cosines = dot_products(units, unit_rows(b.astype(units.dtype, copy=False)))
        return cosines.clip(-1, 1, out=cosines)
    ab, aa, bb = _products(a, b, paired)
    return _ratio(ab, np.sqrt(aa * bb)).clip(-1, 1)


def _jaccard(a: Rows, b: Rows, paired: bool) -> Floats:
    shared, in_a, in_b = _products(a.sign(), b.sign(), paired)
    return _ratio(shared, in_a + in_b - shared)


def _dice(a: Rows, b: Rows, paired: bool) -> Floats:
    shared, in_a, in_b = _products(a.sign(), b.sign(), paired)
    return _ratio(2 * shared, in_a + in_b)


def _ochiai(a: Rows, b: Rows, paired: bool) -> Floats:
    """Return the size of the multiset intersection over the geometric mean of the lengths.

    That is a cosine of 0/1 rows in which a token's first, second and later occurrences each have their own column.
    """
    max_counts = np.zeros(a.shape[1], np.int64)
    for counts in (a, b):
        np.maximum.at(max_counts, counts.indices, counts.data.astype(np.int64))
    first_columns = np.concatenate([[0], max_counts.cumsum()])

    def one_column_per_occurrence(counts: Rows) -> Rows:
        repeats = counts.data.astype(np.int64)
        ends = np.concatenate([[0], repeats.cumsum()])
        columns = (first_columns[counts.indices] - ends[:-1]).repeat(repeats) + np.arange(ends[-1])
        parts = (np.ones(len(columns)), columns, ends[counts.indptr])
        return type(counts)(parts, shape=(counts.shape[0], first_columns[-1]))

    return _cosine(one_column_per_occurrence(a), one_column_per_occurrence(b), paired)


def _euclidean(a: Rows, b: Rows, paired: bool) -> Floats:
    if paired:
        return np.sqrt(squared_norms(a.astype(np.float64) - b))
    ab, aa, bb = _products(a, b, paired)
    squares = aa + bb - 2 * ab
    # Near rows lose their digits in that subtraction, so they are measured directly.
    rows, columns = np.nonzero(squares < 1e-8 * (aa + bb))
    for start in range(0, len(rows), _NEAR_PAIRS_AT_A_TIME):
        near = slice(start, start + _NEAR_PAIRS_AT_A_TIME)
        squares[rows[near], columns[near]] = _euclidean(a[rows[near]], b[columns[near]], True) ** 2
    return np.sqrt(squares)


def _manhattan(a: Rows, b: Rows, paired: bool) -> Floats:
    a, b = a.astype(np.float64), b.astype(np.float64)
    if paired:
        return abs(a - b).sum(axis=1)  # type: ignore[no-any-return]
    if isinstance(a, np.ndarray):
        from scipy.spatial.distance import cdist

        return cdist(a, b, "cityblock")  # type: ignore[no-any-return]
    # Start from the distance of rows that share no column, then correct it for each column that they do share.
    distances: Floats = abs(a).sum(axis=1)[:, None] + abs(b).sum(axis=1)
    by_column = b.tocsc()
    for row in range(a.shape[0]):
        span = slice(a.indptr[row], a.indptr[row + 1])
        shared = by_column[:, a.indices[span]]
        x, y = a.data[span].repeat(np.diff(shared.indptr)), shared.data
        distances[row] -= np.bincount(shared.indices, abs(x) + abs(y) - abs(x - y), b.shape[0])
    return distances.clip(0)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("meaning", _cosine, needs_scorer=True),
        Metric("same", _cosine, needs_scorer=True),
        Metric("cosine", _cosine),
        Metric("dot", _precise_dot),
        Metric("jaccard", _jaccard, on_tokens=True),
        Metric("dice", _dice, on_tokens=True),
        Metric("ochiai", _ochiai, on_tokens=True),
        Metric("euclidean", _euclidean, is_distance=True),
        Metric("manhattan", _manhattan, is_distance=True),
    )
}
