"""Which words drove a cosine, and what they matched."""

from typing import NamedTuple

import numpy as np

from polysim.errors import PolysimError
from polysim.loading import ModelLike, default_model, resolve
from polysim.models.calibration import ScriptPairs
from polysim.scoring.metrics import METRICS, Rows
from polysim.tokenization.tokenizer import TokenizerLike


class WordMatch(NamedTuple):
    """`contribution` is the word's part of the score. `match` is the other text's nearest word, if any is near."""

    word: str
    contribution: float
    match: str | None
    cosine: float


class Explanation(NamedTuple):
    """The words of each text, largest contribution first. The contributions of either add up to `score`."""

    score: float
    a: list[WordMatch]
    b: list[WordMatch]


_NEAR = 0.25  # unrelated words of the built-in model are seldom closer


def explain(a: str, b: str, *, model: ModelLike | None = None, tokenizer: TokenizerLike | None = None) -> Explanation:
    """Break the cosine of two texts down into their words."""
    if not isinstance(a, str) or not isinstance(b, str):
        raise PolysimError("explain takes two texts. For many pairs, call it on each.")
    resolved = resolve(default_model(tokenizer) if model is None else model, tokenizer, lambda: [a, b])
    (a_words, a_rows), (b_words, b_rows) = resolved.word_parts(a), resolved.word_parts(b)
    lengths = np.linalg.norm(a_rows.sum(axis=0)) * np.linalg.norm(b_rows.sum(axis=0))
    shares = METRICS["dot"].score(a_rows, b_rows, False) / (lengths or 1)
    cosines = METRICS["cosine"].score(a_rows, b_rows, False)
    cosine, script_pairs = shares.sum(keepdims=True).clip(-1, 1), ScriptPairs.of([a], [b], paired=False)
    script_pairs.check_shared(resolved.shares_space)
    score = script_pairs.calibrate(cosine.copy(), resolved).item()
    shares *= score / (cosine.item() or 1)
    return Explanation(
        score, _matches(a_words, b_words, shares, cosines), _matches(b_words, a_words, shares.T, cosines.T)
    )


def _matches(words: list[str], others: list[str], shares: Rows, cosines: Rows) -> list[WordMatch]:
    matches = []
    for word, share, row in zip(words, shares.sum(axis=1).tolist(), cosines, strict=True):
        best = float(row.max(initial=0))
        matches.append(WordMatch(word, share, others[row.argmax()] if best >= _NEAR else None, best))
    return sorted(matches, key=lambda match: -match.contribution)
