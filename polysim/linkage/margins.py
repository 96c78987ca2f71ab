"""Finds the pairs of two collections that may be partners, by the margin of Artetxe and Schwenk (2019)."""

import threading
from typing import NamedTuple

import numpy as np

from polysim._utils.progress import Progress
from polysim._utils.types import Floats, Ints
from polysim.linkage.differences import figures_hash
from polysim.models.base import Model
from polysim.scoring.top_k import Best, best_of, where_true
from polysim.search.dense import DenseVectors

NEIGHBOURS = 4  # whose mean similarity says how crowded a text's surroundings are

# The variants of a product are all near each other, so none has a margin. Two kinds of pair therefore need none.
_NEAR_COPY = 0.95  # any pair that is this similar
_SAME_FIGURES = 0.75  # or this similar, and each other's best among the texts with the same numbers and codes


class Candidate(NamedTuple):
    a: int
    b: int
    score: float
    margin: float
    needs_no_margin: bool


def find_candidates(
    a: list[str], b: list[str], model: Model, count: int, threshold: float, least_margin: float, verbose: bool | None
) -> list[Candidate]:
    """Return the pairs that pass the threshold and the margin, among the `count` nearest of `b` to each of `a`.

    One pass over the scores finds the nearest neighbours in both directions.
    """
    with Progress("encoding", "texts", len(a) + len(b), verbose=verbose) as progress:
        left, right = DenseVectors.of(model, a, progress.advance), DenseVectors.of(model, b, progress.advance)
    left.script_pairs(right).check_shared(model.shares_space)
    backward, twins, lock = Best(len(b), NEIGHBOURS, 0), _Twins(a, b), threading.Lock()

    def score(rows: slice, others: slice) -> Floats:
        scores = left.take(rows).cosines(right.take(others), model)
        high = where_true(scores >= _SAME_FIGURES)
        with lock:
            backward.offer(scores.T, others, rows)
            twins.offer(rows.start + high[0], others.start + high[1], scores[high])
        return scores

    with Progress("matching", "texts", len(a), verbose=verbose) as progress:
        forward = best_of(score, len(a), len(b), count, floor=0, advance=progress.advance)
    twin, twin_scores = twins.mutual()
    rows = np.hstack([twin[:, None], np.where(forward.rows == twin[:, None], -1, forward.rows)])
    scores = np.hstack([twin_scores[:, None], forward.scores])
    crowding = forward.scores[:, :NEIGHBOURS].sum(axis=1)[:, None] + backward.scores.sum(axis=1)[rows]
    margins, is_exempt = scores * (2 * NEIGHBOURS) / np.maximum(crowding, 1e-9), scores >= _NEAR_COPY
    is_exempt[:, 0] = True
    chosen = np.nonzero((rows >= 0) & (scores >= threshold - 1e-6) & ((margins >= least_margin) | is_exempt))
    columns = chosen[0], rows[chosen], np.minimum(scores[chosen], 1), margins[chosen], is_exempt[chosen]
    return list(map(Candidate, *(column.tolist() for column in columns)))


class _Twins:
    """Each text's best among those of the other side that have the same numbers and codes."""

    def __init__(self, a: list[str], b: list[str]) -> None:
        self._figures = [np.fromiter(map(figures_hash, texts), np.int64, len(texts)) for texts in (a, b)]
        self._scores = [np.zeros(len(texts), np.float32) for texts in (a, b)]
        self._partners = np.full(len(a), -1)

    def offer(self, rows: Ints, others: Ints, scores: Floats) -> None:
        same = (self._figures[0][rows] == self._figures[1][others]) & (self._figures[0][rows] != 0)
        rows, others, scores = rows[same], others[same], scores[same]
        np.maximum.at(self._scores[0], rows, scores)
        np.maximum.at(self._scores[1], others, scores)
        is_best = scores == self._scores[0][rows]
        self._partners[rows[is_best]] = others[is_best]

    def mutual(self) -> tuple[Ints, Floats]:
        """For each of `a`, the partner whose best it is too, or -1; and their score."""
        return np.where(self._scores[1][self._partners] == self._scores[0], self._partners, -1), self._scores[0]
