"""The table of rules that give the spellings of a word one form: café is cafe, 渡邊 is 渡辺 and 三百円 is 300円.

The rules expect text after NFKC. Saved models depend on what they do, so a changed rule needs a new option.
"""

import functools
import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from operator import not_
from pathlib import Path

from polysim.languages import SCRIPTS, Script
from polysim.tokenization import numerals
from polysim.tokenization.numerals import KANJI, KATAKANA

# recipes/spellings.py derives this from dictionaries, so it has the built-in model's licence and credits.
SPELLINGS_FILE = Path(__file__).parents[1] / "builtin" / "spellings.json"
TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}

_SEPARATOR = "\n\0\n"  # joins texts that are folded together; no rule looks past the end of a line
_PLAIN_CHARACTERS = {  # those that Unicode does not decompose into a plain one and accents
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("‘’ʼ", "'"),
    **dict(zip("øłđıØŁĐ", "oldiOLD", strict=True)),
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "\u0307": "",
}
_V_SOUNDS = {"ヴァ": "バ", "ヴィ": "ビ", "ヴェ": "ベ", "ヴォ": "ボ", "ヴュ": "ビュ", "ヴ": "ブ"}
# "one" is left alone, since it is often no number, as in "no one".
_ENGLISH_WORDS = {name: str(value) for name, value in numerals.ENGLISH_NUMBERS.items() if name != "one"}
_ENGLISH_WORDS |= dict.fromkeys(("ltd", "corp", "plc"), "inc")


@dataclass(frozen=True)
class Rule:
    """Replaces what a regular expression matches. The last three fields only save time.

    Attributes:
        pattern: The regular expression. One that starts with a plain character or a set is searched for much faster
            than one that starts with a look-behind, so some patterns look behind only after their first character.
        replacement: A string, or a function of the match.
        script: The rule is skipped if the text has no letter of this script.
        signs: Regular expressions that are quick to search for. If there are any, the rule is run, and compiled, only
            for lines that have one.
        in_ascii: Whether the rule can match in a text that is all ASCII.
    """

    pattern: str
    replacement: str | Callable[[re.Match[str]], str]
    script: Script = "other"
    signs: tuple[str, ...] = ()
    in_ascii: bool = False

    def apply(self, text: str, is_cased: bool) -> str:
        flags = re.IGNORECASE if is_cased and self.in_ascii else 0
        if not self.signs:
            return re.sub(self.pattern, self.replacement, text, flags=flags)
        found = [match.start() for sign in self.signs for match in re.finditer(sign, text, flags)]
        pieces: list[str] = []
        done = 0
        for position in sorted(found):
            if position >= done:
                start, end = text.rfind("\n", 0, position), text.find("\n", position)
                pieces += text[done:start], re.sub(self.pattern, self.replacement, text[start:end], flags=flags)
                done = end
        return "".join([*pieces, text[done:]])


@functools.cache
def spellings() -> dict[str, dict[str, str]]:
    """Return the Japanese tables, each from a spelling to its usual form: "kanji", "okurigana" and "words"."""
    return json.loads(SPELLINGS_FILE.read_bytes())  # type: ignore[no-any-return]


def _plain_character(match: re.Match[str]) -> str:
    base = unicodedata.normalize("NFD", match[0])[0]
    return _PLAIN_CHARACTERS.get(base, base)


def _without_okurigana(match: re.Match[str]) -> str:
    """Drop a kana between two kanji if dictionaries also write them without it: 引っ越 is 引越."""
    with_neighbours = match.string[match.start() - 1 : match.end() + 1]
    return spellings()["okurigana"].get(with_neighbours, match[0])


def _to_digits(match: re.Match[str]) -> str:
    return numerals.to_digits(match[0])


@functools.cache
def rules(with_japanese: bool) -> list[Rule]:
    """Return the rules for whole texts, in the order in which they apply. Only Japanese needs the file of spellings."""
    new_kanji = spellings()["kanji"] if with_japanese else {}
    return [
        # Latin accents, dashes and apostrophes
        Rule("[À-ÖØ-öø-ɏḀ-ỿ\u0307‐-–−‘’ʼ]", _plain_character),
        # Old kanji
        Rule(f"[{''.join(new_kanji)}]", lambda match: new_kanji[match[0]], "japanese"),
        # Legal forms of companies. "corporation" and 株式会社 are also ordinary nouns.
        Rule(r"co(?<!\wco)(?:mpany|rp)?[., ]{1,3}(?:ltd|limited|inc)\b", " inc", in_ascii=True),
        Rule(r"(?<=. )(?<!\ba )(?<!\bthe )corporation$", "inc", signs=("corporation\n",), in_ascii=True),
        Rule(r"(?<=\w)株式会社|株式会社(?!とは|[のをはがに])|\(株\)", " inc ", "japanese", ("株",)),
        Rule(r"(?:有限|合同)会社|\(有\)", " llc ", "japanese", ("会社", r"有\)")),
        Rule(r"주식 ?회사|\(주\)", " inc ", "hangul", ("주[식)]",)),
        Rule(r"유한 ?회사|\(유\)", " llc ", "hangul", ("유[한)]",)),
        # Katakana. Short words keep their last long-vowel mark, since it tells them apart: カバ and カバー.
        Rule("ヴ[ァィェォュ]?", lambda match: _V_SOUNDS[match[0]], "japanese"),
        Rule(f"ー(?<=[{KATAKANA}]{{4}})(?![{KATAKANA}])", "", "japanese"),
        # Okurigana
        Rule(f"[いきぎしちびみりえけげせてめれっ](?=[{KANJI}])", _without_okurigana, "japanese"),
        # Numbers: commas between thousands, then numerals
        Rule(r",(?<=[0-9],)(?<![0-9]{4},)(?<!\b0,)(?=[0-9]{3}(?![0-9]))", "", in_ascii=True),
        Rule(numerals.ENGLISH, _to_digits, signs=("ty[ -][otfsen]", "hundred", "thousand", "llion"), in_ascii=True),
        Rule(numerals.JAPANESE, _to_digits, "japanese", (f"[{numerals.KANJI_NUMERALS}]",)),
        Rule(numerals.KOREAN, _to_digits, "hangul"),
    ]


def fold_texts(texts: list[str], is_cased: bool = False) -> list[str]:
    """Apply the rules that come before a text is split into words. `is_cased` says that it may have capitals."""
    is_ascii = list(map(str.isascii, texts))
    if all(is_ascii) or not any(is_ascii):
        return _fold_together(texts, is_cased)
    # Most rules cannot apply to ASCII, so one odd character must not slow all the other texts.
    plain = iter(_fold_together(list(compress(texts, is_ascii)), is_cased))
    others = iter(_fold_together(list(compress(texts, map(not_, is_ascii))), is_cased))
    return [next(plain if text_is_ascii else others) for text_is_ascii in is_ascii]


def _fold_together(texts: list[str], is_cased: bool) -> list[str]:
    """Fold texts as one string, which saves a call of each rule for each text."""
    together = _SEPARATOR.join(["", *texts, ""])
    if together.count("\0") > len(texts) + 1 > 2:
        return [_fold_together([text], is_cased)[0] for text in texts]
    if together.isascii():
        chosen = [rule for rule in rules(False) if rule.in_ascii]
    else:
        scripts = {key for key, info in SCRIPTS.items() if not info.letters or re.search(f"[{info.letters}]", together)}
        chosen = [rule for rule in rules("japanese" in scripts) if rule.script in scripts]
    for rule in chosen:
        together = rule.apply(together, is_cased)
    if len(texts) == 1:
        return [together[len(_SEPARATOR) : -len(_SEPARATOR)]]
    return together.split(_SEPARATOR)[1:-1]


def fold_words(words: list[str]) -> list[str]:
    """Apply the rules for whole words: three is 3, and めがね is 眼鏡."""
    table = _ENGLISH_WORDS if all(map(str.isascii, words)) else _all_words()
    return list(map(table.get, words, words))


@functools.cache
def _all_words() -> dict[str, str]:
    return _ENGLISH_WORDS | spellings()["words"]
