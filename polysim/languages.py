"""The scripts that polysim knows, and how to tell which one a text is in."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

Script: TypeAlias = Literal["japanese", "hangul", "other"]
SCRIPT_NAMES: dict[Script, str] = {"other": "English (or other)", "japanese": "Japanese", "hangul": "Korean"}

# Letters only: the kana blocks also hold punctuation, such as the middle dot.
_JAPANESE = (
    "\u3005-\u3007\u303b\u3041-\u3096\u3099\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U0001b000-\U0001b16f\U00020000-\U000323af"
)
_HANGUL = "\u1100-\u11ff\u3131-\u318e\ua960-\ua97c\uac00-\ud7a3\ud7b0-\ud7fb"
_RUNS = re.compile(f"([{_JAPANESE}]+)|([{_HANGUL}]+)|([^{_JAPANESE}{_HANGUL}]+)")
_HAS_JAPANESE, _HAS_HANGUL = re.compile(f"[{_JAPANESE}]"), re.compile(f"[{_HANGUL}]")
_SYLLABLES = re.compile("[\uac00-\ud7a3]+")


def script_runs(text: str) -> list[tuple[Script, str]]:
    """Cut a text where its script changes. Kana and kanji together are "japanese".

    >>> script_runs("iPhoneを買う 사과")
    [('other', 'iPhone'), ('japanese', 'を買う'), ('other', ' '), ('hangul', '사과')]
    """
    return [
        ("japanese", japanese) if japanese else ("hangul", hangul) if hangul else ("other", other)
        for japanese, hangul, other in _RUNS.findall(text)
    ]


def main_script(text: str | Iterable[str]) -> Script | None:
    """The script that a text or token list is written in, or None if it has no letters.

    One kana, kanji or Hangul letter counts as four Latin ones, since Japanese and Korean borrow Latin names.
    """
    text = text if isinstance(text, str) else " ".join(map(str, text))
    if text.isascii():
        return "other" if text.lower() != text.upper() else None
    japanese, hangul = _HAS_JAPANESE.search(text), _HAS_HANGUL.search(text)
    if bool(japanese) != bool(hangul) and 2 * len(text) <= len(text.encode(errors="replace")):
        return "japanese" if japanese else "hangul"  # mostly wide characters, so there is no need to count
    weights: dict[Script, int] = {"japanese": 0, "hangul": 0, "other": 0}
    for script, run in script_runs(text):
        weights[script] += sum(map(str.isalpha, run)) if script == "other" else 4 * len(run)
    script = max(weights, key=weights.__getitem__)
    return script if weights[script] else None


def link_name(a: str, b: str) -> str:
    """A name for two scripts, whichever comes first."""
    return "-".join(sorted([a, b]))


def to_jamo(text: str) -> str:
    """Spell Hangul syllables as their letters, and leave all else as it is."""
    return _SYLLABLES.sub(lambda run: unicodedata.normalize("NFD", run[0]), text)
