"""Breaks the score of two texts down into what each word adds, and says in which words they differ."""

from typing import NamedTuple

import numpy as np

from polysim.compare.comparer import Comparer
from polysim.compare.differences import Difference, find_differences, find_swap
from polysim.errors import PolysimError
from polysim.loading import ModelLike, default_model, resolve
from polysim.models.calibration import ScriptPairs
from polysim.scoring.metrics import METRICS, Rows, get_metric
from polysim.tokenization.tokenizer import TokenizerLike


class WordMatch(NamedTuple):
    """One word of an `Explanation`.

    Attributes:
        word: The word, as the model splits the text.
        contribution: The word's part of the score.
        match: The nearest word of the other text, or None if none is near.
        cosine: The cosine of this word and that nearest word.

    Example:
        >>> top = polysim.explain("red apples", "green apples").a[0]
        >>> top.word, top.match
        ('apples', 'apples')
    """

    word: str
    contribution: float
    match: str | None
    cosine: float


class Explanation(NamedTuple):
    """What `explain` returns. The contributions of either text's words add up to `score`.

    Attributes:
        score: The score of the two texts, as `similarity` gives it.
        a: The words of the first text, largest contribution first.
        b: The same for the second text.
        differences: The words that have no counterpart in the other text, or an opposite one.

    Example:
        >>> explanation = polysim.explain("red apples", "green apples")
        >>> abs(sum(word.contribution for word in explanation.a) - explanation.score) < 1e-6
        True
    """

    score: float
    a: list[WordMatch]
    b: list[WordMatch]
    differences: list[Difference]


_NEAR = 0.25  # unrelated words of the built-in model are seldom closer


def explain(
    a: str, b: str, *, model: ModelLike | None = None, metric: str | None = None, tokenizer: TokenizerLike | None = None
) -> Explanation:
    """Break the score of two texts down into their words, and find the words in which they differ.

    Args:
        a: A text.
        b: The text to compare it with.
        model: As for `similarity`.
        metric: "meaning", "same" or "cosine". The default is that of `similarity`.
        tokenizer: As for `similarity`.

    Returns:
        The score, the differences, and for each word of either text, what it adds and which word it matches.

    Example:
        >>> [word.word for word in polysim.explain("red apples", "green apples").b]
        ['apples', 'green']
    """
    if not isinstance(a, str) or not isinstance(b, str):
        raise PolysimError("explain takes two texts. For many pairs, call it on each.")
    resolved = resolve(default_model(tokenizer) if model is None else model, tokenizer, lambda: [a, b])
    comparer = Comparer(get_metric(metric) if metric else None, resolved, None, list, notify_of_unknown_words=False)
    if not (comparer.metric.needs_scorer or comparer.metric.name == "cosine"):
        raise PolysimError(f"A score by {metric} cannot be explained. Use the metric meaning, same or cosine.")
    (a_words, a_rows), (b_words, b_rows) = resolved.word_parts(a), resolved.word_parts(b)
    lengths = np.linalg.norm(a_rows.sum(axis=0)) * np.linalg.norm(b_rows.sum(axis=0))
    shares = METRICS["dot"].score(a_rows, b_rows, False) / (lengths or 1)
    cosines = METRICS["cosine"].score(a_rows, b_rows, False)
    differences = find_differences(resolved, (a_words, b_words), (a_rows, b_rows))
    if comparer.metric.needs_scorer:
        score = comparer.score([a], [b], paired=True).item()
        same = Comparer(METRICS["same"], resolved, None, list, notify_of_unknown_words=False)
        if score == 1:  # the texts are equal but for spacing
            differences = []
        elif not differences and same.score([a], [b], paired=True).item() < 0.5:
            differences = find_swap(resolved.tokens(a), resolved.tokens(b))
    else:
        script_pairs = ScriptPairs.of([a], [b], paired=False)
        script_pairs.check_shared(resolved.shares_space)
        score = script_pairs.calibrate(shares.sum(keepdims=True).clip(-1, 1), resolved).item()
    shares *= score / (shares.sum() or 1)  # each word keeps its share of the cosine, and they add up to the score
    return Explanation(
        score,
        _matches(a_words, b_words, shares, cosines),
        _matches(b_words, a_words, shares.T, cosines.T),
        differences,
    )


def _matches(words: list[str], others: list[str], shares: Rows, cosines: Rows) -> list[WordMatch]:
    """Describe each word, given matrices with a row for each of `words` and a column for each of `others`."""
    matches = []
    for word, share, row in zip(words, shares.sum(axis=1).tolist(), cosines, strict=True):
        best = float(row.max(initial=0))
        matches.append(WordMatch(word, share, others[row.argmax()] if best >= _NEAR else None, best))
    return sorted(matches, key=lambda match: -match.contribution)
