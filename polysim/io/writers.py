"""Writes rows as CSV, TSV, JSON Lines or a workbook, for spreadsheets and for programs."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any

from polysim import persistence
from polysim.errors import PolysimError, notify
from polysim.io.collection import CollectedFile, Collection
from polysim.io.delimited import parse_number
from polysim.io.files import format_suffix, open_compressed
from polysim.io.tables import format_by_name
from polysim.io.workbooks import as_text, read_sheet, write_sheet

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


class _OwnFloat(float):
    """A number from the user's file. Scores are rounded in a spreadsheet, and these are not."""


def own_values(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Mark the user's own values, so that they are written with all of their digits."""
    return {name: _OwnFloat(value) if isinstance(value, float) else value for name, value in columns.items()}


def check_table_name(path: Path) -> None:
    """Refuse a path that `write_records` could not write."""
    if format_suffix(path) not in (".csv", ".tsv", ".jsonl", ".ndjson") and path.suffix.lower() != ".xlsx":
        raise PolysimError(f"The name {path} does not say what to write. End it in .csv, .tsv, .jsonl or .xlsx.")
    persistence.check_file_destination(path)


def write_records(
    path: Path, names: Sequence[str], records: Iterable[Mapping[str, Any]], *, header: bool = True, escape: bool = True
) -> None:
    """Write records in the format that the path's suffix names. `names` are the columns; a record may lack some."""
    check_table_name(path)
    format = format_by_name(path)
    cells_of_records = ([_as_cell_value(record.get(name)) for name in names] for record in records)
    rows = chain([names] if header else [], cells_of_records)
    if format == "xlsx":
        write_sheet(path, rows)
        return
    with _open_for_writing(path) as file:
        if format == "jsonl":
            file.writelines(json.dumps(record, ensure_ascii=False, default=as_text) + "\n" for record in records)
        else:
            writer = _DelimitedWriter(file, "," if format == "csv" else "\t", escape)
            for cells in rows:
                writer.write(cells)
            writer.warn_of_escapes(path)


def check_cleaned_name(collection: Collection, path: Path) -> None:
    """Refuse a path to which `write_without` could not write this collection."""
    if _is_copied(collection, path):
        persistence.check_file_destination(path)
    else:
        check_table_name(path)


def write_without(collection: Collection, dropped: set[int], path: Path) -> None:
    """Write a collection without the records at the `dropped` positions. In its own format, rows are copied exactly."""
    first = collection.files[0]
    if _is_copied(collection, path):
        _copy_without(collection, dropped, path)
    elif len(collection.files) == 1 and first.format == format_by_name(path) == "xlsx":
        name, rows = read_sheet(first.path)
        lines = {first.records[at].line for at in dropped}
        write_sheet(path, (values for line, values in rows if line not in lines), name)
    else:
        whole = [own_values(row) for file in collection.files for row in file.whole_rows()]
        names = list(dict.fromkeys(chain.from_iterable(whole)))
        header = any(file.table is None or file.table.has_header for file in collection.files)
        escape = any(file.format != format_by_name(path) for file in collection.files)  # a mere copy needs none
        kept = (row for at, row in enumerate(whole) if at not in dropped)
        write_records(path, names, kept, header=header, escape=escape)


def _is_copied(collection: Collection, path: Path) -> bool:
    """Whether the collection's own lines can be copied to `path`, instead of being parsed and written anew."""
    first, *others = collection.files
    if others and (first.format not in ("text", "jsonl") or any(file.format != first.format for file in others)):
        return False
    # A .json file may be one array, whose rows are not lines.
    suffixes = {format_suffix(path), *(format_suffix(file.path) for file in collection.files)}
    is_writable = first.format != "xlsx" and ".json" not in suffixes
    return is_writable and format_by_name(path) in (first.format, format_by_name(first.path))


def _copy_without(collection: Collection, dropped: set[int], path: Path) -> None:
    """Copy the original lines. Formulas are not escaped, since the copy is no more dangerous than the user's file."""
    first, *others = collection.files
    with _open_for_writing(path, first.verbatim.encoding) as file:
        if others:
            lines = (source.verbatim.lines[row.line - 1] for source in collection.files for row in source.records)
            file.writelines(_with_end(line) for at, line in enumerate(lines) if at not in dropped)
        else:
            file.writelines(_lines_without(first, dropped))


def _lines_without(source: CollectedFile, dropped: set[int]) -> Iterator[str]:
    """Yield a file's lines without those of the dropped records. The header and blank lines between records stay."""
    lines = source.verbatim.lines
    starts = [record.line - 1 for record in source.records]
    yield from lines[: starts[0]]
    for at, (start, stop) in enumerate(pairwise([*starts, len(lines)])):
        yield from _trailing_blank_lines(lines[start:stop]) if at in dropped else lines[start:stop]


def _with_end(line: str) -> str:
    return line if line.endswith(("\n", "\r")) else line + "\n"


def _as_cell_value(value: Any) -> Any:
    """Round a score, and turn a list or a dict into JSON, so that it fits in one cell."""
    if isinstance(value, float) and not isinstance(value, _OwnFloat):
        return round(value, 6)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


class _DelimitedWriter:
    """Writes CSV or TSV that is safe to open in a spreadsheet.

    A spreadsheet runs a cell that starts like a formula, even in quotes, so such a cell gets an apostrophe in front.
    """

    def __init__(self, file: IO[str], delimiter: str, escape: bool) -> None:
        self._file = file
        self._escape = escape
        self._escaped = 0
        self._line = io.StringIO()
        # Where Excel splits at semicolons, a text that was not quoted could start a new cell.
        self._writer = csv.writer(
            self._line, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if delimiter == "\t" else csv.QUOTE_NONNUMERIC
        )
        self._end = "\n" if delimiter == "\t" else "\r\n"

    def write(self, cells: Iterable[Any]) -> None:
        self._line.seek(0)
        self._line.truncate()
        self._writer.writerow(map(self._as_cell, cells))
        self._file.write(self._line.getvalue().removesuffix("\r\n") + self._end)

    def warn_of_escapes(self, path: Path) -> None:
        if self._escaped:
            notify(
                f"{path}: {self._escaped:,} cells start like a formula, and got an apostrophe in front so that "
                "they stay text. A .jsonl file keeps them as they are."
            )

    def _as_cell(self, value: Any) -> Any:
        if self._escape and isinstance(value, str) and _looks_like_formula(value):
            self._escaped += 1
            return "'" + value
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"  # as spreadsheets write them
        return value


def _looks_like_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and cell != "-" and parse_number(cell) is None


def _trailing_blank_lines(lines: list[str]) -> list[str]:
    last = max(at for at, line in enumerate(lines) if not line.isspace())
    return lines[last + 1 :]


@contextmanager
def _open_for_writing(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Open a UTF-8 file. A copy of a file whose `encoding` was UTF-8 has a byte-order mark only if that had."""
    if encoding not in ("utf-8", "utf-8-sig"):
        encoding = "utf-8-sig" if format_suffix(path) == ".csv" else "utf-8"  # Excel needs the mark to tell UTF-8
    with (
        persistence.replacing(path) as partial,
        open_compressed(partial, path.suffix, "wb") as binary,
        io.TextIOWrapper(binary, encoding, "backslashreplace", newline="") as file,
    ):
        yield file
