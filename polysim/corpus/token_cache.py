"""A tokenized corpus in a file, from which any vocabulary can be counted and numbered without holding the corpus."""

import json
import os
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, repeat
from operator import itemgetter
from typing import IO, Any

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.temporary_arrays import reporting_no_room, scratch_array
from polysim._utils.types import Ints
from polysim.corpus.parallel_tokenization import Segment
from polysim.corpus.vocabulary import check_min_count
from polysim.errors import DamageError
from polysim.persistence import reporting_damage, to_json
from polysim.persistence.json_values import parse_json

_MOST_SHARDS = 200  # each is an open file


def write_segments(segments: Iterable[Segment], file: IO[bytes], advance: Callable[[int], None]) -> None:
    """Write each segment as a line of JSON, its texts' lengths and its ids. `advance` is told of each one's size."""
    for producer, known, new_tokens, rows in segments:
        head = to_json([producer, known, len(rows), len(rows.values), new_tokens])
        file.writelines([head, b"\n", rows.lengths.astype("<i8").data, rows.values.astype("<i4", copy=False).data])
        advance(len(rows.values))
    file.flush()


class TokenCache:
    """Reads what `write_segments` wrote. At most about `max_tokens` are counted at a time."""

    def __init__(self, file: IO[bytes], name: str, max_tokens: int) -> None:
        self._file, self._name, self._max_tokens = file, name, max_tokens
        self.texts = self.words = self._listed_tokens = 0
        for _, _, texts, words, new_tokens in self._heads(skip_rows=True):
            self.texts += texts
            self.words += words
            self._listed_tokens += len(new_tokens)

    def tally(
        self, min_count: int, most: int | None, known: Container[str] = ()
    ) -> tuple[dict[str, int], dict[str, int]]:
        """Return the counts of the `known` tokens, and those of the `most` frequent others that reach `min_count`.

        The others are in first-seen order, which puts rare words of one topic together in a Huffman tree.
        """
        known_counts: dict[str, int] = {}
        kept: dict[str, int] = {}
        highest = 0
        for shard in self._shards():
            highest = max(highest, max(shard.values(), default=0))
            if known:
                known_counts |= {token: count for token, count in shard.items() if token in known}
            kept |= {token: count for token, count in shard.items() if count >= min_count and token not in known}
            if most is not None and len(kept) > most:
                alphabetical = sorted(kept.items())  # so that ties do not depend on the shards
                kept = dict(sorted(alphabetical, key=itemgetter(1), reverse=True)[:most])
        if not known:
            check_min_count(np.array([highest]), min_count)
        first_seen = chain.from_iterable(head[-1] for head in self._heads(skip_rows=True))
        return known_counts, {token: kept[token] for token in filter(kept.__contains__, first_seen)}

    def numbered(self, index: dict[str, int], size: int) -> Ragged:
        """The texts as numbers in a vocabulary, whose tokens occur `size` times in all."""
        ids, offsets = scratch_array(size, np.int32), scratch_array(self.texts + 1, np.int64)
        numbers: dict[int, Ints] = {}
        text = 0
        for producer, known, new_tokens, rows in self._segments():
            new = np.fromiter(map(index.get, new_tokens, repeat(-1)), np.int32, len(new_tokens))
            numbers[producer] = np.concatenate([numbers[producer], new]) if known else new
            rows = rows.renumber(numbers[producer])
            start = offsets[text]
            ids[start : start + len(rows.values)] = rows.values
            offsets[text : text + len(rows) + 1] = start + rows.offsets
            text += len(rows)
        return Ragged(ids, offsets)

    def _heads(self, *, skip_rows: bool) -> Iterator[Any]:
        """Yield the line that starts each segment, parsed. A cached file may be damaged, so each is checked."""
        end = self._file.seek(0, os.SEEK_END)
        self._file.seek(0)
        numbered: dict[int, int] = {}  # how many tokens each producer has numbered so far
        with reporting_damage(self._name):
            while line := self._file.readline():
                head = parse_json(line, "the start of a segment")
                if not isinstance(head, list) or list(map(type, head)) != [int, int, int, int, list]:
                    raise DamageError("a segment starts wrongly")
                producer, known, texts, words, new_tokens = head
                if known not in (0, numbered.get(producer)) or set(map(type, new_tokens)) - {str}:
                    raise DamageError("a segment has the wrong tokens")
                numbered[producer] = known + len(new_tokens)
                size = 8 * texts + 4 * words
                if min(texts, words) < 0 or self._file.tell() + size > end:
                    raise DamageError("a segment is not whole")
                yield head
                if skip_rows:
                    self._file.seek(size, os.SEEK_CUR)

    def _segments(self) -> Iterator[Segment]:
        for producer, known, texts, words, new_tokens in self._heads(skip_rows=False):
            lengths = np.frombuffer(self._file.read(8 * texts), "<i8")
            ids = np.frombuffer(self._file.read(4 * words), "<i4")
            with reporting_damage(self._name):
                if lengths.sum() != len(ids) or lengths.min(initial=0) < 0:
                    raise DamageError("a segment is not whole")
                if len(ids) and ids.view("<u4").max() >= known + len(new_tokens):
                    raise DamageError("a segment names a token that does not exist")
            yield Segment(producer, known, new_tokens, Ragged.from_lengths(ids, lengths))

    def _tables(self) -> Iterator[Iterator[tuple[str, int]]]:
        """Yield tables of (token, count): one for each process, and another each time it began its ids anew."""
        unfinished: dict[int, tuple[list[str], Ints]] = {}
        for producer, known, new_tokens, rows in self._segments():
            if not known and producer in unfinished:
                tokens, counts = unfinished.pop(producer)
                yield zip(tokens, counts.tolist(), strict=False)
            tokens, counts = unfinished.get(producer, ([], np.zeros(0, np.int64)))
            tokens += new_tokens
            if len(counts) < len(tokens):
                counts = np.pad(counts, (0, len(tokens)))  # more than is needed, so that it seldom has to grow
            np.add.at(counts, rows.values, 1)
            unfinished[producer] = tokens, counts
        for tokens, counts in unfinished.values():
            yield zip(tokens, counts.tolist(), strict=False)

    def _shards(self) -> Iterator[dict[str, int]]:
        """Yield the total counts, a shard of the tokens at a time. Too many for memory go to files, by their hashes."""
        count = min(_MOST_SHARDS, self._listed_tokens // (2 * self._max_tokens) + 1)
        if count == 1:
            yield _added_up(self._tables())
            return
        with ExitStack() as stack, reporting_no_room():
            files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
            for table in self._tables():
                shards: list[dict[str, int]] = [{} for _ in files]
                for token, times in table:
                    shards[hash(token) % count][token] = times
                for file, shard in zip(files, shards, strict=True):
                    file.write(to_json(shard) + b"\n")
            for file in files:
                file.seek(0)
                yield _added_up(json.loads(line).items() for line in file)


def _added_up(tables: Iterator[Iterable[tuple[str, int]]]) -> dict[str, int]:
    totals = dict(next(tables, ()))
    for table in tables:
        for token, times in table:
            totals[token] = totals.get(token, 0) + times
    return totals
