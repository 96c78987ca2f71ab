"""Words with their endings attached, in every script, without a dictionary."""

import functools

import regex

import polysim
from polysim_plugins._words import HANGUL, OTHER_WORD

# A content word in kanji takes its inflection and particles along, as a Korean word does: 私は|リンゴ|が|好きです.
_JAPANESE_PHRASE = r"[\p{Han}&&\w]+[\p{Hiragana}ー]*|[[\p{Katakana}&&\w]ー]+|[\p{Hiragana}ー]+"


class Phrases:
    """Words, Korean words with their particles, and Japanese cut where kanji or katakana begin."""

    splits_on_whitespace = True

    def __call__(self, text: str) -> list[str]:
        return [text] if text.isascii() and text.isalpha() else _pattern().findall(text)


@functools.cache
def _pattern() -> regex.Pattern[str]:
    return regex.compile(f"{HANGUL}+|{_JAPANESE_PHRASE}|{OTHER_WORD}", regex.VERSION1)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("phrases", Phrases)
