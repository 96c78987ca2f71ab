"""What `train` takes: a path, a list of paths, or the texts themselves."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from polysim.corpus.files import check_file
from polysim.corpus.reader import has_one_text, read_pairs, read_records
from polysim.corpus.token_ids import Text, check_many
from polysim.errors import PolysimError, excerpt, notify
from polysim.store import StrPath

Corpus: TypeAlias = StrPath | Iterable[os.PathLike[str]] | Iterable[Text] | Iterable[Sequence[Text]]


@dataclass(frozen=True)
class Source:
    corpus: Corpus
    columns: Sequence[str | int] = ()
    encoding: str | None = None

    def texts(self) -> Iterable[Text]:
        paths = self._paths()
        if paths is None:
            return self._items()
        if all(path.is_file() for path in paths):
            return _Rereadable(lambda: self._read_texts(paths))
        return self._read_texts(paths)  # a pipe can be read only once

    def pairs_or_texts(self) -> Iterator[Iterable[str | tuple[Text, Text]]]:
        """For each file its pairs or, if it has only one column, its texts."""
        paths = self._paths()
        if paths is None:
            yield (_as_pair_or_text(number, item) for number, item in enumerate(self._items(), 1))
        else:
            yield from map(self._read_pairs_or_texts, paths)

    def _items(self) -> Iterable[Any]:
        check_many(self.corpus)
        if self.columns or self.encoding:
            raise PolysimError(
                "columns and encoding apply to files, and this corpus is not a file. Remove them."
            )
        assert isinstance(self.corpus, Iterable)
        return self.corpus

    def _paths(self) -> list[Path] | None:
        items: Any = [Path(self.corpus)] if isinstance(self.corpus, str | os.PathLike) else self.corpus
        if not isinstance(items, list | tuple) or not items:
            return None
        if all(isinstance(item, os.PathLike) for item in items):
            paths = list(map(Path, items))
            for path in paths:
                check_file(path)
            return paths
        if all(isinstance(item, str) and os.path.isfile(item) for item in items):  # noqa: PTH113 (never raises)
            raise PolysimError(
                f"A list of strings is taken as texts, but these all name files ({excerpt(items[0])}, ...). "
                "To read the files, pass pathlib.Path objects."
            )
        return None

    def _read_texts(self, paths: list[Path]) -> Iterator[str]:
        columns: Sequence[str | int | None] = self.columns or [None]
        for path in paths:
            for column in columns:
                for record in read_records(path, column=column, encoding=self.encoding):
                    yield record.text

    def _read_pairs_or_texts(self, path: Path) -> Iterable[str | tuple[Text, Text]]:
        if len(self.columns) == 1 or (
            not self.columns and path.is_file() and has_one_text(path, self.encoding)
        ):
            return self._read_texts([path])
        pairs = list(read_pairs(path, columns=self.columns, encoding=self.encoding))
        if halves := [pair.line for pair in pairs if not (pair.a and pair.b)]:
            notify(
                f"{path}: {len(halves)} rows have only one text and were left out, first at line {halves[0]}."
            )
        return [(pair.a, pair.b) for pair in pairs if pair.a and pair.b]


@dataclass(frozen=True)
class _Rereadable:
    read: Callable[[], Iterator[str]]

    def __iter__(self) -> Iterator[str]:
        return self.read()


def _as_pair_or_text(number: int, item: Any) -> str | tuple[Text, Text]:
    if isinstance(item, str):
        return item
    if not hasattr(item, "__len__") or len(item) != 2:
        raise PolysimError(f"Item {number} is {excerpt(item)}, but a pair is two texts, as in ('cat', '猫').")
    first, second = item
    return first, second
