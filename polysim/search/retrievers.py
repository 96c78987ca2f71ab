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
_UNRELATED = 0.15  # a cosine that is no reason to list a text
_MEANING, _MEANING_ACROSS = 0.2, 0.6  # weights of the cosine; across scripts it must also stand in for the words
_CODE_BONUS = 1.0

_SPARE_CANDIDATES = 40  # for approximate search, beyond k, because calibration reorders them
_APPROXIMATE_BLOCK = 1 << 22  # numbers that are gathered at a time


@dataclass(frozen=True)
class WordRetriever:
    """`weighting` is bm25, tfidf or bow."""

    part_names: ClassVar[set[str]] = {"words"}

    weighting: str
    tokenizer: Tokenizer

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        words = Postings.of(to_token_ids(texts, self.tokenizer))
        advance(len(texts))
        return {"words": words}

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        words, asked = parts["words"], to_token_ids(queries, self.tokenizer)
        score = (
            words.bm25(asked, **_BM25) if self.weighting == "bm25" else words.cosine(asked, self.weighting == "tfidf")
        )
        return best_of(score, len(queries), len(words), k, floor=0, whole_rows=True, advance=advance)


@dataclass(frozen=True)
class VectorRetriever:
    model: Model
    approximate: bool

    @property
    def part_names(self) -> set[str]:
        return {"vectors", "clusters"} if self.approximate else {"vectors"}

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        clusters = {"clusters": Clusters(np.full(len(texts), -1, np.int32))} if self.approximate else {}
        return {"vectors": DenseVectors.of(self.model, texts, advance, role="document")} | clusters

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        texts, asked = parts["vectors"], self.encode_queries(parts, queries)
        if (candidates := self.candidates(parts, asked, k, probes)) is not None:
            best = rescore(
                lambda block, rows: self.cosines_with(asked.take(block), texts, rows)[0], candidates, k, texts
            )
            advance(len(asked))
        else:

            def score(block: slice, span: slice) -> Floats:
                return asked.take(block).cosines(texts.take(span), self.model)

            best = best_of(score, len(asked), len(texts), k, advance=advance)
        best.rows[best.scores == 0] = -1  # a text or a query in which the model found nothing
        np.minimum(best.scores, 1, out=best.scores)
        return best

    def check_fit(self, parts: Parts) -> None:
        """Refuse saved vectors that this model cannot have made."""
        stored, made = parts["vectors"].rows, self.model.encode([])
        if type(stored) is not type(made) or stored.shape[1] != made.shape[1]:
            raise DamageError("its vectors are not its model's")

    def encode_queries(self, parts: Parts, queries: list[str]) -> DenseVectors:
        asked = DenseVectors.of(self.model, queries, role="query")
        asked.script_pairs(parts["vectors"]).check_shared(self.model.shares_space)
        return asked

    def candidates(self, parts: Parts, asked: DenseVectors, k: int, probes: int | None) -> Ints | None:
        """The rows worth scoring for each query, or None if all are."""
        vectors, count = parts["vectors"].rows, 2 * k + _SPARE_CANDIDATES
        if not self.approximate or count > len(parts["vectors"]) // 4 or not parts["clusters"].settle(vectors):
            return None
        return parts["clusters"].candidates(vectors, asked.rows, count, probes)  # type: ignore[no-any-return]

    def cosines_with(self, asked: DenseVectors, texts: DenseVectors, rows: Ints) -> tuple[Floats, ScriptPairs]:
        """Of each query with its own row of `rows`."""
        script_pairs = ScriptPairs(asked.scripts[:, None], texts.scripts[rows], paired=True)
        return script_pairs.calibrate((texts.rows[rows] @ asked.rows[:, :, None])[:, :, 0], self.model), script_pairs


@dataclass(frozen=True)
class HybridRetriever:
    """BM25 as a share of the most that the query could score, plus the cosine, plus a bonus for the query's codes."""

    tokenizer: Tokenizer
    by_vector: VectorRetriever

    @property
    def part_names(self) -> set[str]:
        return {"words", "codes"} | self.by_vector.part_names

    def represent(self, texts: list[str], advance: Advance) -> Parts:
        words, codes = (Postings.of(to_token_ids(given, self.tokenizer)) for given in (texts, map(codes_in, texts)))
        return {"words": words, "codes": codes} | self.by_vector.represent(texts, advance)

    def search(self, parts: Parts, queries: list[str], k: int, probes: int | None, advance: Advance) -> Best:
        texts, asked = parts["vectors"], self.by_vector.encode_queries(parts, queries)
        words = parts["words"].bm25(to_token_ids(queries, self.tokenizer), **_HYBRID_BM25, as_share=True)
        codes = parts["codes"].presence(to_token_ids(map(codes_in, queries), self.tokenizer))

        def by_words(block: slice, _: slice) -> Floats:
            scores: Floats = words(block)
            if codes.weights[block].nnz:
                scores += _CODE_BONUS * codes(block)
            return scores

        def score(block: slice, span: slice) -> Floats:
            cosines = asked.take(block).cosines(texts, self.by_vector.model)
            return self._blend(by_words(block, span), cosines, asked.take(block).script_pairs(texts))

        def score_some(block: slice, rows: Ints) -> Floats:
            lexical = np.take_along_axis(by_words(block, slice(None)), rows, axis=1)
            return self._blend(lexical, *self.by_vector.cosines_with(asked.take(block), texts, rows))

        if (near := self.by_vector.candidates(parts, asked, k, probes)) is None:
            return best_of(score, len(asked), len(texts), k, floor=0, whole_rows=True, advance=advance)
        worded = best_of(by_words, len(asked), len(texts), near.shape[1], floor=0, whole_rows=True, advance=advance)
        return rescore(score_some, np.hstack([near, worded.rows]), k, texts, floor=0, also_gathers=len(texts))

    def check_fit(self, parts: Parts) -> None:
        self.by_vector.check_fit(parts)

    def _blend(self, lexical: Floats, cosines: Floats, script_pairs: ScriptPairs) -> Floats:
        shares_space = self.by_vector.model.shares_space
        weights = script_pairs.spread(lambda x, y: _MEANING_ACROSS * shares_space(x, y), _MEANING)
        np.maximum(cosines, _UNRELATED, out=cosines)
        cosines -= _UNRELATED
        cosines *= _MEANING if weights is None else weights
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
    """The best of each query's own candidates, which may repeat or be -1."""
    candidates = np.sort(candidates, axis=1)
    candidates[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -1
    best, width = Best(len(candidates), k, floor), candidates.shape[1]
    height = max(1, _APPROXIMATE_BLOCK // (width * texts.rows.shape[1] + also_gathers))
    for block in (slice(start, start + height) for start in range(0, len(candidates), height)):
        best.offer(np.where(candidates[block] >= 0, score(block, candidates[block]), -np.inf), block, slice(0, width))
    best.rows = np.where(best.rows >= 0, np.take_along_axis(candidates, best.rows, axis=1), -1)
    return best


Retriever: TypeAlias = WordRetriever | VectorRetriever | HybridRetriever
