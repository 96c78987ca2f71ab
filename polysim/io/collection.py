"""Whole files in memory, for the commands that work on all of their rows and report them by the user's own ids."""

import datetime
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from polysim.errors import PolysimError, excerpt
from polysim.io.column_names import fold_name
from polysim.io.columns import named_column, text_column
from polysim.io.decoding import VerbatimText, read_verbatim
from polysim.io.delimited import ABSENT, Row
from polysim.io.files import files_in
from polysim.io.headers import are_codes
from polysim.io.read_options import AUTOMATIC, ReadOptions
from polysim.io.records import Record, plain_records, table_records
from polysim.io.tables import Format, Table, format_by_name, identify_contents, padded, parse_table

BY_LINE = "line"

_ID_NAME = re.compile(r"(?:.*[ _-])?(?:id|no\.?|number|key|sku|code)|[a-z]+id|.*(?:番号|コード|id|번호|코드)")
_DATES_AND_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_SPACE = re.compile(r"\s")


@dataclass(frozen=True)
class CollectedFile:
    """One file in memory: its records, and its original lines so that it can be copied without some of them."""

    path: Path
    format: Format
    verbatim: VerbatimText
    records: list[Record]
    table: Table | None = None  # None for plain text
    rows: tuple[Row, ...] = ()

    def column(self, column: str | int) -> list[str]:
        if self.table is None:
            raise PolysimError(f"{self.path} is plain text, so it has no column {column!r}. Give a .csv or .tsv file.")
        at = self.table.find_column(column)
        return [row.cells[at] or "" for row in self.rows]

    def whole_rows(self) -> list[dict[str, Any]]:
        """Return each row as a dict of all its columns, with the types that the file gives them."""
        if self.table is None:
            return [{"text": record.text} for record in self.records]
        return [
            {
                name: value
                for name, value in zip(self.table.names, row.values or row.cells, strict=False)
                if value is not ABSENT
            }
            for row in self.rows
        ]


@dataclass(frozen=True)
class Collection:
    """The file, or the files of the folder, that `path` names."""

    path: Path
    files: list[CollectedFile]

    @cached_property
    def records(self) -> list[Record]:
        """The records of all the files. If two files share an id, every id becomes FILE:ID."""
        ids = [{record.id for record in file.records} for file in self.files] if len(self.files) > 1 else []
        if len(set().union(*ids)) < sum(map(len, ids)):
            return [
                record._replace(id=f"{file.path}:{record.id.removeprefix(f'{file.path}:')}")
                for file in self.files
                for record in file.records
            ]
        return [record for file in self.files for record in file.records]

    @property
    def texts(self) -> list[str]:
        return [record.text for record in self.records]

    def typed_records(self, *, dates_as_text: bool = False) -> list[Record]:
        """Return the records, with the numbers, dates and nulls of their other columns as such and not as strings."""
        if all(file.format not in ("jsonl", "xlsx") for file in self.files):
            return self.records
        rows = (row for file in self.files for row in file.whole_rows())
        typed = []
        for record, row in zip(self.records, rows, strict=True):
            columns = {name: row[name] for name in record.columns if name in row}
            if dates_as_text:
                columns |= {name: record.columns[name] for name in columns if isinstance(row[name], _DATES_AND_TIMES)}
            typed.append(record._replace(columns=columns))
        return typed

    def column(self, column: str | int) -> list[str]:
        return [cell for file in self.files for cell in file.column(column)]

    def check_ids(self) -> None:
        """Refuse a file in which two rows have the same id."""
        for file in self.files:
            lines: dict[str, int] = {}
            for record in file.records:
                if (first := lines.setdefault(record.id, record.line)) != record.line:
                    raise PolysimError(
                        f"{file.path}, lines {first} and {record.line} have the same id, {excerpt(record.id)}. "
                        f"Mend one, or choose other ids with --id COLUMN or --id {BY_LINE}."
                    )


def read_collection(
    path: Path,
    column: str | int | None = None,
    id_column: str | None = None,
    read_options: ReadOptions = AUTOMATIC,
    *,
    other_columns: tuple[str, ...] = (),
    name_file: bool = False,
) -> Collection:
    """Read a file or a folder whole.

    The ids come from `id_column`, or else the column named id, a first column that plainly holds ids, or the lines.
    `other_columns` are further names that the user gave, which help to find the header. With `name_file`, an id that
    is a line number becomes FILE:LINE.
    """
    named = [name for name in (column, None if id_column == BY_LINE else id_column, *other_columns) if name is not None]
    files = files_in(path)
    name_file = name_file or len(files) > 1
    return Collection(path, [_read_file(file, column, id_column, read_options, named, name_file) for file in files])


def _read_file(
    path: Path,
    column: str | int | None,
    id_column: str | None,
    read_options: ReadOptions,
    named: list[str | int],
    name_file: bool,
) -> CollectedFile:
    is_workbook = format_by_name(path) == "xlsx"
    verbatim = VerbatimText([], "") if is_workbook else read_verbatim(path, read_options.encoding)
    contents = identify_contents(path, map(_with_plain_end, verbatim.lines), read_options, wants_table=bool(named))
    if contents.format == "text":
        return CollectedFile(path, "text", verbatim, list(plain_records(path, contents.lines, name_file)))
    table = parse_table(contents, named)
    rows = tuple(table.rows)
    if len(rows[0].cells) < len(table.names):  # in JSON Lines, later rows may bring new keys
        rows = tuple(padded(row, len(table.names)) for row in rows)
    table = replace(table, rows=iter(rows))
    text_at = text_column(table) if column is None else table.find_column(column)
    if id_column == BY_LINE and named_column(table, [BY_LINE]) is None:
        id_at = None
    else:
        id_at = _find_ids(table, rows, text_at) if id_column is None else table.find_column(id_column)
    records = list(table_records(table, text_at, id_at, name_file))
    return CollectedFile(path, contents.format, verbatim, records, table, rows)


def _with_plain_end(line: str) -> str:
    return line.rstrip("\r\n") + "\n" if "\r" in line else line


def _find_ids(table: Table, rows: tuple[Row, ...], text_at: int) -> int | None:
    """Return the position of the id column: the one named id, or a first column of unique keys. None if neither."""
    if (named := named_column(table, ["id"])) is not None:
        return named
    first = next((at for at in range(len(table.names)) if table.filled_cells(at)), 0)
    name, cells = fold_name(table.names[first]), {row.cells[first] for row in rows}
    is_key = text_at != first and len(cells) == len(rows) and all(cells) and not any(map(_SPACE.search, cells))
    # Without a header, a few rows with a different label each look the same. Ids have digits, and labels seldom do.
    is_named = all(re.search(r"\d", cell) for cell in cells) if name.isdigit() else _ID_NAME.fullmatch(name)
    is_code = is_key and min(cells)[:1].isalpha() and are_codes(cells)
    return first if is_key and (is_named or is_code) else None
