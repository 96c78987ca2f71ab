"""The one reader of users' files: records, pairs and scored pairs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from polysim.corpus.files import as_path, format_suffix, read_lines
from polysim.corpus.tables import TABLE_SUFFIXES, Table, open_table, parse_number
from polysim.errors import PolysimError, excerpt, notify
from polysim.store import StrPath
from polysim.text import main_script

_TEXT_NAMES = ("text", "sentence", "content", "body", "本文", "文", "문장", "본문")
_SCORE_NAMES = ("score", "similarity", "label", "gold", "スコア", "점수")
_PARTNER_ENDINGS = (("1", "2"), ("a", "b"), ("source", "target"), ("premise", "hypothesis"), ("anchor", "positive"))
_NO_COLUMNS: Mapping[str, str] = MappingProxyType({})


class Record(NamedTuple):
    """One text of a file. `id` is its id column if it has one, and otherwise its line number."""

    id: str
    text: str
    columns: Mapping[str, str]
    line: int


class Pair(NamedTuple):
    a: str
    b: str
    line: int
    score: float | None = None


def read_records(path: StrPath, *, column: str | int | None = None, encoding: str | None = None) -> Iterator[Record]:
    """Read each line of a text file, or each row of a .tsv, .csv or .jsonl file. Blank ones are passed over."""
    path = as_path(path)
    if column is None and format_suffix(path) not in TABLE_SUFFIXES:
        yield from _plain_records(path, encoding)
        return
    table = open_table(path, encoding, [] if column is None else [column])
    text_at = _text_column(table) if column is None else table.find_column(column)
    id_at = _named_column(table, ["id"])
    for line, cells in _whole_rows(table):
        columns = {name: cells[at] for at, name in enumerate(table.names) if at not in (text_at, id_at)}
        yield Record(str(line) if id_at is None else cells[id_at], cells[text_at], columns, line)


def read_pairs(
    path: StrPath, *, scored: bool = False, columns: Sequence[str | int] = (), encoding: str | None = None
) -> Iterator[Pair]:
    """Read two texts from each row and, if `scored`, a number. By default the texts are the first two."""
    table = open_table(as_path(path), encoding, columns)
    wanted = "two texts and a score" if scored else "two texts"
    if columns and len(columns) != 2 + scored:
        raise PolysimError(f"--columns must name {wanted}, but names {len(columns)} columns.")
    chosen = [table.find_column(column) for column in columns] or _pair_columns(table, scored)
    if len(chosen) < 2 + scored:
        raise PolysimError(
            f"Each row of {path} must have {wanted}, separated by tabs (or by commas in a .csv file), but line "
            f"{table.sample[0].line} is {excerpt(' | '.join(table.sample[0].cells), 80)}."
        )
    for line, cells in _whole_rows(table):
        score = parse_number(cells[chosen[2]]) if scored else None
        if scored and score is None:
            raise PolysimError(
                f"{path}, line {line}: the score {excerpt(cells[chosen[2]])} is not a number. Mend or remove that row."
            )
        yield Pair(cells[chosen[0]], cells[chosen[1]], line, score)


def read_examples(path: Path, columns: Sequence[str | int], encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """The line and the texts of each row, for training: one text, or two or more that mean the same."""
    table = open_table(path, encoding, columns)
    chosen = [table.find_column(column) for column in columns] or _named_pair(table) or _text_columns(table)
    if len(table.names) == 2 and not columns and 2 * len(table.filled_cells(1)) >= len(table.sample):
        chosen = chosen if "id" in map(str.casefold, table.names) else [0, 1]
    scripts = [main_script(" ".join(table.filled_cells(at))) for at in chosen]
    if not columns and len(chosen) > 2 and len(set(scripts)) < len(scripts):
        if len(set(scripts)) > 1:
            raise _unclear(table, "hold the texts that mean the same", "1,2")
        notify(
            f"{path} has {len(chosen)} columns of text in one language. Only the first two are used; --columns chooses."
        )
        chosen = chosen[:2]
    for line, cells in _whole_rows(table):
        yield line, [cells[at] for at in chosen]


def _plain_records(path: Path, encoding: str | None) -> Iterator[Record]:
    empty = True
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.isspace() and line:
            empty = False
            yield Record(str(number), line.removesuffix("\n"), _NO_COLUMNS, number)
    if empty:
        raise PolysimError(f"{path} is empty. Give a file with one text on each line.")


def _whole_rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    for line, cells in table.rows:
        if len(cells) > len(table.names) and any(cells[len(table.names) :]):
            raise PolysimError(
                f"{table.path}, line {line} has more cells than the {len(table.names)} of the other rows. "
                "Quote or remove the separator inside its text."
            )
        yield line, cells


def _named_column(table: Table, names: Sequence[str]) -> int | None:
    present = [name.casefold() for name in table.names]
    return next((present.index(name) for name in names if name in present), None)


def _text_columns(table: Table) -> list[int]:
    labels = {_named_column(table, [name]) for name in ("id", *_SCORE_NAMES)}
    filled = [at for at in range(len(table.names)) if table.filled_cells(at)]
    return [at for at in filled if at not in labels and not table.is_numeric(at)] or filled


def _text_column(table: Table) -> int:
    if (named := _named_column(table, _TEXT_NAMES)) is not None:
        return named
    sizes = {at: len("".join(table.filled_cells(at)).encode(errors="replace")) for at in _text_columns(table)}
    longest = max(sizes, key=sizes.__getitem__)
    if sizes[longest] < 0.7 * sum(sizes.values()):
        names = ", ".join(table.names[at] for at in sizes)
        raise PolysimError(f"{table.path} has several columns of text ({names}). Choose one with --column.")
    return longest


def _named_pair(table: Table) -> list[int]:
    """Two columns whose names go together, as sentence1 and sentence2 or source and target do."""
    names = [name.casefold() for name in table.names]
    texts = _text_columns(table)
    found = [
        [at, names.index(partner)]
        for at in texts
        for first, second in _PARTNER_ENDINGS
        if names[at].endswith(first)
        and not names[at].isdigit()
        and (partner := names[at].removesuffix(first) + second) in names
    ]
    return found[0] if len(found) == 1 else []


def _pair_columns(table: Table, scored: bool) -> list[int]:
    texts = [0, 1] if len(table.names) == 2 and not scored else _named_pair(table) or _text_columns(table)
    scores: list[int] = []
    if scored and (named := _named_column(table, _SCORE_NAMES)) is not None:
        scores = [named]
    elif scored:
        numbers = [at for at in range(len(table.names)) if at not in texts and table.is_numeric(at)]
        scores = [at for at in numbers if at > texts[0]] or numbers  # a number before the texts may be an id
    if len(texts) > 2 or len(scores) > 1:
        raise _unclear(
            table, *(("are the two texts and the score", "1,2,3") if scored else ("are the two texts", "1,2"))
        )
    return texts + scores


def _unclear(table: Table, role: str, example: str) -> PolysimError:
    return PolysimError(
        f"It is not clear which columns of {table.path} ({', '.join(table.names)}) {role}. "
        f"Name them with --columns, as in --columns {example}."
    )
