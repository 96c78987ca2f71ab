"""The model that encodes a text by pooling its words' vectors, such as those of word2vec, GloVe or fastText."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import Text
from polysim.errors import DamageError, check_choice
from polysim.models.base import Model
from polysim.models.pooling import POOLINGS, remove_direction, sif_weights, weighted_sums
from polysim.models.word.subwords import Subwords
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.json_values import get, get_choice
from polysim.scoring.metrics import unit_rows
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_BATCH_TOKENS = 1 << 19  # bounds the working memory


@dataclass(eq=False, repr=False)
class WordModel(Model):
    """Encodes a text as the mean of its words' vectors.

    Attributes:
        words: The word vectors.
        tokenizer: Splits texts into tokens.
        options: The options that it was trained with, by name.
        losses: The mean loss of each epoch.
        output_weights: The output layer, which is kept so that training can continue. It may be empty.
        pooling: "mean" for a plain mean. With "sif", frequent words weigh less, and the direction that is common to
            all texts is removed.

    Example:
        >>> model = polysim.train("corpora/en.txt", vector_size=8, epochs=1, workers=1)
        >>> model.encode(["The train was late."]).shape
        (1, 8)
    """

    kind: ClassVar[str] = "words"

    words: WordVectors
    tokenizer: Tokenizer
    options: dict[str, Any]
    losses: list[float]
    output_weights: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    pooling: str = "sif"

    def __repr__(self) -> str:
        words, dimensions = self.words.vectors.shape
        return f"<WordModel {self.options.get('method')}: {words:,} words x {dimensions}, {self.tokenizer.label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        corpus = self.token_ids(texts)
        means = np.empty((len(corpus.rows), self.words.vectors.shape[1]), np.float32)
        for span, batch in corpus.batches(_BATCH_TOKENS):
            sums, lengths = self._pool(batch.tokens, batch.rows)
            means[span] = sums / np.maximum(lengths, 1)[:, None]
        return means

    def coverage(self, texts: Iterable[Text]) -> Floats:
        corpus = self.token_ids(texts)
        return corpus.mean_of(self.words.embed(corpus.tokens).shares)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        corpus = self.token_ids([text])
        parts, _ = self._pool(corpus.tokens, Ragged.one_each(np.arange(len(corpus.tokens))))
        return corpus.tokens, parts * corpus.counts()[:, None]

    def with_vectors(self, vectors: Floats, subwords: Subwords | None) -> Self:
        """Copy this model with other vectors for the same words. Aligning and retrofitting use this.

        Args:
            vectors: A row for each of `words.keys`.
            subwords: The n-gram vectors that go with them, or None.

        Returns:
            The copy. This model stays as it is.

        Example:
            >>> model = polysim.train("corpora/en.txt", vector_size=8, epochs=1, workers=1)
            >>> model.with_vectors(model.words.vectors[:, :4], None).words["the"].shape
            (4,)
        """
        return replace(self, words=WordVectors(self.words.keys, vectors, self.words.counts, self.tokenizer, subwords))

    def inherited_options(self) -> dict[str, Any]:
        size = self.words.vectors.shape[1]
        subwords = self.words.subwords
        lengths = {"min_n": subwords.ngrams.min_n, "max_n": subwords.ngrams.max_n} if subwords else {}
        return {"vector_size": size, "pooling": self.pooling, "subwords": bool(subwords)} | lengths

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        tokenizer = restore_tokenizer(saved, tokenizer)
        words = WordVectors.from_saved(saved, tokenizer)
        output_weights = saved.array("output_weights", "float32", (None, None))
        if len(output_weights) and output_weights.shape[1] != words.vectors.shape[1]:
            raise DamageError("its output weights and its word vectors differ in size")
        options, losses = get(saved.settings, "options", dict), get(saved.settings, "losses", list)
        return cls(words, tokenizer, options, losses, output_weights, get_choice(saved.settings, "pooling", POOLINGS))

    def to_saved(self) -> Saved:
        saved = Saved(self.kind, {"options": self.options, "pooling": self.pooling, "losses": self.losses})
        saved.arrays["output_weights"] = self.output_weights
        return with_tokenizer(self.words.add_to(saved), self.tokenizer)

    def _pool(self, tokens: list[str], texts: Ragged) -> tuple[Floats, Ints]:
        """Return the sum of each text's word vectors, and how many of its tokens have a vector."""
        check_choice("pooling", self.pooling, POOLINGS)
        vectors, rows, shares = self.words.embed(tokens)
        texts = texts.renumber(np.where(shares > 0, np.arange(len(tokens)), -1))
        if self.pooling == "mean":
            return weighted_sums(vectors, texts), texts.lengths
        weights = np.where(rows >= 0, self._sif_weights[rows], np.float32(1))
        sums = weighted_sums(vectors, texts, weights[texts.values])
        return remove_direction(sums, self._common_direction), texts.lengths

    @cached_property
    def _sif_weights(self) -> Floats:
        return sif_weights(self.words.counts)

    @cached_property
    def _common_direction(self) -> Floats:
        """The unit vector of the whole corpus taken as one text. It depends on the model alone, not on the batch."""
        shares = (self._sif_weights * self.words.counts).astype(np.float32)
        return unit_rows(np.einsum("i,ij->j", shares, self.words.vectors)[None])[0]  # type: ignore[no-any-return]
