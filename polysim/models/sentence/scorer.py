"""The scorer: a small network that reads two aligned texts word against word, and says how alike they are.

It is written once for NumPy, which scores, and for torch, which trains.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.errors import DamageError
from polysim.models.sentence.alignment import FEATURES, Alignment
from polysim.persistence import Saved

# The scorer's say grows from nothing to all between these cosines. Pairs below the first, which are nearly all those
# of a large matrix, need not be read.
LEAST_COSINE, _FULL_COSINE = 0.4, 0.48

_TRAITS, _RELATIONS, _HIDDEN, _SUMMARY = 64, 8, 64, 48  # the sizes of the layers
_CORRECTION_SCALE = 0.3
HIGHEST_UNEQUAL = 0.999  # only equal texts score 1
_KNEE = 0.95  # above this score the scale is squeezed, so that no correction carries a score past 1


class Scores(NamedTuple):
    """For each pair of texts, how alike they are in meaning, and the probability that they state the same thing."""

    meaning: Floats
    same: Floats


def weight_shapes(vector_size: int) -> dict[str, tuple[int, ...]]:
    """The name and shape of each of the network's arrays."""
    layers = {
        "traits": (vector_size, _TRAITS),
        "words": (FEATURES, _HIDDEN),
        "hidden": (_HIDDEN, _HIDDEN),
        "summary": (6 * _HIDDEN, _SUMMARY),
        "output": (_SUMMARY, 2),
    }
    biases = {f"{name}_bias": (shape[1],) for name, shape in layers.items()}
    return layers | biases | {"relations": (_TRAITS, _RELATIONS), "related": (_RELATIONS, _HIDDEN)}


def token_traits(weights: Mapping[str, Any], directions: Any, library: Any = np) -> Any:
    """Project tokens' unit vectors onto the learnt traits by which synonyms agree and opposites differ."""
    return library.tanh(directions @ weights["traits"] + weights["traits_bias"])


def run_network(
    weights: Mapping[str, Any],
    features: Any,
    shared_traits: Any,
    pool: Callable[[Any], list[Any]],
    cosines: Any,
    library: Any = np,
) -> tuple[Any, Any]:
    """Compute each pair's corrected cosine, and the log-odds that its texts state the same thing.

    Args:
        weights: The arrays of `weight_shapes`.
        features: A row for each word, from `align`.
        shared_traits: For each word, the product of its `token_traits` and its partner's.
        pool: Turns a row for each word into each text's weighted mean, sum and maximum.
        cosines: The cosine of each pair.
        library: `numpy` or `torch`, whichever the arrays belong to.
    """
    # The traits pass through only a few numbers, which keeps the network from learning texts by heart.
    relations = shared_traits @ weights["relations"]
    first_layer = library.vstack([weights["words"], weights["related"]])
    words = _layer(library.hstack([features, relations]), first_layer, weights["words_bias"])
    words = _layer(words, weights["hidden"], weights["hidden_bias"])
    mean, total, most = pool(words)
    texts = library.hstack([mean, total / 8, most])
    # The mean and the absolute difference of the two texts are the same whichever comes first.
    first, second = texts[0::2], texts[1::2]
    pairs = library.hstack([(first + second) / 2, abs(first - second)])
    summary = _layer(pairs, weights["summary"], weights["summary_bias"])
    output = summary @ weights["output"] + weights["output_bias"]
    return cosines + _fade(cosines) * _CORRECTION_SCALE * output[:, 0], output[:, 1]


@dataclass(frozen=True, eq=False)
class Scorer:
    """A trained network. `weights` has the arrays of `weight_shapes`."""

    weights: dict[str, Floats]

    def score(self, alignment: Alignment, traits: Floats, cosines: Floats) -> Scores:
        """Score aligned pairs of texts that are not equal. `traits` has the `token_traits` of every token."""

        def pool(words: Floats) -> list[Floats]:
            return _pool(words, alignment.shares, alignment.lengths)

        shared_traits = traits.take(alignment.tokens, axis=0) * traits.take(alignment.partners, axis=0)
        meaning, log_odds = run_network(self.weights, alignment.features, shared_traits, pool, cosines)
        room = HIGHEST_UNEQUAL - _KNEE
        meaning = np.where(meaning > _KNEE, _KNEE + room * np.tanh((meaning - _KNEE) / room), meaning.clip(min=-1))
        same = HIGHEST_UNEQUAL * (1 + np.tanh(log_odds / 2)) / 2  # the sigmoid, in a form that cannot overflow
        return Scores(meaning, same * _fade(cosines))

    def to_saved(self) -> Saved:
        return Saved("scorer", arrays=dict(self.weights))

    @classmethod
    def from_saved(cls, saved: Saved, vector_size: int) -> Self:
        weights = {name: saved.array(name, "float32", shape) for name, shape in weight_shapes(vector_size).items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise DamageError("its scorer has weights that are not numbers")
        return cls(weights)


def _layer(inputs: Any, matrix: Any, bias: Any) -> Any:
    """Apply a linear layer and a ReLU. It works in place, since new arrays would take longer than the sums."""
    outputs = inputs @ matrix
    outputs += bias
    return np.maximum(outputs, 0, out=outputs) if isinstance(outputs, np.ndarray) else outputs.relu_()


def _fade(cosines: Any) -> Any:
    return ((cosines - LEAST_COSINE) / (_FULL_COSINE - LEAST_COSINE)).clip(0, 1)


def _pool(words: Floats, shares: Floats, lengths: Ints) -> list[Floats]:
    """Return each text's weighted mean, sum and maximum of its words' rows."""
    pooled = np.empty((3, len(lengths), words.shape[1]), np.float32)
    starts = lengths.cumsum() - lengths
    # Texts of one length are pooled together, which is several times faster than `reduceat`.
    for length in np.unique(lengths).tolist():
        texts = np.flatnonzero(lengths == length)
        at = np.arange(length)[:, None] + starts[texts]
        rows = words.take(at, axis=0)
        pooled[:, texts] = np.einsum("wt,wtk->tk", shares[at], rows), rows.sum(axis=0), rows.max(axis=0)
    return list(pooled)
