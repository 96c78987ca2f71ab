"""A model made of word vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim.corpus.token_ids import Text
from polysim.embeddings.pooling import POOLINGS, remove_direction, sif_weights, weighted_sums
from polysim.embeddings.words import WordVectors
from polysim.errors import check_choice
from polysim.metrics import unit_rows
from polysim.model import Model, check_shape
from polysim.ragged import Floats, Ragged
from polysim.store import Saved
from polysim.tokenization.saving import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike


@dataclass(eq=False, repr=False)
class WordModel(Model):
    """A text's vector is the mean of its known words' vectors.

    With `pooling="sif"` frequent words weigh less, and the direction common to all texts is removed.
    """

    kind: ClassVar[str] = "words"

    words: WordVectors
    tokenizer: Tokenizer
    options: dict[str, Any]
    losses: list[float]
    output_weights: Floats
    pooling: str = "sif"

    def __repr__(self) -> str:
        words, dimensions = self.words.vectors.shape
        return f"<WordModel {self.options['method']}: {words:,} words x {dimensions}, {self.tokenizer.label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        rows = self.token_ids(texts).known_rows(self.words.index)
        means = self._pool(rows)
        means /= np.maximum(rows.lengths, 1)[:, None]
        return means

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.token_ids(texts).share_known(self.words.index)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        corpus = self.token_ids([text])
        one_each = Ragged.one_each(corpus.numbers_in(self.words.index))
        return corpus.tokens, self._pool(one_each.drop_negative()) * corpus.counts()[:, None]

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        keys, vectors, counts = saved.strings["words"], saved.arrays["vectors"], saved.arrays["counts"]
        check_shape("vectors", vectors, (len(keys), vectors.shape[-1]))
        check_shape("counts", counts, (len(keys),))
        settings, tokenizer = saved.settings, restore_tokenizer(saved, tokenizer)
        words = WordVectors(keys, vectors, counts, tokenizer)
        output_weights = saved.arrays["output_weights"]
        return cls(words, tokenizer, settings["options"], settings["losses"], output_weights, settings["pooling"])

    def to_saved(self) -> Saved:
        settings = {"options": self.options, "pooling": self.pooling, "losses": self.losses}
        arrays = {"vectors": self.words.vectors, "counts": self.words.counts, "output_weights": self.output_weights}
        return with_tokenizer(Saved(self.kind, settings, {"words": self.words.keys}, arrays), self.tokenizer)

    def _pool(self, rows: Ragged) -> Floats:
        check_choice("pooling", self.pooling, POOLINGS)
        if self.pooling == "mean":
            return weighted_sums(self.words.vectors, rows)
        sums = weighted_sums(self.words.vectors, rows, self._sif_weights[rows.values])
        return remove_direction(sums, self._common_direction)

    @cached_property
    def _sif_weights(self) -> Floats:
        return sif_weights(self.words.counts)

    @cached_property
    def _common_direction(self) -> Floats:
        """That of the whole corpus taken as one text. It depends on the model alone, not on the batch."""
        shares = (self._sif_weights * self.words.counts).astype(np.float32)
        return unit_rows(np.einsum("i,ij->j", shares, self.words.vectors)[None])[0]  # type: ignore[no-any-return]
