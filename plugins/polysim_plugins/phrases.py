"""Words with their endings attached, in every script, without a dictionary."""

import numpy as np

import polysim
from polysim_plugins import _runs
from polysim_plugins._words import HANGUL, HIRAGANA, KANJI, KATAKANA, word_pattern

# A word in kanji takes its inflection and particles along, as a Korean word does: 私は|リンゴ|が|好きです.
_PHRASE = f"[{HANGUL}]+|[{KANJI}]+[{HIRAGANA}]*|[{KATAKANA}]+|[{HIRAGANA}]+"


class Phrases:
    """Words, Korean words with their particles, and Japanese cut where kanji or katakana begin."""

    splits_on_whitespace = True

    def __call__(self, text: str) -> list[str]:
        return word_pattern(_PHRASE).findall(text)

    def spans(self, text: str, codes: _runs.Array) -> _runs.Spans:
        """Cut a whole batch in NumPy, by the same rule as `_PHRASE`."""
        kinds = _runs.separable_kinds(codes)
        # After kanji or hiragana, ー is hiragana.
        marks = np.flatnonzero((codes == ord("ー")) & (kinds == _runs.KATAKANA))
        first_marks = np.maximum.accumulate(np.where(np.diff(marks, prepend=-2) > 1, marks, 0))  # of a run of them
        before = kinds.take(first_marks - 1)
        kinds[marks[(before == _runs.KANJI) | (before == _runs.HIRAGANA)]] = _runs.HIRAGANA
        is_ending = (kinds[:-1] == _runs.KANJI) & (kinds[1:] == _runs.HIRAGANA)
        starts, ends, kinds = _runs.runs(kinds, (kinds[:-1] != kinds[1:]) & ~is_ending)
        return starts, ends, kinds > _runs.OTHER


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("phrases", Phrases)
