"""Reads users' files as records (one text each), pairs, scored pairs or training examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from polysim._utils.types import StrPath
from polysim.errors import PolysimError, excerpt, notify
from polysim.io.columns import example_columns, named_column, pair_columns, text_column
from polysim.io.delimited import ABSENT, parse_number
from polysim.io.files import as_path, files_in
from polysim.io.read_options import AUTOMATIC, ReadOptions
from polysim.io.tables import Table, open_contents, open_table, parse_table

_NO_COLUMNS: Mapping[str, str] = MappingProxyType({})


class Record(NamedTuple):
    """One text of a file, as `read_records` yields it and `Index.add` takes it.

    Attributes:
        id: The cell of the column named id if there is one, and otherwise the line number.
        text: The text.
        columns: The row's other cells, by the names of their columns.
        line: The number of the line on which the row starts, from 1.

    Example:
        >>> record = next(polysim.read_records("corpora/en.txt"))
        >>> record.id, record.line
        ('1', 1)
    """

    id: str
    text: str
    columns: Mapping[str, str]
    line: int


class Pair(NamedTuple):
    """Two texts from one row of a file, with their score if the file has one."""

    a: str
    b: str
    line: int
    file: Path
    score: float | None = None


def as_id(value: object) -> str:
    """Return an id as a string. A whole number stands for its digits, and anything else is refused."""
    if isinstance(value, str) or (hasattr(value, "__index__") and not hasattr(value, "__len__")):
        return str(value)
    raise PolysimError(f"An id is a string or a whole number, not {excerpt(value)} ({type(value).__name__}).")


def read_records(
    path: StrPath, *, column: str | int | None = None, encoding: str | None = None, header: bool | int | None = None
) -> Iterator[Record]:
    """Read each line of a text file, or each row of a table. Blank ones are skipped.

    Args:
        path: A file, a folder, or "-" for standard input.
        column: The column of texts, by name or by number from 1. By default it is the obvious one.
        encoding: The encoding of the files. By default it is detected.
        header: Whether a table has a header, or the line that it is on. By default it is detected.

    Returns:
        A `Record` for each text, in order.

    Example:
        >>> next(polysim.read_records("corpora/en.txt")).text
        'I eat rice and soup for breakfast every morning.'
    """
    files = files_in(as_path(path))
    for file in files:
        yield from read_named_records(file, column, ReadOptions(encoding, header), name_file=len(files) > 1)


def read_named_records(
    path: Path, column: str | int | None, read_options: ReadOptions, name_file: bool
) -> Iterator[Record]:
    """Read the records of one file.

    With `name_file`, a text without an id gets FILE:LINE, since a line alone would not say which file it is from.
    """
    contents = open_contents(path, read_options, wants_table=column is not None)
    if contents.format == "text":
        return plain_records(path, contents.lines, name_file)
    table = parse_table(contents, [] if column is None else [column])
    text_at = text_column(table) if column is None else table.find_column(column)
    return table_records(table, text_at, named_column(table, ["id"]), name_file)


def table_records(table: Table, text_at: int, id_at: int | None, name_file: bool) -> Iterator[Record]:
    """Yield a record for each row, with the text and the id from the columns at these positions."""
    prefix = f"{table.path}:" if name_file else ""
    used = {table.names[at] for at in (text_at, id_at) if at is not None}
    for line, cells in checked_rows(table, [text_at]):
        # A row with an empty id gets FILE:LINE, because a bare line number might be another row's id.
        name = f"{prefix}{line}" if id_at is None else cells[id_at] or f"{table.path}:{line}"
        others = {column: cell or "" for column, cell in zip(table.names, cells, strict=False) if column not in used}
        yield Record(name, cells[text_at], others, line)


def read_tagged(
    path: Path, column: str | int | None, tag_columns: Sequence[str | int], read_options: ReadOptions
) -> Iterator[tuple[str, list[str]]]:
    """Yield the text of each row, and those of its cells in `tag_columns` that are not empty."""
    table = open_table(path, read_options, [*tag_columns, *([] if column is None else [column])])
    tags_at = [table.find_column(name) for name in tag_columns]
    text_at = text_column(table) if column is None else table.find_column(column)
    for _, cells in checked_rows(table, [text_at]):
        yield cells[text_at], [cells[at] for at in tags_at if cells[at]]


def read_pairs(
    path: StrPath, *, scored: bool = False, columns: Sequence[str | int] = (), read_options: ReadOptions = AUTOMATIC
) -> Iterator[Pair]:
    """Read two texts from each row and, if `scored`, a number."""
    for file in files_in(as_path(path)):
        yield from _table_pairs(open_table(file, read_options, columns), scored, columns)


def _table_pairs(table: Table, scored: bool, columns: Sequence[str | int]) -> Iterator[Pair]:
    path = table.path
    wanted = "two texts and a score" if scored else "two texts"
    count = 3 if scored else 2
    if columns and len(columns) != count:
        raise PolysimError(f"--columns must name {wanted}, but names {len(columns)} columns.")
    chosen = [table.find_column(column) for column in columns] or pair_columns(table, scored)
    if len(chosen) < count:
        raise PolysimError(
            f"Each row of {path} must have {wanted}, separated by tabs (or by commas in a .csv file), but line "
            f"{table.sample[0].line} is {excerpt(' | '.join(table.sample[0].cells), 80)}."
        )
    for line, cells in checked_rows(table, chosen[:2]):
        score = parse_number(cells[chosen[2]]) if scored else None
        if scored and score is None:
            raise PolysimError(
                f"{path}, line {line}: the score {excerpt(cells[chosen[2]])} is not a number. Mend or remove that row."
            )
        yield Pair(cells[chosen[0]], cells[chosen[1]], line, path, score)


def read_examples(
    path: Path, columns: Sequence[str | int], read_options: ReadOptions
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the texts of each row, for training: one text, or two or more that mean the same."""
    table = open_table(path, read_options, columns)
    chosen = [table.find_column(column) for column in columns] or example_columns(table)
    for line, cells in checked_rows(table, chosen):
        yield line, [cells[at] for at in chosen]


def plain_records(path: Path, lines: Iterable[str], name_file: bool) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    prefix = f"{path}:" if name_file else ""
    empty = True
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            empty = False
            yield Record(f"{prefix}{number}", text, _NO_COLUMNS, number)
    if empty:
        raise PolysimError(f"{path} is empty. Give a file with one text on each line.")


def checked_rows(table: Table, text_columns: Sequence[int] = ()) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line and cells, checking that the row fits the table and has a text in `text_columns`."""
    lacking: dict[int, list[int]] = {}
    for line, cells, values in table.rows:
        if len(cells) > len(table.names) and any(cells[len(table.names) :]):
            raise PolysimError(
                f"{table.path}, line {line} has more cells than the {len(table.names)} of the other rows. "
                "Quote or remove the separator inside its text."
            )
        for column in text_columns:
            if cells[column] is ABSENT:
                lacking.setdefault(column, []).append(line)
                cells[column] = ""
            elif values and isinstance(values[column], dict | list):
                raise PolysimError(
                    f"{table.path}, line {line}: {table.names[column]} is a JSON object or list, not a text. Choose "
                    "another column with --column, or save each text as a string, in a row or a key of its own."
                )
        yield line, cells
    for column, lines in lacking.items():
        others = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
        notify(
            f"{table.path}, line {lines[0]}{others}: there is no {table.names[column]!r} in the row, so its text is "
            "blank. Mend the file, or choose another column with --column."
        )
