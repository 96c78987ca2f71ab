"""Turns batches of texts into token ids.

The plain way is to split every text with the plugin and look each token up in a dict. Most of a text repeats, so for a
plugin that `splits_on_whitespace` there are two faster ways, which give the same ids:

- A large batch is joined into one string and cut into spans in NumPy, at spaces or by the plugin's `spans`. The spans
  are numbered by `SpanNumbers`, and only one that has not been seen before is split and looked up.
- Training, which loads Numba anyway, first numbers the space-separated parts with `kernels/word_ids.py`, so that only
  new parts go on to be cut into spans.

benchmarks/second_paths.py measures what each gains.
"""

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

LARGE_BATCH = 3000  # characters; on fewer, the plain way is faster than NumPy

_BATCH_SIZE = 1 << 18  # characters; a batch then stays in the CPU's cache
_CACHE_SIZE = 1 << 23  # token ids; text without spaces would otherwise be cached whole
# A slice of a huge text ends at a space, so that no word is cut.
_SLICE = re.compile(rf".{{1,{_BATCH_SIZE}}}\S*", re.DOTALL)


class TokenizerSteps(Protocol):
    """What this module needs of a `Tokenizer`, which it cannot import because `Tokenizer.batch` calls it."""

    @property
    def plugin(self) -> Split: ...
    @property
    def splits_on_whitespace(self) -> bool: ...
    @property
    def _plugin_splits_on_whitespace(self) -> bool: ...
    def _prepare(self, texts: list[str]) -> list[str]: ...
    def _run_plugin(self, texts: list[str]) -> list[list[str]]: ...
    def _finish(self, tokens: Iterable[str]) -> list[str]: ...
    def _blaming_plugin(self) -> AbstractContextManager[None]: ...


class PartNumbering(Protocol):
    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        """Number the space-separated parts of texts in first-seen order. Also gives the parts that are new."""


class IdEncoder:
    """Gives each distinct token an id, in the order in which tokens are first seen, over any number of batches.

    `part_numbering` makes the compiled numbering of space-separated parts, for a caller that has loaded Numba.
    """

    def __init__(self, tokenizer: TokenizerSteps, part_numbering: Callable[[], PartNumbering] | None = None) -> None:
        self._tokenizer = tokenizer
        self._find_spans = getattr(tokenizer.plugin, "spans", None)
        self._part_numbering = part_numbering
        # Preparing only the new parts of a text is faster, but wrong if a step looks across spaces, as folding does.
        self._prepares_parts = tokenizer.splits_on_whitespace
        self._ids: dict[str, int] = defaultdict(count().__next__)
        self._clear_caches()

    def __len__(self) -> int:
        return len(self._ids)

    def tokens(self, first: int = 0) -> list[str]:
        """Return the tokens in the order of their ids, from the id `first` on."""
        if not first:
            return list(self._ids)
        return list(islice(reversed(self._ids), len(self._ids) - first))[::-1]

    def encode(self, batches: Iterable[list[Text]]) -> Ragged:
        """Return the token ids of each text. The texts must have been grouped by the function `batches`."""
        return Ragged.concatenate(list(map(self._encode_batch, batches)))

    def _encode_batch(self, batch: list[Text]) -> Ragged:
        texts = [text for text in batch if isinstance(text, str)]
        if not texts:
            return self._encode_token_lists(batch)
        if not self._prepares_parts:
            texts = self._tokenizer._prepare(texts)
        if not self._tokenizer._plugin_splits_on_whitespace:
            return self._encode_plainly(texts)
        if len(texts) == 1 and len(texts[0]) > _BATCH_SIZE:  # the words of such a text might not fit in memory
            values = np.concatenate([self._encode_by_parts([piece[0]]).values for piece in _SLICE.finditer(texts[0])])
            return Ragged.from_lengths(values, [len(values)])
        return self._encode_by_parts(texts)

    def _encode_token_lists(self, batch: list[Text]) -> Ragged:
        tokens = list(chain.from_iterable(batch))
        if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
            odd = next(token for token in tokens if not isinstance(token, str))
            raise PolysimError(f"A token must be a string, not {type(odd).__name__} ({excerpt(odd)}).")
        ids = np.fromiter(map(self._ids.__getitem__, tokens), np.int32, len(tokens))
        return Ragged.from_lengths(ids, list(map(len, batch)))

    def _prepare_parts(self, texts: list[str]) -> list[str]:
        return self._tokenizer._prepare(texts) if self._prepares_parts else texts

    def _encode_plainly(self, texts: list[str]) -> Ragged:
        rows = self._tokenizer._run_plugin(self._prepare_parts(texts))
        return self._look_up(list(chain.from_iterable(rows)), list(map(len, rows)))

    def _encode_by_parts(self, texts: list[str]) -> Ragged:
        """Encode only the space-separated parts that are new, if there is a compiled numbering to find them."""
        if len(self._part_cache) + len(self._span_cache) > _CACHE_SIZE:
            self._clear_caches()
        if self._part_numbers is None:
            return self._encode_by_spans(texts)
        numbers, new_parts = self._part_numbers.number(texts)
        encode = self._encode_by_spans if self._find_spans else self._encode_plainly
        return self._part_cache.expand(numbers, encode(new_parts))

    def _encode_by_spans(self, texts: list[str]) -> Ragged:
        """Join the texts, cut them into spans, and encode only the spans that are new."""
        if sum(map(len, texts)) < LARGE_BATCH:
            return self._encode_plainly(texts)
        texts = self._prepare_parts(texts)
        text = "\n".join([*texts, ""])
        codes = code_points(text)
        with self._tokenizer._blaming_plugin():
            spans = Spans(*self._find_spans(text, codes)) if self._find_spans else spans_between_spaces(codes)
        numbers, firsts = self._span_numbers.number(text, codes, spans)
        new_ids = self._encode_spans(text, Spans._make(column.take(firsts) for column in spans))
        text_starts = Ragged.from_lengths(codes, list(map(len, texts))).offsets + np.arange(len(texts) + 1)
        return self._span_cache.expand(Ragged(numbers, spans.starts.searchsorted(text_starts)), new_ids)

    def _encode_spans(self, text: str, spans: Spans) -> Ragged:
        """Return the token ids of each span. A whole span is one token, and the plugin splits each of the others."""
        pieces = [text[start:end] for start, end in zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)]
        whole = spans.whole
        split = self._tokenizer._run_plugin(list(compress(pieces, (~whole).tolist())))
        # The whole spans are listed first, so the rows must then be put back in the order of the text.
        tokens = np.array([*compress(pieces, whole.tolist()), *chain.from_iterable(split)], object)
        rows = Ragged.from_lengths(np.arange(len(tokens)), [1] * int(whole.sum()) + list(map(len, split)))
        rows = rows.take(np.where(whole, whole.cumsum() - 1, whole.sum() + (~whole).cumsum() - 1))
        return self._look_up(tokens.take(rows.values).tolist(), rows.lengths)

    def _look_up(self, tokens: list[str], lengths: ArrayLike) -> Ragged:
        """Filter a plugin's tokens and return their ids, in rows that had the given lengths before filtering."""
        ids = self._ids
        numbers = np.array([ids[token] if token else -1 for token in self._tokenizer._finish(tokens)], np.int32)
        return Ragged.from_lengths(numbers, lengths).drop_negative()

    def _clear_caches(self) -> None:
        self._part_numbers = self._part_numbering() if self._part_numbering else None
        self._span_numbers = SpanNumbers()
        self._part_cache, self._span_cache = _Cache(), _Cache()


class _Cache:
    """The token ids of each numbered piece of text, which is a part or a span."""

    def __init__(self) -> None:
        self._ids, self._offsets = array("i"), array("q", [0])

    def __len__(self) -> int:
        return len(self._ids) + len(self._offsets)

    def expand(self, pieces: Ragged, new: Ragged) -> Ragged:
        """Replace the numbers of pieces with their ids. `new` has the ids of those seen for the first time."""
        self._offsets.frombytes((new.offsets[1:] + len(self._ids)).tobytes())
        self._ids.frombytes(new.values.tobytes())
        return pieces.expand(Ragged(np.frombuffer(self._ids, np.int32), np.frombuffer(self._offsets, np.int64)))


def tokenize_through_ids(tokenizer: TokenizerSteps, texts: list[str]) -> list[list[str]]:
    """Return the tokens of each text. Going through ids saves splitting a repeated word again."""
    encoder = IdEncoder(tokenizer)
    rows = encoder.encode(batches(texts))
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
