"""Tells whether two texts that score alike are translations, and not merely written in different scripts."""

import re

import numpy as np

from polysim._utils.unicode import normalize
from polysim.languages import SCRIPTS, Script, main_script, script_runs
from polysim.models.base import Model
from polysim.search.dense import DenseVectors

_HIGHEST_UNRELATED_SCORE = 0.4
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")


class Translations:
    """Judges pairs of texts whose score with `model` is above `floor`."""

    def __init__(self, model: Model, floor: float) -> None:
        self._model, self._floor = model, floor
        self._is_trusted: dict[tuple[Script, Script], bool] = {}

    def are_translations(self, a: str, b: str) -> bool:
        """Whether the score is owed to what each text says in its own script.

        Two addresses or company names may have different main scripts and score high for a part that both spell
        alike. So the words and numbers that they share are taken out, and what is left must still score high.
        """
        script_a, script_b = main_script(a), main_script(b)
        if not script_a or not script_b or script_a == script_b or not self._trusts(script_a, script_b):
            return False
        words_a, words_b = _words(a), _words(b)
        shared = set(words_a) & set(words_b)
        rests = []
        for script, words in ((script_a, words_a), (script_b, words_b)):
            rest = [word for word in words if word not in shared]
            if set(map(main_script, rest)) - {None} != {script}:
                return False  # nothing is left, or a word in another script is missing from the other text
            rests.append(" ".join(rest))
        return not shared or bool(self._scores(rests[:1], rests[1:]).item() > self._floor)

    def _trusts(self, a: Script, b: Script) -> bool:
        """Some models score any two texts high, and a high score of theirs is no sign of a translation."""
        if (a, b) not in self._is_trusted:
            self._is_trusted[a, b] = self._model.shares_space(a, b) and bool(
                self._scores(SCRIPTS[a].sample_sentences, SCRIPTS[b].sample_sentences).mean()
                <= _HIGHEST_UNRELATED_SCORE
            )
        return self._is_trusted[a, b]

    def _scores(self, a: list[str], b: list[str]) -> np.ndarray:
        encoded = DenseVectors.of(self._model, a + b)
        return encoded.take(slice(len(a))).cosines(encoded.take(slice(len(a), None)), self._model)


def _words(text: str) -> list[str]:
    """Words, numbers, and runs of Japanese or Korean."""
    return [word for _, run in script_runs(normalize(text).casefold()) for word in _WORD_OR_NUMBER.findall(run)]
