"""Scores batches of texts with one model and one metric. Every function and command that compares texts uses it."""

import operator
from collections.abc import Callable, Iterable
from contextlib import nullcontext

import numpy as np

from polysim._utils.progress import Progress
from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text, fit_if_needed, to_token_ids
from polysim.errors import PolysimError, excerpt, notify
from polysim.loading import FITTED_ON_THE_SPOT, ModelLike, default_model, resolve
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs, scripts_of
from polysim.models.sentence.model import SentenceModel
from polysim.models.sentence.pair_scoring import PairScorer
from polysim.models.sentence.scorer import LEAST_COSINE
from polysim.scoring.metrics import METRICS, Metric, Rows, squared_norms
from polysim.scoring.top_k import where_true
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.tokenizer import TokenizerLike

_COVERAGE_SAMPLE = 1000
_PAIRS_AT_A_TIME = 16_384  # bounds the memory for the vectors of their tokens
_CELLS_AT_A_TIME = 1 << 24  # of a matrix, among which the near pairs are found and then scored
_CELLS_WITH_PROGRESS = 1 << 22


class Comparer:
    """Scores batches of texts with one model and metric, and tells the user of each kind of problem once.

    Without a `metric`, it is "meaning" if the model has a scorer, and otherwise "cosine". `all_texts` is called only
    if the model or the tokenizer must first be fitted on them.
    """

    def __init__(
        self,
        metric: Metric | None,
        model: ModelLike | None,
        tokenizer: TokenizerLike | None,
        all_texts: Callable[[], Iterable[Text]],
        *,
        notify_of_unknown_words: bool = True,
    ) -> None:
        on_tokens = bool(metric and metric.on_tokens)
        if model is None:
            model = "bow" if on_tokens else default_model(tokenizer)
        self._model: Model | None = None
        if model == "bow" or (on_tokens and model in FITTED_ON_THE_SPOT):
            # Plain counts are the same whatever other texts there are, so nothing need be fitted.
            self._tokenizer = get_tokenizer(tokenizer or "ngram")
            if self._tokenizer.needs_fit:
                self._tokenizer, _ = fit_if_needed(self._tokenizer, all_texts())
        else:
            self._model = resolve(model, tokenizer, all_texts)
            if on_tokens:
                self._tokenizer, self._model = self._model.fitted_tokenizer(), None
        self.metric = choose_metric(metric, self._model)
        self._warned_of_blanks = not notify_of_unknown_words
        self._check_coverage = notify_of_unknown_words and bool(
            self._model and self._model.ignores_unknown_tokens and model not in FITTED_ON_THE_SPOT
        )

    def score(self, a: list[Text], b: list[Text] | None, *, paired: bool) -> Floats:
        """Score `a` against `b`, pair by pair or all against all. Without `b`, score `a` against itself."""
        if paired and self.metric.needs_scorer and b and len(a) > _PAIRS_AT_A_TIME:
            blocks = [slice(start, start + _PAIRS_AT_A_TIME) for start in range(0, len(a), _PAIRS_AT_A_TIME)]
            return np.concatenate([self.score(a[block], b[block], paired=True) for block in blocks])
        texts = a if b is None else a + b
        b_start = 0 if b is None else len(a)
        scripts, pair_scorer = scripts_of(texts), None
        if self.metric.needs_scorer:
            assert isinstance(self._model, SentenceModel)
            pair_scorer = PairScorer(self._model, self._model.token_ids(texts), scripts)
            rows: Rows = pair_scorer.vectors
        else:
            rows = self._model.encode(texts) if self._model else self._count(texts)
        self._warn_of_unknown_tokens(texts, rows)
        a_rows, b_rows = (rows, rows) if b is None else (rows[: len(a)], rows[len(a) :])
        scores = self.metric.score(a_rows, b_rows, paired)
        script_pairs = ScriptPairs(scripts[: len(a)], scripts[b_start:], paired=paired)
        script_pairs.check_shared(self._model.shares_space if self._model else operator.eq)
        if self._model and (pair_scorer or self.metric.name == "cosine"):
            scores = script_pairs.calibrate(scores, self._model)
        if pair_scorer is None:
            return scores
        if paired:
            pairs = np.column_stack([np.arange(len(a)), b_start + np.arange(len(a))])
            scores = pair_scorer.score(pairs, scores, self.metric.name)
        else:
            self._rescore_matrix(scores, pair_scorer, b_start)
        _mark_equal_signs(scores, texts, np.flatnonzero(~rows.any(axis=1)).tolist(), len(a), b_start)
        return scores

    def _rescore_matrix(self, scores: Floats, pair_scorer: PairScorer, b_start: int) -> None:
        """Turn a matrix of cosines into the metric's scores, in place. Only the near pairs need to be read."""
        height = max(1, _CELLS_AT_A_TIME // scores.shape[1])
        is_long = scores.size >= _CELLS_WITH_PROGRESS
        with Progress("scoring", "texts", len(scores), verbose=None) if is_long else nullcontext() as progress:
            for start in range(0, len(scores), height):
                block = scores[start : start + height]
                rows, columns = where_true(block > LEAST_COSINE)
                if not b_start:  # the matrix is symmetric, so each pair is read once
                    rows, columns = rows[start + rows >= columns], columns[start + rows >= columns]
                pairs = np.stack([start + rows, b_start + columns], axis=1)
                found = pair_scorer.score(pairs, block[rows, columns], self.metric.name)
                if self.metric.name == "same":
                    block[:] = 0
                block[rows, columns] = found
                if not b_start:
                    scores[columns, start + rows] = found
                if progress:
                    progress.advance(len(block))

    def _count(self, texts: list[Text]) -> Rows:
        from polysim.corpus.sparse_counts import count_tokens

        corpus = to_token_ids(texts, self._tokenizer)
        return count_tokens(corpus.rows, len(corpus.tokens))

    def _warn_of_unknown_tokens(self, texts: list[Text], rows: Rows) -> None:
        blank = np.flatnonzero(squared_norms(rows) == 0)
        if len(blank) and not self._warned_of_blanks:
            self._warned_of_blanks = True
            others = " and other texts have" if len(blank) > 1 else " has"
            effect = "its vector is zero" if self.metric.is_distance else "its similarity to anything else is 0"
            notify(f"{excerpt(texts[blank[0]])}{others} no tokens that the model knows, so {effect}.")
        if self._model and self._check_coverage:
            self._check_coverage = False  # the first texts tell whether the model suits them
            shares = self._model.coverage(texts[:_COVERAGE_SAMPLE])
            if len(poor := np.flatnonzero((shares > 0) & (shares <= 0.5))):
                notify(
                    f"The model knows only {shares[poor[0]]:.0%} of the tokens of {excerpt(texts[poor[0]])}, "
                    "and the others do not count in its scores."
                )


def choose_metric(metric: Metric | None, model: Model | None) -> Metric:
    """Return the model's default metric, or check that the model can give the one that the user chose."""
    has_scorer = isinstance(model, SentenceModel) and model.scorer is not None
    if metric is None:
        return METRICS["meaning" if has_scorer else "cosine"]
    if metric.needs_scorer and not has_scorer:
        raise PolysimError(
            f"The metric {metric.name} needs a model with a scorer: builtin, or one that the method pairs trained on "
            "labels or ratings. With this model, use cosine."
        )
    return metric


def _mark_equal_signs(scores: Floats, texts: list[Text], tokenless: list[int], a_count: int, b_start: int) -> None:
    """Give 1 to equal texts that have only punctuation, such as "???", and so no vector. Blank texts stay at 0."""
    marked = np.array([at for at in tokenless if isinstance(texts[at], str) and str(texts[at]).strip()], np.int64)
    rows, columns = marked[marked < a_count], marked[marked >= b_start] - b_start
    if scores.ndim == 1:
        scores[[row for row in rows.tolist() if texts[row] == texts[b_start + row]]] = 1
    elif len(rows) and len(columns):
        a, b = (np.array([texts[at] for at in side.tolist()], object) for side in (rows, b_start + columns))
        scores[np.ix_(rows, columns)] = a[:, None] == b
