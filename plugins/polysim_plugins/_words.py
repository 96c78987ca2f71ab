"""What the shipped tokenizers agree a word is, as regular expressions."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import polysim

KANJI, HIRAGANA, KATAKANA = (polysim.SCRIPTS["japanese"].alphabets[name] for name in ("kanji", "hiragana", "katakana"))
HANGUL = polysim.SCRIPTS["hangul"].alphabets["hangul"]

_LATIN = "a-zA-Z\xc0-\u024f"
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2100)) if unicodedata.category(mark)[0] == "M")
_LETTER = rf"[^\W_{KANJI}{HIRAGANA}{KATAKANA}{HANGUL}]"
# Signs that change a word's meaning stay attached: -5 is not 5, .5 is not 5, and C# is not C.
_NUMBER_START = rf"(?:(?<![{_LATIN}\d)\]%−-])[−-]\.?|(?<![\w.)\]])\.)(?=\d)"
_NAME_END = rf"(?<=[{_LATIN}])(?:#|\+\+)(?![{_LATIN}+#])"
# So do the separators in a number, since 1/2 is not 2/1.
_JOINER = rf"[{_MARKS}\u200c\u200d]|(?<=\d)[.,:/-](?=\d)|(?<=[^\W\d])['’](?=[{_LATIN}])|_+(?=\w)"
_WORD = rf"(?:{_NUMBER_START})?(?:{_LETTER}++(?:{_JOINER})*+)++(?:{_NAME_END})?"
_SYMBOL = rf"[\U0001f1e6-\U0001f1ff]{{2}}|\S(?:\u200d[^\w\s]|[{_MARKS}\U0001f3fb-\U0001f3ff])*"  # flags; joined emoji
# These match the commonest words and symbols, and are tried first only because they are faster.
_PLAIN_WORD = r'[a-z]++(?![^ ,.;:!?)"])'
_PLAIN_PUNCTUATION = r'[,;:!?()"、。「」]|\.(?!\d)'
_RUNS = f"([{KANJI}{HIRAGANA}{KATAKANA}]+)|([{HANGUL}]+)"
_SIGN = f"(?P<before>{_NUMBER_START})|{_NAME_END}"  # compiled on first use, which keeps the import quick
SURROGATE = re.compile("[\ud800-\udfff]")  # half a character, which the tokenizers library refuses
_HAS_SIGN = re.compile(r"[−.-]\d|#|\+\+")


@functools.cache
def word_pattern(japanese_and_hangul: str) -> re.Pattern[str]:
    """Compile a pattern for one token: the given expression, a word or number of another script, or one symbol."""
    return re.compile(rf" ?({_PLAIN_WORD}|{japanese_and_hangul}|{_PLAIN_PUNCTUATION}|{_WORD}|{_SYMBOL})")


def split_by_script(text: str) -> list[tuple[str, str, str]]:
    """Each part of a text as (part, itself if it is a Japanese run, itself if it is a Hangul run)."""
    return word_pattern(_RUNS).findall(text)


def split_into_words(text: str) -> list[str]:
    """Split a text into words and symbols. A run of Japanese or of Hangul stays whole."""
    return [part for part, _, _ in split_by_script(text)]


def import_icu(tokenizer: str) -> Any:
    """Return the module `icu`, or explain that the named tokenizer needs it."""
    try:
        import icu
    except ImportError as error:
        raise polysim.PolysimError(
            f"The {tokenizer} tokenizer needs ICU ({error}), which has no wheel for Python 3.15 or for macOS before "
            "15. Choose another tokenizer, such as phrases, or install a C++ compiler and ICU's headers and run: "
            "pip install PyICU"
        ) from error
    return icu


def cut_at_icu_boundaries(text: str, boundaries: Iterable[int]) -> list[str]:
    """Cut a text at ICU's boundaries. These count UTF-16 units, in which emoji and rare kanji are two long."""
    cuts = [0, *boundaries]
    if cuts[-1] != len(text):
        positions = []  # in the string, of each UTF-16 unit
        for position, character in enumerate(text + " "):
            positions += [position, position] if character > "\uffff" else [position]
        cuts = [positions[cut] for cut in cuts]
    return cut_at(text, cuts)


def cut_at(text: str, cuts: list[int]) -> list[str]:
    """Cut at spaces and at `cuts`, which run from 0 to the text's length, but not between a word and its sign."""
    if _HAS_SIGN.search(text):
        attached: set[int] = set()
        for sign in re.finditer(_SIGN, text):
            shift = 1 if sign["before"] else 0  # a sign before its word holds the cut after it, and the reverse
            attached.update(range(sign.start() + shift, sign.end() + shift))
        cuts = [cut for cut in cuts if cut not in attached]
    return " ".join([text[start:end] for start, end in pairwise(cuts)]).split()
