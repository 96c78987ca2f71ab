"""Tokenizes texts into integer ids: the one path from text to every model."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice, pairwise
from typing import Protocol, TypeAlias

import numpy as np

from polysim.errors import PolysimError, excerpt
from polysim.ragged import Floats, Ints, Ragged
from polysim.tokenization.tokenizer import Tokenizer, check_many

Text: TypeAlias = str | Sequence[str]

_BATCH_SIZE = 1 << 18  # characters; the strings of a batch then stay in the CPU's cache
_CACHE_SIZE = 1 << 23  # token ids; text without spaces would otherwise be cached whole
_SLICE = re.compile(rf".{{1,{_BATCH_SIZE}}}\S*", re.DOTALL)


@dataclass(frozen=True)
class TokenIds:
    """Tokenized texts. `rows` holds, for each text, positions in `tokens`."""

    tokens: list[str]
    rows: Ragged

    def counts(self) -> Ints:
        return self.rows.counts(len(self.tokens))

    def batches(self, size: int) -> Iterator[tuple[slice, "TokenIds"]]:
        """Runs of texts with about `size` tokens in all, each listing only the tokens that it uses."""
        if len(self.rows.values) <= size:
            yield slice(None), self
            return
        starts = np.searchsorted(self.rows.offsets, np.arange(0, len(self.rows.values), size))
        for start, stop in pairwise(np.union1d(starts, [len(self.rows)]).tolist()):
            rows = self.rows.slice(start, stop)
            used = np.zeros(len(self.tokens), bool)
            used[rows.values] = True
            tokens = list(map(self.tokens.__getitem__, np.flatnonzero(used).tolist()))
            yield slice(start, stop), TokenIds(tokens, rows.renumber(used.cumsum(dtype=np.int32) - 1))

    def known_rows(self, index: dict[str, int]) -> Ragged:
        """The texts as numbers in a vocabulary, without the tokens that it lacks."""
        return self.rows.renumber(self.numbers_in(index))

    def share_known(self, index: dict[str, int]) -> Floats:
        """For each text, the share of its tokens that are in a vocabulary."""
        return self.known_rows(index).lengths / np.maximum(self.rows.lengths, 1)

    def mean_of(self, values: Floats) -> Floats:
        """For each text, the mean of its tokens' values; 0 if it has none."""
        totals = np.bincount(self.rows.row_numbers(), values[self.rows.values], len(self.rows))
        return totals / np.maximum(self.rows.lengths, 1)

    def numbers_in(self, index: dict[str, int]) -> Ints:
        """Each token's number in a vocabulary, or -1."""
        return np.array([index.get(token, -1) for token in self.tokens], np.int32)


class Numbering(Protocol):
    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        """Number the space-separated parts of texts in first-seen order. Also gives the parts that are new."""


class PartNumbers:
    def __init__(self) -> None:
        self._numbers = _new_numbers()

    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        return _look_up(list(map(str.split, texts)), self._numbers)


def to_token_ids(
    texts: Iterable[Text],
    tokenizer: Tokenizer,
    advance: Callable[[int], None] | None = None,
    numbering: Callable[[], Numbering] = PartNumbers,
) -> TokenIds:
    """Tokenize texts, reading them once. Token lists are taken as they are. Ids are in first-seen order."""
    indexer = Indexer(tokenizer, numbering)
    parts = []
    for batch in batches(texts):
        parts.append(indexer.index(batch))
        if advance:
            advance(len(parts[-1].values))
    return TokenIds(indexer.tokens(), Ragged.concatenate(parts))


def fit_if_needed(tokenizer: Tokenizer, texts: Iterable[Text]) -> tuple[Tokenizer, Iterable[Text]]:
    """Let a tokenizer that learns from the corpus do so, and return texts that can still be read."""
    if not tokenizer.needs_fit:
        return tokenizer, texts
    check_many(texts)
    if isinstance(texts, Iterator):
        texts = list(texts)
    return tokenizer.fit(text for text in texts if isinstance(text, str)), texts


def batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Group texts into batches that are all strings or all token lists."""
    check_many(texts)
    batch: list[Text] = []
    size, strings = 0, True
    for number, text in enumerate(texts, 1):
        is_string = isinstance(text, str)
        if not is_string and not isinstance(text, list | tuple | np.ndarray):
            raise PolysimError(
                f"Text {number} is {excerpt(text)} ({type(text).__name__}), but a text is a string or a list "
                'of tokens. Replace missing values with "".'
            )
        if batch and (size + len(text) > _BATCH_SIZE or is_string != strings):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size, strings = size + len(text) + 1, is_string
    if batch:
        yield batch


def _look_up(rows: Sequence[Sequence[str]], numbers: dict[str, int]) -> tuple[Ragged, list[str]]:
    """The number of each string, and the strings that `numbers` has just been given."""
    known, lengths = len(numbers), list(map(len, rows))
    values = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.int32, sum(lengths))
    return Ragged.from_lengths(values, lengths), _keys_from(numbers, known)


def _keys_from(numbers: dict[str, int], first: int) -> list[str]:
    return list(islice(reversed(numbers), len(numbers) - first))[::-1]


def _new_numbers() -> dict[str, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(count().__next__)


class Indexer:
    """Most of a text repeats, so where the plugin allows, each space-separated part is tokenized only once."""

    def __init__(self, tokenizer: Tokenizer, numbering: Callable[[], Numbering]) -> None:
        self._tokenizer, self._new_numbering = tokenizer, numbering
        self._ids, self._plugin_tokens = _new_numbers(), _new_numbers()
        self._finished = array("i")  # the id of each token of the plugin, or -1, so that filters run once for each
        self._forget_parts()

    def __len__(self) -> int:
        return len(self._ids)

    def tokens(self, first: int = 0) -> list[str]:
        return _keys_from(self._ids, first)

    def index(self, batch: list[Text]) -> Ragged:
        texts = [text for text in batch if isinstance(text, str)]
        if not texts:
            return self._index_token_lists(batch)
        if not self._tokenizer.splits_on_whitespace:
            return self._tokenize(texts)
        if len(texts[0]) > _BATCH_SIZE:  # alone in its batch; all its words at once might not fit in memory
            values = np.concatenate([self._index_parts([piece[0]]).values for piece in _SLICE.finditer(texts[0])])
            return Ragged.from_lengths(values, [len(values)])
        return self._index_parts(texts)

    def _index_token_lists(self, batch: list[Text]) -> Ragged:
        if not all(issubclass(kind, str) for kind in set(map(type, chain.from_iterable(batch)))):
            odd = next(token for token in chain.from_iterable(batch) if not isinstance(token, str))
            raise PolysimError(f"A token must be a string, not {type(odd).__name__} ({excerpt(odd)}).")
        return _look_up(batch, self._ids)[0]

    def _tokenize(self, texts: list[str]) -> Ragged:
        rows, new = _look_up(self._tokenizer.split(texts), self._plugin_tokens)
        ids = self._ids
        self._finished.extend([ids[token] if token else -1 for token in self._tokenizer.finish(new)])
        return rows.renumber(np.frombuffer(self._finished, np.int32))

    def _index_parts(self, texts: list[str]) -> Ragged:
        if len(self._part_ids) > _CACHE_SIZE:
            self._forget_parts()
        rows, new_parts = self._parts.number(texts)
        new_ids = self._tokenize(new_parts)
        self._part_offsets.frombytes((new_ids.offsets[1:] + len(self._part_ids)).tobytes())
        self._part_ids.frombytes(new_ids.values.tobytes())
        return rows.expand(Ragged(np.frombuffer(self._part_ids, np.int32), np.frombuffer(self._part_offsets, np.int64)))

    def _forget_parts(self) -> None:
        self._parts = self._new_numbering()
        self._part_ids, self._part_offsets = array("i"), array("q", [0])
