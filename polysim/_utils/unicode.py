"""Normalises Unicode text, and tells punctuation from words."""

import functools
import re
import unicodedata
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

# Soft hyphens, direction marks, stray byte-order marks and variation selectors change no word.
_INVISIBLE = "\xad\u200e\u200f\u202a-\u202e\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]").fullmatch
# Full-width forms are among these because NFKC is ten times faster on a text that it need not change.
_REPLACED_FIRST = re.compile(f"[{_INVISIBLE}\u200b\ud800-\udfff\xa0…\u3000\uff01-\uff5e]")
_MOST_REPLACED = 200  # different characters, each of which takes a pass
_BLANK_CATEGORIES = frozenset({"Zs", "Zl", "Zp", "Cc", "Cf"})


def normalize(text: str) -> str:
    """NFKC without invisible characters, so that equivalent spellings are equal: ｶﾞ is ガ."""
    return normalize_all([text])[0]


def normalize_all(texts: list[str]) -> list[str]:
    """For many short texts, Python's own calls would take most of the time."""
    together = "\0".join(texts)
    if together.isascii():
        return texts
    if found := set(_REPLACED_FIRST.findall(together)):
        if len(found) <= _MOST_REPLACED and together.count("\0") < len(texts):
            for character in found:
                together = together.replace(character, _replacement(character))
            texts = together.split("\0")
        else:
            table = {ord(character): _replacement(character) for character in found}
            texts = [text.translate(table) for text in texts]
    return list(map(unicodedata.normalize, repeat("NFKC"), texts))  # type: ignore[arg-type]


def _replacement(character: str) -> str:
    """A zero-width space separates words, and a lone surrogate is a broken character."""
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"
    return (
        " " if character == "\u200b" else "" if _IS_INVISIBLE(character) else unicodedata.normalize("NFKC", character)
    )


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@functools.lru_cache(maxsize=4096)
def is_punctuation(token: str) -> bool:
    """Whether a token is only punctuation or space. Emoji and symbols such as $ and % are not."""
    if token.isalnum() or "%" in token:
        return False
    return all(kind[0] == "P" or kind in _BLANK_CATEGORIES for kind in map(unicodedata.category, token))
