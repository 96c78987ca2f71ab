"""Measures what adapting a model does, on rows that it is not trained on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from polysim._utils.progress import say
from polysim._utils.types import Floats, Ints
from polysim.corpus.labels import LEAST_MATCH
from polysim.errors import notify
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs
from polysim.models.sentence.model import SentenceModel
from polysim.models.sentence.pair_scoring import PairScorer
from polysim.training.pairs.examples import Examples, pair_keys

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 10, 2000
_FEWEST_PAIRS = 3 * _FEWEST_HELD_OUT
_NOTABLE_FALL = 0.02
_MEASURES = {
    "spearman": "Spearman correlation with the ratings",
    "auc": "matches ranked above negatives (AUC)",
    "accuracy": "partner ranked first",
    "match_cosine": "mean cosine of matches",
    "negative_cosine": "mean cosine of negatives",
}


@dataclass(frozen=True)
class Split:
    """The pairs to measure on, and those to train on for that measurement.

    Attributes:
        test: The pairs to measure on.
        training: The other pairs, or None if none could be spared, so that `test` is what the model trains on.
        shares_texts: Whether a text of `test` is trained on, with any partner.
    """

    test: Examples
    training: Examples | None
    shares_texts: bool

    @classmethod
    def of(cls, examples: Examples, share: float, seed: int) -> Self:
        """Hold out about this share of the pairs, if possible such that none of their texts is trained on."""
        random = np.random.default_rng(seed)
        pairs = examples.distinct_pairs()
        if len(pairs) < _FEWEST_PAIRS:
            return cls(examples, None, shares_texts=True)
        wanted = int(np.clip(share * len(pairs), _FEWEST_HELD_OUT, _MOST_HELD_OUT))
        is_held = _choose_whole_components(pairs, len(examples.texts), wanted, random)
        shares_texts = bool(2 * is_held.sum() < wanted)
        if shares_texts:  # A few texts tie most rows together, as the answers of a FAQ do.
            is_held = random.permutation(len(pairs)) < wanted
        held = pair_keys(pairs[is_held])
        test = examples.keeping(lambda rows: np.isin(pair_keys(rows), held), examples.plain[:0])
        plain = np.setdiff1d(examples.plain, pairs[is_held])
        return cls(test, examples.keeping(lambda rows: ~np.isin(pair_keys(rows), held), plain), shares_texts)

    def report(self, before: SentenceModel, after: SentenceModel, verbose: bool | None) -> dict[str, Any]:
        """Print the scores of two models on `test`, and return them."""
        count = len(self.test.distinct_pairs())
        old, new = _scores(before, self.test), _scores(after, self.test)
        if self.training is None:
            say(f"too few pairs to hold any out; on the {count:,} that were trained on, before and after:", verbose)
        else:
            sharing = ", whose texts are in other pairs too" if self.shares_texts else ""
            say(f"on {count:,} held-out pairs{sharing}, before and after adapting:", verbose)
        for name in old:
            say(f"  {_MEASURES[name]:<38}{old[name]:6.3f} -> {new[name]:6.3f}", verbose)
        for name in ("spearman", "auc", "accuracy"):
            if name in old and new[name] < old[name] - _NOTABLE_FALL:
                notify(
                    f"Adapting lowered a score on {count:,} pairs from {old[name]:.3f} to {new[name]:.3f} "
                    f"({_MEASURES[name]}). Add rows, or lower alpha or epochs."
                )
        is_held_out = self.training is not None
        return {"pairs": count, "held_out": is_held_out, "shares_texts": self.shares_texts, "before": old, "after": new}


def _choose_whole_components(pairs: Ints, texts: int, wanted: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Choose about `wanted` pairs, such that none of them shares a text with a pair that is not chosen."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(texts, texts))
    components = connected_components(graph, directed=False)[1][pairs[:, 0]]
    sizes = np.bincount(components)
    order = random.permutation(np.flatnonzero((sizes > 0) & (sizes <= wanted)))
    return np.isin(components, order[sizes[order].cumsum() <= wanted])


def _scores(model: SentenceModel, test: Examples) -> dict[str, float]:
    """Return the model's score by each of `_MEASURES` that can be computed from these pairs."""
    scores = {}
    labelled = test.labelled
    cosines = pair_cosines(model, test, labelled.pairs)
    meanings = cosines  # what `similarity` gives by default
    if model.scorer and len(labelled):
        scorer = PairScorer.of(model, test.texts_at(labelled.pairs.ravel()))
        meanings = scorer.score(np.arange(2 * len(labelled)).reshape(-1, 2), cosines, "meaning")
    ratings = labelled.targets[labelled.is_rating]
    if len(np.unique(ratings)) > 1:
        rated = meanings[labelled.is_rating]
        scores["spearman"] = np.corrcoef(rankdata(rated), rankdata(ratings))[0, 1] if np.ptp(rated) else 0
    is_negative = ~labelled.is_rating & (labelled.targets == 0)
    matches, negatives = meanings[~labelled.is_rating & (labelled.targets >= LEAST_MATCH)], meanings[is_negative]
    if len(matches) and len(negatives):
        scores["auc"] = (np.sign(matches[:, None] - negatives).mean() + 1) / 2
    unlabelled = test.pairs[~np.isin(pair_keys(test.pairs), pair_keys(labelled.pairs))]
    if len(np.unique(unlabelled[:, 1])) > 1:
        scores["accuracy"] = _partner_accuracy(model, test, np.unique(unlabelled, axis=0))
    if len(test.pairs):
        scores["match_cosine"] = pair_cosines(model, test, test.pairs).mean()
    if len(negatives):
        scores["negative_cosine"] = cosines[is_negative].mean()
    return {name: round(float(score), 4) for name, score in scores.items()}


def pair_cosines(model: Model, examples: Examples, pairs: Ints) -> Floats:
    """Return the cosines of the pairs as `similarity` gives them, calibrated across languages."""
    if not len(pairs):
        return np.empty(0, np.float32)
    first, second = map(examples.texts_at, pairs.T)
    cosines = (model.encode(first) * model.encode(second)).sum(axis=1)
    return ScriptPairs.of(first, second, paired=True).calibrate(cosines, model)


def _partner_accuracy(model: Model, examples: Examples, pairs: Ints) -> float:
    """Return how often the nearest of all the second texts is a partner of the first text."""
    queries, candidates = np.unique(pairs[:, 0]), np.unique(pairs[:, 1])
    cosines = model.encode(examples.texts_at(queries)) @ model.encode(examples.texts_at(candidates)).T
    cosines[queries[:, None] == candidates] = -np.inf  # A text that is on both sides must not find itself.
    found = np.column_stack([queries, candidates[cosines.argmax(axis=1)]])
    return float(np.isin(pair_keys(found), pair_keys(pairs)).mean())
