"""Scores for texts or vectors: one pair, many pairs, or all against all."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polysim._utils.memory import check_fits
from polysim._utils.types import Floats
from polysim.compare.comparer import Comparer
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt
from polysim.loading import ModelLike
from polysim.scoring.metrics import METRICS, Metric, Rows, get_metric
from polysim.tokenization.inputs import as_many, is_table
from polysim.tokenization.tokenizer import TokenizerLike

One: TypeAlias = str | Sequence[float]  # a text or a vector
Many: TypeAlias = Iterable[Text] | Iterable[Sequence[float] | Floats] | ArrayLike
Array: TypeAlias = NDArray[np.generic]  # one vector or many, which its type does not tell


@overload
def similarity(  # type: ignore[overload-overlap]  # a string is also an iterable of strings
    a: One, b: One, *, model: ModelLike | None = ..., metric: str | None = ..., tokenizer: TokenizerLike | None = ...
) -> float: ...
@overload
def similarity(
    a: Array,
    b: Array,
    *,
    model: ModelLike | None = ...,
    metric: str | None = ...,
    tokenizer: TokenizerLike | None = ...,
) -> float | Floats: ...
@overload
def similarity(
    a: Many, b: Many, *, model: ModelLike | None = ..., metric: str | None = ..., tokenizer: TokenizerLike | None = ...
) -> Floats: ...
def similarity(
    a: Many,
    b: Many,
    *,
    model: ModelLike | None = None,
    metric: str | None = None,
    tokenizer: TokenizerLike | None = None,
) -> float | Floats:
    """Score how alike two texts or two vectors are, or each pair from two lists of equal length.

    With the built-in model, a score means the same in one language and across languages.

    Args:
        a: A text or a vector, or a list of texts, token lists or vectors.
        b: What to compare it with, in the same form.
        model: A `Model`, anything that `load` opens, or "bow" or "tfidf", which are fitted on these texts. By default
            it is the built-in model, or "bow" if a tokenizer is given or the metric compares tokens.
        metric: "meaning", which reads the texts word against word; "same", the probability that they state the same
            thing; "cosine" or "dot" on vectors; or "jaccard", "dice" or "ochiai" on tokens. By default it is "meaning"
            if the model has a scorer, as the built-in one does, and otherwise "cosine".
        tokenizer: How "bow" and "tfidf" split the texts. The default is "ngram".

    Returns:
        A float for one pair, or an array with a score for each pair. Higher is more alike.

    Example:
        >>> polysim.similarity("I like cats.", "猫が好きです。") > polysim.similarity("I like cats.", "It is raining.")
        True
        >>> polysim.similarity([[1, 0], [1, 0]], [[2, 0], [0, 2]])
        array([1., 0.])
    """
    return _compare(a, b, get_metric(metric, distance=False) if metric else None, model, tokenizer, paired=True)


@overload
def distance(  # type: ignore[overload-overlap]
    a: One, b: One, *, model: ModelLike | None = ..., metric: str = ..., tokenizer: TokenizerLike | None = ...
) -> float: ...
@overload
def distance(
    a: Array, b: Array, *, model: ModelLike | None = ..., metric: str = ..., tokenizer: TokenizerLike | None = ...
) -> float | Floats: ...
@overload
def distance(
    a: Many, b: Many, *, model: ModelLike | None = ..., metric: str = ..., tokenizer: TokenizerLike | None = ...
) -> Floats: ...
def distance(
    a: Many,
    b: Many,
    *,
    model: ModelLike | None = None,
    metric: str = "euclidean",
    tokenizer: TokenizerLike | None = None,
) -> float | Floats:
    """Measure how far apart two texts or two vectors are, or each pair from two lists of equal length.

    Args:
        a: A text or a vector, or a list of texts, token lists or vectors.
        b: What to compare it with, in the same form.
        model: As for `similarity`.
        metric: "euclidean" or "manhattan".
        tokenizer: As for `similarity`.

    Returns:
        A float for one pair, or an array with a distance for each pair. Lower is more alike.

    Example:
        >>> polysim.distance([0, 0], [3, 4])
        5.0
    """
    return _compare(a, b, get_metric(metric, distance=True), model, tokenizer, paired=True)


def similarity_matrix(
    a: Many,
    b: Many | None = None,
    *,
    model: ModelLike | None = None,
    metric: str | None = None,
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """Score how alike each text or vector of one list is to each of another.

    Args:
        a: A list of texts, token lists or vectors.
        b: The list to compare it with. By default it is `a` itself.
        model: As for `similarity`.
        metric: As for `similarity`.
        tokenizer: As for `similarity`.

    Returns:
        A matrix with a row for each item of `a` and a column for each item of `b`.

    Example:
        >>> polysim.similarity_matrix(["cat", "rain"], ["雨", "猫", "책"]).argmax(axis=1)
        array([1, 0])
    """
    return np.asarray(
        _compare(a, b, get_metric(metric, distance=False) if metric else None, model, tokenizer, paired=False)
    )


def distance_matrix(
    a: Many,
    b: Many | None = None,
    *,
    model: ModelLike | None = None,
    metric: str = "euclidean",
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """Measure how far each text or vector of one list is from each of another.

    Args:
        a: A list of texts, token lists or vectors.
        b: The list to compare it with. By default it is `a` itself.
        model: As for `similarity`.
        metric: "euclidean" or "manhattan".
        tokenizer: As for `similarity`.

    Returns:
        A matrix with a row for each item of `a` and a column for each item of `b`.

    Example:
        >>> polysim.distance_matrix([[0, 0], [3, 4]])
        array([[0., 5.],
               [5., 0.]])
    """
    return np.asarray(_compare(a, b, get_metric(metric, distance=True), model, tokenizer, paired=False))


def _compare(
    a: Many,
    b: Many | None,
    metric: Metric | None,
    model: ModelLike | None,
    tokenizer: TokenizerLike | None,
    *,
    paired: bool,
) -> float | Floats:
    left, left_is_one = _as_batch(a)
    right, right_is_one = (left, False) if b is None and not paired else _as_batch(b)
    left_count, right_count = (len(side) if isinstance(side, list) else side.shape[0] for side in (left, right))
    if paired and (left_is_one != right_is_one or left_count != right_count):
        raise PolysimError(
            f"Got {'one' if left_is_one else f'a list of {left_count}'} and "
            f"{'one' if right_is_one else f'a list of {right_count}'}. Give two texts or two lists of equal "
            "length, or use similarity_matrix for all against all."
        )
    if not (left_count and right_count):
        return np.zeros(0 if paired else (left_count, right_count))
    if not paired:
        remedy = "Use an Index, dedupe or match, which keep only the best scores."
        check_fits(f"{left_count:,} x {right_count:,} scores", 4 * left_count * right_count, remedy)
    if isinstance(left, list) != isinstance(right, list):
        raise PolysimError("Cannot compare a text with a vector. Encode the text first, with model.encode.")
    if isinstance(left, list):
        others = None if b is None else right
        comparer = Comparer(metric, model, tokenizer, lambda: left + (others or []))
        scores = comparer.score(left, others, paired=paired)
    else:
        scores = _score_vectors(left, right, metric or METRICS["cosine"], paired)
    return float(scores[0]) if paired and left_is_one else scores


def _as_batch(given: Any) -> tuple[Any, bool]:
    """Return what the user gave as a list of texts or a matrix of vectors, and whether it was a single one."""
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
        values = chain.from_iterable(item if isinstance(item, Iterable) else [item] for item in items)
        if any(isinstance(item, str) for item in items) or not isinstance(next(values, ""), numbers.Number):
            return items, False
    try:
        matrix = np.asarray(items, np.float32 if getattr(items, "dtype", None) == np.float32 else np.float64)
    except (TypeError, ValueError):
        matrix = None
    if matrix is None or matrix.ndim not in (1, 2):
        raise PolysimError("Vectors must be lists of numbers, all of one length.")
    return np.atleast_2d(matrix), matrix.ndim == 1


def _vectors_or_texts(table: Any) -> Any:
    """Return the rows of a table of numbers as vectors, or else the texts in the table's only column."""
    if not isinstance(table, Mapping):
        cells = np.asarray(table)
        if cells.dtype.kind in "biuf" or all(isinstance(cell, numbers.Number) for cell in cells.flat):
            return cells
    return as_many(table)


def _score_vectors(a: Rows, b: Rows, metric: Metric, paired: bool) -> Floats:
    if metric.on_tokens or metric.needs_scorer:
        raise PolysimError(f"{metric.name} compares tokens, so it needs texts. For vectors, use cosine or dot.")
    if a.shape[1] != b.shape[1]:
        raise PolysimError(
            f"Vectors of {a.shape[1]} and {b.shape[1]} numbers cannot be compared. Use one model for both."
        )
    if not all(np.isfinite(rows if isinstance(rows, np.ndarray) else rows.data).all() for rows in (a, b)):
        raise PolysimError("A vector has NaN or infinity in it. Mend or remove it.")
    if isinstance(a, np.ndarray) != isinstance(b, np.ndarray):
        sparse_type = type(b if isinstance(a, np.ndarray) else a)
        a, b = sparse_type(a), sparse_type(b)
    return metric.score(a, b, paired)
