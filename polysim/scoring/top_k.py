"""The best matches of many queries, in blocks, so that memory does not grow with queries x candidates."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polysim._utils.cores import available_cores, limited_threads
from polysim._utils.memory import check_fits
from polysim._utils.types import Floats, Ints
from polysim.scoring.metrics import dot_products

Scorer: TypeAlias = Callable[[slice, slice], Floats]  # from a span of queries and one of candidates to their scores

_QUERY_BLOCK = 1024
_BLOCK_SCORES = 1 << 21  # which then stay in the CPU's cache
_WHOLE_ROW_SCORES = 1 << 23
_THREADS_FROM = 1 << 21  # scores in all


class Best:
    """For each query, the `k` best candidates so far: best first, and the earlier of equals first.

    Only scores above `floor` count. A place that is not filled has the row -1 and the score `floor`.
    """

    def __init__(self, queries: int, k: int, floor: float = -np.inf) -> None:
        check_fits(f"{k:,} results for each of {queries:,} queries", 12 * queries * k, "Ask for fewer.")
        self.rows: Ints = np.full((queries, k), -1, np.int64)
        self.scores: Floats = np.full((queries, k), floor, np.float32)

    def offer(self, scores: Floats, queries: slice, candidates: slice) -> None:
        """Few of a block's scores beat the k-th so far, so one comparison spares sorting the rest."""
        rows, kept, k = self.rows[queries], self.scores[queries], self.rows.shape[1]
        passing = scores > kept[:, -1:]
        if scores.shape[1] > 4 * k and np.count_nonzero(passing) > 2 * kept.size:
            # The k-th best of the maxima of some groups of columns is a bar that at least k clear.
            groups = np.linspace(0, scores.shape[1], 4 * k, endpoint=False).astype(np.int64)
            passing &= scores >= np.partition(np.maximum.reduceat(scores, groups, axis=1), -k, axis=1)[:, -k, None]
        query, place = where_true(passing)
        touched, entrants = np.unique(query, return_counts=True)
        all_rows = np.concatenate([rows[touched].ravel(), place + candidates.start])
        all_scores = np.concatenate([kept[touched].ravel(), scores[query, place]])
        order = np.lexsort((all_rows, -all_scores, np.concatenate([touched.repeat(k), query])))
        winners = order[((entrants + k).cumsum() - entrants - k)[:, None] + np.arange(k)]
        rows[touched], kept[touched] = all_rows[winners], all_scores[winners]


def where_true(mask: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The rows and columns, as from np.nonzero, which is many times slower on a matrix that is nearly all false."""
    if mask.flags.c_contiguous:
        return np.divmod(np.flatnonzero(mask), max(1, mask.shape[1]))
    return np.divmod(np.flatnonzero(mask.T), len(mask))[::-1]


def best_of(
    score: Scorer,
    queries: int,
    candidates: int,
    k: int,
    *,
    floor: float = -np.inf,
    whole_rows: bool = False,
    advance: Callable[[int], None] = lambda queries: None,
) -> Best:
    """Score every query against every candidate, on all cores. With `whole_rows`, a block has all the candidates."""
    best = Best(queries, min(k, candidates), floor)
    if not best.rows.size:
        return best
    threads = min(available_cores(), queries // 32) if queries * candidates >= _THREADS_FROM else 1
    threads = max(threads, 1)
    most = min(_QUERY_BLOCK, max(1, _WHOLE_ROW_SCORES // candidates)) if whole_rows else _QUERY_BLOCK
    height = -(-queries // (threads * -(-queries // (threads * most))))  # even shares for the threads
    width = candidates if whole_rows else max(k, _BLOCK_SCORES // height)

    def search(first: int) -> int:
        block = slice(first, min(first + height, queries))
        for start in range(0, candidates, width):
            span = slice(start, min(start + width, candidates))
            best.offer(score(block, span), block, span)
        return int(block.stop - block.start)

    if threads == 1:
        # BLAS spreads a large product over threads of its own.
        with limited_threads() if queries * candidates >= _THREADS_FROM else nullcontext():
            for first in range(0, queries, height):
                advance(search(first))
        return best
    pool = ThreadPoolExecutor(threads)
    with _thread_pools().limit(limits=1, user_api="blas"):
        try:
            for done in pool.map(search, range(0, queries, height)):
                advance(done)
        finally:
            pool.shutdown(cancel_futures=True)
    return best


def top_k(queries: Any, candidates: Any, k: int, excluded: Ints | None = None) -> tuple[Ints, Floats]:
    """For each query, the `k` candidates of highest dot product and those products, best first.

    Rows are dense or sparse. `excluded` has, for each query, candidates to leave out; if too few remain,
    the last scores are -inf.
    """

    def score(block: slice, span: slice) -> Floats:
        scores = dot_products(queries[block], candidates[span])
        if excluded is not None:
            query, place = np.nonzero((excluded[block] >= span.start) & (excluded[block] < span.stop))
            scores[query, excluded[block][query, place] - span.start] = -np.inf
        return scores

    best = best_of(score, queries.shape[0], candidates.shape[0], k)
    return best.rows, best.scores


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
