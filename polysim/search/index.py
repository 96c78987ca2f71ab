"""`Index`: a collection of texts to search."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from polysim import store
from polysim.corpus.reader import Record, as_id
from polysim.errors import PolysimError, check_count, excerpt, notify
from polysim.loading import ModelLike
from polysim.progress import Progress
from polysim.search.choosing import HYBRID, choose_retriever, retriever_from_saved, retriever_to_saved
from polysim.search.clusters import Clusters
from polysim.search.encoded import Encoded
from polysim.search.entries import Entries, Entry
from polysim.search.parts import Part
from polysim.search.postings import Postings
from polysim.search.retrievers import Parts, Retriever
from polysim.store import Saved, StrPath
from polysim.tokenization.tokenizer import TokenizerLike, check_many, list_texts

_PART_TYPES: dict[str, type[Part]] = {
    "entries": Entries,
    "words": Postings,
    "codes": Postings,
    "vectors": Encoded,
    "clusters": Clusters,
}


class Hit(NamedTuple):
    id: str | int
    score: float
    text: str
    columns: Mapping[str, Any]


class Index:
    """`model` is "hybrid" (BM25 and the built-in model), "bm25", "tfidf", any model, or "hybrid:" and a model's name.

    `approximate` looks only in the clusters of vectors nearest to a query, for millions of rows.
    """

    def __init__(
        self, model: ModelLike = HYBRID, *, tokenizer: TokenizerLike | None = None, approximate: bool = False
    ) -> None:
        self._begin(choose_retriever(model, tokenizer, approximate), [], 0)

    def __len__(self) -> int:
        return sum(len(batch["entries"]) for batch in self._batches) - len(self._removed)

    def __contains__(self, id: Any) -> bool:
        return str(id) in self._rows()

    def __iter__(self) -> Iterator[str | int]:
        """The ids."""
        return iter(self._parts()["entries"].ids() if self._batches else [])

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} texts>"

    def add(
        self,
        texts: Iterable[str] | Iterable[Record],
        ids: Iterable[str | int] | None = None,
        columns: Iterable[Mapping[str, Any]] | None = None,
        *,
        replace: bool = False,
        progress: bool | None = None,
    ) -> None:
        """Add texts, or what `read_records` yields. Without `ids`, texts are numbered from 0 as they come.

        `columns` has a mapping for each text, which its hits give back. An id that the index has already is an
        error, unless `replace`. After an error the index is as it was.
        """
        entries, rows = self._entries(texts, ids, columns), self._rows()
        new: dict[str, int] = {}
        for place, entry in enumerate(entries):
            if new.setdefault(str(entry.id), place) != place:
                raise PolysimError(f"The id {excerpt(entry.id)} is given twice. Give each text its own.")
        if (taken := [id for id in new if id in rows]) and not replace:
            raise PolysimError(
                f"The index already has the id {excerpt(taken[0])}, and {len(taken) - 1:,} more of these. Give other "
                "ids or, to update those rows, use --replace (replace=True in Python)."
            )
        if not entries:
            return
        with Progress("indexing", "texts", len(entries), shown=progress) as bar:
            batch = {"entries": Entries.of(entries)} | self._retriever.represent(
                [entry.text for entry in entries], bar.advance
            )
        first = len(self) + len(self._removed)
        self._removed += [rows[id] for id in taken]
        rows.update((id, first + place) for id, place in new.items())
        self._batches.append(batch)
        self._added += len(entries)

    def remove(self, ids: str | int | Iterable[str | int]) -> None:
        """If any of the ids is not in the index, nothing is removed."""
        listed, rows = (
            dict.fromkeys(map(as_id, ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids])),
            self._rows(),
        )
        if missing := [id for id in listed if id not in rows]:
            raise PolysimError(f"The index has no id {excerpt(missing[0])}, so nothing was removed. Check the ids.")
        self._removed += [rows.pop(id) for id in listed]

    def search(self, query: str, k: int = 10, *, probes: int | None = None) -> list[Hit]:
        """Up to `k` hits, best first. `probes` is how many clusters an approximate index looks in."""
        if not isinstance(query, str):
            raise PolysimError(f"A query is a string, not {type(query).__name__}. For many queries, use search_each.")
        return self.search_each([query], k, probes=probes, progress=False)[0]

    def search_each(
        self, queries: Iterable[str], k: int = 10, *, probes: int | None = None, progress: bool | None = None
    ) -> list[list[Hit]]:
        """The hits of each query. A batch is many times faster than its queries one by one."""
        check_count("k", k)
        check_count("probes", 1 if probes is None else probes)
        asked = list_texts(queries)
        if not len(self) or not asked:
            if asked:
                notify("The index is empty, so nothing was found. Add texts first.")
            return [[] for _ in asked]
        if blank := [number for number, query in enumerate(asked, 1) if not query.strip()]:
            notify(f"{'The query' if len(asked) == 1 else f'Query {blank[0]}'} is empty, so it finds nothing.")
        parts = self._parts()
        with Progress("searching", "queries", len(asked), shown=progress) as bar:
            best = self._retriever.search(parts, asked, min(k, len(self)), probes, bar.advance)
        found = parts["entries"].read(np.unique(best.rows[best.rows >= 0]))
        return [
            [
                Hit(found[row][0], score, found[row][1], found[row][2])
                for row, score in zip(*hits, strict=True)
                if row >= 0
            ]
            for hits in zip(best.rows.tolist(), best.scores.tolist(), strict=True)
        ]

    def save(self, folder: StrPath) -> None:
        """Write the index and its model to a folder, replacing an earlier index there only once this one is whole."""
        saved, parts = Saved(store.INDEX, {"added": self._added, "rows": len(self)}), self._parts() if len(self) else {}
        if "clusters" in parts:
            parts["clusters"].settle(parts["vectors"].rows)
        saved.add_part("retriever", retriever_to_saved(self._retriever))
        for name, part in parts.items():
            saved.add_part(name, part.to_saved())
        store.save(folder, saved)

    @classmethod
    def open(cls, folder: StrPath, *, tokenizer: TokenizerLike | None = None, model: ModelLike | None = None) -> Self:
        """Open a saved index, memory-mapped. Changes stay in memory until `save`.

        `tokenizer` takes the place of one that is gone, and `model` names a transformer that is not in the cache.
        """
        saved = store.load(folder, store.INDEX)
        with store.reporting_damage(folder):
            if saved.kind != store.INDEX:
                raise PolysimError(
                    f"{Path(folder)} is a model, not an index. Make one with `polysim index FILE -m {folder}`."
                )
            retriever, size = retriever_from_saved(saved.part("retriever"), tokenizer, model), saved.settings["rows"]
            parts = {
                name: _PART_TYPES[name].from_saved(saved.part(name))
                for name in ("entries", *retriever.part_names)
                if size
            }
            if any(len(part) != size for part in parts.values()):
                raise ValueError("its parts differ in size")
            if "vectors" in parts:
                retriever.check_fit(parts)  # type: ignore[union-attr]
            index = cls.__new__(cls)
            index._begin(retriever, [parts] if size else [], int(saved.settings["added"]))
        return index

    def _begin(self, retriever: Retriever, batches: list[Parts], added: int) -> None:
        self._retriever, self._batches, self._added = retriever, batches, added
        self._removed: list[int] = []
        self._row_of_id: dict[str, int] | None = None

    def _parts(self) -> Parts:
        """Additions and removals are carried out only when they are needed, so that many cost little more than one."""
        parts = self._batches[0]
        if len(self._batches) > 1:
            parts = {name: _PART_TYPES[name].join([batch[name] for batch in self._batches]) for name in parts}
        if self._removed:
            kept = np.delete(np.arange(len(parts["entries"])), self._removed)
            parts = {name: part.take(kept) for name, part in parts.items()}
            self._row_of_id = dict(zip(sorted(self._rows(), key=self._rows().__getitem__), count()))
        self._batches, self._removed = [parts], []
        return parts

    def _rows(self) -> dict[str, int]:
        if self._row_of_id is None:
            self._row_of_id = dict(zip(map(str, self), count()))
        return self._row_of_id

    def _entries(self, texts: Any, ids: Any, columns: Any) -> list[Entry]:
        check_many(texts)
        texts = list(texts)
        if texts and all(isinstance(text, Record) for text in texts):
            ids = [record.id for record in texts] if ids is None else ids
            columns = [record.columns for record in texts] if columns is None else columns
            texts = [record.text for record in texts]
        texts = list_texts(texts)
        if ids is None:
            taken = self._rows()
            ids = islice((number for number in count(self._added) if str(number) not in taken), len(texts))
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise PolysimError("ids is a list, with a string or a whole number for each text.")
        ids = [id if type(id) is int or isinstance(id, str) else int(as_id(id)) for id in ids]
        columns = [{}] * len(texts) if columns is None else list(columns)
        if not all(issubclass(kind, Mapping) for kind in set(map(type, columns))):
            raise PolysimError("columns is a list, with a mapping from names to values for each text.")
        if not len(texts) == len(ids) == len(columns):
            name, given = ("ids", ids) if len(ids) != len(texts) else ("columns", columns)
            raise PolysimError(f"There are {len(texts):,} texts and {len(given):,} {name}. Give one for each text.")
        return list(map(Entry, ids, texts, map(dict, columns)))
