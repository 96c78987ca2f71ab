import numpy as np
import pytest
from numpy.testing import assert_array_equal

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
