"""The table of scripts and their languages, and how to tell which script a text is in."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Script: TypeAlias = Literal["other", "japanese", "hangul"]


@dataclass(frozen=True, kw_only=True)
class ScriptInfo:
    """One row of `polysim.SCRIPTS`: a script, and the language that polysim takes it to stand for.

    Ranges of characters are written as they are between the brackets of a regular expression. They hold letters
    only, so punctuation such as the Japanese middle dot is in none.

    Attributes:
        name: What messages call a text in this script.
        language: The language's name in English, in lower case.
        code: The language's ISO 639-1 code.
        alphabets: The range of each kind of letter that the shipped tokenizers tell apart, such as "katakana".
        archaic_letters: More letters that belong to the script, which the shipped tokenizers treat like Latin ones.
        is_cjk: Whether a letter is wide and stands for a syllable or more, as in Chinese, Japanese and Korean.
        stop_words: The commonest function words, between spaces. The lists are model-written, and leave out
            negations, which change what a text means.
        negations: A regular expression for the words and endings that negate, in lower case.
        sample_phrase: A few common words, to see whether a model can read the script.
        sample_sentences: Everyday sentences that are unrelated to each other and to those of the other scripts.

    Example:
        >>> import re
        >>> japanese = polysim.SCRIPTS["japanese"]
        >>> japanese.code, re.findall(f"[{japanese.alphabets['katakana']}]+", "熱いコーヒーを飲む")
        ('ja', ['コーヒー'])
    """

    name: str
    language: str
    code: str
    alphabets: Mapping[str, str] = field(default_factory=dict)
    archaic_letters: str = ""
    is_cjk: bool = False
    stop_words: str
    negations: str
    sample_phrase: str
    sample_sentences: list[str]

    @property
    def letters(self) -> str:
        """The ranges of all the script's letters. It is empty for "other", which is whatever no script claims.

        Example:
            >>> import re
            >>> re.findall(f"[{polysim.SCRIPTS['hangul'].letters}]+", "Seoul에서 만나요")
            ['에서', '만나요']
        """
        return "".join(self.alphabets.values()) + self.archaic_letters


# To add a script, put its row at the end and its key in `Script`. Saved models depend on the ranges and on the order.
SCRIPTS: Mapping[Script, ScriptInfo] = {
    "other": ScriptInfo(
        name="English (or other)",
        language="english",
        code="en",
        stop_words="""a about am an and are as at be been being but by did do does for from had has have he her him his
        i if in into is it its me my of on or our she so than that the their them then there these they this those to
        was we were what when where which while who will with would you your""",
        negations=r"\b(?:not|no|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|unable"
        r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|should|would)nt)\b|n['’]t\b",
        sample_phrase="library",
        sample_sentences=["The train leaves at noon.", "She is baking bread.", "My password has expired."],
    ),
    "japanese": ScriptInfo(
        name="Japanese",
        language="japanese",
        code="ja",
        alphabets={
            "kanji": "\u3005-\u3007\u303b\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af",
            "hiragana": "\u3041-\u3096\u3099\u309a\u309d-\u309fー",  # both kinds of kana use the long-vowel mark
            "katakana": "\u30a1-\u30faー-\u30ff\u31f0-\u31ff\uff66-\uff9f",
        },
        archaic_letters="\U0001b000-\U0001b16f",
        is_cjk=True,
        stop_words="""あの ある あれ い いる か が から この これ さ し した して する その それ そして た だ って て で
        でし です と な など に の ので は へ まし ます まで も や よ より れ れる を ね また""",
        negations=r"な(?<![少危]な)(?:い|かっ|くて|くな|ければ|きゃ)|ません(?<!す[みい]ません)(?<!しれません)|無[いしくか]"
        r"|なし|ず(?<![必まは]ず)(?:に|\b)|不可|禁止",
        sample_phrase="図書館で読む",
        sample_sentences=["庭に花が咲いています。", "会議の資料を印刷した。", "この靴は少し小さい。"],
    ),
    "hangul": ScriptInfo(
        name="Korean",
        language="korean",
        code="ko",
        alphabets={"hangul": "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"},
        archaic_letters="\ua960-\ua97c\ud7b0-\ud7fb",
        is_cjk=True,
        stop_words="""가 것 고 과 그 그것 그래서 그리고 그러나 는 다 도 들 등 또 또는 로 를 및 습니다 어 었 았 에 에게
        에서 와 요 으로 은 을 의 이 이것 이다 있다 저 저것 하 하고 하다 하지만""",
        negations=r"않|없|못(?<!잘못)|아[니닙닌님냐]|\b안(?:\b|[되돼됩됨된됐하해함합했])|\b마(?:세요|십시오|라|요|\b)"
        r"|지마|지말|\b말[아고자]|불가|금지",
        sample_phrase="도서관에서 읽다",
        sample_sentences=["오늘은 바람이 많이 분다.", "동생이 피아노를 배워요.", "은행에서 돈을 찾았습니다."],
    ),
}
SCRIPT_NAMES = {script: info.name for script, info in SCRIPTS.items()}
LANGUAGE_CODES = tuple(info.code for info in SCRIPTS.values())
CJK_SCRIPTS = frozenset(script for script, info in SCRIPTS.items() if info.is_cjk)
# A saved index stores each text's script as a position in this tuple. Position 3 is for a text without letters.
SAVED_SCRIPTS: tuple[Script | None, ...] = (*list(SCRIPTS)[:3], None, *list(SCRIPTS)[3:])

_CJK_WEIGHT = 4
_LETTERS = {script: info.letters for script, info in SCRIPTS.items() if info.letters}
_HAS_LETTER = [(script, re.compile(f"[{letters}]").search) for script, letters in _LETTERS.items()]
_NAMED_RUNS = "|".join(f"(?P<{script}>[{letters}]+)" for script, letters in _LETTERS.items())
_RUNS = re.compile(f"{_NAMED_RUNS}|(?P<other>[^{''.join(_LETTERS.values())}]+)")
_HANGUL_SYLLABLES = re.compile("[\uac00-\ud7a3]+")


def script_runs(text: str) -> list[tuple[Script, str]]:
    """Cut a text where its script changes.

    Args:
        text: Any text.

    Returns:
        The script and the text of each run, in order. Kana and kanji together are "japanese". Spaces, digits and
        punctuation are "other".

    Example:
        >>> polysim.script_runs("iPhoneを買う 사과")
        [('other', 'iPhone'), ('japanese', 'を買う'), ('other', ' '), ('hangul', '사과')]
    """
    return [(run.lastgroup, run[0]) for run in _RUNS.finditer(text)]  # type: ignore[misc]


def main_script(text: str | Iterable[str]) -> Script | None:
    """Return the script that a text or token list is written in, or None if it has no letters.

    One kana, kanji or Hangul letter counts as four Latin ones, since Japanese and Korean borrow Latin names.
    """
    text = text if isinstance(text, str) else " ".join(map(str, text))
    if text.isascii():
        return "other" if text.lower() != text.upper() else None
    present = []
    for script, has_letter in _HAS_LETTER:
        if has_letter(text):
            present.append(script)
    if len(present) == 1 and 2 * len(text) <= len(text.encode(errors="replace")):
        return present[0]  # most characters are not ASCII, so there is no need to count
    weights: dict[Script, int] = dict.fromkeys([*present, "other"], 0)  # a tie goes to the first
    for script, run in script_runs(text):
        weights[script] += _CJK_WEIGHT * len(run) if SCRIPTS[script].is_cjk else sum(map(str.isalpha, run))
    script = max(weights, key=weights.__getitem__)
    return script if weights[script] else None


def find_negations(text: str) -> Iterator[re.Match[str]]:
    """Find each negation in a text that is in lower case, in any of the languages."""
    return _negation_pattern().finditer(text)


@functools.cache
def _negation_pattern() -> re.Pattern[str]:
    return re.compile("|".join(info.negations for info in SCRIPTS.values()))


def link_name(a: str, b: str) -> str:
    """Return a name for a pair of scripts that is the same in either order, such as "hangul-other"."""
    return "-".join(sorted([a, b]))


def to_jamo(text: str) -> str:
    """Spell Hangul syllables as their letters (jamo).

    Args:
        text: Any text.

    Returns:
        The text with each Hangul syllable decomposed, and all else as it was.

    Example:
        >>> len(polysim.to_jamo("물")), polysim.to_jamo("ガス")
        (3, 'ガス')
    """
    return _HANGUL_SYLLABLES.sub(lambda run: unicodedata.normalize("NFD", run[0]), text)
