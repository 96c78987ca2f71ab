"""The letters, digits and signs of a text: what is left when case, width, spacing and punctuation are set aside.

A mark counts as a sign unless it is known to be sentence punctuation where it stands. A mistake in that direction
only keeps a row for review, whereas one in the other direction would drop a row that says something else.
"""

import re
import string

from polysim._utils.unicode import normalize_all

# NFKC turns these into plain digits, which would make 10² into 102.
_SMALL_DIGIT_AFTER_DIGIT = re.compile("[²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞①-⑳](?<=[0-9０-９].)")
_PLAIN_MARKS = str.maketrans("‐‑‒–—―−‘’‚‛“”„‟〜【】〔〕", "-------''''\"\"\"\"~[][]")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_BRACKETED_WORDS = re.compile(r"\((?=[^\W\d_])([\w\s,.'\"-]*)\)|\[(?=[^\W\d_])([\w\s,.'\"-]*)\]")

_PUNCTUATION = r"""\s.,;:!?'"、。・·¡¿«»‹›「」『』〈〉《》"""
_LATIN = "a-z\xe0-\u024f"
_LETTER = r"[^\W\d_]"
# Each match is either something to keep, in the group `kept`; a gap between two numbers; or something to leave out.
_PART = re.compile(
    rf"""
    (?P<kept>
        (?<![!-~])(?=[!-~]*?(?:@|://))[!-~]*[a-z\d/]  # an email or web address, in which every mark counts
      | (?<=\d)[.,:;・·](?=\d)                        # 1.5 is not 15
      | (?<=\d)['"]                                   # feet, inches, minutes and seconds
      | (?<![{_LATIN}\d.)\]])\.(?=\d)                 # .5
      | (?<!\S)[.!](?=[{_LATIN}])                     # .NET and !important
      | !(?==)                                        # !=
      | [:;](?=-?[()])                                # the eyes of an emoticon
    )
    | (?P<gap>(?<=\d)[{_PUNCTUATION}]++(?=\d)(?<!\s\.))  # 1 23 is not 12 3
    | (?<=[{_LATIN}\d])-(?=[{_LATIN}])                # the hyphen of e-mail, but not the minus of A- or -5
    | (?<=\S)\s++-++\s++(?=["']?{_LETTER})            # a dash before a word
    | [{_PUNCTUATION}]
    """,
    re.VERBOSE,
)
_NOT_SIGNS = frozenset(" ()[]'\"&/~" + string.digits)  # in a translation, which writes these in its own way


def normalize_keeping_numbers(texts: list[str]) -> list[str]:
    """Normalise texts as `normalize_all` does, without joining an exponent to the number before it."""
    return normalize_all([text if text.isascii() else _SMALL_DIGIT_AFTER_DIGIT.sub(r"^\g<0>", text) for text in texts])


def spelling_of(text: str) -> str:
    """Give a text's letters, digits and signs, in order. Two texts with the same spelling say the same.

    >>> spelling_of("ＲＩＣＥ, 1.5 kg (grade A-)!")
    'rice1.5kggradea-'
    """
    folded = normalize_keeping_numbers([text])[0].casefold()
    plain = folded if folded.isascii() else folded.translate(_PLAIN_MARKS)
    plain = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), plain)
    plain = _BRACKETED_WORDS.sub(r" \1\2 ", plain)
    spelling = _PART.sub(lambda part: " " if part["gap"] else part["kept"] or "", plain)
    return spelling or "".join(folded.split())  # a text of nothing but punctuation is that punctuation


def letters_and_digits(spelling: str) -> str:
    """Leave the signs out of a spelling."""
    return "".join(filter(str.isalnum, spelling))


def signs_in(spelling: str) -> list[str]:
    """List the signs of a spelling that a translation would have too, such as +, > and emoji."""
    return sorted(mark for mark in spelling if not mark.isalnum() and mark not in _NOT_SIGNS)
