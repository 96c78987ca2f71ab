"""Word vectors from which tokens appear near each other."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from polysim._utils.ragged import Ragged
from polysim.corpus.sparse_counts import checked_sparse, count_cooccurrences, sparse_arrays
from polysim.errors import check_choice, check_count
from polysim.models.vectorizers.bag_of_words import Vectorizer
from polysim.persistence import Saved
from polysim.tokenization.tokenizer import TokenizerLike


@dataclass(eq=False)
class CooccurrenceVectorizer(Vectorizer):
    """`fit` makes `matrix_`, tokens x tokens. `transform` gives each text the sum of its tokens' rows."""

    kind: ClassVar[str] = "cooccurrence"
    _: KW_ONLY
    window: int = 2
    weighting: Literal["counts", "presence", "ppmi"] = "counts"

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        vectorizer = super().from_saved(saved, tokenizer)
        size = len(vectorizer.vocabulary_)
        vectorizer.matrix_ = checked_sparse(saved, (size, size))
        return vectorizer

    def to_saved(self) -> Saved:
        saved = super().to_saved()
        saved.arrays |= sparse_arrays(self.matrix_)
        return saved

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("window", self.window)
        check_choice("weighting", self.weighting, ("counts", "presence", "ppmi"))

    def _learn(self, rows: Ragged) -> None:
        matrix = count_cooccurrences(rows, len(self.vocabulary_), self.window)
        if self.weighting != "counts":
            matrix = matrix.sign() if self.weighting == "presence" else positive_pmi(matrix)
        self.matrix_: csr_array = matrix.astype(np.float32)

    def _from_ids(self, rows: Ragged) -> Any:
        return self._count(rows) @ self.matrix_


def positive_pmi(counts: csr_array, context_exponent: float = 1.0) -> csr_array:
    """max(0, ln(P(a, b) / (P(a) P(b)))). An exponent under 1 on the counts of b marks rare contexts down."""
    contexts = counts.sum(axis=0, dtype=np.float64) ** context_exponent
    pmi = counts.astype(np.float32)
    pmi.data /= counts.sum(axis=1, dtype=np.float64).astype(np.float32).repeat(np.diff(pmi.indptr))
    pmi.data /= (contexts / max(contexts.sum(), 1e-30)).astype(np.float32)[pmi.indices]
    np.log(pmi.data, out=pmi.data).clip(0, out=pmi.data)
    pmi.eliminate_zeros()
    return pmi
