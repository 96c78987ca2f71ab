"""What an evaluation gives, and the correlations that several of them use."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polysim._utils.types import Floats


class Threshold(NamedTuple):
    """How well one cut-off separates matching pairs from the others.

    Attributes:
        threshold: The lowest score that is kept.
        precision: The share of the kept pairs that are matches, or None if none is kept.
        recall: The share of the matches that are kept.
        f1: The harmonic mean of precision and recall.
        kept: How many pairs are kept.
    """

    threshold: float
    precision: float | None
    recall: float
    f1: float
    kept: int


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        scores: The task's scores by name. One is None where it is undefined, as when no row could be scored. For the
            threshold task they are those of the threshold with the best F1.
        coverage: The share of tokens that the model knows (sentence tasks), of rows that could be scored (word
            tasks), or of queries that found anything (retrieval).
        rows: How many pairs, questions or queries there were.
        curve: For the threshold task, the precision and recall at thresholds from 0.1 to 0.95.

    Example:
        >>> result = polysim.evaluate("sts", "corpora/scored.en.tsv")
        >>> list(result.scores), result.rows
        (['spearman', 'pearson'], 60)
    """

    scores: dict[str, float | None]
    coverage: float
    rows: int
    curve: tuple[Threshold, ...] = ()


def correlations(predicted: ArrayLike, expected: ArrayLike) -> dict[str, float | None]:
    x, y = np.asarray(predicted, np.float64), np.asarray(expected, np.float64)
    return {"spearman": _pearson(_ranks(x), _ranks(y)), "pearson": _pearson(x, y)}


def _pearson(x: Floats, y: Floats) -> float | None:
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 1 and np.ptp(x) and np.ptp(y) else None


def _ranks(values: Floats) -> Floats:
    """Rank the values, giving ties their mean rank. Importing scipy.stats would take longer than the evaluation."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]  # type: ignore[no-any-return]
