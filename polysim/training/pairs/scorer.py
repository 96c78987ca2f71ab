"""Fits a sentence model's scorer to labelled and rated pairs. The model's token vectors stay as they are."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from polysim._utils.progress import Progress
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.labels import LEAST_MATCH
from polysim.corpus.token_ids import TokenIds
from polysim.models.calibration import scripts_of
from polysim.models.sentence.alignment import MOST_TOKENS, Alignment, EmbeddedTexts, align
from polysim.models.sentence.model import SentenceModel
from polysim.models.sentence.scorer import Scorer, run_network, token_traits, weight_shapes
from polysim.training.pairs.examples import Examples, LabelledPairs

FEWEST_PAIRS = 20

_BATCH_SIZE = 192
_FEWEST_STEPS = 60
_PAIRS_AT_A_TIME = 4096
_LEARNING_RATE, _ADAPTING_RATE = 4e-3, 5e-4
_DECAY = 0.05  # of the weights towards zero or, in adapting, towards where they started
_RATING_WEIGHT, _HINGE_WEIGHT, _RATING_AS_LABEL_WEIGHT = 40, 48, 0.3
_LOWEST_MATCH = (0.75, 0.93)  # the meaning of a match should reach its cosine, taken within these bounds
# The meaning that a negative should stay under, for texts of these lengths. One word changes less of a longer text.
_NEGATIVE_LENGTHS, _HIGHEST_NEGATIVE = (8, 24), (0.5, 0.75)
_SAME_RATINGS = (0.7, 0.95)  # between these, a rated pair goes from not stating the same thing to stating it


@dataclass(frozen=True)
class AlignedPairs:
    """Labelled pairs whose words are aligned once, since training does not change the alignment."""

    directions: torch.Tensor
    alignment: Alignment
    words: Ragged  # for each text of each pair, its rows in `alignment`
    cosines: Floats
    labelled: LabelledPairs

    @classmethod
    def of(cls, model: SentenceModel, corpus: TokenIds, scripts: Ints, labelled: LabelledPairs) -> Self:
        texts = EmbeddedTexts.of(model, corpus, scripts)
        cosines, parts = [], []
        for pairs in np.array_split(labelled.pairs, math.ceil(len(labelled) / _PAIRS_AT_A_TIME)):
            cosines.append(texts.cosines(pairs, model))
            part = align(texts, pairs, cosines[-1])
            parts.append(part._replace(features=part.features.astype(np.float16)))
        alignment = Alignment(*map(np.concatenate, zip(*parts, strict=True)))
        words = Ragged.from_lengths(np.arange(len(alignment.tokens)), alignment.lengths)
        return cls(torch.from_numpy(texts.directions), alignment, words, np.concatenate(cosines), labelled)

    def run(self, weights: dict[str, torch.Tensor], rows: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        """Run the network on some of the pairs."""
        words = self.words.take_pairs(rows)
        alignment, at = self.alignment, words.values
        used, places = np.unique(np.concatenate([alignment.tokens[at], alignment.partners[at]]), return_inverse=True)
        traits = token_traits(weights, self.directions[torch.from_numpy(used)], torch)
        own, partners = traits.index_select(0, torch.from_numpy(places)).chunk(2)
        texts, shares = torch.from_numpy(words.row_numbers()), torch.from_numpy(alignment.shares[at])

        def pool(hidden: torch.Tensor) -> list[torch.Tensor]:
            zeros = torch.zeros(len(words), hidden.shape[1])
            most = torch.segment_reduce(hidden, "max", lengths=torch.from_numpy(words.lengths))
            return [zeros.index_add(0, texts, hidden * shares[:, None]), zeros.index_add(0, texts, hidden), most]

        features, cosines = torch.from_numpy(alignment.features[at]).float(), torch.from_numpy(self.cosines[rows])
        # Only labels shape the traits. With ratings too, they learn the rated texts by heart and carry over less well.
        is_rated = torch.from_numpy(self.labelled.is_rating[rows].repeat(2).repeat(words.lengths))[:, None]
        shared = own * partners
        return run_network(weights, features, torch.where(is_rated, shared.detach(), shared), pool, cosines, torch)


def usable_pairs(examples: Examples, lengths: Ints) -> LabelledPairs | None:
    """Return the pairs that a scorer can learn from, or None if they are too few or all alike.

    Pairs without a label count as matches. `lengths` has the number of tokens in each text.
    """
    labelled, matches = examples.labelled, examples.without_labelled_matches().pairs[: len(examples.labelled)]
    every = LabelledPairs(
        np.concatenate([labelled.pairs, matches]),
        np.concatenate([labelled.targets, np.ones(len(matches), np.float32)]),
        np.concatenate([labelled.is_rating, np.zeros(len(matches), bool)]),
    )
    is_readable = (lengths > 0) & (lengths <= MOST_TOKENS)
    usable = every.take(is_readable[every.pairs[:, 0]] & is_readable[every.pairs[:, 1]])
    is_match = usable.targets >= LEAST_MATCH
    return usable if len(usable) >= FEWEST_PAIRS and is_match.any() and not is_match.all() else None


def fit_scorer(
    model: SentenceModel, examples: Examples, corpus: TokenIds, epochs: int, seed: int, verbose: bool | None
) -> Scorer | None:
    """Train a scorer for `model`, going on from its own if it has one. Without enough to learn from, return its own.

    `corpus` has the tokens of `examples.texts`.
    """
    labelled = usable_pairs(examples, corpus.rows.lengths)
    if labelled is None:
        return model.scorer
    texts, pairs = np.unique(labelled.pairs, return_inverse=True)
    labelled = LabelledPairs(pairs.reshape(-1, 2), labelled.targets, labelled.is_rating)
    own_corpus = corpus.with_rows(corpus.rows.take(texts))
    aligned = AlignedPairs.of(model, own_corpus, scripts_of(examples.texts_at(texts)), labelled)
    steps = max(_FEWEST_STEPS, epochs * len(labelled) // _BATCH_SIZE)
    return _descend(aligned, model.scorer, steps, np.random.default_rng(seed), verbose)


def _descend(
    aligned: AlignedPairs, start: Scorer | None, steps: int, random: np.random.Generator, verbose: bool | None
) -> Scorer:
    """Train with Adam. It is written out because importing torch's optimisers takes longer than a small run."""
    initial = start.weights if start else _random_weights(aligned.directions.shape[1], random)
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in initial.items()}
    anchors = [weight.detach() * bool(start) for weight in weights.values()]
    means, squares = ([torch.zeros_like(weight) for weight in weights.values()] for _ in range(2))
    chances = _sampling_chances(aligned.labelled.is_rating).cumsum()
    with Progress("fitting the scorer", "steps", steps, verbose=verbose) as progress:
        for step in range(1, steps + 1):
            rows = chances.searchsorted(random.random(_BATCH_SIZE) * chances[-1])
            gradients = torch.autograd.grad(_loss(aligned, weights, rows), list(weights.values()))
            warm_up_and_decay = min(10 * step / steps, (1 - step / (steps + 1)) / 0.9)
            rate = (_ADAPTING_RATE if start else _LEARNING_RATE) * warm_up_and_decay
            with torch.no_grad():
                for weight, gradient, mean, square, anchor in zip(
                    weights.values(), gradients, means, squares, anchors, strict=True
                ):
                    mean.lerp_(gradient, 0.1)
                    square.lerp_(gradient.square(), 0.01)
                    spread = (square / (1 - 0.99**step)).sqrt_().add_(1e-8)
                    weight.lerp_(anchor, rate * _DECAY).addcdiv_(mean, spread, value=-rate / (1 - 0.9**step))
            progress.advance(1)
        progress.say(f"fitted the scorer on {len(aligned.labelled):,} pairs")
    return Scorer({name: weight.detach().numpy() for name, weight in weights.items()})


def _loss(aligned: AlignedPairs, weights: dict[str, torch.Tensor], rows: Ints) -> torch.Tensor:
    """Fit the meaning to ratings, keep it on the right side of a bound for labels, and fit "same" to both.

    The two outputs are separate because people rate a sentence and its negation as related, though not the same.
    """
    meaning, log_odds = aligned.run(weights, rows)
    targets, is_rating = (
        torch.from_numpy(array[rows]) for array in (aligned.labelled.targets, aligned.labelled.is_rating)
    )
    longer = aligned.alignment.lengths.reshape(-1, 2)[rows].max(axis=1)
    ceilings = torch.from_numpy(np.interp(longer, _NEGATIVE_LENGTHS, _HIGHEST_NEGATIVE)).float()
    floors = torch.from_numpy(aligned.cosines[rows]).clamp(*_LOWEST_MATCH)
    is_match = targets >= LEAST_MATCH
    # NLI's neutral, with a target of 0.5, is not the same but may well be near.
    beyond_bound = torch.where(is_match, floors - meaning, (meaning - ceilings) * (targets == 0)).relu()
    meaning_loss = torch.where(is_rating, _RATING_WEIGHT * (meaning - targets) ** 2, _HINGE_WEIGHT * beyond_bound**2)
    low, high = _SAME_RATINGS
    same = torch.where(is_rating, ((targets - low) / (high - low)).clamp(0, 1), is_match.float())
    same_weights = torch.where(is_rating, _RATING_AS_LABEL_WEIGHT, 1.0)
    return meaning_loss.mean() + functional.binary_cross_entropy_with_logits(log_odds, same, same_weights)


def _sampling_chances(is_rating: NDArray[np.bool_]) -> Floats:
    """Weigh the pairs so that the rarer of ratings and labels is not drowned by the other."""
    return np.bincount(is_rating, minlength=2)[is_rating.astype(int)] ** -0.5  # type: ignore[no-any-return]


def _random_weights(vector_size: int, random: np.random.Generator) -> dict[str, Floats]:
    """Start with small weights, and with an output of zero, so that the meaning is the cosine at first."""
    weights = {}
    for name, shape in weight_shapes(vector_size).items():
        # The traits are computed from unit vectors, whose numbers are far smaller than the other layers' inputs.
        scale = 0.5 if name == "traits" else 0 if name == "output" or len(shape) == 1 else (3 * shape[0]) ** -0.5
        weights[name] = (scale * random.standard_normal(shape)).astype(np.float32)
    return weights
