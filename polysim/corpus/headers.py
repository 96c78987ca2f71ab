"""Tells whether a table has a header, and where."""

import re
from collections.abc import Iterable
from itertools import accumulate

from polysim.corpus.rows import Row, parse_number
from polysim.text import normalize

_MOST_TITLE_ROWS = 20
_LABEL = re.compile(r"(?!(?:nan|inf|infinity|na|n/a|null|none)$)[^\W\d][\w ()-]*\.?(?<! \d)")  # not a bad number
_COLUMN_NAME = re.compile(
    r"(?:text|sentence|sent|word|question|source|target|src|tgt|translation|left|right|anchor|positive|negative"
    r"|premise|hypothesis|query|answer|title|body|content|id|label|score|similarity|gold|a|b|s|t|w"
    r"|name|description|comment|message|subject|summary|review|category|lang|language|url|link|date|price"
    r"|en|ja|jp|ko|kr|eng|jpn|kor|english|japanese|korean"
    r"|英語|日本語|韓国語|文|本文|原文|訳文|単語|スコア|テキスト|内容|質問|回答|件名|商品名|番号|カテゴリ"
    r"|영어|일본어|한국어|문장|원문|번역|단어|점수|텍스트|본문|내용|질문|답변|제목|상품명|번호|카테고리)[ _-]?[12ab]?"
)
_DIGITS = re.compile(r"\d+")


def fold_name(name: str) -> str:
    return normalize(name).strip().casefold()


def find_header(sample: list[Row], named: Iterable[str | int]) -> int | None:
    """Its place in `sample`. What is above a header is a title, and has fewer cells. `named` are known names."""
    requested = {fold_name(name) for name in named if isinstance(name, str) and not name.isdigit()}
    filled = [sum(map(bool, row.cells)) for row in sample]
    has_one_column = 2 * sum(count > 1 for count in filled) < len(filled)
    for at, widest_above in enumerate([0, *accumulate(filled, max)][: min(len(sample), _MOST_TITLE_ROWS)]):
        is_set_apart = 0 < at <= 3 and sample[at].line > sample[at - 1].line + 1
        is_widest = filled[at] > widest_above and (has_one_column or filled[at] > 1)
        if at <= 3 and _is_plain_header(sample[at], sample[at + 1 :]):
            return at
        if (is_widest or (has_one_column and is_set_apart)) and _is_header(sample[at], sample[at + 1 :], requested):
            return at
    return None


def _is_plain_header(row: Row, below: list[Row]) -> bool:
    """It has both of the commonest names, or is above the unnamed row numbers that pandas writes."""
    is_above_index = not row.cells[0] and [one.cells[0] for one in below[:2]] == ["0", "1"]
    return is_above_index or {"id", "text"} <= set(map(fold_name, row.cells))


def _is_header(row: Row, below: list[Row], requested: set[str]) -> bool:
    cells = list(map(fold_name, row.cells))
    if requested & set(cells):
        return True
    if any(parse_number(cell) is not None for cell in cells):
        return False
    if 2 * sum(bool(_COLUMN_NAME.fullmatch(cell)) for cell in cells) > sum(map(bool, cells)):
        return True
    if not below or any(len(cell) > 30 or (cell.endswith(tuple(".?!。")) and cell != "no.") for cell in cells):
        return False
    return "id" in cells or any(
        _LABEL.fullmatch(cell) and _are_numbers_or_codes(cell, [row.cells[at : at + 1] for row in below])
        for at, cell in enumerate(cells)
    )


def _are_numbers_or_codes(above: str, column: list[list[str]]) -> bool:
    cells = [cell for found in column for cell in found if cell]
    if 2 * len(cells) <= len(column):
        return False
    if all(parse_number(cell) is not None for cell in cells):
        return True
    return len(cells) > 1 and are_codes(cells) and not _DIGITS.search(above)


def are_codes(cells: Iterable[str]) -> bool:
    """Whether they are of one pattern, as T-1 and T-2 or dates are."""
    pattern, *others = {_DIGITS.sub("0", cell) for cell in cells}
    return not others and "0" in pattern and pattern.isascii() and " " not in pattern
