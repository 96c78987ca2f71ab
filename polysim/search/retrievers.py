"""The ways to rank texts for a query: by their words, by their vectors, or by both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import to_token_ids
from polysim.errors import DamageError
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs
from polysim.scoring.top_k import Best, best_of
from polysim.search.approximate import Clusters
from polysim.search.codes import codes_in
from polysim.search.dense import DenseVectors
from polysim.search.inverted_index import Postings
from polysim.tokenization.tokenizer import Tokenizer

Parts: TypeAlias = dict[str, Any]
Advance: TypeAlias = Callable[[int], None]

_BM25 = {"k1": 1.5, "b": 0.75}  # as in bm25s

# The hybrid's settings were chosen by measuring; see docs/benchmarks.md.
_HYBRID_BM25 = {"k1": 0.9, "b": 0.75}
_UNRELATED_COSINE = 0.15  # unrelated texts reach this, so only the part of a cosine above it counts
_COSINE_WEIGHT = 0.2
_COSINE_WEIGHT_ACROSS = 0.6  # texts in different scripts share no words, so the cosine must stand in for BM25 too
_CODE_BONUS = 1.0

_SPARE_CANDIDATES = 40  # approximate search fetches more than k, because calibration reorders them
_APPROXIMATE_BLOCK = 1 << 22  # how many numbers of the candidates' vectors are gathered at a time


@dataclass(frozen=True)
class WordRetriever:
    """Ranks texts by the tokens that they share with the query. `weighting` is "bm25", "tfidf" or "bow"."""

    part_names: ClassVar[set[str]] = {"words"}

    weighting: str
    tokenizer: Tokenizer

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        words = Postings.of(to_token_ids(texts, self.tokenizer))
        advance(len(texts))
        return {"words": words}

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        words = parts["words"]
        tokens = to_token_ids(queries, self.tokenizer)
        if self.weighting == "bm25":
            score = words.bm25(tokens, **_BM25)
        else:
            score = words.cosine(tokens, with_idf=self.weighting == "tfidf")
        return best_of(score, len(queries), len(words), k, floor=0, whole_rows=True, advance=advance)


@dataclass(frozen=True)
class VectorRetriever:
    """Ranks texts by the cosine of their vectors with the query's."""

    model: Model
    approximate: bool

    @property
    def part_names(self) -> set[str]:
        return {"vectors", "clusters"} if self.approximate else {"vectors"}

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        clusters = {"clusters": Clusters(np.full(len(texts), -1, np.int32))} if self.approximate else {}
        return {"vectors": DenseVectors.of(self.model, texts, advance, role="document")} | clusters

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        texts = parts["vectors"]
        encoded = self.encode_queries(parts, queries)

        def score_all(block: slice, span: slice) -> Floats:
            return encoded.take(block).cosines(texts.take(span), self.model)

        def score_candidates(block: slice, rows: Ints) -> Floats:
            return self.cosines_with(encoded.take(block), texts, rows)[0]

        candidates = self.candidates(parts, encoded, k, probes)
        if candidates is None:
            best = best_of(score_all, len(queries), len(texts), k, advance=advance)
        else:
            best = rescore(score_candidates, candidates, k, texts)
            advance(len(queries))
        best.rows[best.scores == 0] = -1  # the model knows no token of the text, or none of the query
        np.minimum(best.scores, 1, out=best.scores)
        return best

    def check_fit(self, parts: Parts) -> None:
        """Refuse saved vectors that this model cannot have made."""
        stored, made = parts["vectors"].rows, self.model.encode([])
        if type(stored) is not type(made) or stored.shape[1] != made.shape[1]:
            raise DamageError("its vectors are not its model's")

    def encode_queries(self, parts: Parts, queries: list[str]) -> DenseVectors:
        encoded = DenseVectors.of(self.model, queries, role="query")
        encoded.script_pairs(parts["vectors"]).check_shared(self.model.shares_space)
        return encoded

    def candidates(self, parts: Parts, encoded: DenseVectors, k: int, probes: int | None) -> Ints | None:
        """Return the rows that are worth scoring for each query, or None if all are."""
        vectors = parts["vectors"].rows
        count = 2 * k + _SPARE_CANDIDATES
        if not self.approximate or count > len(parts["vectors"]) // 4 or not parts["clusters"].assign(vectors):
            return None
        return parts["clusters"].candidates(vectors, encoded.rows, count, probes)  # type: ignore[no-any-return]

    def cosines_with(self, encoded: DenseVectors, texts: DenseVectors, rows: Ints) -> tuple[Floats, ScriptPairs]:
        """Return each query's cosines with the texts in its own row of `rows`, and the scripts of those pairs."""
        script_pairs = ScriptPairs(encoded.scripts[:, None], texts.scripts[rows], paired=True)
        return script_pairs.calibrate((texts.rows[rows] @ encoded.rows[:, :, None])[:, :, 0], self.model), script_pairs


@dataclass(frozen=True)
class HybridRetriever:
    """Ranks texts by words and vectors together.

    The score is BM25 as a share of the most that the query could score, plus a weighted cosine, plus a bonus for
    having the query's product codes.
    """

    tokenizer: Tokenizer
    by_vector: VectorRetriever

    @property
    def part_names(self) -> set[str]:
        return {"words", "codes"} | self.by_vector.part_names

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        words = Postings.of(to_token_ids(texts, self.tokenizer))
        codes = Postings.of(to_token_ids(map(codes_in, texts), self.tokenizer))
        return {"words": words, "codes": codes} | self.by_vector.represent(texts, advance)

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        texts = parts["vectors"]
        encoded = self.by_vector.encode_queries(parts, queries)
        words = parts["words"].bm25(to_token_ids(queries, self.tokenizer), **_HYBRID_BM25, as_share=True)
        codes = parts["codes"].presence(to_token_ids(map(codes_in, queries), self.tokenizer))

        def by_words(block: slice, _: slice) -> Floats:
            scores: Floats = words(block)
            if codes.weights[block].nnz:
                scores += _CODE_BONUS * codes(block)
            return scores

        def score(block: slice, span: slice) -> Floats:
            cosines = encoded.take(block).cosines(texts, self.by_vector.model)
            return self._blend(by_words(block, span), cosines, encoded.take(block).script_pairs(texts))

        def score_candidates(block: slice, rows: Ints) -> Floats:
            lexical = np.take_along_axis(by_words(block, slice(None)), rows, axis=1)
            return self._blend(lexical, *self.by_vector.cosines_with(encoded.take(block), texts, rows))

        if (near := self.by_vector.candidates(parts, encoded, k, probes)) is None:
            return best_of(score, len(encoded), len(texts), k, floor=0, whole_rows=True, advance=advance)
        best_by_words = best_of(
            by_words, len(encoded), len(texts), near.shape[1], floor=0, whole_rows=True, advance=advance
        )
        return rescore(
            score_candidates, np.hstack([near, best_by_words.rows]), k, texts, floor=0, also_gathers=len(texts)
        )

    def check_fit(self, parts: Parts) -> None:
        self.by_vector.check_fit(parts)

    def _blend(self, lexical: Floats, cosines: Floats, script_pairs: ScriptPairs) -> Floats:
        """Add the weighted cosines to the lexical scores, overwriting `cosines`."""
        shares_space = self.by_vector.model.shares_space
        weights = script_pairs.spread(lambda x, y: _COSINE_WEIGHT_ACROSS * shares_space(x, y), _COSINE_WEIGHT)
        np.maximum(cosines, _UNRELATED_COSINE, out=cosines)
        cosines -= _UNRELATED_COSINE
        cosines *= _COSINE_WEIGHT if weights is None else weights
        cosines += lexical
        return cosines


def rescore(
    score: Callable[[slice, Ints], Floats],
    candidates: Ints,
    k: int,
    texts: DenseVectors,
    floor: float = -np.inf,
    also_gathers: int = 0,
) -> Best:
    """Score each query's own candidates, which may repeat or be -1, and keep the `k` best.

    `also_gathers` is how many numbers `score` holds for each query, besides the candidates' vectors.
    """
    candidates = np.sort(candidates, axis=1)
    candidates[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -1
    best = Best(len(candidates), k, floor)
    width = candidates.shape[1]
    height = max(1, _APPROXIMATE_BLOCK // (width * texts.rows.shape[1] + also_gathers))
    for start in range(0, len(candidates), height):
        block = slice(start, start + height)
        best.offer(np.where(candidates[block] >= 0, score(block, candidates[block]), -np.inf), block, slice(0, width))
    best.rows = np.where(best.rows >= 0, np.take_along_axis(candidates, best.rows, axis=1), -1)
    return best


Retriever: TypeAlias = WordRetriever | VectorRetriever | HybridRetriever
