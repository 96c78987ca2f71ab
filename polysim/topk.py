"""The best matches of many queries, in blocks, so that memory does not grow with queries x candidates."""

from typing import Any

import numpy as np

from polysim.ragged import Floats, Ints

_QUERY_BLOCK = 512
_BLOCK_SCORES = 1 << 22


def top_k(queries: Any, candidates: Any, k: int, excluded: Ints | None = None) -> tuple[Ints, Floats]:
    """For each query, the `k` candidates of highest dot product and those products, best first.

    Rows are dense or sparse. `excluded` has, for each query, candidates to leave out; if too few remain,
    the last scores are -inf.
    """
    k = min(k, candidates.shape[0])
    best = np.empty((queries.shape[0], k), np.int64)
    scores = np.empty((queries.shape[0], k), np.float32)
    for start in range(0, queries.shape[0] if k else 0, _QUERY_BLOCK):
        block = slice(start, start + _QUERY_BLOCK)
        skip = None if excluded is None else excluded[block]
        best[block], scores[block] = _top_k_of_block(queries[block], candidates, k, skip)
    return best, scores


def _top_k_of_block(queries: Any, candidates: Any, k: int, excluded: Ints | None) -> tuple[Ints, Floats]:
    found, found_scores = [], []
    width = max(k, _BLOCK_SCORES // queries.shape[0])
    for start in range(0, candidates.shape[0], width):
        scores = queries @ candidates[start : start + width].T
        scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
        if excluded is not None:
            query, place = np.nonzero((excluded >= start) & (excluded < start + scores.shape[1]))
            scores[query, excluded[query, place] - start] = -np.inf
        kept = min(k, scores.shape[1])
        best = scores.argmax(1)[:, None] if k == 1 else np.argpartition(scores, -kept, axis=1)[:, -kept:]
        found.append(best + start)
        found_scores.append(np.take_along_axis(scores, best, 1))
    best, scores = np.hstack(found), np.hstack(found_scores)
    order = np.lexsort((best, -scores))[:, :k]
    return np.take_along_axis(best, order, 1), np.take_along_axis(scores, order, 1)
