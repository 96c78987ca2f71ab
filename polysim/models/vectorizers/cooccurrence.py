"""Word vectors from which tokens appear near each other."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from polysim._utils.ragged import Ragged
from polysim.corpus.sparse_counts import count_cooccurrences, load_sparse, sparse_arrays
from polysim.errors import check_choice, check_count
from polysim.models.vectorizers.bag_of_words import Vectorizer
from polysim.persistence import Saved


@dataclass(eq=False)
class CooccurrenceVectorizer(Vectorizer):
    """Counts which tokens occur near each other. A text's vector is the sum of its tokens' rows of that matrix.

    Attributes:
        tokenizer: A tokenizer, its name, or a function from a text to its tokens.
        min_count: Tokens that occur fewer times than this in all the texts are left out.
        max_vocab_size: If given, only this many of the most frequent tokens are kept.
        window: How many tokens on each side count as near.
        weighting: "counts", "presence" for 1 in place of any count, or "ppmi" for positive pointwise mutual
            information.
        vocabulary_: After `fit`, the row and column of each token, in alphabetical order.
        matrix_: After `fit`, the sparse matrix of tokens by tokens.

    Example:
        >>> polysim.CooccurrenceVectorizer(window=1).fit(["big red car"]).matrix_.toarray().tolist()
        [[0.0, 0.0, 1.0], [0.0, 0.0, 1.0], [1.0, 1.0, 0.0]]
    """

    kind: ClassVar[str] = "cooccurrence"
    _: KW_ONLY
    window: int = 2
    weighting: Literal["counts", "presence", "ppmi"] = "counts"

    def _arrays(self) -> dict[str, Any]:
        return sparse_arrays(self.matrix_)

    def _restore_arrays(self, saved: Saved) -> None:
        self.matrix_: csr_array = load_sparse(saved, (len(self.vocabulary_), len(self.vocabulary_)))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("window", self.window)
        check_choice("weighting", self.weighting, ("counts", "presence", "ppmi"))

    def _learn(self, rows: Ragged) -> None:
        matrix = count_cooccurrences(rows, len(self.vocabulary_), self.window)
        if self.weighting == "presence":
            matrix = matrix.sign()
        elif self.weighting == "ppmi":
            matrix = positive_pmi(matrix)
        self.matrix_ = matrix.astype(np.float32)

    def _from_ids(self, rows: Ragged) -> csr_array:
        return self._count(rows) @ self.matrix_


def positive_pmi(counts: csr_array, context_exponent: float = 1.0) -> csr_array:
    """Turn co-occurrence counts into positive pointwise mutual information, max(0, ln(P(a, b) / (P(a) P(b)))).

    The counts of the contexts b are raised to `context_exponent`. Under 1, that lowers the PMI of rare contexts.
    """
    contexts = counts.sum(axis=0, dtype=np.float64) ** context_exponent
    pmi = counts.astype(np.float32)
    pmi.data /= counts.sum(axis=1, dtype=np.float64).astype(np.float32).repeat(np.diff(pmi.indptr))
    pmi.data /= (contexts / max(contexts.sum(), 1e-30)).astype(np.float32)[pmi.indices]
    np.log(pmi.data, out=pmi.data).clip(0, out=pmi.data)
    pmi.eliminate_zeros()
    return pmi
