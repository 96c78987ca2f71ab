"""Words with their endings attached, in every script, without a dictionary."""

import polysim
from polysim_plugins._words import HANGUL, HIRAGANA, KANJI, KATAKANA, word_pattern

# A word in kanji takes its inflection and particles along, as a Korean word does: 私は|リンゴ|が|好きです.
_PHRASE = f"[{HANGUL}]+|[{KANJI}]+[{HIRAGANA}]*|[{KATAKANA}]+|[{HIRAGANA}]+"


class Phrases:
    """Words, Korean words with their particles, and Japanese cut where kanji or katakana begin."""

    def __call__(self, text: str) -> list[str]:
        return word_pattern(_PHRASE).findall(text)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("phrases", Phrases)
