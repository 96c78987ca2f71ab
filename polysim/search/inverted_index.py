"""An inverted index of plain counts. Weights are worked out for each batch of queries, so they are never stale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_by_token, count_tokens, load_sparse, sparse_arrays
from polysim.corpus.token_ids import TokenIds
from polysim.models.vectorizers.bag_of_words import inverse_frequencies
from polysim.persistence import Saved
from polysim.persistence.json_values import get_list

_POSTINGS_AT_A_TIME = 1 << 19  # this many stay in the CPU's cache


@dataclass(frozen=True)
class Postings:
    """How often each token is in each text.

    Attributes:
        tokens: The distinct tokens.
        counts: A row for each token and a column for each text.
        lengths: How many tokens each text has.
    """

    tokens: list[str]
    counts: csr_array
    lengths: Ints

    @classmethod
    def of(cls, corpus: TokenIds) -> Self:
        return cls(corpus.tokens, count_by_token(corpus.rows, len(corpus.tokens)), corpus.rows.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def bm25(self, queries: TokenIds, k1: float, b: float, *, as_share: bool = False) -> "QueryScorer":
        """Score queries by Lucene's BM25. With `as_share`, divide by the most that the query could score."""
        table, weights = self._rows_of(queries), count_tokens(queries.rows, len(queries.tokens))
        document_counts = np.diff(table.indptr)
        damping = (k1 * (1 - b + b * self.lengths / max(self.lengths.mean(), 1e-9))).astype(np.float32)
        table.data /= table.data + damping[table.indices]
        weights.data *= np.log1p((len(self) - document_counts + 0.5) / (document_counts + 0.5))[weights.indices]
        if as_share:
            weights.data /= weights.sum(axis=1).repeat(np.diff(weights.indptr))
        return QueryScorer(weights, table)

    def presence(self, queries: TokenIds) -> "QueryScorer":
        """Score queries by the share of their tokens that a text has."""
        weights = count_tokens(queries.rows, len(queries.tokens))
        weights.data /= queries.rows.lengths.repeat(np.diff(weights.indptr))
        return QueryScorer(weights, self._rows_of(queries).sign())

    def cosine(self, queries: TokenIds, with_idf: bool) -> "QueryScorer":
        """Score queries as a TfidfVectorizer, or without idf a BowVectorizer, that was fitted on these texts would."""
        table, weights = self._rows_of(queries), count_tokens(queries.rows, len(queries.tokens))
        document_counts = np.diff(table.indptr)
        idf = (inverse_frequencies(document_counts, len(self)) if with_idf else 1) * (document_counts > 0)
        table.data *= idf.repeat(document_counts) / (self._tfidf_norms if with_idf else self._bow_norms)[table.indices]
        weights.data *= idf[weights.indices]
        weights.data /= np.maximum(np.sqrt(weights.power(2).sum(axis=1)), 1).repeat(np.diff(weights.indptr))
        return QueryScorer(weights, table)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        tokens = list(dict.fromkeys(chain.from_iterable(part.tokens for part in parts)))
        index = dict(zip(tokens, range(len(tokens)), strict=True))
        blocks = []
        for part in parts:
            by_text = part.counts.tocsc()
            rows = np.fromiter(map(index.__getitem__, part.tokens), np.int32, len(part.tokens))[by_text.indices]
            blocks.append(type(by_text)((by_text.data, rows, by_text.indptr), shape=(len(tokens), len(part))))
        return cls(tokens, hstack(blocks, "csc").tocsr(), np.concatenate([part.lengths for part in parts]))

    def take(self, rows: Ints) -> Self:
        """Keep only these texts and the tokens that they have, so that nothing of a removed text is saved."""
        counts = self.counts[:, rows]
        used = np.flatnonzero(np.diff(counts.indptr))
        return type(self)([self.tokens[token] for token in used.tolist()], counts[used], self.lengths[rows])

    def to_saved(self) -> Saved:
        return Saved("postings", {}, {"tokens": self.tokens}, sparse_arrays(self.counts) | {"lengths": self.lengths})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        tokens = get_list(saved.strings, "tokens", str)
        lengths = saved.array("lengths", ("int32", "int64"), (None,))
        return cls(tokens, load_sparse(saved, (len(tokens), len(lengths))), lengths)

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(len(self.tokens)), strict=True))

    @cached_property
    def _bow_norms(self) -> Floats:
        return np.sqrt(self._squared_counts().sum(axis=0))  # type: ignore[no-any-return]

    @cached_property
    def _tfidf_norms(self) -> Floats:
        idf = inverse_frequencies(np.diff(self.counts.indptr), len(self)).astype(np.float64)
        return np.sqrt(idf**2 @ self._squared_counts())  # type: ignore[no-any-return]

    def _squared_counts(self) -> csr_array:
        """Square the counts. SciPy's `power` is avoided, since it may sort the matrix while other threads read it."""
        return csr_array((self.counts.data**2, self.counts.indices, self.counts.indptr), shape=self.counts.shape)

    def _rows_of(self, queries: TokenIds) -> csr_array:
        """Copy the row of each of the queries' tokens. A token that no text has gets an empty row."""
        numbers = queries.numbers_in(self._index)
        found = self.counts[numbers[numbers >= 0]]
        offsets = found.indptr[np.concatenate([[0], (numbers >= 0).cumsum()])]
        return csr_array((found.data, found.indices, offsets), shape=(len(numbers), len(self)))


@dataclass(frozen=True)
class QueryScorer:
    """Scores queries against every text: `weights` is queries x tokens, and `table` tokens x texts."""

    weights: csr_array
    table: csr_array

    def __call__(self, queries: slice, texts: slice = slice(None)) -> Floats:
        """Return `weights[queries] @ table[:, texts]` as a dense matrix.

        Each query's weighted postings are listed in one sparse row, whose repeated columns `toarray` adds up. That is
        faster than SciPy's sparse product.
        """
        weights = self.weights[queries]
        sizes = np.diff(self.table.indptr)
        scores = np.empty((weights.shape[0], self.table.shape[1]), np.float32)
        ends = np.concatenate([[0], sizes[weights.indices].cumsum()])[weights.indptr]
        edges = np.union1d(ends.searchsorted(np.arange(0, ends[-1], _POSTINGS_AT_A_TIME)), [0, len(scores)])
        for first, last in pairwise(edges.tolist()):
            span = slice(weights.indptr[first], weights.indptr[last])
            listed = self.table[weights.indices[span]]
            listed.data *= weights.data[span].repeat(sizes[weights.indices[span]])
            offsets = (ends[first : last + 1] - ends[first]).astype(listed.indices.dtype)
            csr_array((listed.data, listed.indices, offsets), shape=scores[first:last].shape).toarray(
                out=scores[first:last]
            )
        return scores[:, texts]
