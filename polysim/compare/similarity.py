"""Scores for texts or vectors: one pair, many pairs, or all against all."""

import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np

from polysim._utils.memory import check_fits
from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text, fit_if_needed, to_token_ids
from polysim.errors import PolysimError, excerpt, notify
from polysim.loading import FITTED_ON_THE_SPOT, ModelLike, default_model, resolve
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs
from polysim.scoring.metrics import Metric, Rows, get_metric, squared_norms
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.inputs import as_many, is_table
from polysim.tokenization.tokenizer import TokenizerLike

Many: TypeAlias = Iterable[Text] | Iterable[Sequence[float]] | Floats

_COVERAGE_SAMPLE = 1000


@overload
def similarity(
    a: str, b: str, *, model: ModelLike | None = ..., metric: str = ..., tokenizer: TokenizerLike | None = ...
) -> float: ...
@overload
def similarity(
    a: Any, b: Any, *, model: ModelLike | None = ..., metric: str = ..., tokenizer: TokenizerLike | None = ...
) -> Any: ...
def similarity(
    a: Any, b: Any, *, model: ModelLike | None = None, metric: str = "cosine", tokenizer: TokenizerLike | None = None
) -> Any:
    """How alike two texts or two vectors are, or an array of scores for two lists of equal length.

    `metric` is cosine or dot on vectors, or jaccard, dice or ochiai on tokens. With the built-in model, the
    cosine of texts in two languages is rescaled so that it means what it does in one.
    """
    return _compare(a, b, get_metric(metric, distance=False), model, tokenizer, paired=True)


def distance(
    a: Any, b: Any, *, model: ModelLike | None = None, metric: str = "euclidean", tokenizer: TokenizerLike | None = None
) -> Any:
    """Like `similarity`, for the euclidean or manhattan distance."""
    return _compare(a, b, get_metric(metric, distance=True), model, tokenizer, paired=True)


def similarity_matrix(
    a: Many,
    b: Many | None = None,
    *,
    model: ModelLike | None = None,
    metric: str = "cosine",
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """The similarity of each text or vector in `a` to each in `b`, which is `a` by default."""
    return np.asarray(_compare(a, b, get_metric(metric, distance=False), model, tokenizer, paired=False))


def distance_matrix(
    a: Many,
    b: Many | None = None,
    *,
    model: ModelLike | None = None,
    metric: str = "euclidean",
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """Like `similarity_matrix`, for distances."""
    return np.asarray(_compare(a, b, get_metric(metric, distance=True), model, tokenizer, paired=False))


class Comparer:
    """Scores batches of texts with one model and metric, and tells the user of each kind of problem once."""

    def __init__(
        self,
        metric: Metric,
        model: ModelLike | None,
        tokenizer: TokenizerLike | None,
        all_texts: Callable[[], Iterable[Text]],
    ) -> None:
        if model is None:
            model = "bow" if metric.on_tokens else default_model(tokenizer)
        self._metric = metric
        self._model: Model | None = None
        if model == "bow" or (metric.on_tokens and model in FITTED_ON_THE_SPOT):
            # Plain counts are the same whatever other texts there are, so nothing need be fitted.
            self._tokenizer = get_tokenizer(tokenizer or "ngram")
            if self._tokenizer.needs_fit:
                self._tokenizer, _ = fit_if_needed(self._tokenizer, all_texts())
        else:
            self._model = resolve(model, tokenizer, all_texts)
            if metric.on_tokens:
                self._tokenizer, self._model = self._model.fitted_tokenizer(), None
        self._told_of_blanks = False
        self._check_coverage = bool(
            self._model and self._model.ignores_unknown_tokens and model not in FITTED_ON_THE_SPOT
        )

    def score(self, a: list[Text], b: list[Text] | None, *, paired: bool) -> Floats:
        texts = a if b is None else a + b
        rows = self._model.encode(texts) if self._model else self._count(texts)
        self._check_known(texts, rows)
        scores = self._metric.score(*((rows, rows) if b is None else (rows[: len(a)], rows[len(a) :])), paired)
        script_pairs = ScriptPairs.of(a, a if b is None else b, paired=paired)
        script_pairs.check_shared(self._model.shares_space if self._model else operator.eq)
        return script_pairs.calibrate(scores, self._model) if self._model and self._metric.name == "cosine" else scores

    def _count(self, texts: list[Text]) -> Rows:
        from polysim.corpus.sparse_counts import count_tokens

        corpus = to_token_ids(texts, self._tokenizer)
        return count_tokens(corpus.rows, len(corpus.tokens))

    def _check_known(self, texts: list[Text], rows: Rows) -> None:
        blank = np.flatnonzero(squared_norms(rows) == 0)
        if len(blank) and not self._told_of_blanks:
            self._told_of_blanks = True
            others = " and other texts have" if len(blank) > 1 else " has"
            effect = "its vector is zero" if self._metric.is_distance else "its similarity to anything is 0"
            notify(f"{excerpt(texts[blank[0]])}{others} no tokens that the model knows, so {effect}.")
        if self._model and self._check_coverage:
            self._check_coverage = False  # the first texts tell whether the model suits them
            shares = self._model.coverage(texts[:_COVERAGE_SAMPLE])
            if len(poor := np.flatnonzero((shares > 0) & (shares <= 0.5))):
                notify(
                    f"The model knows only {shares[poor[0]]:.0%} of the tokens of {excerpt(texts[poor[0]])}, "
                    "and the others do not count in its scores."
                )


def _compare(
    a: Any, b: Any, metric: Metric, model: ModelLike | None, tokenizer: TokenizerLike | None, *, paired: bool
) -> float | Floats:
    left, left_is_one = _as_many(a)
    right, right_is_one = (None, False) if b is None and not paired else _as_many(b)
    other = left if right is None else right
    if paired and (left_is_one != right_is_one or _count_of(left) != _count_of(other)):
        raise PolysimError(
            f"Got {'one' if left_is_one else f'a list of {_count_of(left)}'} and "
            f"{'one' if right_is_one else f'a list of {_count_of(other)}'}. Give two texts or two lists of equal "
            "length, or use similarity_matrix for all against all."
        )
    if not (_count_of(left) and _count_of(other)):
        return np.zeros(0 if paired else (_count_of(left), _count_of(other)))
    if not paired:
        remedy = "Use an Index, dedupe or match, which keep only the best scores."
        check_fits(f"{_count_of(left):,} x {_count_of(other):,} scores", 4 * _count_of(left) * _count_of(other), remedy)
    if isinstance(left, list) != isinstance(other, list):
        raise PolysimError("Cannot compare a text with a vector. Encode the text first, with model.encode.")
    if isinstance(left, list):
        comparer = Comparer(metric, model, tokenizer, lambda: left + (right or []))
        scores = comparer.score(left, right, paired=paired)
    else:
        scores = _score_vectors(left, other, metric, paired)
    return float(scores[0]) if paired and left_is_one else scores


def _count_of(items: Any) -> int:
    return len(items) if isinstance(items, list) else int(items.shape[0])


def _as_many(given: Any) -> tuple[Any, bool]:
    """A list of texts or a matrix, and whether a single item was given."""
    if isinstance(given, str):
        return [given], True
    if hasattr(given, "tocsr"):
        from scipy.sparse import csr_array

        return csr_array(given.reshape(-1, given.shape[-1])), given.ndim == 1
    if is_table(given):
        given = _vectors_or_texts(given)
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise PolysimError(f"Expected a text, a vector or a list of them, not {excerpt(given)}.")
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        items: Any = given
    else:
        items = given.tolist() if hasattr(given, "tolist") else list(as_many(given))
        leaves = (leaf for item in items for leaf in (item if isinstance(item, Iterable) else [item]))
        if any(isinstance(item, str) for item in items) or not isinstance(next(leaves, ""), numbers.Number):
            return items, False
    try:
        matrix = np.asarray(items, np.float32 if getattr(items, "dtype", None) == np.float32 else np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(())
    if matrix.ndim not in (1, 2):
        raise PolysimError("Vectors must be lists of numbers, all of one length.")
    return np.atleast_2d(matrix), matrix.ndim == 1


def _vectors_or_texts(table: Any) -> Any:
    """A table of numbers has a vector in each row. Any other must have one column, of texts."""
    if not isinstance(table, Mapping):
        cells = np.asarray(table)
        if cells.dtype.kind in "biuf" or all(isinstance(cell, numbers.Number) for cell in cells.flat):
            return cells
    return as_many(table)


def _score_vectors(a: Rows, b: Rows, metric: Metric, paired: bool) -> Floats:
    if metric.on_tokens:
        raise PolysimError(f"{metric.name} compares tokens, so it needs texts. For vectors, use cosine or dot.")
    if a.shape[1] != b.shape[1]:
        raise PolysimError(
            f"Vectors of {a.shape[1]} and {b.shape[1]} numbers cannot be compared. Use one model for both."
        )
    if not all(np.isfinite(rows if isinstance(rows, np.ndarray) else rows.data).all() for rows in (a, b)):
        raise PolysimError("A vector has NaN or infinity in it. Mend or remove it.")
    if isinstance(a, np.ndarray) != isinstance(b, np.ndarray):
        a, b = (type(b)(a), b) if isinstance(a, np.ndarray) else (a, type(a)(b))
    return metric.score(a, b, paired)
