"""Tokenizes texts into integer ids: the one path from text to every model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.tokenization.id_encoder import IdEncoder, batches
from polysim.tokenization.id_encoder import Text as Text
from polysim.tokenization.inputs import as_many
from polysim.tokenization.tokenizer import Tokenizer


@dataclass(frozen=True)
class TokenIds:
    """Tokenized texts. `rows` holds, for each text, positions in `tokens`."""

    tokens: list[str]
    rows: Ragged

    def counts(self) -> Ints:
        """How often each of `tokens` occurs."""
        return self.rows.counts(len(self.tokens))

    def batches(self, size: int) -> Iterator[tuple[slice, "TokenIds"]]:
        """Yield groups of texts of about `size` tokens, each with its position and only the tokens that it uses."""
        if len(self.rows.values) <= size:
            yield slice(None), self
            return
        starts = np.searchsorted(self.rows.offsets, np.arange(0, len(self.rows.values), size))
        for start, stop in pairwise(np.union1d(starts, [len(self.rows)]).tolist()):
            yield slice(start, stop), self.with_rows(self.rows.slice(start, stop))

    def with_rows(self, rows: Ragged) -> "TokenIds":
        """Return other texts that are made of these tokens, listing only the tokens that they use."""
        used = np.zeros(len(self.tokens), bool)
        used[rows.values] = True
        tokens = list(map(self.tokens.__getitem__, np.flatnonzero(used).tolist()))
        return TokenIds(tokens, rows.renumber(used.cumsum(dtype=np.int32) - 1))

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


def to_token_ids(texts: Iterable[Text], tokenizer: Tokenizer) -> TokenIds:
    """Tokenize texts, reading them once. Token lists are taken as they are. Ids are in first-seen order."""
    encoder = IdEncoder(tokenizer)
    rows = encoder.encode(batches(as_many(texts)))
    return TokenIds(encoder.tokens(), rows)


def fit_if_needed(tokenizer: Tokenizer, texts: Iterable[Text]) -> tuple[Tokenizer, Iterable[Text]]:
    """Let a tokenizer that learns from the corpus do so, and return texts that can still be read."""
    if not tokenizer.needs_fit:
        return tokenizer, texts
    texts = as_many(texts)
    if isinstance(texts, Iterator):
        texts = list(texts)
    return tokenizer.fit(text for text in texts if isinstance(text, str)), texts
