"""Finds the words in which two texts differ: those with an opposite or a rival in the other text, or with nothing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats
from polysim.compare.comparer import Comparer, choose_metric
from polysim.languages import find_negations
from polysim.models.base import Model
from polysim.scoring.metrics import METRICS, Rows, squared_norms

_COUNTERPART = 0.4  # a word with no cosine this high in the other text has no counterpart
_SURE_COUNTERPART = 0.8  # without a scorer, nearer words than this are taken to mean the same
_LEAST_WEIGHT = 0.4  # of the weight of a typical word; lighter ones, such as particles, are not listed
_LEAST_SAME = 0.35  # two words differ if the scorer's probability that they mean the same is lower


class Difference(NamedTuple):
    """A word of each text that do not mean the same, or a word of one text that the other lacks.

    As a string it is `open ≠ closed`, or the one word.

    Attributes:
        a: The word of the first text, or None.
        b: The word of the second text, or None.

    Example:
        >>> print(*polysim.explain("The shop is open", "The shop is closed").differences)
        open ≠ closed
    """

    a: str | None
    b: str | None

    def __str__(self) -> str:
        return " ≠ ".join(word for word in self if word is not None)


def find_differences(model: Model, words: tuple[list[str], list[str]], rows: tuple[Rows, Rows]) -> list[Difference]:
    """List the differences of two texts, given their `word_parts`. Those of the first text come first, in its order."""
    cosines = METRICS["cosine"].score(*rows, False)
    negated = [[any(find_negations(word)) for word in side] for side in words]
    is_flipped = sum(negated[0]) % 2 != sum(negated[1]) % 2
    unmatched = []
    for side, own_cosines in enumerate((cosines, cosines.T)):
        is_listed = _is_weighty(rows[side]) & ~_has_counterpart(model, words[side], words[1 - side], own_cosines)
        if is_flipped and sum(negated[side]) > sum(negated[1 - side]):
            is_listed |= np.array(negated[side])
        others = set(words[1 - side])
        unmatched.append([at for at in np.flatnonzero(is_listed).tolist() if words[side][at] not in others])

    # Two words are set against each other if each is the other's nearest, as opposites and rivals usually are.
    partners = {}
    for at in range(len(words[0])) if words[1] else []:
        nearest = int(cosines[at].argmax())
        is_mutual = cosines[:, nearest].argmax() == at and cosines[at, nearest] >= _COUNTERPART
        is_same_stem = negated[0][at] != negated[1][nearest]
        if is_mutual and (at in unmatched[0] or nearest in unmatched[1]) and (is_same_stem or not negated[0][at]):
            partners[at] = nearest
    alone = [[at for at in unmatched[0] if at not in partners], sorted(set(unmatched[1]) - set(partners.values()))]
    if len(alone[0]) == len(alone[1]) == 1:  # one word took the place of another
        partners[alone[0][0]] = alone[1].pop()
    first = sorted({*unmatched[0], *partners})
    paired = [Difference(words[0][at], words[1][partners[at]] if at in partners else None) for at in first]
    return paired + [Difference(None, words[1][at]) for at in alone[1]]


def find_swap(a: list[str], b: list[str]) -> list[Difference]:
    """Return the first place at which two token lists disagree, if they only differ in order."""
    if sorted("".join(a)) != sorted("".join(b)):  # letters, since a Japanese or Korean particle may stay behind
        return []
    return [Difference(first, second) for first, second in zip(a, b, strict=False) if first != second][:1]


def _is_weighty(rows: Rows) -> NDArray[np.bool_]:
    lengths = np.sqrt(squared_norms(rows))
    typical = np.square(lengths).sum() / (lengths.sum() or 1)
    return lengths >= _LEAST_WEIGHT * typical  # type: ignore[no-any-return]


def _has_counterpart(model: Model, words: list[str], others: list[str], cosines: Floats) -> NDArray[np.bool_]:
    """Whether the nearest word of the other text means the same as each word."""
    if not words or not others:
        return np.zeros(len(words), bool)
    best = cosines.max(axis=1)
    if not choose_metric(None, model).needs_scorer:
        return best >= _SURE_COUNTERPART  # type: ignore[no-any-return]
    nearest = [[others[at]] for at in cosines.argmax(axis=1).tolist()]
    same = Comparer(METRICS["same"], model, None, list).score([[word] for word in words], list(nearest), paired=True)
    return (best >= _COUNTERPART) & (same >= _LEAST_SAME)  # type: ignore[no-any-return]
