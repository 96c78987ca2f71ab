"""Parses JSON Lines, or one JSON array of objects, into rows of cells."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from polysim.errors import PolysimError
from polysim.io.column_names import TEXT_NAMES
from polysim.io.delimited import ABSENT, Row, check_columns

_NOT_JSON = (ValueError, RecursionError)


def as_json_lines(lines: Iterator[str]) -> Iterator[str]:
    """Turn the lines of a .json file into JSON Lines. The file may be that already, or one value on many lines."""
    start = list(islice(lines, 1))
    first_line = start[0].strip() if start else ""
    if first_line.startswith("{") and first_line.endswith("}"):
        return chain(start, lines)
    start += lines
    try:
        whole = json.loads("".join(start))
    except _NOT_JSON:
        return iter(start)  # `json_rows` reads it line by line, and names any line that is wrong
    return (json.dumps(item, ensure_ascii=False) + "\n" for item in (whole if isinstance(whole, list) else [whole]))


def are_json_lines(lines: list[str]) -> bool:
    """Whether each line is valid JSON."""
    try:
        for line in lines:
            json.loads(line)
    except _NOT_JSON:
        return False
    return True


def json_rows(path: Path, lines: Iterator[str], names: list[str]) -> Iterator[Row]:
    """Yield a row for each line. Each key is appended to `names` when it is first met."""
    known = set(names)
    values = ((number, _parse(path, number, line)) for number, line in enumerate(lines, 1) if line.strip())
    start = list(islice(values, 2))
    if len(start) == 1:
        _check_not_whole_table(path, start[0][1])
    for number, value in chain(start, values):
        fields = _as_fields(value)
        if not fields.keys() <= known:
            names += [key for key in fields if key not in known]
            known.update(fields)
            check_columns(path, len(names))
        typed = [fields.get(name, ABSENT) for name in names]
        yield Row(number, list(map(_as_text, typed)), typed)


def _parse(path: Path, number: int, line: str) -> object:
    try:
        value = json.loads(line)
    except _NOT_JSON as error:
        raise _not_json_lines(path, number, error) from None
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        raise _not_json_lines(path, number, "it is a list of objects")
    return value


def _check_not_whole_table(path: Path, value: object) -> None:
    """Refuse a file whose only object holds all of its rows, since it would be misread as one row."""
    if not isinstance(value, dict) or not value or any(isinstance(value.get(name), str) for name in TEXT_NAMES):
        return
    is_keyed_by_row = all(key.isdigit() for key in value)
    is_keyed_by_column = all(isinstance(field, dict | list) for field in value.values())
    lists = [field for field in value.values() if isinstance(field, list)]
    wraps_rows = any(isinstance(item, dict | list) for items in lists for item in items)
    if is_keyed_by_row or is_keyed_by_column or wraps_rows:
        raise PolysimError(
            f"{path} is one JSON object with the whole table inside it, as pandas' to_json() writes by default. Save "
            'one object for each row, in pandas with to_json(orient="records", lines=True).'
        )


def _as_fields(value: object) -> dict[str, object]:
    """Return a line's value as named fields. The items of an array, or a lone value, are named 1, 2 and so on."""
    if isinstance(value, dict):
        return value
    items = value if isinstance(value, list) else [value]
    return {str(number): item for number, item in enumerate(items, 1)}


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value and value.strip()  # an empty string is returned itself, since it may be ABSENT
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _not_json_lines(path: Path, number: int, cause: object) -> PolysimError:
    return PolysimError(f"{path}, line {number} is not JSON Lines ({cause}). Put one object on each line.")
