"""Finds product codes, order numbers and the like in a text, and tells them from amounts and dates."""

import re

from polysim._utils.unicode import normalize

DIGIT = re.compile(r"\d")
UNITS = "[kmµμ]?g|[kcm]?m|[mdc]?l|[kmgt]i?b|[kmg]?hz|[km]?[wv]h?|m?ah|oz|lbs?|ft|%|°[cf]"

_ALPHANUMERIC = re.compile(r"[a-z\d]+(?:[-_./][a-z\d]+)*", re.ASCII)
# An amount with its unit, an ordinal or a decade; or a plain number, a range or a date.
_NOT_A_CODE = re.compile(
    rf"\d{{1,4}}(?:\.\d+)?-?(?:{UNITS}|st|nd|rd|th|[ap]m|[shkx]|in|mi)"
    r"|\d+(?:-[a-z]{3,})+|\d{1,4}(?:[-./]\d{1,2}){0,2}|\d+\.\d+|\d{4}-\d{4}"
)
_SEPARATORS = re.compile("[-_./]")
_DASH = re.compile("[‐‑‒–—−]")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")


def codes_in(text: str) -> list[str]:
    """Return the codes in a text, without case or separators: AB-1234 gives ab1234."""
    return codes_in_folded(fold(text)) if DIGIT.search(text) else []


def fold(text: str) -> str:
    """Return the text in lower case and normal width, with plain hyphens and no commas between thousands."""
    return _THOUSANDS.sub("", text.lower() if text.isascii() else _DASH.sub("-", normalize(text).casefold()))


def codes_in_folded(folded: str) -> list[str]:
    """Return the codes in a text that `fold` has already been applied to."""
    words = (word for word in _ALPHANUMERIC.findall(folded) if not word.isalpha() and DIGIT.search(word))
    return [_SEPARATORS.sub("", word) for word in words if not _NOT_A_CODE.fullmatch(word)]
