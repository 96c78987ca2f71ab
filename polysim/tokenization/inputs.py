"""Checks what a caller gives as many texts.

Iterating over a table or a dict gives its column names, and over a 2-D array its rows, which look like token lists.
Tables are known by their attributes, so that pandas, polars and pyarrow need not be imported.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from polysim.errors import PolysimError, excerpt

Item = TypeVar("Item")


def is_table(given: object) -> bool:
    """Whether something has columns: a data frame, an Arrow table, an array of rows, or a dict that holds texts.

    Any other dict, such as a Counter, stands for its keys, as it does everywhere in Python.
    """
    if isinstance(given, Mapping):
        return any(map(_holds_text, given.values()))
    shape = getattr(given, "shape", None)
    return isinstance(shape, tuple) and len(shape) > 1


def as_many(texts: Iterable[Item]) -> Iterable[Item]:
    """Return a collection of texts as it is, or the rows of a table that has one column.

    Anything else whose items, when it is iterated over, would not be its texts is refused.
    """
    column: Any = _only_column(texts) if is_table(texts) else texts
    if isinstance(column, str):
        raise PolysimError("Expected many texts but got one string. Put it in a list: [text].")
    if is_table(column):
        raise _not_one_column(column)
    if isinstance(column, bytes) or not isinstance(column, Iterable) or getattr(column, "shape", None) == ():
        raise PolysimError(f"Expected a list of texts, not {type(column).__name__}.")
    # The items of an Arrow array are not Python's own strings.
    return column.to_pylist() if hasattr(type(column), "to_pylist") else column  # type: ignore[attr-defined]


def list_texts(texts: Iterable[str]) -> list[str]:
    """List the texts of a collection, each of which must be a string."""
    listed = list(as_many(texts))
    for text in listed:
        if not isinstance(text, str):
            raise PolysimError(f"A text must be a string, not {type(text).__name__} ({excerpt(text)}).")
    return listed


def _holds_text(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(cell, str) for cell in value)
    return isinstance(value, str) or bool(getattr(value, "shape", ()))  # a Series or an array is a column


def _only_column(table: Any) -> Any:
    if isinstance(table, np.ndarray) and table.shape[1:] == (1,):
        return np.asarray(table)[:, 0]
    names = _column_names(table)
    if len(names) == 1:
        column = table[names[0]]
        if isinstance(column, Iterable) and not isinstance(column, str):  # {"id": "a text"} has no column
            return column
    raise _not_one_column(table)


def _column_names(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table)
    # An Arrow table has `columns` too, but they hold its data.
    return list(table.column_names if hasattr(type(table), "column_names") else getattr(table, "columns", ()))


def _not_one_column(table: Any) -> PolysimError:
    kind, names = type(table).__name__, _column_names(table)
    if isinstance(table, Mapping):
        return PolysimError(
            f"Expected a list of texts, not a {kind}. Pass the list that it holds, as in data['text'], or "
            "list(data.values()) if its values are the texts."
        )
    if names:
        listed = ", ".join(map(excerpt, names[:8])) + (", ..." if len(names) > 8 else "")
        return PolysimError(
            f"Expected a list of texts, not a whole {kind} (its columns are {listed}). Pass the one column that has "
            f"the texts, as in table[{names[0]!r}]."
        )
    return PolysimError(
        f"Expected a list of texts, not a table ({kind}) of shape {table.shape}. Pass the one column that has the "
        "texts, as in array[:, 0], or array.tolist() if each row is a list of tokens or a pair."
    )
