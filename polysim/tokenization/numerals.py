"""Finds English, Japanese and Korean numerals where they are surely numbers, and writes them in digits."""

import math
import re
from decimal import Decimal

from polysim.languages import SCRIPTS

KANJI, KATAKANA = (SCRIPTS["japanese"].alphabets[name] for name in ("kanji", "katakana"))
HANGUL = SCRIPTS["hangul"].alphabets["hangul"]

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_SINO_KOREAN_ONES = "일이삼사오육칠팔구"
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
KANJI_NUMERALS = "〇一二三四五六七八九十百千万億兆"


def _count(names: str, first: int = 1, step: int = 1) -> dict[str, int]:
    """Give the names, which are separated by |, the values of a count from `first` on."""
    return {name: first + step * place for place, name in enumerate(names.split("|"))}


ENGLISH_NUMBERS = _count(f"zero|{_ONES}|{_TEENS}", 0) | _count(_TENS, 20, 10)
_VALUES = {
    **ENGLISH_NUMBERS,
    **_count("一|二|三|四|五|六|七|八|九"),
    **_count("|".join(_SINO_KOREAN_ONES)),
    **_count("한|두|세|네|다섯|여섯|일곱|여덟|아홉"),
    **_count("열|스물|서른|마흔|쉰|예순|일흔|여든|아흔", 10, 10),
    "스무": 20,
}
# A small unit multiplies the number just before it, and a large one everything since the last large one.
_SMALL_UNITS = {"十": 10, "百": 100, "千": 1000, "십": 10, "백": 100, "천": 1000, "hundred": 100}
_LARGE_UNITS = {"万": 10**4, "億": 10**8, "兆": 10**12, "만": 10**4, "억": 10**8}
_LARGE_UNITS |= {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_PART = r"[0-9]+(?:\.[0-9]+)?|[a-z]+|" + "".join(f"{name}|" for name in _VALUES if len(name) == 2) + r"[^ -]"

_UNDER_100 = rf"(?:(?:{_TENS})(?:[ -](?:{_ONES}))?|{_TEENS}|{_ONES})\b"
_ENGLISH_UNIT = r"(?: (?:hundred|thousand|million|billion)\b)"
ENGLISH = (
    rf"(?<![\w.,])(?:(?:a|[0-9.]{{1,12}}|{_UNDER_100}){_ENGLISH_UNIT}+(?: (?:and )?{_UNDER_100}{_ENGLISH_UNIT}*)*"
    rf"|(?:{_TENS})[ -](?:{_ONES})\b)"
)

# Numerals also spell words and names (一緒, 千葉, 四日市, 사원), so they count only before a counter or on their own.
JAPANESE = rf"""(?x)
    (?<![0-9.数何第{KANJI_NUMERALS}]) (?![万億兆]) (?!十分(?![間前後])|千歳)  # not 数十, 万年筆, 十分 (enough) or 千歳
    [0-9.]{{0,12}}+ [{KANJI_NUMERALS}] [0-9.{KANJI_NUMERALS}]{{0,20}}+
    (?: (?= (?:[円人個年月日時分秒回本枚台歳才件冊匹頭杯階度倍点名週泊]|[かヶカ]月)
            (?:[間前後目半以分{KANJI_NUMERALS}]|(?![{KANJI}])) )  # a counter that starts no other word
      | (?=つ|[{KATAKANA}]{{2}})  # 三つ and 三キロ, but not 三ノ宮
      | (?<!\w.) (?!\w)  # one numeral on its own
      | (?<=[0-9一二三四五六七八九][十百千万億兆]) (?![{KANJI}])  # a round number
    )"""
_KOREAN_PARTICLE = f"(?:[이가을를은는의에도만과와간씩쯤으로입]|(?![{HANGUL}]))"
KOREAN = rf"""(?x)
    [0-9{_SINO_KOREAN_ONES}십백천만한두세네다여아열스서마쉰예] (?<![\w.].)  # the first letter of a word
    (?: (?<=[0-9]) [0-9.]{{0,12}}+ [십백천만억] (?:[0-9]{{0,4}}+[십백천만억]){{0,5}}+ (?![0-9])  # 3만5천
      | (?![년명개분초]) [{_SINO_KOREAN_ONES}십백천만억]{{0,12}}+  # 오천 원, but not 만개 (full bloom)
        (?=[ ]?(?:원|년|명|개|분|초|달러|엔|퍼센트){_KOREAN_PARTICLE})
      | \w{{0,3}}+ (?=[ ](?:개|명|마리|살|시|번|권|잔|병|장|대|달|사람|가지){_KOREAN_PARTICLE})  # 열두 명
    )"""


def to_digits(numeral: str) -> str:
    """Return the digits of a numeral such as 三百, 3만 or "twenty-five". Anything else comes back as it is."""
    if not numeral.strip(_SINO_KOREAN_ONES):  # 이 (this), 이사 (director) and their like are more often words
        return numeral
    digits = numeral.translate(_KANJI_DIGITS)
    if digits.isascii() and digits.isdigit():
        # Two digits side by side are an estimate: 二三日 is "two or three days", and not the 23rd.
        return numeral if len(digits) == 2 and "0" not in digits else digits
    total = group = pending = Decimal(0)
    last_small = last_large = math.inf  # Units must fall, or "two hundred and three hundred" would be one number.
    for part in re.findall(_PART, numeral.lower()):
        if _SMALL_UNITS.get(part, math.inf) < last_small:
            last_small = _SMALL_UNITS[part]
            group += (pending or 1) * _SMALL_UNITS[part]
            pending = Decimal(0)
        elif _LARGE_UNITS.get(part, math.inf) < last_large:
            last_small, last_large = math.inf, _LARGE_UNITS[part]
            total += (group + pending or 1) * _LARGE_UNITS[part]
            group = pending = Decimal(0)
        elif part in _VALUES or part[0] in "0123456789":
            value = Decimal(_VALUES.get(part, part))
            if pending and (pending % 10 or value >= 10):  # Only ones may follow tens: 二三十 is "twenty or thirty".
                return numeral
            pending += value
        elif part not in ("a", "and"):
            return numeral
    return f"{(total + group + pending).normalize():f}"
