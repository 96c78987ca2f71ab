"""Runs a model's scorer on pairs of texts of any length, in blocks, so that memory stays bounded."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polysim._utils.cores import available_cores
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import Text, TokenIds
from polysim.models.calibration import scripts_of
from polysim.models.sentence.alignment import MOST_TOKENS, EmbeddedTexts, align
from polysim.models.sentence.model import SentenceModel
from polysim.models.sentence.scorer import HIGHEST_UNEQUAL, LEAST_COSINE, Scores, token_traits
from polysim.models.sentence.stretches import differing_stretches, split_into_pieces
from polysim.scoring.top_k import single_threaded_blas

_PAIRS_AT_A_TIME = 1024
_TOKENS_AT_A_TIME = 1 << 18  # of the texts whose differing stretches are found together
# One changed word is lost among many shared ones. So a pair that is at least this near, and shares at least this many
# tokens in long runs, is scored by the stretches in which it differs. So is a near pair that is too long to align.
_NEAR_COPY, _FEWEST_SHARED = 0.85, 12
_PIECE_TOKENS = 32  # into which stretches are cut if they are still too long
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
        return self._texts.cosines(pairs, self._model)

    def score(self, pairs: Ints, cosines: Floats, metric: str) -> Floats:
        """Return "meaning" or "same" for each pair, given its cosine."""
        lengths = self._corpus.rows.lengths[pairs]
        near = np.flatnonzero((cosines > _NEAR_COPY) & (lengths.max(axis=1) > _FEWEST_SHARED))
        scores, is_left = np.empty_like(cosines), np.ones(len(pairs), bool)
        batch_numbers = lengths[near].sum(axis=1).cumsum() // _TOKENS_AT_A_TIME
        for number in np.unique(batch_numbers):
            batch = near[batch_numbers == number]
            chosen, found = self._score_stretches(pairs[batch], cosines[batch], metric)
            scores[batch[chosen]], is_left[batch[chosen]] = found, False
        scores[is_left] = self._score_whole(pairs[is_left], cosines[is_left], metric)
        return scores

    def _score_whole(self, pairs: Ints, cosines: Floats, metric: str) -> Floats:
        """Align and score the pairs that are near and short. The others keep their cosine, or get 0 for same."""
        scores = np.minimum(cosines, HIGHEST_UNEQUAL) if metric == "meaning" else np.zeros_like(cosines)
        is_equal = self._are_equal(pairs, cosines)
        scores[is_equal] = 1
        read = np.flatnonzero(~self._is_long[pairs].any(axis=1) & ~is_equal & (cosines > LEAST_COSINE))
        # Pairs of like lengths make larger batches of one shape.
        read = read[np.lexsort(self._corpus.rows.lengths[pairs[read]].T // 4)]
        blocks = [read[start : start + _PAIRS_AT_A_TIME] for start in range(0, len(read), _PAIRS_AT_A_TIME)]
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

    def _score_stretches(self, pairs: Ints, cosines: Floats, metric: str) -> tuple[Ints, Floats]:
        """Score pairs by the stretches in which they differ. Returns which pairs this suits, and their scores."""
        whole = self._corpus.rows.take(pairs.ravel())
        stretches = differing_stretches(whole)
        before, after = whole.lengths.reshape(-1, 2), stretches.lengths.reshape(-1, 2)
        fits = after.max(axis=1) <= MOST_TOKENS
        is_worth_it = ((before - after).min(axis=1) >= _FEWEST_SHARED) | (before.max(axis=1) > MOST_TOKENS)
        # The meaning of long texts that differ all over is their cosine.
        is_readable = (after.min(axis=1) > 0) & (fits | (metric == "same"))
        chosen = np.flatnonzero(is_worth_it & is_readable & ~self._are_equal(pairs, cosines))
        if not len(chosen):
            return chosen, cosines[chosen]
        counts = np.where(fits, 1, -(-after.max(axis=1) // _PIECE_TOKENS))[chosen]
        pieces = split_into_pieces(stretches.take_pairs(chosen), counts)
        scripts = self.scripts[pairs[chosen]].repeat(counts, axis=0).ravel()
        piece_cosines, piece_scores = self._score_pieces(pieces, scripts, metric)
        if metric == "same":
            return chosen, np.minimum.reduceat(piece_scores, counts.cumsum() - counts).clip(max=HIGHEST_UNEQUAL)
        # A change counts for less, the more of the texts it leaves alone.
        weights = np.sqrt(after.sum(axis=1) / before.sum(axis=1))[chosen]
        return chosen, (cosines[chosen] + weights * (piece_scores - piece_cosines)).clip(-1, HIGHEST_UNEQUAL)

    def _score_pieces(self, pieces: Ragged, scripts: Ints, metric: str) -> tuple[Floats, Floats]:
        """Return the cosines and the scores of pairs of short pieces, which are neighbouring rows."""
        cosines, scores = [], []
        for start in range(0, len(pieces), 2 * _PAIRS_AT_A_TIME):
            stop = min(start + 2 * _PAIRS_AT_A_TIME, len(pieces))
            scorer = PairScorer(self._model, self._corpus.with_rows(pieces.slice(start, stop)), scripts[start:stop])
            pairs = np.arange(stop - start).reshape(-1, 2)
            cosines.append(scorer.cosines(pairs))
            scores.append(scorer._score_whole(pairs, cosines[-1], metric))
        return np.concatenate(cosines), np.concatenate(scores)
