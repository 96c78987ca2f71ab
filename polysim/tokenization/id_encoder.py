"""Turns batches of texts into token ids. Most of a text repeats, so each distinct piece is tokenized only once."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, compress, count, islice, pairwise
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from polysim._utils.ragged import Ragged
from polysim._utils.unicode import code_points
from polysim.errors import PolysimError, excerpt
from polysim.tokenization.hooks import Split
from polysim.tokenization.spans import SpanNumbers, Spans, spans_between_spaces

Text: TypeAlias = str | Sequence[str]

LARGE_BATCH = 3000  # characters, to repay NumPy's calls

_BATCH_SIZE = 1 << 18  # characters; a batch then stays in the CPU's cache
_CACHE_SIZE = 1 << 23  # token ids; text without spaces would otherwise be cached whole
_SLICE = re.compile(rf".{{1,{_BATCH_SIZE}}}\S*", re.DOTALL)


class TokenizerSteps(Protocol):
    """What this module needs of a `Tokenizer`, which it cannot import because `Tokenizer.batch` calls it."""

    @property
    def plugin(self) -> Split: ...
    @property
    def splits_on_whitespace(self) -> bool: ...
    def _prepare(self, texts: list[str]) -> list[str]: ...
    def _run_plugin(self, texts: list[str]) -> list[list[str]]: ...
    def _split(self, texts: list[str]) -> list[list[str]]: ...
    def _finish(self, tokens: Iterable[str]) -> list[str]: ...
    def _blaming_plugin(self) -> AbstractContextManager[None]: ...


class PartNumbering(Protocol):
    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        """Number the space-separated parts of texts in first-seen order. Also gives the parts that are new."""


class IdEncoder:
    """Ids are in first-seen order. `part_numbering` is a faster way to find the parts, for those that load Numba."""

    def __init__(self, tokenizer: TokenizerSteps, part_numbering: Callable[[], PartNumbering] | None = None) -> None:
        self._tokenizer, self._part_numbering = tokenizer, part_numbering
        self._ids: dict[str, int] = defaultdict(count().__next__)
        self._forget()

    def __len__(self) -> int:
        return len(self._ids)

    def tokens(self, first: int = 0) -> list[str]:
        return list(islice(reversed(self._ids), len(self._ids) - first))[::-1] if first else list(self._ids)

    def index(self, batch: list[Text]) -> Ragged:
        """`batch` is one of `batches`."""
        texts = [text for text in batch if isinstance(text, str)]
        if not texts:
            return self._index_token_lists(batch)
        if not self._tokenizer.splits_on_whitespace:
            return self._look_up(self._tokenizer._split(texts))
        if len(texts[0]) > _BATCH_SIZE:  # alone in its batch; all its words at once might not fit in memory
            values = np.concatenate([self._index_parts([piece[0]]).values for piece in _SLICE.finditer(texts[0])])
            return Ragged.from_lengths(values, [len(values)])
        return self._index_parts(texts)

    def _index_token_lists(self, batch: list[Text]) -> Ragged:
        tokens = list(chain.from_iterable(batch))
        if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
            odd = next(token for token in tokens if not isinstance(token, str))
            raise PolysimError(f"A token must be a string, not {type(odd).__name__} ({excerpt(odd)}).")
        ids = np.fromiter(map(self._ids.__getitem__, tokens), np.int32, len(tokens))
        return Ragged.from_lengths(ids, list(map(len, batch)))

    def _index_parts(self, texts: list[str]) -> Ragged:
        if len(self._of_parts) + len(self._of_spans) > _CACHE_SIZE:
            self._forget()
        if self._parts is None:
            return self._index_spans(texts)
        rows, new = self._parts.number(texts)
        has_spans = getattr(self._tokenizer.plugin, "spans", None)
        return self._of_parts.expand(
            rows, self._index_spans(new) if has_spans else self._look_up(self._tokenizer._split(new))
        )

    def _index_spans(self, texts: list[str]) -> Ragged:
        if sum(map(len, texts)) < LARGE_BATCH:
            return self._look_up(self._tokenizer._split(texts))
        texts = self._tokenizer._prepare(texts)
        text = "\n".join([*texts, ""])
        codes, cut = code_points(text), getattr(self._tokenizer.plugin, "spans", None)
        if cut:
            with self._tokenizer._blaming_plugin():
                spans = Spans(*cut(text, codes))
        else:
            spans = spans_between_spaces(codes)
        numbers, firsts = self._spans.number(text, codes, spans)
        text_starts = Ragged.from_lengths(codes, list(map(len, texts))).offsets + np.arange(len(texts) + 1)
        new = self._index_pieces(text, Spans._make(column.take(firsts) for column in spans))
        return self._of_spans.expand(Ragged(numbers, spans.starts.searchsorted(text_starts)), new)

    def _index_pieces(self, text: str, spans: Spans) -> Ragged:
        pieces = [text[start:end] for start, end in zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)]
        whole, rest = spans.whole, np.flatnonzero(~spans.whole)
        split = self._tokenizer._run_plugin(list(map(pieces.__getitem__, rest.tolist())))
        tokens = np.array([*compress(pieces, whole.tolist()), *chain.from_iterable(split)], object)
        rows = Ragged.from_lengths(np.arange(len(tokens)), [1] * int(whole.sum()) + list(map(len, split)))
        rows = rows.take(np.where(whole, whole.cumsum() - 1, whole.sum() + (~whole).cumsum() - 1))  # back in order
        return self._finish(tokens.take(rows.values).tolist(), rows.lengths)

    def _look_up(self, rows: list[list[str]]) -> Ragged:
        return self._finish(list(chain.from_iterable(rows)), list(map(len, rows)))

    def _finish(self, tokens: list[str], lengths: ArrayLike) -> Ragged:
        ids = self._ids
        numbers = np.array([ids[token] if token else -1 for token in self._tokenizer._finish(tokens)], np.int32)
        return Ragged.from_lengths(numbers, lengths).drop_negative()

    def _forget(self) -> None:
        self._parts, self._of_parts = self._part_numbering and self._part_numbering(), _Cache()
        self._spans, self._of_spans = SpanNumbers(), _Cache()


class _Cache:
    """The token ids of each numbered piece."""

    def __init__(self) -> None:
        self._ids, self._offsets = array("i"), array("q", [0])

    def __len__(self) -> int:
        return len(self._ids) + len(self._offsets)

    def expand(self, pieces: Ragged, new: Ragged) -> Ragged:
        """Replace the numbers of pieces with their ids. `new` has the ids of the next numbers."""
        self._offsets.frombytes((new.offsets[1:] + len(self._ids)).tobytes())
        self._ids.frombytes(new.values.tobytes())
        return pieces.expand(Ragged(np.frombuffer(self._ids, np.int32), np.frombuffer(self._offsets, np.int64)))


def tokenize_through_ids(tokenizer: TokenizerSteps, texts: list[str]) -> list[list[str]]:
    """Return the tokens of each text. Going through ids saves splitting a repeated word again."""
    encoder = IdEncoder(tokenizer)
    rows = Ragged.concatenate(list(map(encoder.index, batches(texts))))
    tokens = np.array(encoder.tokens(), object).take(rows.values).tolist()
    return [tokens[start:end] for start, end in pairwise(rows.offsets.tolist())]


def batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Group texts into batches that are all strings or all token lists."""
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
