import numpy as np
import pytest
from numpy.testing import assert_array_equal

from conftest import run_python
from polysim.scoring import top_k


@pytest.mark.parametrize("whole_rows", [False, True])
@pytest.mark.parametrize("k", [1, 7, 5000])
@pytest.mark.parametrize("order", ["random", "ties", "rising", "transposed"])
def test_blocks_give_what_sorting_gives(order, k, whole_rows, monkeypatch):
    for name in ("_BLOCK_SCORES", "_WHOLE_ROW_SCORES", "_THREADS_FROM"):
        monkeypatch.setattr(top_k, name, 9000)
    scores = np.random.default_rng(0).normal(size=(130, 900)).astype(np.float32)
    scores = {"ties": scores.round(), "rising": np.sort(scores), "transposed": np.asfortranarray(scores)}.get(
        order, scores
    )
    best = top_k.best_of(lambda rows, columns: scores[rows, columns], *scores.shape, k, floor=-1, whole_rows=whole_rows)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    expected_scores = np.take_along_axis(scores, expected, 1)
    assert_array_equal(best.rows, np.where(expected_scores > -1, expected, -1))
    assert_array_equal(best.scores, np.maximum(expected_scores, -1))


def test_excluded_rows_are_left_out(monkeypatch):
    monkeypatch.setattr(top_k, "_BLOCK_SCORES", 300)
    rows = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
    scores = rows[:20] @ rows.T
    np.fill_diagonal(scores, -np.inf)
    found, found_scores = top_k.top_k(rows[:20], rows, 1000, excluded=np.arange(20)[:, None])
    assert_array_equal(found[:, :3], np.argsort(-scores, axis=1)[:, :3])
    assert (found[:, -1] == -1).all()
    assert np.isfinite(found_scores).sum() == 20 * 199


OVERLAPPING_SEARCHES = """
from threading import Event, Thread
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from polysim.scoring import top_k

top_k._THREADS_FROM = 0
top_k.available_cores = lambda: 2

def print_blas_threads():
    print(max((one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"), default=0))

def start_search():
    started, may_finish = Event(), Event()

    def score(queries, candidates):
        started.set()
        may_finish.wait(60)
        return np.ones((64, 5), np.float32)[queries, candidates]

    search = Thread(target=top_k.best_of, args=(score, 64, 5, 1))
    search.start()
    assert started.wait(60)
    return search, may_finish

# Since version 3.8, threadpoolctl ignores other threads for as long as one that has set a limit lives.
setup = Thread(target=threadpool_limits, args=(2, "blas"))
setup.start()
setup.join()
print_blas_threads()
searches = [start_search(), start_search()]
print_blas_threads()
for search, may_finish in searches:
    may_finish.set()
    search.join()
print_blas_threads()
"""


def test_overlapping_searches_give_blas_its_threads_back():
    before, during, after = map(int, run_python(OVERLAPPING_SEARCHES).split())
    if before != 2:
        pytest.skip("this BLAS has no threads to limit")
    assert (during, after) == (1, 2)
