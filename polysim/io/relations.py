"""Reads which words are related: ConceptNet's assertions, or a plain list."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from polysim.errors import PolysimError, excerpt, notify
from polysim.io.column_names import fold_name
from polysim.io.delimited import parse_number
from polysim.io.read_options import ReadOptions
from polysim.io.tables import open_contents, parse_table

_CLOSE = frozenset(
    [
        "synonym",
        "relatedto",
        "similarto",
        "isa",
        "instanceof",
        "formof",
        "derivedfrom",
        "definedas",
        "mannerof",
        "partof",
        "hasa",
        "madeof",
        "usedfor",
        "capableof",
        "atlocation",
        "locatednear",
        "causes",
        "causesdesire",
        "entails",
        "hassubevent",
        "hasfirstsubevent",
        "haslastsubevent",
        "hasprerequisite",
        "hasproperty",
        "motivatedbygoal",
        "desires",
        "createdby",
        "receivesaction",
        "symbolof",
        "hascontext",
        "category",
        "syn",
        "related",
        "similar",
        "hypernym",
        "hyponym",
        "meronym",
        "holonym",
        "translation",
        "同義語",
        "類義語",
        "類語",
        "関連語",
        "동의어",
        "유의어",
        "관련어",
    ]
)
_OPPOSED = frozenset(
    [
        "antonym",
        "distinctfrom",
        "obstructedby",
        "notdesires",
        "notcapableof",
        "nothasproperty",
        "notusedfor",
        "notisa",
        "opposite",
        "反意語",
        "反義語",
        "対義語",
        "反対語",
        "반의어",
        "반대말",
    ]
)
_UNRELATED = frozenset({"externalurl", "etymologicallyrelatedto", "etymologicallyderivedfrom"})
_KNOWN = _CLOSE | _OPPOSED | _UNRELATED
_RELATION_HEADERS = ("relation", "rel", "type", "関係", "관계")
_WEIGHT = re.compile(r'"weight": *(-?\d+\.?\d*)')
_SAMPLE_ROWS = 1000


class Relation(NamedTuple):
    """`a` and `b` are words, or ConceptNet's names for them such as /c/ja/猫."""

    a: str
    b: str
    close: bool  # or else opposed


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
    named = [at for at, name in enumerate(table.names) if fold_name(name) in _RELATION_HEADERS]
    return listed_relations((row.cells for row in table.rows), str(path), named[0] if named else None)


def listed_relations(rows: Iterable[list[str]], source: str, kind_at: int | None = None) -> Iterator[Relation]:
    """Each row is a word and those related to it. One column may name the relation, and a last one may be a weight."""
    rows = iter(rows)
    start = list(islice(rows, _SAMPLE_ROWS))
    kind_at = _find_kind_column(start) if kind_at is None else kind_at
    weighted = all(len(row) > 2 + (kind_at is not None) and parse_number(row[-1]) is not None for row in start)
    unknown: dict[str, int] = {}
    for row in chain(start, rows):
        kind = "related" if kind_at is None or kind_at >= len(row) else _kind(row[kind_at])
        words = [cell for at, cell in enumerate(row[: len(row) - weighted]) if cell and at != kind_at]
        if kind not in _KNOWN:
            unknown[kind] = unknown.get(kind, 0) + 1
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
    kind = re.sub("[ _-]", "", name.casefold().removeprefix("/r/")).strip("/")
    return kind.removesuffix("s") if kind not in _KNOWN and kind.removesuffix("s") in _KNOWN else kind


def _find_kind_column(rows: list[list[str]]) -> int | None:
    """The column that is mostly names of relations or, of three, has only a few values in many rows."""
    for at in range(4):
        cells = [row[at] for row in rows if len(row) > max(at, 2)]
        if 2 * sum(_kind(cell) in _KNOWN for cell in cells) > len(rows):
            return at
    for at in range(3) if len(rows) >= 30 and all(len(row) == 3 for row in rows) else ():
        if len({row[at] for row in rows}) <= min(10, len(rows) // 10) and parse_number(rows[0][at]) is None:
            return at
    return None


def _assertions(path: Path, lines: Iterator[str], prefixes: tuple[str, ...]) -> Iterator[Relation]:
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
