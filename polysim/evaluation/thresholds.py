"""Precision and recall at each threshold, for choosing one."""

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats
from polysim.errors import PolysimError
from polysim.evaluation.result import Evaluation, Threshold
from polysim.evaluation.sentences import score_pairs, texts_of
from polysim.io.records import Pair
from polysim.models.base import Model
from polysim.scoring.metrics import Metric

_CURVE_THRESHOLDS = np.arange(2, 20) / 20


def evaluate_thresholds(model: Model, pairs: list[Pair], positive: float | None, metric: Metric | None) -> Evaluation:
    """Find the threshold with the best F1, and the precision and recall at a range of others.

    A pair is a match if its label is at least `positive`, and is kept if its cosine is at least the threshold.
    """
    labels = np.array([pair.score for pair in pairs], np.float64)
    matches = labels >= (_default_positive(labels) if positive is None else positive)
    if matches.all() or not matches.any():
        raise PolysimError(
            f"{'Every' if matches.any() else 'No'} pair counts as a match (labels run from {labels.min():g} to "
            f"{labels.max():g}), and both kinds are needed. Add some, or set --positive."
        )
    scores = score_pairs(model, pairs, metric)
    best = max(_curve(scores, matches, np.unique(scores)), key=lambda point: point.f1)
    summary = {name: value for name, value in best._asdict().items() if name != "kept"}
    coverage = float(model.coverage(texts_of(pairs)).mean())
    return Evaluation(summary, coverage, len(pairs), tuple(_curve(scores, matches, _CURVE_THRESHOLDS)))


def _default_positive(labels: Floats) -> float:
    """Return the lowest label that counts as a match: the higher of two labels, or 4 on a scale of 0 to 5."""
    values = np.unique(labels)
    if len(values) <= 2:
        return float(values[-1])
    if not 4 <= values[-1] <= 5:
        raise PolysimError(
            f"The labels run from {values[0]:g} to {values[-1]:g}, neither yes-or-no nor 0 to 5. Say from which "
            "label a pair is a match, with --positive."
        )
    return 4


def _curve(scores: Floats, matches: NDArray[np.bool_], thresholds: Floats) -> list[Threshold]:
    total = int(matches.sum())
    kept_counts = len(scores) - np.sort(scores).searchsorted(thresholds)
    correct_counts = total - np.sort(scores[matches]).searchsorted(thresholds)
    return [
        Threshold(threshold, correct / kept if kept else None, correct / total, 2 * correct / (kept + total), kept)
        for threshold, correct, kept in zip(
            thresholds.tolist(), correct_counts.tolist(), kept_counts.tolist(), strict=True
        )
    ]
