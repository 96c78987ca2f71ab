"""Bag of words and TF-IDF."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import Text, TokenIds
from polysim.corpus.vocabulary import NoTokensError, alphabetical, most_frequent
from polysim.errors import DamageError, PolysimError, check_choice, check_count
from polysim.models.base import Model
from polysim.models.vectorizers.estimator import Estimator
from polysim.persistence import Saved
from polysim.persistence.json_values import check_names, get, get_list
from polysim.scoring.metrics import unit_rows
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import TokenizerLike


@dataclass(eq=False)
class Vectorizer(Estimator[csr_array], Model):
    """A model with a column for each token, in alphabetical order. Every token is kept by default."""

    _: KW_ONLY
    min_count: int = 1
    max_vocab_size: int | None = None

    def encode(self, texts: Iterable[Text]) -> csr_array:
        return self.transform(texts)

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.token_ids(texts).share_known(self.vocabulary_)

    def word_parts(self, text: str) -> tuple[list[str], csr_array]:
        corpus = self.token_ids([text])
        numbers = corpus.numbers_in(self.vocabulary_)
        repeated = Ragged.from_lengths(numbers.repeat(corpus.counts()), corpus.counts())
        return corpus.tokens, self._unscaled(repeated.drop_negative())

    def fit_allowing_blanks(self, texts: Iterable[Text]) -> Self:
        """Fit like `fit`, but if no text has a token, make a model without columns instead of raising an error.

        Comparing uses this, so that two empty texts get a score.

        Args:
            texts: Strings or token lists.

        Returns:
            This vectorizer.

        Example:
            >>> polysim.BowVectorizer().fit_allowing_blanks(["", "?!"]).vocabulary_
            {}
        """
        try:
            return self.fit(texts)
        except NoTokensError:
            self._set_vocabulary(self._start_tokenizer().fit([]), [])
            self._learn(Ragged.concatenate([]))
            return self

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        tokenizer = restore_tokenizer(saved, tokenizer)
        options = get(saved.settings, "options", dict)
        words = get_list(saved.strings, "words", str)
        check_names(options, cls(tokenizer).get_params().keys() - {"tokenizer"})
        vectorizer = cls(tokenizer, **options)
        try:
            vectorizer._check_parameters()
        except PolysimError as error:
            raise DamageError(str(error).rstrip(".")) from error
        vectorizer._set_vocabulary(tokenizer, words)
        if len(vectorizer.vocabulary_) < len(words):  # an id would lie past the last column, which SciPy does not check
            raise DamageError("it repeats a word")
        vectorizer._restore_arrays(saved)
        return vectorizer

    def to_saved(self) -> Saved:
        tokenizer = self.fitted_tokenizer()
        options = {name: value for name, value in self.get_params().items() if name != "tokenizer"}
        saved = Saved(self.kind, {"options": options}, {"words": list(self.vocabulary_)}, self._arrays())
        return with_tokenizer(saved, tokenizer)

    def _arrays(self) -> dict[str, Any]:
        """Return the arrays that `fit` learnt besides the vocabulary, by the names under which they are saved."""
        return {}

    def _restore_arrays(self, saved: Saved) -> None:
        """Check and take back the arrays that `_arrays` gave."""

    def _check_parameters(self) -> None:
        check_count("min_count", self.min_count)
        if self.max_vocab_size is not None:
            check_count("max_vocab_size", self.max_vocab_size)

    def _choose_tokens(self, corpus: TokenIds) -> Ints:
        return alphabetical(corpus, most_frequent(corpus, self.min_count, self.max_vocab_size))

    def _unscaled(self, rows: Ragged) -> csr_array:
        """Encode texts of ids without scaling the rows to length 1, so that the rows of a text's words add up."""
        return self._from_ids(rows)

    def _count(self, rows: Ragged) -> csr_array:
        return count_tokens(rows, len(self.vocabulary_))


@dataclass(eq=False)
class BowVectorizer(Vectorizer):
    """Counts how often each token occurs in each text.

    Attributes:
        tokenizer: A tokenizer, its name, or a function from a text to its tokens.
        min_count: Tokens that occur fewer times than this in all the texts are left out.
        max_vocab_size: If given, only this many of the most frequent tokens are kept.
        binary: Whether to give 1 for a token that occurs, instead of its count.
        vocabulary_: After `fit`, the column of each token, in alphabetical order.

    Example:
        >>> polysim.BowVectorizer().fit_transform(["to be or not to be"]).toarray().tolist()
        [[2.0, 1.0, 1.0, 2.0]]
    """

    kind: ClassVar[str] = "bow"
    _: KW_ONLY
    binary: bool = False

    def _from_ids(self, rows: Ragged) -> csr_array:
        return self._count(rows).sign() if self.binary else self._count(rows)


@dataclass(eq=False)
class TfidfVectorizer(Vectorizer):
    """Weighs each token's count by how few texts have that token.

    As in scikit-learn, a weight is count × (ln((1 + texts) / (1 + texts with the token)) + 1).

    Attributes:
        tokenizer: A tokenizer, its name, or a function from a text to its tokens.
        min_count: Tokens that occur fewer times than this in all the texts are left out.
        max_vocab_size: If given, only this many of the most frequent tokens are kept.
        sublinear_tf: Whether to use 1 + ln(count) in place of the count.
        norm: "l2" scales each row to length 1, and None leaves it as it is.
        vocabulary_: After `fit`, the column of each token, in alphabetical order.
        idf_: After `fit`, the inverse document frequency of each column.

    Example:
        >>> apple, car, red = polysim.TfidfVectorizer().fit_transform(["red apple", "red car"]).toarray()[0]
        >>> bool(apple > red > car)
        True
    """

    kind: ClassVar[str] = "tfidf"
    _: KW_ONLY
    sublinear_tf: bool = False
    norm: Literal["l2"] | None = "l2"

    def fit_transform(self, texts: Iterable[Text], y: object = None) -> csr_array:
        counts = self._count(self._fit_vocabulary(texts))
        self._learn_idf(counts)
        return self._scale(self._weigh(counts))

    def _arrays(self) -> dict[str, Any]:
        return {"idf": self.idf_}

    def _restore_arrays(self, saved: Saved) -> None:
        self.idf_: Floats = saved.array("idf", "float32", (len(self.vocabulary_),))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.norm is not None:
            check_choice("norm", self.norm, ["l2"])

    def _learn(self, rows: Ragged) -> None:
        self._learn_idf(self._count(rows))

    def _from_ids(self, rows: Ragged) -> csr_array:
        return self._scale(self._unscaled(rows))

    def _unscaled(self, rows: Ragged) -> csr_array:
        return self._weigh(self._count(rows))

    def _learn_idf(self, counts: csr_array) -> None:
        texts_with_token = np.bincount(counts.indices, minlength=counts.shape[1])
        self.idf_ = inverse_frequencies(texts_with_token, counts.shape[0])

    def _weigh(self, counts: csr_array) -> csr_array:
        if self.sublinear_tf:
            counts.data = 1 + np.log(counts.data)
        counts.data *= self.idf_[counts.indices]
        return counts

    def _scale(self, rows: csr_array) -> csr_array:
        return unit_rows(rows) if self.norm else rows


def inverse_frequencies(texts_with_token: Ints, texts: int) -> Floats:
    """Return each token's smoothed inverse document frequency, given how many of all the `texts` have it."""
    return (np.log((1 + texts) / (1 + texts_with_token)) + 1).astype(np.float32)


VECTORIZERS: dict[str, type[Vectorizer]] = {"bow": BowVectorizer, "tfidf": TfidfVectorizer}
