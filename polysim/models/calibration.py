"""What it takes for a score between two languages to mean what it does in one."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import Text
from polysim.errors import notify
from polysim.languages import SCRIPT_NAMES, Script, main_script
from polysim.models.base import Model
from polysim.scoring.top_k import where_true

SCRIPTS: tuple[Script | None, ...] = ("other", "japanese", "hangul", None)  # saved indexes keep places in this

_KNEE = 0.85  # above this score the scale is squeezed, so that only equal vectors reach 1
_CACHED_SCORES = 1 << 19  # that are calibrated at a time, and then stay in the CPU's cache


def scripts_of(texts: Iterable[Text]) -> Ints:
    """The place in SCRIPTS of each text's script."""
    return np.fromiter(map(SCRIPTS.index, map(main_script, texts)), np.uint8)


class ScriptPairs:
    """The places in a list or matrix of scores where the two texts are in different scripts.

    `a` and `b` are from `scripts_of`. If `paired`, they have the shape of the scores, or broadcast to it.
    """

    def __init__(self, a: Ints, b: Ints, *, paired: bool) -> None:
        self._a, self._b, self._paired = a, b, paired
        if paired:
            self._met = np.bincount((a * len(SCRIPTS) + b).ravel(), minlength=len(SCRIPTS) ** 2) > 0
        else:
            self._met = np.outer(*(np.bincount(side, minlength=len(SCRIPTS)) > 0 for side in (a, b))).ravel()

    @classmethod
    def of(cls, a: Iterable[Text], b: Iterable[Text], *, paired: bool) -> "ScriptPairs":
        scripts = scripts_of(a)
        return cls(scripts, scripts if b is a else scripts_of(b), paired=paired)

    def check_shared(self, shares_space: Callable[[Script, Script], bool]) -> None:
        for _, x, y in self._crossed():
            if not shares_space(x, y):
                notify(
                    f"{SCRIPT_NAMES[x]} and {SCRIPT_NAMES[y]} texts do not share a space in this model or metric, so "
                    "scores across them mean little. Use the cosine of the model builtin, of one trained with the "
                    "method pairs, or of word vectors joined with align."
                )
                return

    def spread(self, value: Callable[[Script, Script], float], otherwise: float) -> NDArray[np.float32] | None:
        """`value` at each crossing and `otherwise` elsewhere, shaped like the scores. None if all are `otherwise`."""
        table = np.full(len(SCRIPTS) ** 2, otherwise, np.float32)
        for place, x, y in self._crossed():
            table[place] = value(x, y)
        if (table == np.float32(otherwise)).all():
            return None
        square = table.reshape(len(SCRIPTS), -1)
        return square[self._a, self._b] if self._paired else square.take(self._b, axis=1).take(self._a, axis=0)

    def calibrate(self, cosines: Floats, model: Model) -> Floats:
        """Make up for what translation costs, in place.

        A text has a cosine of 1 with itself but only `translation_cosine` with its translation, and every
        other cosine across the two languages is lower in the same proportion.
        """
        if not self._paired and cosines.size > _CACHED_SCORES and len(cosines) > 1 and self._crossed():
            height = max(1, _CACHED_SCORES // cosines.shape[1])
            for rows in (slice(start, start + height) for start in range(0, len(cosines), height)):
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

    def _crossed(self) -> list[tuple[int, Script, Script]]:
        pairs = enumerate(product(SCRIPTS, repeat=2))
        return [(place, x, y) for place, (x, y) in pairs if x and y and x != y and self._met[place]]
