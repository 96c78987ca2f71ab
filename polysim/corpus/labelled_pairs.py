"""Reads pairs of texts, with their labels, ratings or negatives, from a file or from Python rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from polysim.corpus.labels import LEAST_MATCH, are_binary, is_missing, label_value, rating_scale
from polysim.corpus.pair_layout import Column, Layout, LayoutFinder
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt, notify
from polysim.io.read_options import ReadOptions
from polysim.io.records import checked_rows
from polysim.io.tables import open_table, padded


class LabelledPair(NamedTuple):
    """Two texts and how alike they are, from 0 to 1. A triplet gives one with the target 1 and one with 0."""

    a: Text
    b: Text
    target: float
    is_rating: bool = False

    @property
    def is_match(self) -> bool:
        return self.target >= LEAST_MATCH


# A plain text, two texts that mean the same, or a labelled pair.
Example: TypeAlias = str | tuple[Text, Text] | LabelledPair


def read_examples_from_file(
    path: Path, columns: Sequence[str | int], read_options: ReadOptions, labels: str | None
) -> list[Example]:
    """The pairs of a file or, if most rows have only one text, its texts."""
    table = open_table(path, read_options, columns)
    whole = [padded(row, len(table.names)) for row in list(table.rows)]  # JSON Lines may have a new key in a late row
    every_column = [Column(at, name, [row.cells[at] for row in whole]) for at, name in enumerate(table.names)]
    layout = LayoutFinder(every_column, [table.find_column(column) for column in columns], labels, table).find()

    text_columns = [*layout.texts, *layout.negatives]
    rows = list(checked_rows(replace(table, rows=iter(whole)), text_columns))
    complete = {line: cells for line, cells in rows if sum(1 for at in text_columns if cells[at]) >= 2}
    incomplete = [line for line, _ in rows if line not in complete]
    if 2 * len(incomplete) > len(rows) and layout.label is None and not layout.negatives:
        return [" ".join(cells[at] for at in text_columns if cells[at]) for _, cells in rows]
    if incomplete:
        notify(f"{path}: {len(incomplete)} rows have only one text and were left out, first at line {incomplete[0]}.")
    # A row that is left out, such as one of totals, has no say in the scale of the labels.
    given = [] if layout.label is None else [cells[layout.label] for cells in complete.values()]
    if layout.has_ratings and incomplete and are_binary(given):
        layout = replace(layout, has_ratings=False)
    targets = _read_targets(given, layout, list(complete), f"{path}, line")
    examples: list[Example] = []
    for cells in complete.values():
        examples += _pairs_of([cell or None for cell in cells], layout, targets)
    return examples


def read_examples_from_rows(items: Iterable[Any], labels: str | None) -> Iterator[Example]:
    """The examples among strings, tuples and mappings. Rows with the same keys or length are read as one table."""
    shapes: dict[tuple[Any, ...], list[int]] = {}
    rows: list[Any] = []
    for number, item in enumerate(items, 1):
        if isinstance(item, str):
            rows.append(item)
            continue
        if not hasattr(item, "__len__") or len(item) < 2:
            raise PolysimError(f"Item {number} is {excerpt(item)}, but a pair is two texts, as in ('cat', '猫').")
        is_mapping = isinstance(item, Mapping)
        cells = tuple(item.values() if is_mapping else item)
        names = tuple(item) if is_mapping else getattr(item, "_fields", ())
        shapes.setdefault(names or tuple(range(1, len(cells) + 1)), []).append(number)
        rows.append(cells)

    readings: dict[int, tuple[Layout, dict[str, float]]] = {}
    for names, numbers in shapes.items():
        reading = _read_layout(names, [rows[number - 1] for number in numbers], numbers, labels)
        readings |= dict.fromkeys(numbers, reading)
    for number, row in enumerate(rows, 1):
        if isinstance(row, str):
            yield row
        else:
            layout, targets = readings[number]
            cells = tuple(_as_cell(cell) if at == layout.label else cell for at, cell in enumerate(row))
            yield from _pairs_of(cells, layout, targets)


def _read_layout(
    names: Sequence[Any], rows: list[tuple[Any, ...]], numbers: list[int], labels: str | None
) -> tuple[Layout, dict[str, float]]:
    """The layout of Python rows that are alike, and the targets of their labels."""
    columns = []
    for at, name in enumerate(names):
        values = [row[at] for row in rows]
        # None, or the NaN that pandas has for a blank, does not make a column of texts one of labels.
        holds_strings = all(_is_text(value) or is_missing(_as_cell(value)) for value in values)
        columns.append(Column(at, str(name), list(map(_as_cell, values)), holds_strings))
    layout = LayoutFinder(columns, [], labels, None).find()
    for number, row in zip(numbers, rows, strict=True):
        for at in layout.texts:
            if not _is_text(row[at]):
                raise PolysimError(
                    f"Item {number}: a text of a pair is a string or a list of tokens, not {excerpt(row[at])}."
                )
    return layout, _read_targets([] if layout.label is None else columns[layout.label].cells, layout, numbers, "Item")


def _is_text(value: object) -> bool:
    return isinstance(value, str | list | tuple)


def _as_cell(value: object) -> str:
    """A Python value as a file would have it."""
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()


def _read_targets(cells: Sequence[str], layout: Layout, numbers: list[int], place: str) -> dict[str, float]:
    """The target of each value in the label's column. `place` and one of `numbers` name a row in a message."""
    if layout.label is None:
        return {}
    values: dict[str, float] = {}
    missing = []
    for number, cell in zip(numbers, cells, strict=True):
        if is_missing(cell):
            missing.append(number)
        elif cell not in values:
            value = label_value(cell)
            if value is None:
                raise PolysimError(
                    f"{place} {number}: {excerpt(cell)} is not a known label. Use 1 or 0, true or false, yes or no, "
                    "entailment, neutral or contradiction, or a rating. If the column holds no labels and every row "
                    'is a match, give --labels none (labels="none" in Python).'
                )
            values[cell] = value
    if missing:
        notify(f"{place} {missing[0]} has no label. Such rows, {len(missing):,} in all, were left out.")
    low, high = rating_scale(values.values()) if layout.has_ratings and values else (0, 1)
    return {cell: max(0, (value - low) / (high - low)) for cell, value in values.items()}


def _pairs_of(cells: Sequence[Any], layout: Layout, targets: dict[str, float]) -> Iterable[Example]:
    """The pairs in one row, whose empty cells are None."""
    texts = [cells[at] for at in layout.texts if cells[at] is not None]
    pairs = combinations(texts, 2)
    if layout.label is not None:
        target = targets.get(cells[layout.label])
        return [] if target is None else [LabelledPair(a, b, target, layout.has_ratings) for a, b in pairs]
    if not layout.negatives:
        return pairs
    negatives = [cells[at] for at in layout.negatives if _is_text(cells[at]) and cells[at]]
    mismatches = [LabelledPair(anchor, negative, 0.0) for anchor in texts[:1] for negative in negatives]
    return [LabelledPair(a, b, 1.0) for a, b in pairs] + mismatches
