"""A whole file in memory, for the commands that work on all of its rows and report them by the user's own ids."""

import re
from dataclasses import dataclass
from pathlib import Path

from polysim.corpus.columns import named_column, text_column
from polysim.corpus.files import format_suffix, read_lines
from polysim.corpus.reader import Record, plain_records, table_records
from polysim.corpus.tables import TABLE_SUFFIXES, Row, Table, parse_table
from polysim.errors import PolysimError, excerpt

BY_LINE = "line"

_ID_NAME = re.compile(r"1|(?:.*[ _-])?(?:id|no\.?|number|key|sku|code)|[a-z]+id|.*(?:番号|コード|id|번호|코드)")
_SPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Collection:
    path: Path
    lines: list[str]
    records: list[Record]
    table: Table | None = None  # None for plain text
    rows: tuple[Row, ...] = ()

    @property
    def texts(self) -> list[str]:
        return [record.text for record in self.records]

    def column(self, column: str | int) -> list[str]:
        if self.table is None:
            raise PolysimError(f"{self.path} is plain text, so it has no column {column!r}. Give a .csv or .tsv file.")
        at = self.table.find_column(column)
        return [row.cells[at] for row in self.rows]

    def check_ids(self) -> None:
        lines: dict[str, int] = {}
        for record in self.records:
            if (first := lines.setdefault(record.id, record.line)) != record.line:
                raise PolysimError(
                    f"{self.path}, lines {first} and {record.line} have the same id, {excerpt(record.id)}. "
                    f"Mend one, or choose other ids with --id COLUMN or --id {BY_LINE}."
                )


def read_collection(
    path: Path,
    column: str | int | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    *,
    other_columns: tuple[str, ...] = (),
    name_file: bool = False,
) -> Collection:
    """The ids are `id_column`, or the column named id, or a first column that plainly holds ids, or else the lines."""
    lines = list(read_lines(path, encoding))
    named = [name for name in (column, None if id_column == BY_LINE else id_column, *other_columns) if name is not None]
    if not named and format_suffix(path) not in TABLE_SUFFIXES:
        return Collection(path, lines, list(plain_records(path, lines, name_file)))
    table = parse_table(path, iter(lines), named, all_keys=True)
    rows = tuple(table.rows)
    text_at = text_column(table) if column is None else table.find_column(column)
    if id_column == BY_LINE and named_column(table, [BY_LINE]) is None:
        id_at = None
    else:
        id_at = _find_ids(table, rows, text_at) if id_column is None else table.find_column(id_column)
    table.rows = iter(rows)
    return Collection(path, lines, list(table_records(table, text_at, id_at, name_file)), table, rows)


def _find_ids(table: Table, rows: tuple[Row, ...], text_at: int) -> int | None:
    if (named := named_column(table, ["id"])) is not None:
        return named
    cells = {row.cells[0] for row in rows}
    is_key = text_at != 0 and len(cells) == len(rows) and all(cells) and not any(map(_SPACE.search, cells))
    # Without a header, a few rows with a different label each look the same. Ids have digits, and labels seldom do.
    is_named = _ID_NAME.fullmatch(table.names[0].casefold()) and (
        table.names[0] != "1" or all(re.search(r"\d", cell) for cell in cells)
    )
    return 0 if is_key and is_named else None
