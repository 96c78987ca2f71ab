"""Ids and one-hot rows for labels, or for the tokens of texts."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import alphabetical, check_has_tokens
from polysim.errors import PolysimError, check_choice
from polysim.models.vectorizers.estimator import Estimator, Output
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.inputs import as_many
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike


def _whole(label: str) -> list[str]:
    """Tokenize a label as one token. Pickled encoders refer to this function by name."""
    return [label]


@dataclass(eq=False)
class _Encoder(Estimator[Output]):
    """Numbers whole labels or, if it is given a tokenizer, the tokens of texts."""

    tokenizer: TokenizerLike | None = None  # type: ignore[assignment]
    _: KW_ONLY
    order: Literal["first-seen", "sorted"] = "first-seen"
    unknown: Literal["error", "ignore"] = "error"

    def _check_parameters(self) -> None:
        check_choice("order", self.order, ("first-seen", "sorted"))
        check_choice("value of unknown", self.unknown, ("error", "ignore"))

    def _start_tokenizer(self) -> Tokenizer:
        if self.tokenizer is not None:
            return super()._start_tokenizer()
        return get_tokenizer(_whole, normalize=False, casefold=False, drop_punctuation=False)

    def _choose_tokens(self, corpus: TokenIds) -> Ints:
        check_has_tokens(corpus)
        ids = np.arange(len(corpus.tokens))
        return alphabetical(corpus, ids) if self.order == "sorted" else ids

    def _known_ids(self, corpus: TokenIds) -> Ragged:
        numbers = corpus.numbers_in(self.vocabulary_)
        if self.unknown == "error" and (numbers < 0).any():
            raise PolysimError(
                f"{corpus.tokens[numbers.argmin()]!r} was not seen by fit. Fit on it too, or pass unknown='ignore'."
            )
        return Ragged(numbers[corpus.rows.values], corpus.rows.offsets)


@dataclass(eq=False)
class OneHotEncoder(_Encoder[csr_array]):
    """Gives each label a sparse row with a 1 in that label's column.

    Attributes:
        tokenizer: If given, the inputs are texts, and a text's row has a 1 for each of its tokens.
        order: The order of the columns: "first-seen" or "sorted".
        unknown: Whether a label that `fit` did not see is an "error", or one to "ignore", which sets no column.
        vocabulary_: After `fit`, the column of each label.

    Example:
        >>> polysim.OneHotEncoder().fit_transform(["ja", "en", "ja"]).toarray().tolist()
        [[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
    """

    def _from_ids(self, rows: Ragged) -> csr_array:
        return count_tokens(rows.drop_negative(), len(self.vocabulary_)).sign()


@dataclass(eq=False)
class LabelEncoder(_Encoder[Ints | list[Ints]]):
    """Gives each label a whole number as its id.

    Attributes:
        tokenizer: If given, the inputs are texts, and the result is a list with an array of token ids for each.
        order: The order of the ids: "sorted" or "first-seen".
        unknown: Whether a label that `fit` did not see is an "error", or one to "ignore", which gets the id -1.
        vocabulary_: After `fit`, the id of each label.

    Example:
        >>> polysim.LabelEncoder().fit_transform(["ja", "en", "ja"]).tolist()
        [1, 0, 1]
    """

    _: KW_ONLY
    order: Literal["first-seen", "sorted"] = "sorted"

    def inverse_transform(self, ids: Iterable[int]) -> list[str]:
        """Turn ids back into labels.

        Args:
            ids: Ids that `transform` gave.

        Returns:
            The label of each id.

        Example:
            >>> polysim.LabelEncoder().fit(["ja", "en"]).inverse_transform([1, 0])
            ['ja', 'en']
        """
        labels = dict(enumerate(self.get_feature_names_out()))
        try:
            return [labels[number] for number in as_many(ids)]
        except KeyError as error:
            raise PolysimError(f"No label has the id {error}. Ids run from 0 to {len(labels) - 1}.") from None

    def _from_ids(self, rows: Ragged) -> Ints | list[Ints]:
        if self.tokenizer is not None:
            return [rows[row] for row in range(len(rows))]
        if (rows.lengths != 1).any():
            raise PolysimError(
                f"Label {np.argmax(rows.lengths != 1) + 1} is empty or a list. Give each a non-empty string."
            )
        return rows.values
