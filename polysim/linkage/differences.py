"""Small differences that change a text's meaning and barely move its vector: numbers, codes, negation and order.

The rules lean toward finding a difference, because that only keeps a row for review.
"""

import re
from collections import Counter
from typing import NamedTuple

from polysim._utils.unicode import normalize
from polysim.languages import find_negations, main_script
from polysim.search.codes import DIGIT, UNITS, codes_in_folded, fold

_DIGITS = re.compile(r"0*(\d+)")

_NUMBER = re.compile(rf"((?<![a-z\d])-)?(\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?: ?({UNITS})(?![a-z]))?|([$€£¥₩])")
_SPELT = {
    word: str(value)
    for value, words in {
        0: "zero",
        2: "two second twice 二 둘 두",
        3: "three third 三 셋 세",
        4: "four fourth 四 넷 네",
        5: "five fifth 五 다섯",
        6: "six sixth 六 여섯",
        7: "seven seventh 七 일곱",
        8: "eight eighth 八 여덟",
        9: "nine ninth 九 아홉",
        10: "ten tenth 十 열",
    }.items()
    for word in words.split()
}
_KOREAN_COUNTERS = "원|엔|달러|층|호|번|개|명|년|월|분|초|회|차|인분|킬로|그램|미터|퍼센트"
_NUMBER_WORD = re.compile(
    rf"\b(?:{'|'.join(filter(str.isascii, _SPELT))}|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|half|dozen)\b"
    r"|[二三四五六七八九十百千万億兆半][一二三四五六七八九十百千万億兆]*"
    r"|\b(?:둘|셋|넷|다섯|여섯|일곱|여덟|아홉|스무|스물|서른|마흔)|\b[두세네열](?= [가-힣])"
    rf"|(?:\b[일이삼사오육칠팔구십백천만억]+|(?<=\d)[십백천만억]+)(?= ?(?:{_KOREAN_COUNTERS}))"
)
_NEGATING_PREFIXES = ("un", "non", "dis", "in", "im", "ir", "il", "de")
_NEGATING_LETTERS = frozenset("不非未無불비미무")
_DIRECTION = re.compile(r"\bfrom\b.+\bto\b|\bto\b.+\bfrom\b|から.+(?:まで|へ|に)|(?:에서|부터).+(?:까지|로)")
_CAPITALS = re.compile(
    r"(?<![\w'’])(?:[A-Z]{2,}|[B-HJ-Z]|(?<=[^.!?] )A)(?![a-zA-Z'’])|(?<=[^\x00-\x7f])[A-Z]+(?![a-z])"
)
_WORD_OR_LETTER = re.compile(r"[a-z\xe0-\u024f]+|\d+|[^\W_]")
_LONGEST_CHECKED = 2000  # characters in which directions are looked for, which takes quadratic time


class Details(NamedTuple):
    """What must be equal in two texts, in any language, for one to stand for the other."""

    code: tuple[str, ...]
    number: tuple[str, ...]
    negation: int

    @classmethod
    def of(cls, text: str) -> "Details":
        folded = fold(text)
        numbers = [_SPELT.get(word, word) for word in _NUMBER_WORD.findall(folded)] + list(
            map("".join, _NUMBER.findall(folded))
        )
        return cls(tuple(sorted(codes_in_folded(folded))), tuple(sorted(numbers)), len(list(find_negations(folded))))


def figures_hash(text: str) -> int:
    """Equal for texts with the same codes and numbers, and 0 for a text without a digit."""
    return hash(Details.of(text)[:2]) | 1 if DIGIT.search(text) else 0


def difference(a: str, b: str) -> str | None:
    """How two texts that score alike differ: in a "code", a "number", a "negation" or their "order". Else None."""
    for name, first, second in zip(Details._fields, Details.of(a), Details.of(b), strict=True):
        if first != second:
            return name
    folded = fold(a), fold(b)
    if main_script(a) != main_script(b):  # no words can be lined up, so a direction cannot be checked
        return "order" if any(_DIRECTION.search(text[:_LONGEST_CHECKED]) for text in folded) else None
    units = [_WORD_OR_LETTER.findall(text) for text in folded]
    counts = Counter(units[0]), Counter(units[1])
    for text, own, other in ((a, *counts), (b, *counts[::-1])):
        if any(word.lower() not in other for word in _CAPITALS.findall(normalize(text))):
            return "code"
        if any(_is_negated(unit, other) for unit in own - other):
            return "negation"
    in_both = [[unit for unit in side if counts[0][unit] == counts[1][unit]] for side in units]
    return None if in_both[0] == in_both[1] else "order"


def contradict(a: str, b: str) -> bool:
    """Whether each text has a code, or a number in digits, that the other lacks."""
    if not (DIGIT.search(a) and DIGIT.search(b)):
        return False
    folded = fold(a), fold(b)
    codes, digits = [set(codes_in_folded(text)) for text in folded], [set(_DIGITS.findall(text)) for text in folded]
    return any(first - second and second - first for first, second in (codes, digits))


def _is_negated(unit: str, others: Counter[str]) -> bool:
    stems = (unit.removeprefix(prefix) for prefix in _NEGATING_PREFIXES if unit.startswith(prefix))
    return unit in _NEGATING_LETTERS or unit == "non" or any(len(stem) > 3 and stem in others for stem in stems)
