"""The kinds of pair that a model learns from together with names, and what each kind is trained for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from polysim._utils.types import Ints
from polysim.training.pairs.examples import SIZE_EXPONENT, Examples, pair_keys, shuffled

_SENTENCE_TOKENS = 2.5  # A file whose first texts are shorter than this, on average, is taken to list words.


@dataclass(frozen=True)
class Lesson:
    """How one kind of pair is trained.

    Attributes:
        share: How often its batches are drawn, in proportion to those of the other kinds.
        batch: The size of its batches, as a multiple of the option `batch_size`.
        contrast: The weight of the loss in picking each text's partner from the batch.
        pull: The weight of raising the pair's own cosine.
        push: The weight of lowering a cosine that is too high for a negative pair.
        anchor: The weight of staying near what the starting model gives.
        anchored_to: What each text stays near: its own vector, that of the pair's first text, or the mean of both.
        token_dropout: The share of a text's tokens that are left out.
        ngram_dropout: The share of a token's n-grams that are left out.
        meaning_rate: The learning rate of words and their n-grams, as a multiple of the option `alpha`.
        letter_rate: The same for letters.
        vote_rate: The same for the votes on what is a name.
    """

    share: float
    batch: float = 1
    contrast: float = 1
    pull: float = 0
    push: float = 0
    anchor: float = 1
    anchored_to: Literal["own", "first", "mean"] = "own"
    token_dropout: float = 0.27
    ngram_dropout: float = 0.1
    meaning_rate: float = 1.5
    letter_rate: float = 0.3
    vote_rate: float = 2


NAMES = Lesson(0.28, batch=2, pull=1, anchor=0, token_dropout=0, meaning_rate=0.1, letter_rate=0.6)
TRANSLATED_SENTENCES = Lesson(0.55, anchored_to="mean")
TRANSLATED_WORDS = Lesson(0.1, batch=1.5, anchored_to="mean")
PARAPHRASES = Lesson(0.03)
# Labelled matches in one script are taken to be two ways of writing one thing, of which the first is the usual one.
RESPELT_WORDS = Lesson(0.08, batch=1.5, contrast=0.3, pull=2, anchor=2, anchored_to="first")
RESPELT_SENTENCES = replace(RESPELT_WORDS, share=0.1, batch=1, contrast=0.2, pull=6, token_dropout=0, ngram_dropout=0)
NEGATIVES = Lesson(0.04, contrast=0, push=4, anchor=3, letter_rate=0, vote_rate=0)


class Batch(NamedTuple):
    pairs: Ints
    lesson: Lesson
    seed: int  # of its dropout, so that a resumed run drops the same


def sort_into_lessons(examples: Examples, lengths: Ints) -> dict[Lesson, list[Ints]]:
    """Return the groups of pairs of each kind. `lengths` has the number of tokens in each text."""
    groups: dict[Lesson, list[Ints]] = defaultdict(list)
    labelled = examples.labelled
    labelled_keys = pair_keys(labelled.pairs[~labelled.is_rating])
    for pairs in examples.groups:
        are_sentences = lengths[pairs[:, 0]].mean() >= _SENTENCE_TOKENS
        if np.not_equal(*examples.scripts[pairs.T]).mean() > 0.5:
            groups[TRANSLATED_SENTENCES if are_sentences else TRANSLATED_WORDS].append(pairs)
        elif np.isin(pair_keys(pairs), labelled_keys).all():
            groups[RESPELT_SENTENCES if are_sentences else RESPELT_WORDS].append(pairs)
        else:
            groups[PARAPHRASES].append(pairs)
    if (labelled.targets == 0).any():
        groups[NEGATIVES].append(labelled.pairs[labelled.targets == 0])
    return dict(groups)


def draw_batches(groups: dict[Lesson, list[Ints]], size: int, random: np.random.Generator) -> Iterator[Batch]:
    """Yield batches without end, each from one group."""
    streams = []
    chances: list[float] = []
    for lesson, its_groups in groups.items():
        weights = np.array([len(pairs) for pairs in its_groups]) ** SIZE_EXPONENT
        chances += list(lesson.share * weights / weights.sum())
        streams += [(lesson, shuffled(pairs, int(lesson.batch * size), random)) for pairs in its_groups]
    while True:
        lesson, stream = streams[random.choice(len(streams), p=np.divide(chances, sum(chances)))]
        yield Batch(next(stream), lesson, int(random.integers(2**63)))
