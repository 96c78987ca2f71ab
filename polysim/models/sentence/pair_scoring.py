"""Runs a model's scorer on pairs of texts of any length, in blocks, so that memory stays bounded."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from polysim._utils.cores import available_cores
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import Text, TokenIds
from polysim.models.calibration import ScriptPairs, scripts_of
from polysim.models.sentence.alignment import MOST_TOKENS, EmbeddedTexts, align
from polysim.models.sentence.model import SentenceModel
from polysim.models.sentence.scorer import LEAST_COSINE, Scores, token_traits
from polysim.scoring.top_k import single_threaded_blas

_PAIRS_AT_A_TIME = 1024
_LEAST_COSINE_OF_LONG = 0.8  # long texts on one subject are all fairly near, and are read only from here
_CONTEXT_TOKENS = 4  # that stay on each side of the stretch in which two long texts differ
_SPACE_IN_CJK = re.compile(r"(?<=[^\0-\u2e7f]) | (?=[^\0-\u2e7f])")


class PairScorer:
    """Scores any pairs among some texts with a model's scorer.

    Attributes:
        vectors: Each text's unit vector.
        scripts: Each text's script, as `scripts_of` gives it.
    """

    def __init__(self, model: SentenceModel, corpus: TokenIds, scripts: Ints) -> None:
        assert model.scorer
        self._model, self._scorer, self._corpus, self.scripts = model, model.scorer, corpus, scripts
        self._is_long = corpus.rows.lengths > MOST_TOKENS
        # The words of a long text get vectors only piece by piece, when they are needed.
        is_short_word = ~self._is_long.repeat(corpus.rows.lengths)
        short = Ragged.from_lengths(corpus.rows.values[is_short_word], corpus.rows.lengths * ~self._is_long)
        self._texts = EmbeddedTexts.of(model, corpus.with_rows(short), scripts)
        self.vectors = self._texts.vectors
        if len(long := np.flatnonzero(self._is_long)):
            self.vectors[long] = model._encode_ids(corpus.with_rows(corpus.rows.take(long)))

    @classmethod
    def of(cls, model: SentenceModel, texts: list[Text]) -> "PairScorer":
        return cls(model, model.token_ids(texts), scripts_of(texts))

    def cosines(self, pairs: Ints) -> Floats:
        """Return the calibrated cosine of each pair, which is a row of two positions in the texts."""
        cosines = np.einsum("ij,ij->i", self.vectors[pairs[:, 0]], self.vectors[pairs[:, 1]]).clip(-1, 1)
        return ScriptPairs(*self.scripts[pairs.T], paired=True).calibrate(cosines, self._model)

    def score(
        self,
        pairs: Ints,
        cosines: Floats,
        metric: str,
    ) -> Floats:
        """Return "meaning" or "same" for each pair, given its cosine."""
        scores = cosines.copy() if metric == "meaning" else np.zeros_like(cosines)
        is_long = self._is_long[pairs].any(axis=1)
        is_equal = self._are_equal(pairs, cosines)
        scores[is_equal] = 1
        for pair in np.flatnonzero(is_long & ~is_equal & (cosines > _LEAST_COSINE_OF_LONG)).tolist():
            scores[pair] = self._score_long(pairs[pair], float(cosines[pair]), metric)

        short = np.flatnonzero(~is_long & ~is_equal & (cosines > LEAST_COSINE))
        # Pairs of like lengths make larger batches of one shape.
        short = short[np.lexsort(self._corpus.rows.lengths[pairs[short]].T // 4)]
        blocks = [short[start : start + _PAIRS_AT_A_TIME] for start in range(0, len(short), _PAIRS_AT_A_TIME)]
        for block, found in zip(blocks, self._score_blocks(pairs, cosines, blocks), strict=True):
            scores[block] = getattr(found, metric)
        return scores

    @cached_property
    def _traits(self) -> Floats:
        return token_traits(self._scorer.weights, self._texts.directions)  # type: ignore[no-any-return]

    def _score_blocks(self, pairs: Ints, cosines: Floats, blocks: Sequence[Ints]) -> Iterator[Scores]:
        traits = self._traits

        def score(block: Ints) -> Scores:
            block_cosines = cosines[block].astype(np.float32)
            return self._scorer.score(align(self._texts, pairs[block], block_cosines), traits, block_cosines)

        if len(blocks) < 2:
            yield from map(score, blocks)
            return
        with single_threaded_blas(), ThreadPoolExecutor(available_cores()) as pool:
            yield from pool.map(score, blocks)

    def _are_equal(self, pairs: Ints, cosines: Floats) -> NDArray[np.bool_]:
        """Whether each pair has the same tokens in the same order. Spacing does not count in Japanese and Korean."""
        letters = self._letter_counts[pairs]
        is_equal = (letters[:, 0] == letters[:, 1]) & (cosines > LEAST_COSINE)
        for pair in np.flatnonzero(is_equal).tolist():
            first, second = pairs[pair].tolist()
            is_equal[pair] = first == second or self._spelling(first) == self._spelling(second)
        return is_equal  # type: ignore[no-any-return]

    @cached_property
    def _letter_counts(self) -> Ints:
        """The number of letters in each text, which is a quick way to rule out that two are equal."""
        lengths = np.fromiter(map(len, self._corpus.tokens), np.int64, len(self._corpus.tokens))
        rows = self._corpus.rows
        return np.bincount(rows.row_numbers(), lengths[rows.values], len(rows))

    def _spelling(self, text: int) -> str:
        tokens = self._corpus.tokens
        return _SPACE_IN_CJK.sub("", " ".join([tokens[token] for token in self._corpus.rows[text].tolist()]))

    def _score_long(self, pair: Ints, cosine: float, metric: str) -> float:
        """Score a pair with a long text by the stretch in which the two differ.

        If that stretch is long too, "meaning" is the cosine, and "same" is the lowest among its pieces.
        """
        whole = [self._corpus.rows[text] for text in pair.tolist()]
        stretches = _without_shared_ends(*whole)
        count = ceil(max(map(len, stretches)) / MOST_TOKENS)
        if metric == "meaning" and count > 1:
            return min(cosine, 0.999)
        pieces = list(zip(*(np.array_split(stretch, count) for stretch in stretches), strict=True))
        lowest = 1.0
        for start in range(0, count, _PAIRS_AT_A_TIME):
            texts = [piece for two in pieces[start : start + _PAIRS_AT_A_TIME] for piece in two]
            rows = Ragged.from_lengths(np.concatenate(texts), list(map(len, texts)))
            scorer = PairScorer(self._model, self._corpus.with_rows(rows), np.tile(self.scripts[pair], len(texts) // 2))
            piece_pairs = np.arange(len(texts)).reshape(-1, 2)
            piece_cosines = scorer.cosines(piece_pairs)
            lowest = min(lowest, float(scorer.score(piece_pairs, piece_cosines, metric).min()))
        if metric == "same":
            return lowest
        # A change counts for less, the more of the texts it leaves alone.
        share = sum(map(len, stretches)) / sum(map(len, whole))
        return min(cosine + float(np.sqrt(share)) * (lowest - float(piece_cosines[0])), 0.999)


def _without_shared_ends(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Cut the tokens that both texts start with and end with, except for a few as context."""
    start = _count_shared(first, second)
    end = _count_shared(first[start:][::-1], second[start:][::-1])
    start, end = max(0, start - _CONTEXT_TOKENS), max(0, end - _CONTEXT_TOKENS)
    return first[start : len(first) - end], second[start : len(second) - end]


def _count_shared(first: Ints, second: Ints) -> int:
    """Count the tokens that two texts start with alike."""
    shorter = min(len(first), len(second))
    differences = np.flatnonzero(first[:shorter] != second[:shorter])
    return int(differences[0]) if len(differences) else shorter
