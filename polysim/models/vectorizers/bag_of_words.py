"""Bag of words and TF-IDF."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import Text, TokenIds
from polysim.corpus.vocabulary import NoTokensError, alphabetical, most_frequent
from polysim.errors import DamageError, PolysimError, check_choice, check_count
from polysim.models.base import Model
from polysim.models.vectorizers.estimator import Estimator
from polysim.persistence import Saved
from polysim.persistence.validation import check_names, get, get_list
from polysim.scoring.metrics import Rows, unit_rows
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import TokenizerLike


@dataclass(eq=False)
class Vectorizer(Estimator, Model):
    """A model with a column for each token, in alphabetical order. Every token is kept by default."""

    _: KW_ONLY
    min_count: int = 1
    max_vocab_size: int | None = None

    def encode(self, texts: Iterable[Text]) -> Rows:
        return self.transform(texts)

    def coverage(self, texts: Iterable[Text]) -> Floats:
        return self.token_ids(texts).share_known(self.vocabulary_)

    def word_parts(self, text: str) -> tuple[list[str], Rows]:
        corpus = self.token_ids([text])
        numbers = corpus.numbers_in(self.vocabulary_)
        repeated = Ragged.from_lengths(numbers.repeat(corpus.counts()), corpus.counts())
        return corpus.tokens, self._unscaled(repeated.drop_negative())

    def fit_allowing_blanks(self, texts: Iterable[Text]) -> Self:
        """Like `fit`, but texts without a single token give a model without columns."""
        try:
            return self.fit(texts)
        except NoTokensError:
            self._set_vocabulary(self._start_tokenizer().fit([]), [])
            self._learn(Ragged.concatenate([]))
            return self

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        tokenizer = restore_tokenizer(saved, tokenizer)
        options, words = get(saved.settings, "options", dict), get_list(saved.strings, "words", str)
        check_names(options, cls(tokenizer).get_params().keys() - {"tokenizer"})
        vectorizer = cls(tokenizer, **options)
        try:
            vectorizer._check_parameters()
        except PolysimError as error:
            raise DamageError(str(error).rstrip(".")) from error
        vectorizer._set_vocabulary(tokenizer, words)
        if len(vectorizer.vocabulary_) < len(words):  # SciPy would be sent past the last column
            raise DamageError("it repeats a word")
        return vectorizer

    def to_saved(self) -> Saved:
        tokenizer = self.fitted_tokenizer()
        options = {name: value for name, value in self.get_params().items() if name != "tokenizer"}
        return with_tokenizer(Saved(self.kind, {"options": options}, {"words": list(self.vocabulary_)}), tokenizer)

    def _check_parameters(self) -> None:
        check_count("min_count", self.min_count)
        if self.max_vocab_size is not None:
            check_count("max_vocab_size", self.max_vocab_size)

    def _choose_tokens(self, corpus: TokenIds) -> Ints:
        return alphabetical(corpus, most_frequent(corpus, self.min_count, self.max_vocab_size))

    def _unscaled(self, rows: Ragged) -> Rows:
        return self._from_ids(rows)

    def _count(self, rows: Ragged) -> Rows:
        return count_tokens(rows, len(self.vocabulary_))


@dataclass(eq=False)
class BowVectorizer(Vectorizer):
    """How often each token occurs in each text or, if `binary`, whether it does."""

    kind: ClassVar[str] = "bow"
    _: KW_ONLY
    binary: bool = False

    def _from_ids(self, rows: Ragged) -> Any:
        return self._count(rows).sign() if self.binary else self._count(rows)


@dataclass(eq=False)
class TfidfVectorizer(Vectorizer):
    """count × (ln((1 + texts) / (1 + texts with the token)) + 1), in rows of length 1, as in scikit-learn."""

    kind: ClassVar[str] = "tfidf"
    _: KW_ONLY
    sublinear_tf: bool = False
    norm: Literal["l2"] | None = "l2"

    def fit_transform(self, texts: Iterable[Text], y: object = None) -> Any:
        counts = self._count(self._fit_vocabulary(texts))
        self._learn_idf(counts)
        return self._scale(self._weigh(counts))

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        vectorizer = super().from_saved(saved, tokenizer)
        vectorizer.idf_ = saved.array("idf", "float32", (len(vectorizer.vocabulary_),))
        return vectorizer

    def to_saved(self) -> Saved:
        saved = super().to_saved()
        saved.arrays["idf"] = self.idf_
        return saved

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.norm is not None:
            check_choice("norm", self.norm, ["l2"])

    def _learn(self, rows: Ragged) -> None:
        self._learn_idf(self._count(rows))

    def _from_ids(self, rows: Ragged) -> Any:
        return self._scale(self._unscaled(rows))

    def _unscaled(self, rows: Ragged) -> Rows:
        return self._weigh(self._count(rows))

    def _learn_idf(self, counts: Rows) -> None:
        texts_with_token = np.bincount(counts.indices, minlength=counts.shape[1])
        self.idf_: Floats = inverse_frequencies(texts_with_token, counts.shape[0])

    def _weigh(self, counts: Rows) -> Rows:
        if self.sublinear_tf:
            counts.data = 1 + np.log(counts.data)
        counts.data *= self.idf_[counts.indices]
        return counts

    def _scale(self, rows: Rows) -> Rows:
        return unit_rows(rows) if self.norm else rows


def inverse_frequencies(texts_with_token: Ints, texts: int) -> Floats:
    return (np.log((1 + texts) / (1 + texts_with_token)) + 1).astype(np.float32)


VECTORIZERS: dict[str, type[Vectorizer]] = {"bow": BowVectorizer, "tfidf": TfidfVectorizer}
