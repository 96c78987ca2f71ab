"""Breaks the cosine of two texts down into what each word adds, and finds each word's counterpart."""

from typing import NamedTuple

import numpy as np

from polysim.errors import PolysimError
from polysim.loading import ModelLike, default_model, resolve
from polysim.models.calibration import ScriptPairs
from polysim.scoring.metrics import METRICS, Rows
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
        score: The cosine of the two texts.
        a: The words of the first text, largest contribution first.
        b: The same for the second text.

    Example:
        >>> explanation = polysim.explain("red apples", "green apples")
        >>> abs(sum(word.contribution for word in explanation.a) - explanation.score) < 1e-6
        True
    """

    score: float
    a: list[WordMatch]
    b: list[WordMatch]


_NEAR = 0.25  # unrelated words of the built-in model are seldom closer


def explain(a: str, b: str, *, model: ModelLike | None = None, tokenizer: TokenizerLike | None = None) -> Explanation:
    """Break the cosine of two texts down into their words.

    Args:
        a: A text.
        b: The text to compare it with.
        model: As for `similarity`.
        tokenizer: As for `similarity`.

    Returns:
        The cosine, and for each word of either text, what it adds and which word it matches.

    Example:
        >>> [word.word for word in polysim.explain("red apples", "green apples").b]
        ['apples', 'green']
    """
    if not isinstance(a, str) or not isinstance(b, str):
        raise PolysimError("explain takes two texts. For many pairs, call it on each.")
    resolved = resolve(default_model(tokenizer) if model is None else model, tokenizer, lambda: [a, b])
    (a_words, a_rows), (b_words, b_rows) = resolved.word_parts(a), resolved.word_parts(b)
    lengths = np.linalg.norm(a_rows.sum(axis=0)) * np.linalg.norm(b_rows.sum(axis=0))
    shares = METRICS["dot"].score(a_rows, b_rows, False) / (lengths or 1)
    cosines = METRICS["cosine"].score(a_rows, b_rows, False)
    cosine = shares.sum(keepdims=True).clip(-1, 1)
    script_pairs = ScriptPairs.of([a], [b], paired=False)
    script_pairs.check_shared(resolved.shares_space)
    score = script_pairs.calibrate(cosine.copy(), resolved).item()
    shares *= score / (cosine.item() or 1)  # so that they still add up to the score after calibration
    return Explanation(
        score, _matches(a_words, b_words, shares, cosines), _matches(b_words, a_words, shares.T, cosines.T)
    )


def _matches(words: list[str], others: list[str], shares: Rows, cosines: Rows) -> list[WordMatch]:
    """Describe each word, given matrices with a row for each of `words` and a column for each of `others`."""
    matches = []
    for word, share, row in zip(words, shares.sum(axis=1).tolist(), cosines, strict=True):
        best = float(row.max(initial=0))
        matches.append(WordMatch(word, share, others[row.argmax()] if best >= _NEAR else None, best))
    return sorted(matches, key=lambda match: -match.contribution)
