"""What an evaluation gives, and the correlations that several of them use."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polysim._utils.types import Floats


class Threshold(NamedTuple):
    threshold: float
    precision: float | None
    recall: float
    f1: float
    kept: int


@dataclass(frozen=True)
class Evaluation:
    """`coverage` is the share of tokens known (sentence tasks) or of rows scored (word tasks).

    A score is None where it is undefined, as when no row could be scored. Only the threshold task has a
    `curve`, and its `scores` are those of the threshold with the best F1.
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
    """Ties share their mean rank. Importing scipy.stats for this would take longer than the evaluation."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]  # type: ignore[no-any-return]
