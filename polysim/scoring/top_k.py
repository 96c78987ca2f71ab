"""The best matches of many queries, in blocks, so that memory does not grow with queries x candidates."""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polysim._utils.cores import available_cores, limited_threads
from polysim._utils.memory import check_fits
from polysim._utils.types import Floats, Ints
from polysim.scoring.metrics import Rows, dot_products

Scorer: TypeAlias = Callable[[slice, slice], Floats]  # from a span of queries and one of candidates to their scores

_QUERY_BLOCK = 1024
_BLOCK_SCORES = 1 << 21  # a block of this many scores stays in the CPU's cache
_WHOLE_ROW_SCORES = 1 << 23  # the size of a block that must hold every candidate
_THREADS_FROM = 1 << 21  # a search with fewer scores than this is not worth starting threads for

_blas_limit_lock = threading.Lock()


class Best:
    """For each query, the `k` best candidates so far, best first. Of two with equal scores, the earlier comes first.

    Only scores above `floor` count. A place that is not filled has the row -1 and the score `floor`.
    """

    def __init__(self, queries: int, k: int, floor: float = -np.inf) -> None:
        check_fits(f"{k:,} results for each of {queries:,} queries", 12 * queries * k, "Ask for fewer.")
        self.rows: Ints = np.full((queries, k), -1, np.int64)
        self.scores: Floats = np.full((queries, k), floor, np.float32)

    def offer(self, scores: Floats, queries: slice, candidates: slice) -> None:
        """Merge a block of scores, of these queries against these candidates, into the best so far.

        Few of a block's scores beat the k-th best so far, so only those that do are sorted.
        """
        rows, kept, k = self.rows[queries], self.scores[queries], self.rows.shape[1]
        passing = scores > kept[:, -1:]
        if scores.shape[1] > 4 * k and np.count_nonzero(passing) > 2 * kept.size:
            # Too many passed. Split the columns into groups: at least k scores reach the k-th highest group maximum.
            groups = np.linspace(0, scores.shape[1], 4 * k, endpoint=False).astype(np.int64)
            passing &= scores >= np.partition(np.maximum.reduceat(scores, groups, axis=1), -k, axis=1)[:, -k, None]
        query, column = where_true(passing)
        changed, new_counts = np.unique(query, return_counts=True)
        all_rows = np.concatenate([rows[changed].ravel(), column + candidates.start])
        all_scores = np.concatenate([kept[changed].ravel(), scores[query, column]])
        # Sort the old and the new together, by query and then by score, and keep the first k of each query.
        order = np.lexsort((all_rows, -all_scores, np.concatenate([changed.repeat(k), query])))
        winners = order[((new_counts + k).cumsum() - new_counts - k)[:, None] + np.arange(k)]
        rows[changed], kept[changed] = all_rows[winners], all_scores[winners]


def where_true(mask: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Return the rows and columns of the true cells. np.nonzero is many times slower when nearly all are false."""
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
    """Score every query against every candidate, on all cores, and keep each query's `k` best above `floor`.

    With `whole_rows`, each call of `score` gets all the candidates. `advance` is told how many more queries are done.
    """
    best = Best(queries, min(k, candidates), floor)
    if not best.rows.size:
        return best
    is_large = queries * candidates >= _THREADS_FROM
    threads = max(1, min(available_cores(), queries // 32)) if is_large else 1
    max_height = min(_QUERY_BLOCK, max(1, _WHOLE_ROW_SCORES // candidates)) if whole_rows else _QUERY_BLOCK
    blocks_per_thread = math.ceil(queries / (threads * max_height))
    height = math.ceil(queries / (threads * blocks_per_thread))
    width = candidates if whole_rows else max(k, _BLOCK_SCORES // height)

    def search(first: int) -> int:
        block = slice(first, min(first + height, queries))
        for start in range(0, candidates, width):
            span = slice(start, min(start + width, candidates))
            best.offer(score(block, span), block, span)
        return int(block.stop - block.start)

    if threads == 1:
        # BLAS spreads a large product over threads of its own.
        with limited_threads() if is_large else nullcontext():
            for first in range(0, queries, height):
                advance(search(first))
        return best
    pool = ThreadPoolExecutor(threads)
    with single_threaded_blas():
        try:
            for done in pool.map(search, range(0, queries, height)):
                advance(done)
        finally:
            pool.shutdown(cancel_futures=True)
    return best


def top_k(queries: Rows, candidates: Rows, k: int, excluded: Ints | None = None) -> tuple[Ints, Floats]:
    """Return the rows of each query's `k` candidates of highest dot product, and those products, best first.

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


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS to one thread while polysim's own threads use all the cores.

    The limit holds for the whole process, so a caller that finds it set by another leaves it alone. Otherwise it
    would take 1 for the original setting, and restore that for good. The limit cannot be handed on to that second
    caller either, because threadpoolctl lets only the thread that set a limit lift it.
    """
    if not _blas_limit_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_limit_lock.release()


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
