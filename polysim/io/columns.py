"""Guesses which columns hold the texts and the scores when the user names none, or says that it is not clear."""

import re
from collections.abc import Sequence

from polysim.errors import PolysimError, notify
from polysim.io.column_names import SCORE_NAMES, TEXT_NAMES, fold_name
from polysim.io.tables import Table
from polysim.languages import main_script

_LINK = re.compile(r"https?://\S+|[0-9a-fA-F-]{32,}")  # a URL, a UUID or a hash, which are long but are not text
_ID = re.compile(r"[!-~]*\d[!-~]*(?: [\d:.]+)?")  # one ASCII word with a digit in it, and perhaps a time of day
_LONGEST_LABEL = 30  # characters
_LEAST_SHARE_OF_TEXT = 0.7
_PARTNER_ENDINGS = (("1", "2"), ("a", "b"), ("source", "target"), ("premise", "hypothesis"), ("anchor", "positive"))


def example_columns(table: Table) -> list[int]:
    """Choose the columns to train on: one of texts, or two or more whose texts mean the same."""
    chosen = _named_pair(table) or _text_columns(table)
    used = _used_columns(table)
    is_plain_pair = len(used) == 2 and named_column(table, ["id"]) is None
    if is_plain_pair and 2 * len(table.filled_cells(used[1])) >= len(table.sample):
        return used
    scripts = {main_script(" ".join(table.filled_cells(at))) for at in chosen}
    # Labels, ids and remarks are much less text than a translation is.
    sizes = [len("".join(set(table.filled_cells(at))).encode(errors="replace")) for at in chosen]
    if len(chosen) <= 2 or (len(scripts) == len(chosen) and 3 * min(sizes) >= max(sizes)):
        return chosen
    if len(scripts) > 1:
        raise _unclear(table, "hold the texts that mean the same", "1,2")
    notify(
        f"{table.path} has {len(chosen)} columns of text in one language. Only the first two are used; "
        "--columns chooses."
    )
    return chosen[:2]


def named_column(table: Table, names: Sequence[str]) -> int | None:
    """Return the position of the first of `names` that the table has, or None."""
    present = list(map(fold_name, table.names))
    return next((present.index(name) for name in names if name in present), None)


def _used_columns(table: Table) -> list[int]:
    return [at for at in range(len(table.names)) if table.filled_cells(at)] or [0]


def _text_columns(table: Table) -> list[int]:
    """Return the columns that are not ids, scores, numbers or links or, if that leaves none, all that are in use."""
    labels = {named_column(table, [name]) for name in ("id", *SCORE_NAMES)}
    filled = _used_columns(table)
    return [at for at in filled if at not in labels and _holds_text(table, at)] or filled


def _holds_text(table: Table, column: int) -> bool:
    is_nested_json = any(row.values and isinstance(row.values[column], dict | list) for row in table.sample)
    return not (table.is_numeric(column) or _is_links(table, column) or is_nested_json)


def _is_links(table: Table, column: int) -> bool:
    cells = table.filled_cells(column)
    return 2 * sum(bool(_LINK.fullmatch(cell)) for cell in cells) > len(cells)


def text_column(table: Table) -> int:
    """Choose the column that is named like a text, or else has most of the text. Warn if another could be meant."""
    sizes = {at: len("".join(table.filled_cells(at)).encode(errors="replace")) for at in _text_columns(table)}
    chosen = named_column(table, TEXT_NAMES)
    is_named = chosen is not None
    if chosen is None:
        chosen = max(sizes, key=sizes.__getitem__)
        if sizes[chosen] < _LEAST_SHARE_OF_TEXT * sum(sizes.values()):
            names = ", ".join(table.names[at] for at in sizes)
            raise PolysimError(f"{table.path} has several columns of text ({names}). Choose one with --column.")
    rivals = [table.names[at] for at in sizes if at != chosen and not _are_codes_or_labels(table.filled_cells(at))]
    cells = table.filled_cells(chosen)
    if not cells or (not is_named and _are_codes_or_labels(cells)):  # it has no texts, so any other might be meant
        rivals = [table.names[at] for at in _used_columns(table) if at not in (chosen, named_column(table, ["id"]))]
    if rivals and not (cells and fold_name(table.names[chosen]) in ("text", "テキスト", "텍스트")):
        notify(
            f"{table.path}: the texts are taken from the column {table.names[chosen]}, not {' or '.join(rivals)}. "
            "Settle it with --column."
        )
    return chosen


def _are_codes_or_labels(cells: list[str]) -> bool:
    """Whether the cells are ids or dates, or a few short values that repeat."""
    are_codes = all(_ID.fullmatch(cell) for cell in cells)
    return are_codes or (2 * len(set(cells)) <= len(cells) and max(map(len, cells)) <= _LONGEST_LABEL)


def _named_pair(table: Table) -> list[int]:
    """Find the only two columns whose names go together, such as sentence1 and sentence2. Otherwise return []."""
    names = list(map(fold_name, table.names))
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


def pair_columns(table: Table, scored: bool) -> list[int]:
    """Choose the columns of the two texts and, if `scored`, of the score. The list is shorter if some are missing."""
    columns = [0, 1] if len(table.names) == 2 else _used_columns(table)
    is_plain = len(columns) == 2 and not scored and named_column(table, ["id", *SCORE_NAMES]) is None
    texts = columns if is_plain else _named_pair(table) or _text_columns(table)
    scores: list[int] = []
    if scored and (named := named_column(table, SCORE_NAMES)) is not None:
        scores = [named]
    elif scored:
        numbers = [at for at in range(len(table.names)) if at not in texts and table.is_numeric(at)]
        scores = [at for at in numbers if at > texts[0]] or numbers  # a number before the texts may be an id
    if len(texts) > 2 or len(scores) > 1:
        if scored:
            raise _unclear(table, "are the two texts and the score", "1,2,3")
        raise _unclear(table, "are the two texts", "1,2")
    return texts + scores


def _unclear(table: Table, role: str, example: str) -> PolysimError:
    return PolysimError(
        f"It is not clear which columns of {table.path} ({', '.join(table.names)}) {role}. "
        f"Name them with --columns, as in --columns {example}."
    )
