"""Doc2vec's model: vectors for the documents that it was trained on, and inference for any other text."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from polysim.corpus.token_ids import Text
from polysim.embeddings.named_vectors import NamedVectors, Neighbors
from polysim.embeddings.words import WordVectors
from polysim.errors import PolysimError, check_count, check_number
from polysim.layout import check_shape
from polysim.model import Model
from polysim.ragged import Floats
from polysim.store import Saved
from polysim.tokenization.saving import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from polysim.embeddings.inferring import Inferrer


@dataclass(eq=False, repr=False)
class DocumentModel(Model):
    """`documents` has a vector for each id or tag. Plain pv-dbow's `vocabulary` has vectors of no dimensions."""

    kind: ClassVar[str] = "documents"

    documents: NamedVectors
    vocabulary: WordVectors
    tokenizer: Tokenizer
    options: dict[str, Any]
    losses: list[float]
    output_weights: Floats

    def __repr__(self) -> str:
        documents, dimensions = self.documents.vectors.shape
        return (
            f"<DocumentModel {self.options['method']}: {documents:,} documents x {dimensions}, {self.tokenizer.label}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_inferrer"}

    @property
    def words(self) -> WordVectors:
        if not self.vocabulary.vectors.shape[1]:
            raise PolysimError("pv-dbow learns no word vectors by default. Train again with dbow_words, or use pv-dm.")
        return self.vocabulary

    def encode(self, texts: Iterable[Text], epochs: int | None = None) -> Floats:
        """Infer a vector for each text, with as many passes as training had. It depends on that text alone."""
        epochs = self.options["epochs"] if epochs is None else epochs
        check_count("epochs", epochs)
        return self._inferrer.infer(self.token_ids(texts).known_rows(self.vocabulary.index), epochs)

    def nearest(self, texts: Iterable[Text], topn: int = 10) -> list[Neighbors]:
        """For each new text, the ids of the nearest documents and their cosines. A text of unknown words has none."""
        vectors = self.encode(texts)
        found = self.documents.most_similar_each(vectors, topn=topn)
        return [neighbors if vector.any() else [] for vector, neighbors in zip(vectors, found, strict=True)]

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.token_ids(texts).share_known(self.vocabulary.index)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        raise PolysimError("A doc2vec vector is not a sum of words, so it cannot be explained. Use another model.")

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    def to_saved(self) -> Saved:
        saved = Saved(self.kind, {"options": self.options, "losses": self.losses}, {"documents": self.documents.keys})
        saved.arrays |= {"document_vectors": self.documents.vectors, "output_weights": self.output_weights}
        return with_tokenizer(self.vocabulary.add_to(saved), self.tokenizer)

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        options, tokenizer = saved.settings["options"], restore_tokenizer(saved, tokenizer)
        documents = NamedVectors(saved.strings["documents"], saved.arrays["document_vectors"])
        vocabulary, outputs = WordVectors.from_saved(saved, tokenizer), saved.arrays["output_weights"]
        # The kernels trust all of these.
        window, negative, words, size = options["window"], options["negative"], len(vocabulary), outputs.shape[-1]
        if not (type(window) is type(negative) is int and 0 < window <= 100_000 and 0 <= negative <= 10_000 and size):
            raise ValueError("its options are out of range")
        for name, lowest, highest in ("sample", 0, 1), ("alpha", 0, 1e6), ("epochs", 1, 1e7):
            check_number(name, options[name], lowest, highest)
        check_shape("output_weights", outputs, (words * bool(negative) + (words - 1) * bool(options["hs"]), size))
        check_shape("document_vectors", documents.vectors, (len(documents), size))
        check_shape("vectors", vocabulary.vectors, (words, size if options.get("dbow_words", True) else 0))
        return cls(documents, vocabulary, tokenizer, options, saved.settings["losses"], outputs)

    @cached_property
    def _inferrer(self) -> "Inferrer":
        from polysim.embeddings.inferring import Inferrer

        return Inferrer(self.vocabulary, self.output_weights, self.options)
