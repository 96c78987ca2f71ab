"""Prints results as JSON or as tables that line up with wide characters, or writes them to a file."""

import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from polysim._utils.types import StrPath
from polysim.errors import PolysimError
from polysim.io.files import split_sheet

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # users' text must not drive the terminal
_LONGEST_SHOWN = 60  # columns of a text in a table on a terminal

Cell = str | float | int | None


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)  # str is for a workbook's dates and times


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Print aligned columns. Numbers are set to the right, with three decimals unless they are whole."""
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(header))]
    lines = [[_format(cell) for cell in row] for row in (header, *rows)]
    widths = [max(_width(line[at]) for line in lines) for at in range(len(header))]
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True)]
        print("  ".join(cells).rstrip())


def print_records(records: Sequence[Mapping[str, Cell]], as_json: bool) -> None:
    if as_json:
        print(to_json(records))
    elif records:
        names = _names(records)
        print_table(names, [[record.get(name, "") for name in names] for record in records])


def emit(records: Sequence[Mapping[str, Any]], options: Namespace, names: Sequence[str] = ()) -> None:
    """Write or print records, as the options of `arguments.add_results` say. `names` head a file with no rows."""
    if options.output:
        from polysim.io.writers import write_records

        write_records(options.output, _names(records) or names, records)
    elif not options.json and sys.stdout.isatty():
        print_records([{name: _shortened(cell) for name, cell in record.items()} for record in records], False)
    else:
        print_records(records, options.json)


def check_output(options: Namespace, inputs: Iterable[StrPath]) -> None:
    """Refuse an output file that cannot or must not be written. Call this first, so that no work is wasted."""
    if options.output:
        from polysim.io.writers import check_table_name

        if options.json:
            raise PolysimError("--json prints the results, and they are to go to a file. For JSON, name it .jsonl.")
        check_table_name(options.output)
        check_not_input(options.output, inputs)


def check_not_input(output: Path, inputs: Iterable[StrPath]) -> None:
    """Refuse an output that would overwrite an input: a named file, one in a named folder, or standard input."""
    if not os.path.exists(output):
        return
    for name in inputs:
        given, _ = split_sheet(Path(name))
        is_in_folder = os.path.isdir(given) and output.resolve().is_relative_to(given.resolve())
        is_piped = str(given) == "-" and os.path.samestat(os.fstat(sys.stdin.fileno()), output.stat())
        if is_in_folder or is_piped or (os.path.exists(given) and output.samefile(given)):
            raise PolysimError(f"{output} is also read, and would be lost. Write to another file.")


def say(options: Namespace, summary: str) -> None:
    """Print a summary to standard error, unless the user asked for quiet."""
    if not options.quiet:
        print(summary, file=sys.stderr)


def with_columns(record: dict[str, Any], columns: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Add the user's own columns to a result, and return it. A name that is taken gets own_ in front."""
    from polysim.io.writers import own_values

    for name, value in own_values(columns).items():
        name = f"{prefix}{name}"
        while name in record:
            name = f"own_{name}"
        record[name] = value
    return record


def _names(records: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _shortened(cell: Any) -> Any:
    if not isinstance(cell, str) or _width(printable(cell[: _LONGEST_SHOWN + 1])) <= _LONGEST_SHOWN:
        return cell
    cell = printable(cell[:_LONGEST_SHOWN])
    while _width(cell) >= _LONGEST_SHOWN:
        cell = cell[:-1]
    return cell + "…"


def _format(cell: Cell) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, float):
        return f"{cell:z.3f}"
    return "-" if cell is None else printable(str(cell))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)
