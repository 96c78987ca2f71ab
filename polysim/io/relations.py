"""Reads which words are related: ConceptNet's assertions, or a plain list."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from polysim.errors import PolysimError, excerpt, notify
from polysim.io.column_names import fold_name
from polysim.io.delimited import parse_number
from polysim.io.read_options import ReadOptions
from polysim.io.tables import open_contents, parse_table

_CLOSE_NAMES = """
    synonym relatedto similarto isa instanceof formof derivedfrom definedas mannerof partof hasa madeof usedfor
    capableof atlocation locatednear causes causesdesire entails hassubevent hasfirstsubevent haslastsubevent
    hasprerequisite hasproperty motivatedbygoal desires createdby receivesaction symbolof hascontext category syn
    related similar hypernym hyponym meronym holonym translation
    同義語 類義語 類語 関連語 동의어 유의어 관련어
"""
_CLOSE = frozenset(_CLOSE_NAMES.split())
_OPPOSED_NAMES = """
    antonym distinctfrom obstructedby notdesires notcapableof nothasproperty notusedfor notisa opposite
    反意語 反義語 対義語 反対語 반의어 반대말
"""
_OPPOSED = frozenset(_OPPOSED_NAMES.split())
_UNRELATED = frozenset({"externalurl", "etymologicallyrelatedto", "etymologicallyderivedfrom"})
_KNOWN = _CLOSE | _OPPOSED | _UNRELATED
_RELATION_HEADERS = ("relation", "rel", "type", "関係", "관계")
_WEIGHT = re.compile(r'"weight": *(-?\d+\.?\d*)')
_SAMPLE_ROWS = 1000


class Relation(NamedTuple):
    """Two related words.

    Attributes:
        a: A word, or ConceptNet's name for one, such as /c/ja/猫.
        b: The other word.
        close: True if they are alike in meaning, and False if they are opposed.
    """

    a: str
    b: str
    close: bool


def read_relations(path: Path, read_options: ReadOptions, languages: Iterable[str]) -> Iterator[Relation]:
    """Stream a file's relations. Of ConceptNet's, only those within `languages` are given."""
    contents = open_contents(path, read_options)
    start = list(islice(contents.lines, 20))
    lines = chain(start, contents.lines)
    if any(line.startswith("/a/[") for line in start):  # it is named .csv, but separated by tabs
        return _assertions(path, lines, tuple(f"/c/{language}/" for language in languages))
    if contents.format == "text" and not any("\t" in line for line in start):
        return listed_relations(filter(None, map(str.split, lines)), str(path))
    table = parse_table(contents._replace(lines=lines), _RELATION_HEADERS)
    used = [at for at, name in enumerate(table.names) if fold_name(name) != "id"]
    names = [table.names[at] for at in used]
    rows = ([cell for at, cell in enumerate(row.cells) if at in used or at >= len(table.names)] for row in table.rows)
    if any(_kind(name) in _OPPOSED for name in names[1:]):  # each column is named after its relation
        triples = ([row[0], name, word] for row in rows for name, word in zip(names[1:], row[1:], strict=False))
        return listed_relations((triple for triple in triples if all(triple)), str(path), 1)
    named = [at for at, name in enumerate(names) if fold_name(name) in _RELATION_HEADERS]
    return listed_relations(rows, str(path), named[0] if named else None)


def listed_relations(rows: Iterable[list[str]], source: str, kind_at: int | None = None) -> Iterator[Relation]:
    """Yield the relations in rows that each have a word and then those related to it.

    The column at `kind_at`, which is guessed if it is None, names the relation. A last column may be a weight.
    """
    rows = iter(rows)
    start = list(islice(rows, _SAMPLE_ROWS))
    kind_at = _find_kind_column(start) if kind_at is None else kind_at
    unweighted_width = 2 if kind_at is None else 3
    weighted = all(len(row) > unweighted_width and parse_number(row[-1]) is not None for row in start)
    unknown: Counter[str] = Counter()
    for row in chain(start, rows):
        kind = "related" if kind_at is None or kind_at >= len(row) else _kind(row[kind_at])
        words = [cell for at, cell in enumerate(row[:-1] if weighted else row) if cell and at != kind_at]
        if kind not in _KNOWN:
            unknown[kind] += 1
        elif kind not in _UNRELATED:
            close = kind in _CLOSE and not (weighted and (parse_number(row[-1]) or 0) <= 0)
            yield from (Relation(words[0], word, close) for word in words[1:])
    if unknown:
        names = ", ".join(map(excerpt, islice(unknown, 5)))
        notify(
            f"{source}: {sum(unknown.values()):,} rows were left out, because {names} "
            "might mean an opposite. To use them, rename the relation to RelatedTo."
        )


def _kind(name: str) -> str:
    """Return a relation's name in the form of the lists above: /r/RelatedTo and related_to give relatedto."""
    kind = re.sub("[ _-]", "", fold_name(name).removeprefix("/r/")).strip("/")
    return kind.removesuffix("s") if kind not in _KNOWN and kind.removesuffix("s") in _KNOWN else kind


def _find_kind_column(rows: list[list[str]]) -> int | None:
    """Find the column that names the relations: one of mostly known names or, of three, one with few values."""
    for at in range(4):
        cells = [row[at] for row in rows if len(row) > max(at, 2)]
        if 2 * sum(_kind(cell) in _KNOWN for cell in cells) > len(rows):
            return at
    if len(rows) < 30 or any(len(row) != 3 for row in rows):
        return None
    for at in range(3):
        if len({row[at] for row in rows}) <= min(10, len(rows) // 10) and parse_number(rows[0][at]) is None:
            return at
    return None


def _assertions(path: Path, lines: Iterator[str], prefixes: tuple[str, ...]) -> Iterator[Relation]:
    """Yield the relations in ConceptNet's dump whose two ends both start with one of `prefixes`."""
    for number, line in enumerate(lines, 1):
        cells = line.split("\t", 4)
        if len(cells) < 4 and not line.isspace():
            raise PolysimError(
                f"{path}, line {number} is not a ConceptNet assertion, which has five cells separated by tabs. "
                "The file may be cut short: download it again."
            )
        if len(cells) >= 4 and cells[2].startswith(prefixes) and cells[3].startswith(prefixes):
            kind = _kind(cells[1])
            if kind not in _UNRELATED:
                weight = _WEIGHT.search(cells[-1])
                opposed = kind in _OPPOSED or kind.startswith("not") or (weight and float(weight[1]) <= 0)
                yield Relation(cells[2], cells[3].strip(), not opposed)
