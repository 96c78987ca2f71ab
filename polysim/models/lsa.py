"""Latent semantic analysis: TF-IDF, projected onto its leading singular vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text
from polysim.errors import DamageError
from polysim.models.base import Model
from polysim.models.vectorizers.bag_of_words import TfidfVectorizer
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.json_values import get
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike


@dataclass(eq=False, repr=False)
class LsaModel(Model):
    """Encodes a text as its TF-IDF vector, projected onto the leading singular vectors of the training corpus.

    Attributes:
        tfidf: The fitted vectorizer.
        components: The projection, with a row for each token of `tfidf` and a column for each dimension.
        singular_values: The singular value of each dimension.
        options: The options that it was trained with, by name.

    Example:
        >>> model = polysim.train(["red apple", "green apple", "red car", "fast car"], "lsa", vector_size=2)
        >>> model.encode(["green car"]).shape
        (1, 2)
    """

    kind: ClassVar[str] = "lsa"

    tfidf: TfidfVectorizer
    components: Floats
    singular_values: Floats
    options: dict[str, Any]

    def __repr__(self) -> str:
        tokens, dimensions = self.components.shape
        return f"<LsaModel: {tokens:,} tokens x {dimensions}, {self.fitted_tokenizer().label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        return self.tfidf.encode(texts) @ self.components  # type: ignore[no-any-return]

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.tfidf.coverage(texts)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        tokens, rows = self.tfidf.word_parts(text)
        return tokens, rows @ self.components

    @cached_property
    def words(self) -> WordVectors:
        """The vectors of the tokens: their rows of `components`, scaled by the singular values.

        Returns:
            Word vectors, starting with the token that is in most texts.

        Example:
            >>> model = polysim.train(["red apple", "green apple", "red car", "fast car"], "lsa", vector_size=2)
            >>> model.words["apple"].shape
            (2,)
        """
        order = np.argsort(self.tfidf.idf_, kind="stable")
        keys = self.tfidf.get_feature_names_out()[order].tolist()
        return WordVectors(keys, self.components[order] * self.singular_values, None, self.fitted_tokenizer())

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tfidf.fitted_tokenizer()

    def to_saved(self) -> Saved:
        arrays: dict[str, Any] = {"components": self.components, "singular_values": self.singular_values}
        saved = Saved(self.kind, {"options": self.options}, arrays=arrays)
        saved.add_part("tfidf", self.tfidf.to_saved())
        return saved

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        tfidf = TfidfVectorizer.from_saved(saved.part("tfidf"), tokenizer)
        singular_values = saved.array("singular_values", "float32", (None,))
        components = saved.array("components", "float32", (len(tfidf.vocabulary_), len(singular_values)))
        if not components.size:
            raise DamageError("it has no components")
        return cls(tfidf, components, singular_values, get(saved.settings, "options", dict))
