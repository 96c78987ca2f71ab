"""What `pairs` learns from: distinct texts, the pairs among them with any labels, and batches of these."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats, Ints
from polysim.corpus.labelled_pairs import Example, LabelledPair
from polysim.corpus.labels import LEAST_MATCH
from polysim.corpus.token_ids import Text
from polysim.languages import SCRIPT_NAMES, link_name, main_script
from polysim.training.job import Job

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])\s*")
SIZE_EXPONENT = 0.7  # Files are drawn by this power of their size, so that a huge one does not drown the rest.
_FILES_IN_BATCH = 2  # Texts of one file are harder to tell apart, and so they teach more.
_SENTENCE_TOKENS = 4  # Shorter texts are taken to be dictionary entries.
_PLENTY = 5000  # translations between two scripts, from which some can be set aside
_MOST_SET_ASIDE = 400
_PLAIN_PER_PAIR = 2  # plain sentences in a batch, for each pair


@dataclass(frozen=True)
class LabelledPairs:
    """Every pair that came with a label or a rating, or from a triplet.

    Attributes:
        pairs: An (n, 2) array of indices into `Examples.texts`.
        targets: How alike each pair is, from 0 to 1. A label is 0 or 1, or 0.5 for NLI's neutral.
        is_rating: Whether each target is a rating, as opposed to a label.
    """

    pairs: Ints
    targets: Floats
    is_rating: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def has_mismatches(self) -> bool:
        return bool((self.targets < LEAST_MATCH).any())

    def summary(self) -> str:
        ratings, matches = self.is_rating.sum(), (self.targets >= LEAST_MATCH).sum()
        return f"{len(self) - ratings:,} labelled and {ratings:,} rated pairs; {matches:,} of them match"

    def take(self, rows: NDArray[np.bool_]) -> "LabelledPairs":
        return LabelledPairs(self.pairs[rows], self.targets[rows], self.is_rating[rows])


@dataclass(frozen=True)
class Examples:
    """The training data, as indices into `texts`.

    Attributes:
        texts: Each distinct text.
        scripts: The script of each text, or "" if it has no letters.
        groups: For each file, an (n, 2) array of its matches: the pairs that mean the same, labelled so or not.
        plain: The sentences that came without a partner.
        labelled: The pairs with a label or a rating, whether they match or not.
    """

    texts: list[Text]
    scripts: NDArray[np.str_]
    groups: list[Ints]
    plain: Ints
    labelled: LabelledPairs

    @classmethod
    def collect(cls, files: Iterable[Iterable[Example]]) -> Self:
        """Number the distinct texts of some files, and sort their rows into matches, labelled pairs and plain text."""
        indices: dict[Text, int] = {}

        def index(text: Text) -> int:
            return indices.setdefault(text if isinstance(text, str) else tuple(text), len(indices))

        groups: list[Ints] = []
        plain: list[int] = []
        labelled_pairs, targets, is_rating = [], [], []
        for items in files:
            pairs = []
            for item in items:
                if isinstance(item, str):
                    plain += map(index, split_sentences(item))
                elif isinstance(item, LabelledPair):
                    labelled_pairs.append((index(item.a), index(item.b)))
                    targets.append(item.target)
                    is_rating.append(item.is_rating)
                    if item.is_match:
                        pairs.append(labelled_pairs[-1])
                else:
                    pairs.append((index(item[0]), index(item[1])))
            if pairs:
                groups.append(np.array(pairs))
        scripts = np.array([main_script(text) or "" for text in indices])
        labelled = LabelledPairs(
            np.array(labelled_pairs, np.int64).reshape(-1, 2), np.array(targets, np.float32), np.array(is_rating, bool)
        )
        return cls(list(indices), scripts, groups, np.unique(np.array(plain, np.int64)), labelled)

    @property
    def pairs(self) -> Ints:
        return np.concatenate([np.empty((0, 2), np.int64), *self.groups])

    @property
    def epoch_size(self) -> int:
        return max(len(self.pairs), len(self.plain), len(self.labelled))

    def texts_at(self, indices: Ints) -> list[Text]:
        return [self.texts[index] for index in indices.tolist()]

    def distinct_pairs(self) -> Ints:
        """Return each pair once, whether it matches or not, and whichever of its texts comes first."""
        pairs = np.concatenate([self.pairs, self.labelled.pairs])
        return pairs[np.unique(pair_keys(pairs), return_index=True)[1]]

    def keeping(self, is_kept: Callable[[Ints], NDArray[np.bool_]], plain: Ints) -> Self:
        """Return a copy with only the pairs that `is_kept` marks, and with `plain` as the plain sentences."""
        groups = [group[is_kept(group)] for group in self.groups]
        labelled = self.labelled.take(is_kept(self.labelled.pairs))
        return replace(self, groups=list(filter(len, groups)), plain=plain, labelled=labelled)

    def without_labelled_matches(self) -> Self:
        """Return a copy in which a labelled pair is only in `labelled`, and not in `groups` as well."""
        keys = pair_keys(self.labelled.pairs)
        groups = [group[~np.isin(pair_keys(group), keys)] for group in self.groups]
        return replace(self, groups=list(filter(len, groups)))

    def set_aside(self, lengths: Ints, seed: int) -> tuple[Self, dict[str, Ints]]:
        """Keep a few translated sentences of each two scripts out of training, if there are plenty.

        `lengths` has the number of tokens of each text. Returns the other examples, and the pairs that were set aside
        by the name of their two scripts.
        """
        pairs = np.random.default_rng(seed).permutation(self.pairs)
        # A pair that is rated 4 out of 5 is a match, but is further apart than a translation is.
        pairs = pairs[~np.isin(pair_keys(pairs), pair_keys(self.labelled.pairs[self.labelled.targets < 1]))]
        scripts = np.sort(self.scripts[pairs])
        held = {}
        for a, b in combinations(sorted(SCRIPT_NAMES), 2):
            sentences = pairs[(scripts == [a, b]).all(axis=1) & (lengths[pairs] >= _SENTENCE_TOKENS).all(axis=1)]
            if len(sentences) >= _PLENTY:
                held[link_name(a, b)] = sentences[: min(_MOST_SET_ASIDE, len(sentences) // 100)]
        unseen = np.concatenate([pairs[:0], *held.values()])
        plain = np.setdiff1d(self.plain, unseen)
        return self.keeping(lambda rows: ~(np.isin(rows[:, 0], unseen) | np.isin(rows[:, 1], unseen)), plain), held

    def label_sources(self) -> Ints:
        """Return, for each text, the text whose vector from the teacher it should learn, or -1.

        The first text of a pair is labelled and its translation shares the label: teachers are best in
        English, which therefore should come first. The second text of a paraphrase needs none.
        """
        sources = np.full(len(self.texts), -1)
        sources[self.plain] = self.plain
        for first, second in self.pairs.tolist():
            if sources[first] < 0:
                sources[first] = first
            if sources[second] < 0 and self.scripts[first] != self.scripts[second]:
                sources[second] = sources[first]
        unmatched = np.setdiff1d(self.labelled.pairs, self.pairs)
        sources[unmatched] = unmatched
        return sources

    def batches(self, size: int, random: np.random.Generator) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield endless batches of up to `size` matches, as many row numbers of `labelled`, and plain sentences."""
        weights = np.array([len(group) for group in self.groups]) ** SIZE_EXPONENT
        parts = min(_FILES_IN_BATCH, len(self.groups))
        streams = [shuffled(group, max(2, size // parts), random) for group in self.groups]
        plain = shuffled(self.plain, _PLAIN_PER_PAIR * size, random)
        labelled = shuffled(np.arange(len(self.labelled)), size, random)
        while True:
            chosen = random.choice(len(streams), parts, p=weights / weights.sum()).tolist() if streams else []
            matches = np.concatenate([np.empty((0, 2), np.int64), *(next(streams[at]) for at in chosen)])
            yield matches, next(labelled), next(plain)


def read_pairs(job: Job[Any]) -> tuple[Job[Any], Examples]:
    """Read the corpus, and return the arguments of `train_pairs`."""
    return job, Examples.collect(job.source.pairs_or_texts(job.options.labels))


def pair_keys(pairs: Ints) -> Ints:
    """Return a number for each pair, which is the same whichever text comes first."""
    return pairs.min(axis=1) << 32 | pairs.max(axis=1)  # type: ignore[no-any-return]


def split_sentences(text: str) -> list[str]:
    """Split a text into sentences, which are what the model is for. A teacher would also cut a long text short."""
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def shuffled(items: Ints, size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Yield batches of up to `size` items without end, in a new order on each pass."""
    while True:
        yield from np.array_split(random.permutation(items), max(1, math.ceil(len(items) / size)))
