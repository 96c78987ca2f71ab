"""Checks and rescales scores between texts in different scripts, so that they mean what they do in one language."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import Text
from polysim.errors import notify
from polysim.languages import SAVED_SCRIPTS, SCRIPT_NAMES, Script, main_script
from polysim.models.base import Model
from polysim.scoring.top_k import where_true

_KNEE = 0.85  # above this score the scale is squeezed, so that only equal vectors reach 1
_CACHED_SCORES = 1 << 19  # a large matrix is calibrated in blocks of this size, which fit the CPU's cache


def scripts_of(texts: Iterable[Text]) -> Ints:
    """Return each text's main script, as a position in SAVED_SCRIPTS."""
    return np.fromiter(map(SAVED_SCRIPTS.index, map(main_script, texts)), np.uint8)


class ScriptPairs:
    """Knows the scripts of the two texts behind each score in a list or matrix of scores.

    Args:
        a: The scripts of the first texts, from `scripts_of`.
        b: The scripts of the second texts.
        paired: If true, `a` and `b` have the shape of the scores, or broadcast to it. Otherwise the scores are a
            matrix with a row for each of `a` and a column for each of `b`.
    """

    def __init__(self, a: Ints, b: Ints, *, paired: bool) -> None:
        self._a, self._b, self._paired = a, b, paired
        scripts = len(SAVED_SCRIPTS)
        # `occurs` counts the scores of each ordered pair of SAVED_SCRIPTS.
        if paired:
            occurs = np.bincount((a * scripts + b).ravel(), minlength=scripts**2)
        else:
            occurs = np.outer(np.bincount(a, minlength=scripts), np.bincount(b, minlength=scripts)).ravel()
        all_pairs = enumerate(product(SAVED_SCRIPTS, repeat=2))
        self._mixed_pairs = [(at, x, y) for at, (x, y) in all_pairs if x and y and x != y and occurs[at]]

    @classmethod
    def of(cls, a: Iterable[Text], b: Iterable[Text], *, paired: bool) -> "ScriptPairs":
        """Find the scripts of two lists of texts."""
        return cls(scripts_of(a), scripts_of(b), paired=paired)

    def check_shared(self, shares_space: Callable[[Script, Script], bool]) -> None:
        """Warn once if any two texts are in scripts that the model does not put in one space."""
        for _, x, y in self._mixed_pairs:
            if not shares_space(x, y):
                notify(
                    f"{SCRIPT_NAMES[x]} and {SCRIPT_NAMES[y]} texts do not share a space in this model or metric, so "
                    "scores across them mean little. Use the cosine of the model builtin, of one trained with the "
                    "method pairs, or of word vectors joined with align."
                )
                return

    def spread(self, value: Callable[[Script, Script], float], otherwise: float) -> NDArray[np.float32] | None:
        """Return an array shaped like the scores, of `value(x, y)` where the scripts differ and `otherwise` elsewhere.

        If every entry would be `otherwise`, return None, so that the caller can skip the work.
        """
        table = np.full(len(SAVED_SCRIPTS) ** 2, otherwise, np.float32)
        for at, x, y in self._mixed_pairs:
            table[at] = value(x, y)
        if (table == np.float32(otherwise)).all():
            return None
        square = table.reshape(len(SAVED_SCRIPTS), -1)
        if self._paired:
            return square[self._a, self._b]
        return square.take(self._b, axis=1).take(self._a, axis=0)

    def calibrate(self, cosines: Floats, model: Model) -> Floats:
        """Scale up the cosines between texts in different scripts, in place, and return the same array.

        A text has a cosine of 1 with itself but only `translation_cosine` with its translation, and every
        other cosine across the two languages is lower in the same proportion.
        """
        if not self._paired and cosines.size > _CACHED_SCORES and len(cosines) > 1 and self._mixed_pairs:
            height = max(1, _CACHED_SCORES // cosines.shape[1])
            for start in range(0, len(cosines), height):
                rows = slice(start, start + height)
                ScriptPairs(self._a[rows], self._b, paired=False).calibrate(cosines[rows], model)
            return cosines
        scales = self.spread(lambda x, y: 1 / min(1, model.translation_cosine(x, y)), 1)
        if scales is not None:
            cosines *= scales
            matrix, scales = np.atleast_2d(cosines, scales)
            if matrix.max() > _KNEE:
                high = where_true(matrix > _KNEE)
                matrix[high] = _KNEE + (matrix[high] - _KNEE) * (1 - _KNEE) / (scales[high] - _KNEE)
            if cosines.min() < -1:
                np.maximum(cosines, -1, out=cosines)
        return cosines
