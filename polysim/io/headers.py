"""Finds a table's header, and tells the user whenever that rests on a guess."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from itertools import starmap
from pathlib import Path

from polysim.errors import PolysimError, excerpt, notify
from polysim.io.column_names import fold_name, is_everyday_word, is_usual_name
from polysim.io.delimited import Row, parse_number
from polysim.io.read_options import ReadOptions
from polysim.languages import main_script

_MOST_TITLE_ROWS = 20
_LONGEST_NAME = 30  # characters
_MISSING_NUMBERS = ("nan", "inf", "infinity", "na", "n/a", "null", "none")
_YEAR = re.compile(r"(19|20)\d\d")
_DIGITS = re.compile(r"\d+")


class _Evidence(Enum):
    """What suggests that a row is a header."""

    SURE = auto()  # it has the names that headers have
    LIKELY = auto()  # it is more likely a header, as when it has a word above a column of numbers
    SLIGHT = auto()  # it is more likely a row of data
    NONE = auto()


def choose_header(
    path: Path, sample: list[Row], named: Iterable[str | int], options: ReadOptions, *, is_spreadsheet: bool
) -> int | None:
    """Decide which row is the header, with a notice if it is a guess or if rows above it are passed over.

    Args:
        path: The file, for messages.
        sample: The table's first rows.
        named: The columns that the user asked for.
        options: What the user said about the header.
        is_spreadsheet: Whether the file is CSV or a workbook, where a header is the custom.

    Returns:
        The header's position in `sample`, or None if every row is data.
    """
    if options.header is False or not sample:
        return None
    if options.header_line:
        return _position_of_line(path, sample, options.header_line)
    position, evidence = _find_header(sample, named)
    if options.header and position is None:
        position = _first_full_row(sample)
    if position is None:
        if evidence is _Evidence.SLIGHT or (is_spreadsheet and _is_all_short_words(sample)):
            notify(f"{_describe(path, sample[0])} was read as a row. Settle it with --header or --no-header.")
    elif position > 0:
        header = sample[position]
        count = "1 row" if position == 1 else f"{position} rows"
        notify(
            f"{_describe(path, header)} was read as the header, and the {count} above it, from line {sample[0].line}, "
            f"passed over as a title. Settle it with --header-line {header.line} or --no-header."
        )
    elif evidence is not _Evidence.SURE and not options.header:
        notify(f"{_describe(path, sample[0])} was read as the header. Settle it with --header or --no-header.")
    if position is not None and not options.header and _is_second_header(sample[position + 1 :]):
        notify(
            f"{_describe(path, sample[position + 1])} looks like units or more of the header, and was read as a row. "
            "Remove it or, if it is a row, give --header."
        )
    return position


def has_header(sample: list[Row]) -> bool:
    """Whether the first rows of a file seem to have a header."""
    return _find_header(sample, ())[0] is not None


def are_codes(cells: Iterable[str]) -> bool:
    """Whether the cells follow one pattern and differ only in their digits, as T-1 and T-2 or dates do."""
    pattern, *others = {_DIGITS.sub("0", cell) for cell in cells}
    return not others and "0" in pattern and pattern.isascii() and " " not in pattern


def _find_header(sample: list[Row], named: Iterable[str | int]) -> tuple[int | None, _Evidence]:
    """Return the header's position and the evidence for it. Without one, return None and the first row's evidence."""
    requested = {fold_name(name) for name in named if isinstance(name, str) and not name.isdigit()}
    for position in _candidates(sample):
        row, below = sample[position], sample[position + 1 :]
        evidence = _weigh_evidence(row, below, requested)
        # Several rows with gaps are likely data, so they count as a title only if a blank line sets them apart.
        may_follow_title = position <= 1 or _follows_blank_line(sample, position)
        if evidence is _Evidence.SURE or (evidence is _Evidence.LIKELY and may_follow_title):
            return position, evidence
    return None, _weigh_evidence(sample[0], sample[1:], requested)


def _candidates(sample: list[Row]) -> Iterable[int]:
    """Yield the positions that could be the header: the first, and each that differs in shape from a title above."""
    filled = [_count_filled(row) for row in sample]
    has_one_column = 2 * sum(count > 1 for count in filled) < len(filled)
    is_first_a_lone_cell = filled[0] == 1 and not has_one_column
    if not is_first_a_lone_cell:
        yield 0
    for position in range(1, min(len(sample), _MOST_TITLE_ROWS)):
        is_wider = filled[position] > max(filled[:position])
        is_set_apart = has_one_column and position <= 3 and _follows_blank_line(sample, position)
        if is_wider or is_set_apart or (position <= 3 and _has_id_and_text(sample[position])):
            yield position
    if is_first_a_lone_cell:  # it is more likely a title, so it is tried last
        yield 0


def _weigh_evidence(row: Row, below: list[Row], requested: set[str]) -> _Evidence:
    """Judge how much a row looks like the header of the rows below. `requested` are names that the user asked for."""
    names = [fold_name(cell) for cell in row.cells if cell]
    is_above_pandas_index = not row.cells[0] and [other.cells[0] for other in below[:2]] == ["0", "1"]
    if requested & set(names) or _has_id_and_text(row) or is_above_pandas_index:
        return _Evidence.SURE
    columns = [(name, _cells_below(below, column)) for column, name in enumerate(row.cells) if name]
    columns = [(name, cells) for name, cells in columns if 2 * len(cells) > len(below)]
    if len(columns) == len(names) and _is_dictionary_entry(columns):
        return _Evidence.LIKELY if len(names) == 1 else _Evidence.SLIGHT
    usual = sum(map(is_usual_name, names))
    if any(parse_number(name) is not None for name in names):
        # Years may name columns, as in "Title,2023,2024", and pandas numbers those that have no names.
        is_counting = len(names) > 1 and names == [str(number) for number in range(len(names))]
        has_years = usual and any(_YEAR.fullmatch(name) for name in names)
        return _Evidence.SLIGHT if is_counting or has_years else _Evidence.NONE
    if 2 * usual > len(names):
        return _Evidence.SURE
    # A label comes again further down, and a name does not, unless files were joined with their whole headers.
    if not below or 0 < sum(name in cells for name, cells in columns) < len(columns):
        return _Evidence.NONE
    # This holds even beside long names, such as the questions of a survey.
    if any(is_usual_name(name) and _is_above_digits(name, cells) for name, cells in columns):
        return _Evidence.SURE
    if not all(map(_could_be_name, names)):
        return _Evidence.SLIGHT if any(is_usual_name(name) and len(name) > 2 for name in names) else _Evidence.NONE

    is_above_numbers = any(_is_above_numbers(name, cells) for name, cells in columns)
    is_above_other_text = any(_is_unlike_its_column(name, cells) for name, cells in columns)
    if "id" in names or "text" in names or (usual and (is_above_numbers or is_above_other_text)):
        return _Evidence.SURE
    if is_above_numbers:
        return _Evidence.LIKELY
    is_phrase = any(len(name.split()) > 3 for name in names)
    return _Evidence.SLIGHT if (usual or is_above_other_text) and not is_phrase else _Evidence.NONE


def _is_dictionary_entry(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether a row is one everyday word in each script, as "order" and "注文" are, above more of the same."""
    usual = [name for name, _ in columns if is_usual_name(name)]
    if not usual or not all(map(is_everyday_word, usual)) or any(starmap(_is_above_digits, columns)):
        return False
    if len(columns) == 1:
        ((name, cells),) = columns
        return all(cell.isalpha() and cell.islower() == name.islower() for cell in cells)
    scripts = [main_script(name) for name, _ in columns]
    return len(set(scripts)) == len(scripts) and scripts == [main_script(cells) for _, cells in columns]


def _is_above_digits(name: str, cells: list[str]) -> bool:
    """Whether a name is a word, while every cell below it has a digit, as times and codes do."""
    return len(name) > 1 and not _DIGITS.search(name) and len(cells) > 1 and all(map(_DIGITS.search, cells))


def _could_be_name(cell: str) -> bool:
    """Whether a cell is short, and is neither a number nor a sentence."""
    is_sentence = len(cell) > _LONGEST_NAME or (cell.endswith(tuple(".?!。？！")) and not is_usual_name(cell))
    return not is_sentence and parse_number(cell) is None and cell.casefold() not in _MISSING_NUMBERS


def _is_above_numbers(name: str, cells: list[str]) -> bool:
    """Whether a name is a word, while the cells below it are all numbers or all codes."""
    if _are_numbers(cells):
        return name[0].isalpha() and not name.split()[-1].isdigit()  # "about 5" or "~3" is a number badly written
    return len(cells) > 1 and are_codes(cells) and not _DIGITS.search(name)


def _is_unlike_its_column(name: str, cells: list[str]) -> bool:
    """Whether every cell below a name is a sentence, or is in another script."""
    script = main_script(name)
    return len(cells) > 2 and not any(_could_be_name(cell) and main_script(cell) == script for cell in cells)


def _is_all_short_words(sample: list[Row]) -> bool:
    """Whether nothing tells the first row from a header: it is short names in one script, none repeated below."""
    first, *below = sample
    cells = {column: cell for column, cell in enumerate(first.cells) if cell}
    if len(cells) < 2 or not below or len(set(map(main_script, cells.values()))) > 1:
        return False
    are_names = all(
        _could_be_name(cell) and len(cell.split()) <= 2 and not _DIGITS.search(cell) for cell in cells.values()
    )
    return are_names and not any(cell in _cells_below(below, column) for column, cell in cells.items())


def _is_second_header(rows: list[Row]) -> bool:
    """Whether the first of the rows has no number in any column where all the others have one."""
    if len(rows) < 3:
        return False
    first, *below = rows
    columns = [(cell, _cells_below(below, column)) for column, cell in enumerate(first.cells)]
    above_numbers = [cell for cell, cells in columns if len(cells) == len(below) and _are_numbers(cells)]
    return any(above_numbers) and not any(map(_DIGITS.search, above_numbers))


def _are_numbers(cells: list[str]) -> bool:
    return all(parse_number(cell) is not None for cell in cells)


def _first_full_row(sample: list[Row]) -> int:
    """Return where a header must be if there is one: the first row, unless that is a lone cell above a wider row."""
    return int(len(sample) > 2 and _count_filled(sample[0]) == 1 and _count_filled(sample[1]) > 1)


def _position_of_line(path: Path, sample: list[Row], line: int) -> int:
    lines = [row.line for row in sample]
    if line not in lines:
        raise PolysimError(
            f"None of the first {len(lines)} rows of {path} starts on line {line}. Give --header-line the line of the "
            "columns' names, counted from 1."
        )
    return lines.index(line)


def _has_id_and_text(row: Row) -> bool:
    return {"id", "text"} <= set(map(fold_name, row.cells))


def _follows_blank_line(sample: list[Row], position: int) -> bool:
    previous = sample[position - 1]
    return sample[position].line > previous.line + 1 + "".join(previous.cells).count("\n")


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _cells_below(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]


def _describe(path: Path, row: Row) -> str:
    return f"{path}, line {row.line} ({excerpt(', '.join(filter(None, row.cells)), 60)})"
