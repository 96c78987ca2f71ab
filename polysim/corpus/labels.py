"""Turns the labels and ratings of pairs into targets from 0 (no match) to 1 (a match)."""

import math
import re
from collections.abc import Iterable

from polysim._utils.unicode import normalize
from polysim.io.delimited import parse_number

LABEL_KINDS = ("binary", "ratings", "triplets", "none")  # the values of the option `labels`
LEAST_MATCH = 0.8  # a pair with this target or more, such as 4 out of 5, means the same

_MATCH_WORDS = (
    "true t yes y entailment entails match same similar duplicate paraphrase positive pos relevant "
    "はい 一致 同じ 含意 예 네 일치 같음 함의 ○ 〇 ◯ o"
)
_MISMATCH_WORDS = (
    "false f no n contradiction nonentailment notentailment mismatch nomatch nonmatch different dissimilar "
    "notduplicate nonduplicate notparaphrase negative neg irrelevant notrelevant "
    "いいえ 不一致 違う 矛盾 아니오 아니요 불일치 다름 모순 × ✕ x"
)
_WORD_TARGETS = dict.fromkeys(_MATCH_WORDS.split(), 1.0) | dict.fromkeys(_MISMATCH_WORDS.split(), 0.0)
_WORD_TARGETS |= dict.fromkeys(("neutral", "中立", "중립"), 0.5)
_MISSING = ("", "-", "nan", "<na>")  # SNLI has a hyphen where its annotators disagreed
_SEPARATORS = re.compile(r"[ _-]")
_SCALE_TOPS = (1, 5, 10, 100)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def label_value(cell: str) -> float | None:
    """The number in a cell, or the target of a word such as "yes" or "contradiction". None for anything else."""
    number = parse_number(cell)
    if number is not None:
        return number if math.isfinite(number) else None
    return _WORD_TARGETS.get(_SEPARATORS.sub("", normalize(cell).casefold()))


def are_binary(cells: Iterable[str]) -> bool:
    """Whether the cells are 0 and 1, -1 and 1, or words, as opposed to ratings."""
    numbers = set(map(parse_number, cells)) - {None}
    return numbers <= {0, 1} or numbers <= {-1, 1}


def rating_scale(ratings: Iterable[float]) -> tuple[float, float]:
    """The ends of the usual scale that holds the ratings, or else their own least and greatest.

    Stretching the ratings to fill the scale would make a mismatch of the 4 in a file of 4s and 5s.
    """
    values = set(ratings)
    least, greatest = min(values), max(values)
    for top in _SCALE_TOPS:
        if -top <= least and greatest <= top:
            if least < 0:
                return -top, top
            return (1 if least >= 1 and top > 1 else 0), top
    return min(0, least), max(0, greatest)
