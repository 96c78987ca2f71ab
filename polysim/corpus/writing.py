"""Writes rows as CSV, TSV or JSON Lines, for spreadsheets and for programs."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from polysim import store
from polysim.corpus.collection import Collection
from polysim.corpus.files import format_suffix, open_compressed
from polysim.corpus.tables import JSON_SUFFIXES, TABLE_SUFFIXES, parse_number
from polysim.errors import PolysimError, notify

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def check_table_name(path: Path) -> None:
    if format_suffix(path) not in TABLE_SUFFIXES:
        raise PolysimError(f"The name {path} does not say what to write. End it in .csv, .tsv or .jsonl.")
    store.check_file_destination(path)


def write_records(path: Path, names: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """A record may lack some of the `names`."""
    check_table_name(path)
    with _open_for_writing(path) as file:
        if format_suffix(path) in JSON_SUFFIXES:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        else:
            sheet = _Sheet(file, "," if format_suffix(path) == ".csv" else "\t")
            for cells in chain([names], ([record.get(name) for name in names] for record in records)):
                sheet.write(cells)
            sheet.tell_of_guards(path)


def write_without(collection: Collection, dropped: set[int], path: Path) -> None:
    """A collection's file without the records at some positions. In the same format, the rest is copied as it is."""
    table, records = collection.table, collection.records
    if _family(path) != _family(collection.path):
        names = table.names if table else ["text"]
        cells = [row.cells for row in collection.rows] if table else [[record.text] for record in records]
        write_records(
            path, names, (dict(zip(names, row, strict=False)) for at, row in enumerate(cells) if at not in dropped)
        )
        return
    starts, lines = [*(record.line - 1 for record in records), len(collection.lines)], collection.lines
    is_sheet = table is not None and _family(path) in (".csv", ".tsv")
    with _open_for_writing(path) as file:
        sheet = _Sheet(file, table.delimiter if table else "") if is_sheet else None
        file.writelines(lines[: starts[0]])
        for at in range(len(records)):
            own = lines[starts[at] : starts[at + 1]]
            if at in dropped:
                file.writelines(_blank_end(own))
            elif sheet and any(map(_looks_like_formula, collection.rows[at].cells)):
                sheet.write(collection.rows[at].cells, "\n")
            else:
                file.writelines(own)
        if sheet:
            sheet.tell_of_guards(path)


def check_cleaned_name(source: Path, path: Path) -> None:
    check_table_name(path) if _family(path) != _family(source) else store.check_file_destination(path)


class _Sheet:
    """A spreadsheet runs a cell that starts like a formula, even in quotes, unless an apostrophe comes first."""

    def __init__(self, file: IO[str], delimiter: str) -> None:
        self._file, self._guarded, self._line = file, 0, io.StringIO()
        # Where Excel splits at semicolons, a text that was not quoted could start a new cell.
        self._writer = csv.writer(
            self._line, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if delimiter == "\t" else csv.QUOTE_NONNUMERIC
        )
        self._end = "\n" if delimiter == "\t" else "\r\n"

    def write(self, cells: Iterable[Any], end: str | None = None) -> None:
        self._line.seek(0)
        self._line.truncate()
        self._writer.writerow(map(self._as_cell, cells))
        self._file.write(self._line.getvalue().removesuffix("\r\n") + (end or self._end))

    def tell_of_guards(self, path: Path) -> None:
        if self._guarded:
            notify(
                f"{path}: {self._guarded:,} cells start like a formula, and got an apostrophe in front so that "
                "they stay text. A .jsonl file keeps them as they are."
            )

    def _as_cell(self, value: Any) -> Any:
        if isinstance(value, float):
            return round(value, 6)
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and _looks_like_formula(value):
            self._guarded += 1
            return "'" + value
        return value


def _looks_like_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and cell != "-" and parse_number(cell) is None


def _family(path: Path) -> str:
    suffix = format_suffix(path)
    return JSON_SUFFIXES[0] if suffix in JSON_SUFFIXES else suffix if suffix in TABLE_SUFFIXES else "text"


def _blank_end(lines: list[str]) -> list[str]:
    last = max(at for at, line in enumerate(lines) if not line.isspace())
    return lines[last + 1 :]


@contextmanager
def _open_for_writing(path: Path) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if format_suffix(path) == ".csv" else "utf-8"  # Excel needs the mark to tell UTF-8
    with (
        store.replacing(path) as partial,
        io.TextIOWrapper(open_compressed(partial, path.suffix, "wb"), encoding, "backslashreplace", newline="") as file,
    ):
        yield file
