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
from polysim.persistence.json_values import get, get_choice, get_count, get_list, get_number
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from polysim.models.doc2vec.inference import DocumentInference


@dataclass(eq=False, repr=False)
class DocumentModel(Model):
    """A doc2vec model, which has vectors for its training documents and infers one for any other text.

    Attributes:
        documents: A vector for each id or tag of the training documents.
        vocabulary: The words and their counts. After pv-dbow without `dbow_words`, their vectors have no dimensions.
        tokenizer: Splits texts into tokens.
        options: The options that it was trained with, by name.
        losses: The mean loss of each epoch.
        output_weights: The output layer, which inference needs.

    Example:
        >>> model = polysim.train("corpora/en.txt", "pv-dm", vector_size=8, epochs=1, workers=1)
        >>> model.documents.vectors.shape[1]
        8
    """

    kind: ClassVar[str] = "documents"

    documents: NamedVectors
    vocabulary: WordVectors
    tokenizer: Tokenizer
    options: dict[str, Any]
    losses: list[float]
    output_weights: Floats

    def __repr__(self) -> str:
        documents, dimensions = self.documents.vectors.shape
        method = self.options["method"]
        return f"<DocumentModel {method}: {documents:,} documents x {dimensions}, {self.tokenizer.label}>"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the inference tables, whose queue cannot be pickled. They are rebuilt when they are needed."""
        return {name: value for name, value in vars(self).items() if name != "_inferrer"}

    @property
    def words(self) -> WordVectors:
        """The word vectors that were trained with the documents. pv-dbow has them only with `dbow_words`.

        Returns:
            The word vectors.

        Example:
            >>> model = polysim.train("corpora/en.txt", "pv-dm", vector_size=8, epochs=1, workers=1)
            >>> model.words["the"].shape
            (8,)
        """
        if not self.vocabulary.vectors.shape[1]:
            raise PolysimError("pv-dbow learns no word vectors by default. Train again with dbow_words, or use pv-dm.")
        return self.vocabulary

    def encode(self, texts: Iterable[Text], epochs: int | None = None) -> Floats:
        """Infer a vector for each text. A text's vector depends on that text alone, and is the same every time.

        Args:
            texts: Strings or token lists.
            epochs: How many passes to make over each text. The default is as many as training made.

        Returns:
            A float32 row for each text. A text without a known word gets zeros.

        Example:
            >>> model = polysim.train("corpora/en.txt", "pv-dm", vector_size=8, epochs=1, workers=1)
            >>> model.encode(["The train was late."], epochs=5).shape
            (1, 8)
        """
        epochs = self.options["epochs"] if epochs is None else epochs
        check_count("epochs", epochs)
        return self._inferrer.infer(self.token_ids(texts).known_rows(self.vocabulary.index), epochs)

    def nearest(self, texts: Iterable[Text], topn: int = 10) -> list[Neighbors]:
        """Find the training documents that are nearest to each new text.

        Args:
            texts: Strings or token lists.
            topn: How many documents to find for each text.

        Returns:
            For each text, pairs of a document's id and its cosine, best first. A text of unknown words has none.

        Example:
            >>> model = polysim.train("corpora/en.txt", "pv-dm", vector_size=8, epochs=1, workers=1)
            >>> [len(found) for found in model.nearest(["The train was late.", "xqzwyk"], topn=3)]
            [3, 0]
        """
        vectors = self.encode(texts)
        found = self.documents.most_similar_each(vectors, topn=topn)
        return [neighbors if vector.any() else [] for vector, neighbors in zip(vectors, found, strict=True)]

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.token_ids(texts).share_known(self.vocabulary.index)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        raise PolysimError("A doc2vec vector is not a sum of words, so it cannot be explained. Use another model.")

    def inherited_options(self) -> dict[str, Any]:
        return {"vector_size": self.output_weights.shape[1]}

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    def to_saved(self) -> Saved:
        saved = Saved(self.kind, {"options": self.options, "losses": self.losses}, {"documents": self.documents.keys})
        saved.arrays |= {"document_vectors": self.documents.vectors, "output_weights": self.output_weights}
        return with_tokenizer(self.vocabulary.add_to(saved), self.tokenizer)

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        # The inference kernels check no bounds, so every option and shape that they use is checked here.
        options = get(saved.settings, "options", dict)
        get_choice(options, "method", ("pv-dm", "pv-dbow"))
        negative = get_count(options, "negative", 0, 10_000)
        has_tree = bool(get(options, "hs"))
        get_count(options, "window", 1, 100_000)
        get_count(options, "epochs", 1, 10_000_000)
        get_number(options, "sample", 0, 1)
        get_number(options, "alpha", 0, 1e6)

        tokenizer = restore_tokenizer(saved, tokenizer)
        vocabulary = WordVectors.from_saved(saved, tokenizer)
        ids = get_list(saved.strings, "documents", str)
        output_rows = len(vocabulary) * bool(negative) + (len(vocabulary) - 1) * has_tree
        outputs = saved.array("output_weights", "float32", (output_rows, None))
        size = outputs.shape[1]
        if not size or not (negative or has_tree):
            raise DamageError("it has no output weights")
        has_word_vectors = options.get("dbow_words", True)  # pv-dm has no such option
        saved.array("vectors", "float32", (len(vocabulary), size if has_word_vectors else 0))
        documents = NamedVectors(ids, saved.array("document_vectors", "float32", (len(ids), size)))
        return cls(documents, vocabulary, tokenizer, options, get(saved.settings, "losses", list), outputs)

    @cached_property
    def _inferrer(self) -> "DocumentInference":
        from polysim.models.doc2vec.inference import DocumentInference

        return DocumentInference(self.vocabulary, self.output_weights, self.options)
