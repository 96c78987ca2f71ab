"""What it takes for a score between two languages to mean what it does in one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from polysim.corpus.token_ids import Text
from polysim.errors import notify
from polysim.model import Model
from polysim.ragged import Floats
from polysim.text import SCRIPT_NAMES, Script, main_script

_KNEE = 0.85  # above this score the scale is squeezed, so that only equal vectors reach 1


class Crossings:
    """The places in a list or matrix of scores where the two texts are in different scripts."""

    def __init__(self, a: Sequence[Text], b: Sequence[Text], *, paired: bool) -> None:
        self._a = list(map(main_script, a))
        self._b = self._a if b is a else list(map(main_script, b))
        self._paired = paired

    def check_shared(self, shares_space: Callable[[Script, Script], bool]) -> None:
        for x, y, _ in self._places(lambda x, y: not shares_space(x, y)):
            notify(
                f"{SCRIPT_NAMES[x]} and {SCRIPT_NAMES[y]} texts do not share a space in this model or metric, so "
                "scores across them mean little. Use the cosine of the model builtin, of one trained with the "
                "method pairs, or of word vectors joined with align."
            )
            return

    def calibrate(self, cosines: Floats, model: Model) -> Floats:
        """Make up for what translation costs, in place.

        A text has a cosine of 1 with itself but only `translation_cosine` with its translation, and every
        other cosine across the two languages is lower in the same proportion.
        """
        for x, y, places in self._places(lambda x, y: model.translation_cosine(x, y) < 1):
            knee = _KNEE * model.translation_cosine(x, y)
            cosines[places] = np.interp(cosines[places], [-1, 0, knee, 1], [-1, 0, _KNEE, 1])
        return cosines

    def _places(self, wanted: Callable[[Script, Script], bool]) -> Iterator[tuple[Script, Script, NDArray[np.bool_]]]:
        in_a, in_b = set(self._a), set(self._b)
        for x, y in permutations(SCRIPT_NAMES, 2):
            if x in in_a and y in in_b and wanted(x, y):
                rows, columns = np.array([s == x for s in self._a]), np.array([s == y for s in self._b])
                places = rows & columns if self._paired else rows[:, None] & columns
                if places.any():
                    yield x, y, places
