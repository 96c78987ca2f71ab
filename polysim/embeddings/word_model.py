"""A model made of word vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim.corpus.token_ids import Text
from polysim.embeddings.pooling import remove_direction, sif_weights, weighted_sums
from polysim.embeddings.words import WordVectors
from polysim.errors import check_choice
from polysim.metrics import unit_rows
from polysim.model import Model, check_shape
from polysim.ragged import Floats
from polysim.store import Saved
from polysim.tokenization.tokenizer import Tokenizer

POOLINGS = ("sif", "mean")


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
        check_choice("pooling", self.pooling, POOLINGS)
        corpus = self.token_ids(texts)
        rows = corpus.rows.renumber(corpus.numbers_in(self.words.index))
        sif = self.pooling == "sif"
        means = weighted_sums(self.words.vectors, rows, self._sif_weights if sif else self._equal_weights)
        means /= np.maximum(rows.lengths, 1)[:, None]
        return remove_direction(means, self._common_direction) if sif else means

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: Tokenizer) -> Self:
        keys, vectors, counts = saved.strings["words"], saved.arrays["vectors"], saved.arrays["counts"]
        check_shape("vectors", vectors, (len(keys), vectors.shape[-1]))
        check_shape("counts", counts, (len(keys),))
        settings = saved.settings
        words = WordVectors(keys, vectors, counts, tokenizer)
        output_weights = saved.arrays["output_weights"]
        return cls(
            words, tokenizer, settings["options"], settings["losses"], output_weights, settings["pooling"]
        )

    def _to_saved(self) -> Saved:
        settings = {"options": self.options, "pooling": self.pooling, "losses": self.losses}
        arrays = {
            "vectors": self.words.vectors,
            "counts": self.words.counts,
            "output_weights": self.output_weights,
        }
        return Saved(self.kind, settings, {"words": self.words.keys}, arrays)

    def _vocabulary(self) -> dict[str, int]:
        return self.words.index

    @cached_property
    def _equal_weights(self) -> Floats:
        return np.ones(len(self.words), np.float32)

    @cached_property
    def _sif_weights(self) -> Floats:
        return sif_weights(self.words.counts)

    @cached_property
    def _common_direction(self) -> Floats:
        """That of the whole corpus taken as one text. It depends on the model alone, not on the batch."""
        shares = (self._sif_weights * self.words.counts).astype(np.float32)
        return unit_rows(np.einsum("i,ij->j", shares, self.words.vectors)[None])[0]  # type: ignore[no-any-return]
