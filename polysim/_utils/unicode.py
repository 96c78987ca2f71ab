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
# These are replaced before NFKC runs. They include full-width forms, since NFKC is ten times as fast on a text that
# it need not change.
_REPLACED_FIRST = re.compile(f"[{_INVISIBLE}\u200b\ud800-\udfff\xa0…\u3000\uff01-\uff5e]")
_MOST_REPLACED = 200  # with more different characters than this, one `translate` beats a `replace` for each
_BLANK_CATEGORIES = frozenset({"Zs", "Zl", "Zp", "Cc", "Cf"})


def normalize(text: str) -> str:
    """Apply NFKC and remove invisible characters, so that equivalent spellings are equal: ｶﾞ is ガ."""
    return normalize_all([text])[0]


def normalize_all(texts: list[str]) -> list[str]:
    """Return `normalize` of each text. They are searched as one string, which saves a call for each short text."""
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
    """Return what stands for a character. A lone surrogate is a broken one, and a zero-width space separates words."""
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"
    if character == "\u200b":
        return " "
    return "" if _IS_INVISIBLE(character) else unicodedata.normalize("NFKC", character)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@functools.lru_cache(maxsize=4096)
def is_punctuation(token: str) -> bool:
    """Whether a token is only punctuation or space. Emoji and symbols such as $ and % are not.

    Args:
        token: A token of any length.

    Returns:
        True if a tokenizer with `drop_punctuation` would drop it.

    Example:
        >>> [polysim.is_punctuation(token) for token in ("。", "?!", "$", "C#")]
        [True, True, False, False]
    """
    if token.isalnum() or "%" in token:
        return False
    return all(kind[0] == "P" or kind in _BLANK_CATEGORIES for kind in map(unicodedata.category, token))
