"""Opens a file as plain text or as a table with named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from polysim.errors import PolysimError
from polysim.io.column_names import fold_name
from polysim.io.decoding import read_lines
from polysim.io.delimited import ABSENT, SAMPLE_ROWS, Row, check_columns, csv_rows, parse_number, tsv_rows
from polysim.io.files import WORKBOOK_SUFFIXES, format_suffix
from polysim.io.headers import choose_header, has_header
from polysim.io.json_lines import are_json_lines, as_json_lines, json_rows
from polysim.io.markup import check_not_markup
from polysim.io.read_options import ReadOptions

Format: TypeAlias = Literal["text", "tsv", "csv", "jsonl", "xlsx"]

_FORMATS: dict[str, Format] = {".tsv": "tsv", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_FORMATS |= dict.fromkeys(WORKBOOK_SUFFIXES, "xlsx")
_SNIFFED_LINES = 50
_LONGEST_SNIFFED = 100_000  # characters in a line


class Contents(NamedTuple):
    """An open file whose format is known, and whose lines have not been parsed yet."""

    path: Path
    format: Format
    lines: Iterator[str]  # a workbook has none
    options: ReadOptions


@dataclass
class Table:
    """A table that is being read.

    Attributes:
        path: The file.
        names: The columns' names, or "1", "2" and so on without a header. In JSON Lines they grow as rows are read.
        sample: The first rows, from which the columns' roles are guessed.
        rows: All the rows, including the sample. They can be read only once.
    """

    path: Path
    names: list[str]
    sample: list[Row]
    rows: Iterator[Row]

    def find_column(self, column: str | int) -> int:
        """Return the position of a column that is given by name, in any letter case, or by number from 1."""
        for names, wanted in (
            (self.names, column),
            (list(map(fold_name, self.names)), fold_name(str(column))),
            (_numbered(len(self.names)), str(column)),
        ):
            if wanted in names:
                return names.index(str(wanted))
        raise PolysimError(f"{self.path} has no column {column!r}. Its columns are: {', '.join(self.names)}.")

    @property
    def has_header(self) -> bool:
        return self.names != _numbered(len(self.names))

    def filled_cells(self, column: int) -> list[str]:
        """Return the column's cells in the sample, without the empty ones."""
        return [cell for row in self.sample for cell in row.cells[column : column + 1] if cell]

    def is_numeric(self, column: int) -> bool:
        """Whether most of the column's filled cells are numbers."""
        cells = self.filled_cells(column)
        return 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)


def format_by_name(path: Path) -> Format:
    return _FORMATS.get(format_suffix(path), "text")


def open_contents(path: Path, options: ReadOptions, *, wants_table: bool = False) -> Contents:
    """Open a file and work out its format. With `wants_table`, plain text is taken as a table of one column."""
    lines = iter(()) if format_by_name(path) == "xlsx" else read_lines(path, options.encoding)
    return identify_contents(path, lines, options, wants_table=wants_table)


def identify_contents(path: Path, lines: Iterator[str], options: ReadOptions, *, wants_table: bool) -> Contents:
    """Tell the format from the file's name or, failing that, from its first lines."""
    format = format_by_name(path)
    if format != "text":
        return Contents(path, format, as_json_lines(lines) if format_suffix(path) == ".json" else lines, options)
    start = []
    for line in islice(lines, _SNIFFED_LINES):
        start.append(line)
        if len(line) > _LONGEST_SNIFFED:
            break
    check_not_markup(path, "".join(start[:3]))
    return Contents(path, _guess_format(path, start, options, wants_table), chain(start, lines), options)


def open_table(path: Path, options: ReadOptions, named: Sequence[str | int] = ()) -> Table:
    return parse_table(open_contents(path, options, wants_table=True), named)


def parse_table(contents: Contents, named: Iterable[str | int]) -> Table:
    """Split a file into rows and find its header. `named` are the columns that the user asked for."""
    path, format, lines, options = contents
    names: list[str] = []
    parsed = json_rows(path, lines, names) if format == "jsonl" else _rows_of(path, format, lines)
    rows = (row for row in parsed if any(row.cells))
    sample = list(islice(rows, SAMPLE_ROWS))
    check_columns(path, max((len(row.cells) for row in sample), default=0))
    header: list[str] = []
    if format != "jsonl":
        position = choose_header(path, sample, named, options, is_spreadsheet=format in ("csv", "xlsx"))
        if position is not None:
            header, sample = sample[position].cells, sample[position + 1 :]
    if not sample:
        raise PolysimError(
            f"{path} has no rows of data. Check that it is the right file{', or give --no-header' if header else ''}."
        )
    if format != "jsonl":
        names = _unique_names(header, _count_columns(header, sample, format))
    sample = [padded(row, len(names)) for row in sample]
    return Table(path, names, sample, chain(sample, (padded(row, len(names)) for row in rows)))


def padded(row: Row, width: int) -> Row:
    """Return the row, filled up to `width` with ABSENT cells."""
    if len(row.cells) >= width:
        return row
    absent = [ABSENT] * (width - len(row.cells))
    return Row(row.line, row.cells + absent, None if row.values is None else row.values + absent)


def _rows_of(path: Path, format: Format, lines: Iterator[str]) -> Iterator[Row]:
    if format == "xlsx":
        from polysim.io.workbooks import workbook_rows

        return workbook_rows(path)
    return csv_rows(path, lines) if format == "csv" else tsv_rows(path, lines)


def _guess_format(path: Path, start: list[str], options: ReadOptions, wants_table: bool) -> Format:
    """Tell the format from the first lines of a file whose name does not say it.

    A pipe may hold any format. A .txt file is a table only if it has tabs and a header, as one saved by Excel does.
    """
    has_no_suffix = not format_suffix(path)
    wants_table = wants_table or bool(options.header)
    filled = list(filter(str.strip, start))
    if filled and all(line.lstrip().startswith("{") for line in filled) and are_json_lines(filled):
        return "jsonl"
    formats: tuple[Format, ...] = ("tsv", "csv") if has_no_suffix else ("tsv",)
    for format in formats:
        rows = _trial_rows(path, start, format)
        full = [row for row in rows if sum(map(bool, row.cells)) > 1]
        if len({len(row.cells) for row in full}) != 1 or 2 * len(full) <= len(rows):
            continue
        needs_no_header = wants_table or (format == "tsv" and has_no_suffix)
        if (needs_no_header and len(full) == len(rows)) or (options.header is not False and has_header(rows)):
            return format
    return "tsv" if wants_table else "text"


def _trial_rows(path: Path, start: list[str], format: Format) -> list[Row]:
    """Parse the first lines in a format. Nothing is reported, since it may be the wrong format."""
    parse = csv_rows if format == "csv" else tsv_rows
    rows: list[Row] = []
    with suppress(PolysimError):  # the last row may be cut short
        rows.extend(row for row in parse(path, iter(start), quiet=True) if any(row.cells))
    return rows


def _count_columns(header: list[str], sample: list[Row], format: Format) -> int:
    """Decide how many columns a table has, from its header and the widths of its first rows."""
    if format == "xlsx":
        return len(sample[0].cells)
    if len(header) == 1:
        return 1
    widths = Counter(_width(row.cells) for row in sample)
    # In CSV a row that is wider than the rest has an unquoted comma, and is refused when it is read.
    if format == "csv" and header:
        return max(_width(header), min(len(header), max(widths)))
    if format == "csv" and len({len(row.cells) for row in sample}) > 1:
        return max(widths, key=lambda width: (widths[width], -width))  # the commonest, and of those the narrowest
    return max(_width(header), *widths)


def _unique_names(header: list[str], width: int) -> list[str]:
    """Give each column its own name. One without a name gets its number, and a repeated name gets the number added."""
    names: dict[str, None] = {}
    for name, number in zip(chain(header, repeat("")), _numbered(width), strict=False):
        name = name or number
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _numbered(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def _width(cells: list[str]) -> int:
    """Count the cells up to the last one that is filled."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)
