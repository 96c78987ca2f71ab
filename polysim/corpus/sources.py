"""Reads the corpus that `train` is given, which is a path, a list of paths, or the texts themselves."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product, starmap, zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from polysim._utils.types import StrPath
from polysim.corpus.labelled_pairs import Example, read_examples_from_file, read_examples_from_rows
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt
from polysim.io.files import can_reread, files_in
from polysim.io.read_options import AUTOMATIC, ReadOptions
from polysim.io.records import as_id, read_examples, read_named_records, read_tagged
from polysim.tokenization.inputs import as_many

Corpus: TypeAlias = StrPath | Iterable[os.PathLike[str]] | Iterable[Text] | Iterable[Sequence[Any] | Mapping[str, Any]]
Tags: TypeAlias = str | Iterable[str | int] | Iterable[Iterable[str | int]]

_FILE_NAME = re.compile(r"\S+\.\w{1,5}")


@dataclass
class Source:
    """A corpus, which can be read as texts, as tagged documents or as pairs, whichever the method needs."""

    corpus: Corpus
    columns: Sequence[str | int] = ()
    read_options: ReadOptions = AUTOMATIC

    def __post_init__(self) -> None:
        if isinstance(self.corpus, Iterator):  # it may yield paths, as Path.glob does
            first: list[Any] = list(islice(self.corpus, 1))
            whole = chain(first, self.corpus)
            self.corpus = list(whole) if first and isinstance(first[0], os.PathLike) else whole

    def texts(self) -> Iterable[Text]:
        paths = self.paths()
        if paths is None:
            return self._items()
        if all(map(can_reread, paths)):
            return _Rereadable(lambda: self._read_texts(paths))
        return self._read_texts(paths)  # a pipe can be read only once

    def documents(self, tags: Tags | None, earlier: Sequence[str] = ()) -> Iterator[tuple[Text, list[str]]]:
        """Each text with its tags. For files, `tags` names columns; otherwise it has an entry for each text.

        Texts without one are numbered so as not to be taken for any of the `earlier` documents of a model.
        """
        paths = self.paths()
        if paths is not None:
            tag_columns = [] if tags is None else _as_tags(tags)
            return self._read_documents(paths, tag_columns, name_files=len(paths) > 1 or bool(earlier))
        if tags is None:
            first = max([len(earlier), *(int(id) + 1 for id in earlier if id.isdecimal() and len(id) < 19)])
            return starmap(_as_document, enumerate(self._items(), first))
        if isinstance(tags, str) or not isinstance(tags, Iterable):
            raise PolysimError("tags names a column only for a file. Give a tag, or a list of tags, for each text.")
        return _with_tags(self._items(), tags)

    def pairs_or_texts(self, labels: str | None = None) -> Iterator[Iterable[Example]]:
        """For each file its pairs or, if it has only one column, its texts. `labels` is one of `LABEL_KINDS`."""
        paths = self.paths()
        if paths is None:
            if isinstance(self.corpus, np.ndarray) and self.corpus.shape[1:] > (1,):  # each row is a pair
                self.corpus = self.corpus.tolist()
            yield read_examples_from_rows(self._items(), labels)
        else:
            for path in paths:
                yield read_examples_from_file(path, self.columns, self.read_options, labels)

    def _items(self) -> Iterable[Any]:
        if self.columns or self.read_options != AUTOMATIC:
            raise PolysimError("columns, encoding and header apply only to a corpus in files. Remove them.")
        corpus: Any = self.corpus
        return as_many(corpus)

    def paths(self) -> list[Path] | None:
        """Return the corpus's files, with folders expanded, or None if the corpus is the texts themselves."""
        items: Any = [Path(self.corpus)] if isinstance(self.corpus, str | os.PathLike) else self.corpus
        if not isinstance(items, list | tuple) or not items:
            return None
        if all(isinstance(item, os.PathLike) for item in items):
            return files_in(*map(Path, items))
        are_names = (isinstance(item, str) and (os.path.isfile(item) or _FILE_NAME.fullmatch(item)) for item in items)
        if all(are_names) and any(map(os.path.isfile, items)):
            raise PolysimError(
                f"A list of strings is taken as texts, but these name files ({excerpt(items[0])}, ...). "
                "To read the files, pass pathlib.Path objects."
            )
        return None

    def _read_texts(self, paths: list[Path]) -> Iterator[str]:
        for path in paths:
            if self.columns:
                for _, texts in read_examples(path, self.columns, self.read_options):
                    yield from texts
            else:
                for record in read_named_records(path, None, self.read_options, name_file=False):
                    yield record.text

    def _read_documents(
        self, paths: list[Path], tag_columns: list[str], name_files: bool
    ) -> Iterator[tuple[str, list[str]]]:
        columns: Sequence[str | int | None] = self.columns or [None]
        if len(columns) > 1 and not all(map(can_reread, paths)):
            raise PolysimError("A pipe can be read only once, and each column needs a pass. Save it as a file.")
        for path, column in product(paths, columns):
            if tag_columns:
                yield from read_tagged(path, column, tag_columns, self.read_options)
                continue
            for record in read_named_records(path, column, self.read_options, name_files):
                yield record.text, [record.id]


@dataclass(frozen=True)
class _Rereadable:
    """Texts that are read afresh each time they are iterated over, so that they need not be held in memory."""

    read: Callable[[], Iterator[str]]

    def __iter__(self) -> Iterator[str]:
        return self.read()


def _as_tags(tags: Any) -> list[str]:
    """Return one tag or several as a list of strings, without repeats."""
    listed = list(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    return list(dict.fromkeys(map(as_id, listed)))


def _as_document(position: int, item: Any) -> tuple[Text, list[str]]:
    if hasattr(item, "words") and hasattr(item, "tags"):  # gensim's TaggedDocument
        return item.words, _as_tags(item.tags)
    return item, [str(position)]


def _with_tags(texts: Iterable[Text], tags: Iterable[Any]) -> Iterator[tuple[Text, list[str]]]:
    missing: Any = object()
    for number, (text, own) in enumerate(zip_longest(texts, tags, fillvalue=missing)):
        if text is missing or own is missing:
            short = "texts" if text is missing else "tags"
            raise PolysimError(f"The {short} ran out after {number:,}. Give one entry of tags for each text.")
        yield text, _as_tags(own)
