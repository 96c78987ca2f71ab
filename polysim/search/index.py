"""`Index`: a collection of texts to search."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from polysim import persistence
from polysim._utils.progress import Progress
from polysim._utils.types import StrPath
from polysim.errors import DamageError, PolysimError, check_count, excerpt, notify
from polysim.io.records import Record, as_id
from polysim.loading import ModelLike
from polysim.models.transformer.prompts import Prompts
from polysim.persistence import Saved
from polysim.persistence.json_values import get_count
from polysim.search.approximate import Clusters
from polysim.search.dense import DenseVectors
from polysim.search.entries import Entries, Entry
from polysim.search.factory import HYBRID, choose_retriever, retriever_from_saved, retriever_to_saved
from polysim.search.inverted_index import Postings
from polysim.search.parts import Part
from polysim.search.retrievers import Parts, Retriever
from polysim.tokenization.inputs import as_many, list_texts
from polysim.tokenization.tokenizer import TokenizerLike

_PART_TYPES: dict[str, type[Part]] = {
    "entries": Entries,
    "words": Postings,
    "codes": Postings,
    "vectors": DenseVectors,
    "clusters": Clusters,
}


class Hit(NamedTuple):
    """A text that a search found.

    Attributes:
        id: The id that the text was added with.
        score: How well it answers the query. Higher is better, on a scale that depends on the index's model.
        text: The text.
        columns: The other columns that the text was added with.

    Example:
        >>> index = polysim.Index("bm25")
        >>> index.add(["Opening hours"], ids=["faq-1"], columns=[{"page": 3}])
        >>> index.search("hours")[0]
        Hit(id='faq-1', score=..., text='Opening hours', columns={'page': 3})
    """

    id: str | int
    score: float
    text: str
    columns: Mapping[str, Any]


class Index:
    """A collection of texts to search.

    Any number of threads may use an index. Searches run side by side, each on the rows as they were when it
    began, and changes take turns.

    Args:
        model: "hybrid" (BM25 and the built-in model), "bm25", "tfidf", any model, or "hybrid:" and a model's name.
        tokenizer: Splits texts for BM25 and TF-IDF. The default is "ngram".
        approximate: Look only in the clusters of vectors nearest to a query, for millions of rows.
        query_prompt: For a transformer, what is put before each query. By default it is the model's own, and "" is
            none. It is saved with the index.
        document_prompt: The same, for each text that is added.

    Example:
        >>> index = polysim.Index()
        >>> index.add(["The cat is asleep.", "The bank opens at nine."])
        >>> index.search("銀行")[0].text
        'The bank opens at nine.'
    """

    _versions: persistence.KnownVersions  # what `save` needs to tell whether this copy is stale

    def __init__(
        self,
        model: ModelLike = HYBRID,
        *,
        tokenizer: TokenizerLike | None = None,
        approximate: bool = False,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
    ) -> None:
        retriever = choose_retriever(model, tokenizer, approximate, Prompts(query_prompt, document_prompt))
        self.__setstate__((retriever, [], 0, persistence.KnownVersions()))

    def __len__(self) -> int:
        with self._state_lock:
            return sum(len(batch["entries"]) for batch in self._batches) - len(self._removed)

    def __contains__(self, id: object) -> bool:
        with self._state_lock:
            return str(id) in self._rows_by_id()

    def __iter__(self) -> Iterator[str | int]:
        """Iterate over the ids."""
        parts = self._snapshot()
        return iter(parts["entries"].ids() if parts else [])

    def __getstate__(self) -> tuple[Retriever, list[Parts], int, persistence.KnownVersions]:
        """Return the state without the locks, which cannot be pickled or copied."""
        with self._state_lock:
            parts = self._snapshot()
            return self._retriever, [parts] if parts else [], self._added, self._versions

    def __setstate__(self, state: tuple[Retriever, list[Parts], int, persistence.KnownVersions]) -> None:
        """Set up a new, opened or copied index from its retriever, rows, count of additions and known versions."""
        self._retriever, self._batches, self._added, self._versions = state
        self._removed: list[int] = []
        self._row_of_id: dict[str, int] | None = None
        # The state lock guards the fields above, and is never held while texts are encoded or searched.
        self._state_lock: threading.RLock = threading.RLock()
        # The change lock is held for a whole `add` or `remove`, so the ids that it has checked stay as they are.
        self._change_lock: threading.RLock = threading.RLock()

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
        """Add texts. After an error the index is as it was.

        Args:
            texts: Strings, or what `read_records` yields, which brings its own ids and columns.
            ids: An id for each text. By default texts are numbered from 0 as they come.
            columns: A mapping for each text, which its hits give back. Its values must fit in JSON.
            replace: Update the rows whose ids the index already has. Without it, such an id is an error.
            progress: Whether to report on standard error; by default, only if that is a terminal.

        Example:
            >>> index = polysim.Index("bm25")
            >>> index.add(["Opening hours", "Returns"], ids=["a", "b"])
            >>> list(index)
            ['a', 'b']
        """
        with self._change_lock:
            entries = self._make_entries(texts, ids, columns)
            new: dict[str, int] = {}
            for place, entry in enumerate(entries):
                if new.setdefault(str(entry.id), place) != place:
                    raise PolysimError(f"The id {excerpt(entry.id)} is given twice. Give each text its own.")
            taken = list(filter(self._rows_by_id().__contains__, new))
            if taken and not replace:
                raise PolysimError(
                    f"The index already has the id {excerpt(taken[0])}, and {len(taken) - 1:,} more of these. Give "
                    "other ids or, to update those rows, use --replace (replace=True in Python)."
                )
            if not entries:
                return
            with Progress("indexing", "texts", len(entries), verbose=progress) as bar:
                batch: Parts = {"entries": Entries.of(entries)}
                batch |= self._retriever.represent([entry.text for entry in entries], bar.advance)
            with self._state_lock:
                # A search may have renumbered the rows while the texts were encoded, so they are looked up only now.
                rows = self._rows_by_id()
                first = len(self) + len(self._removed)
                self._removed += [rows[id] for id in taken]
                rows.update((id, first + place) for id, place in new.items())
                self._batches.append(batch)
                self._added += len(entries)

    def remove(self, ids: str | int | Iterable[str | int]) -> None:
        """Remove texts. If any of the ids is not in the index, that is an error and nothing is removed.

        Args:
            ids: One id, or several.

        Example:
            >>> index = polysim.Index("bm25")
            >>> index.add(["Opening hours", "Returns"], ids=["a", "b"])
            >>> index.remove("a")
            >>> list(index)
            ['b']
        """
        listed = dict.fromkeys(map(as_id, ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]))
        with self._change_lock, self._state_lock:
            rows = self._rows_by_id()
            if missing := [id for id in listed if id not in rows]:
                raise PolysimError(f"The index has no id {excerpt(missing[0])}, so nothing was removed. Check the ids.")
            self._removed += [rows.pop(id) for id in listed]

    def search(self, query: str, k: int = 10, *, probes: int | None = None) -> list[Hit]:
        """Find the texts that best answer a query.

        Args:
            query: What to search for.
            k: The most hits to return.
            probes: How many clusters an approximate index looks in. More is slower and misses less.

        Returns:
            Up to `k` hits, best first.

        Example:
            >>> index = polysim.Index("bm25")
            >>> index.add(["Opening hours", "Returns"])
            >>> index.search("hours", k=1)[0].text
            'Opening hours'
        """
        if not isinstance(query, str):
            raise PolysimError(f"A query is a string, not {type(query).__name__}. For many queries, use search_each.")
        return self.search_each([query], k, probes=probes, progress=False)[0]

    def search_each(
        self, queries: Iterable[str], k: int = 10, *, probes: int | None = None, progress: bool | None = None
    ) -> list[list[Hit]]:
        """Search for many queries at once, which is many times faster than one by one.

        Args:
            queries: What to search for.
            k: The most hits to return for each query.
            probes: As for `search`.
            progress: Whether to report on standard error; by default, only if that is a terminal.

        Returns:
            For each query, up to `k` hits, best first.

        Example:
            >>> index = polysim.Index("bm25")
            >>> index.add(["Opening hours", "Returns"])
            >>> [hits[0].id for hits in index.search_each(["returns", "hours"])]
            [1, 0]
        """
        check_count("k", k)
        check_count("probes", 1 if probes is None else probes)
        asked = list_texts(queries)
        parts = self._snapshot() if asked else {}
        size = len(parts["entries"]) if parts else 0
        if not size:
            if asked:
                notify("The index is empty, so nothing was found. Add texts first.")
            return [[] for _ in asked]
        if blank := [number for number, query in enumerate(asked, 1) if not query.strip()]:
            notify(f"{'The query' if len(asked) == 1 else f'Query {blank[0]}'} is empty, so it finds nothing.")
        with Progress("searching", "queries", len(asked), verbose=progress) as bar:
            best = self._retriever.search(parts, asked, min(k, size), probes, bar.advance)
        found = parts["entries"].read(np.unique(best.rows[best.rows >= 0]))

        def hits(rows: list[int], scores: list[float]) -> list[Hit]:
            scored = zip(map(found.get, rows), scores, strict=True)  # the row -1 has no entry
            return [Hit(entry.id, score, entry.text, entry.columns) for entry, score in scored if entry]

        return list(map(hits, best.rows.tolist(), best.scores.tolist()))

    def save(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write the index and its model to a folder, replacing an earlier index there only once this one is whole.

        Args:
            folder: A new or empty folder, or one that holds an index.
            overwrite: Save even if someone else has saved to `folder` since this index was opened from it or
                last saved to it. Without it that is an error, because their changes would be lost.

        Example:
            >>> index = polysim.Index("bm25")
            >>> index.add(["Opening hours"])
            >>> index.save("faq")
        """
        # The rows are read under the folder's lock, so that of two threads the later one saves the later rows.
        with persistence.locked(folder, persistence.INDEX):
            if not overwrite and self._versions.is_stale(folder):
                raise PolysimError(
                    f"The index in {Path(folder)} has changed since this copy was opened or saved, so nothing was "
                    "saved. Make your changes again inside `with Index.edit(folder) as index:`, or discard the "
                    "other changes with save(folder, overwrite=True)."
                )
            version = persistence.save(folder, self._to_saved())
            with self._state_lock:
                self._versions = self._versions.updated(folder, version)

    @classmethod
    def open(cls, folder: StrPath, *, tokenizer: TokenizerLike | None = None, model: ModelLike | None = None) -> Self:
        """Open a saved index, memory-mapped. Changes stay in memory until `save`.

        Args:
            folder: A folder that holds an index.
            tokenizer: Takes the place of one that is gone or has changed.
            model: The index's transformer, if it is not in the local cache.

        Returns:
            The index.

        Example:
            >>> polysim.Index("bm25").save("faq")
            >>> polysim.Index.open("faq")
            <Index of 0 texts>
        """
        saved = persistence.load(folder, persistence.INDEX)
        with persistence.reporting_damage(folder):
            if saved.kind != persistence.INDEX:
                raise PolysimError(
                    f"{Path(folder)} is a model, not an index. Make one with `polysim index FILE -m {folder}`."
                )
            size, added = get_count(saved.settings, "rows"), get_count(saved.settings, "added")
            retriever = retriever_from_saved(saved.part("retriever"), tokenizer, model)
            names = ["entries", *retriever.part_names] if size else []
            parts = {name: _PART_TYPES[name].from_saved(saved.part(name)) for name in names}
            if any(len(part) != size for part in parts.values()):
                raise DamageError("its parts differ in size")
            if "vectors" in parts:
                retriever.check_fit(parts)  # type: ignore[union-attr]
        index = cls.__new__(cls)
        versions = persistence.KnownVersions().updated(folder, saved.version)
        index.__setstate__((retriever, [parts] if size else [], added, versions))
        return index

    @classmethod
    @contextmanager
    def edit(
        cls, folder: StrPath, *, tokenizer: TokenizerLike | None = None, model: ModelLike | None = None
    ) -> Iterator[Self]:
        """Open a saved index for a `with` block, and save it when the block ends without an error.

        Other writers of the folder, in any thread or process, wait until then. Readers do not.

        Args:
            folder: A folder that holds an index.
            tokenizer: As for `open`.
            model: As for `open`.

        Returns:
            A context manager that gives the index.

        Example:
            >>> polysim.Index("bm25").save("faq")
            >>> with polysim.Index.edit("faq") as index:
            ...     index.add(["Opening hours"])
            >>> len(polysim.Index.open("faq"))
            1
        """
        persistence.check_is_saved(folder, persistence.INDEX)
        with persistence.locked(folder, persistence.INDEX):
            index = cls.open(folder, tokenizer=tokenizer, model=model)
            yield index
            index.save(folder)

    def _to_saved(self) -> Saved:
        with self._state_lock:
            saved = Saved(persistence.INDEX, {"added": self._added, "rows": len(self)})
            parts = self._snapshot() if len(self) else {}
        if "clusters" in parts:
            parts["clusters"].assign(parts["vectors"].rows)
        saved.add_part("retriever", retriever_to_saved(self._retriever))
        for name, part in parts.items():
            saved.add_part(name, part.to_saved())
        return saved

    def _snapshot(self) -> Parts:
        """Return the parts as they are now, which later changes leave alone, or {} if nothing was ever added.

        Additions and removals are carried out only here, so that many cost little more than one.
        """
        with self._state_lock:
            if not self._batches:
                return {}
            parts = self._batches[0]
            if len(self._batches) > 1:
                parts = {name: _PART_TYPES[name].join([batch[name] for batch in self._batches]) for name in parts}
            if self._removed:
                kept = np.delete(np.arange(len(parts["entries"])), self._removed)
                parts = {name: part.take(kept) for name, part in parts.items()}
                old_rows = self._rows_by_id()
                self._row_of_id = dict(zip(sorted(old_rows, key=old_rows.__getitem__), count()))
            self._batches, self._removed = [parts], []
            return parts

    def _rows_by_id(self) -> dict[str, int]:
        """Return the row of each id. It is built on first use, since searching does not need it."""
        with self._state_lock:
            if self._row_of_id is None:
                self._row_of_id = dict(zip(map(str, self), count()))
            return self._row_of_id

    def _make_entries(self, texts: Any, ids: Any, columns: Any) -> list[Entry]:
        """Check the arguments of `add`, fill in those that were left out, and make an entry for each text."""
        texts = list(as_many(texts))
        if texts and all(isinstance(text, Record) for text in texts):
            ids = [record.id for record in texts] if ids is None else ids
            columns = [record.columns for record in texts] if columns is None else columns
            texts = [record.text for record in texts]
        texts = list_texts(texts)
        if ids is None:
            taken = self._rows_by_id()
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
