"""Doc2vec's model: vectors for the documents that it was trained on, and inference for any other text."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text
from polysim.errors import DamageError, PolysimError, check_count
from polysim.models.base import Model
from polysim.models.word.named_vectors import NamedVectors, Neighbors
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.validation import get, get_choice, get_count, get_list, get_number
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from polysim.models.doc2vec.inference import DocumentInference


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
        # The inference kernels trust these options and shapes.
        options = get(saved.settings, "options", dict)
        method = get_choice(options, "method", ("pv-dm", "pv-dbow"))
        negative, has_tree = get_count(options, "negative", 0, 10_000), bool(get(options, "hs"))
        get_count(options, "window", 1, 100_000)
        get_count(options, "epochs", 1, 10_000_000)
        get_number(options, "sample", 0, 1)
        get_number(options, "alpha", 0, 1e6)

        tokenizer = restore_tokenizer(saved, tokenizer)
        vocabulary, ids = WordVectors.from_saved(saved, tokenizer), get_list(saved.strings, "documents", str)
        output_rows = len(vocabulary) * bool(negative) + (len(vocabulary) - 1) * has_tree
        outputs = saved.array("output_weights", "float32", (output_rows, None))
        size = outputs.shape[1]
        if not size or not (negative or has_tree):
            raise DamageError("it has no output weights")
        has_word_vectors = method == "pv-dm" or get(options, "dbow_words")
        saved.array("vectors", "float32", (len(vocabulary), size if has_word_vectors else 0))
        documents = NamedVectors(ids, saved.array("document_vectors", "float32", (len(ids), size)))
        return cls(documents, vocabulary, tokenizer, options, get(saved.settings, "losses", list), outputs)

    @cached_property
    def _inferrer(self) -> "DocumentInference":
        from polysim.models.doc2vec.inference import DocumentInference

        return DocumentInference(self.vocabulary, self.output_weights, self.options)
