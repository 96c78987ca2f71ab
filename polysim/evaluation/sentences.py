"""The sentence tasks: correlation with similarity scores (STS), and finding translations."""

import numpy as np

from polysim._utils.types import Floats
from polysim.compare.comparer import Comparer
from polysim.evaluation.result import Evaluation, correlations
from polysim.io.records import Pair
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs
from polysim.scoring.metrics import Metric, Rows, unit_rows
from polysim.scoring.top_k import top_k


def texts_of(pairs: list[Pair]) -> list[str]:
    """Return the first text of every pair, followed by the second text of every pair."""
    return [pair.a for pair in pairs] + [pair.b for pair in pairs]


def score_pairs(model: Model, pairs: list[Pair], metric: Metric | None) -> Floats:
    """Return the score of each pair, as `polysim.similarity` gives it."""
    comparer = Comparer(metric, model, None, list, notify_of_unknown_words=False)  # the result has the coverage
    return comparer.score([pair.a for pair in pairs], [pair.b for pair in pairs], paired=True)


def evaluate_sts(model: Model, pairs: list[Pair], metric: Metric | None) -> Evaluation:
    scores = correlations(score_pairs(model, pairs, metric), np.array([pair.score for pair in pairs]))
    return Evaluation(scores, float(model.coverage(texts_of(pairs)).mean()), len(pairs))


def evaluate_translation(model: Model, pairs: list[Pair]) -> Evaluation:
    """Measure how often the nearest text in the other column is the translation, in each direction.

    A text that is in several rows may find its translation from any of them.
    """
    ScriptPairs.of([pair.a for pair in pairs], [pair.b for pair in pairs], paired=True).check_shared(model.shares_space)
    texts = texts_of(pairs)
    rows, size = unit_rows(model.encode(texts)), len(pairs)
    forward = _top_1_accuracy(texts[:size], rows[:size], texts[size:], rows[size:])
    backward = _top_1_accuracy(texts[size:], rows[size:], texts[:size], rows[:size])
    scores: dict[str, float | None] = {"forward": forward, "backward": backward, "mean": (forward + backward) / 2}
    return Evaluation(scores, float(model.coverage(texts).mean()), size)


def _top_1_accuracy(queries: list[str], query_rows: Rows, partners: list[str], partner_rows: Rows) -> float:
    correct = set(zip(queries, partners, strict=True))
    best, scores = top_k(query_rows, partner_rows, 1)
    found = zip(queries, best[:, 0].tolist(), scores[:, 0].tolist(), strict=True)
    # A query with nothing in common with any text has found nothing, even if its partner comes first.
    return sum(score != 0 and (query, partners[row]) in correct for query, row, score in found) / len(queries)
