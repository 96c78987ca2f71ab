"""What `pairs` learns from: distinct texts, the pairs among them, and batches of both."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt
from polysim.ragged import Ints
from polysim.text import SCRIPT_NAMES, Script, link_name, main_script

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])\s*")
_SIZE_EXPONENT = 0.7  # files are drawn by this power of their size, so that a huge one does not drown the rest
_FILES_IN_BATCH = 2  # texts of one file are harder to tell apart, and so teach more
_SENTENCE_TOKENS = 4  # shorter texts are dictionary entries
_PLENTY = 5000
_MOST_SET_ASIDE = 400
_PLAIN_PER_PAIR = 2  # plain sentences in a batch


@dataclass(frozen=True)
class Examples:
    """`groups` has an (n, 2) array for each file of pairs, and `plain` the other sentences, as places in `texts`."""

    texts: list[Text]
    scripts: NDArray[np.str_]
    groups: list[Ints]
    plain: Ints

    @classmethod
    def collect(cls, files: Iterable[Iterable[str | tuple[Text, Text]]]) -> Self:
        places: dict[Text, int] = {}

        def place(text: Text) -> int:
            if not isinstance(text, str | list | tuple):
                raise PolysimError(f"A text of a pair is a string or a list of tokens, not {excerpt(text)}.")
            return places.setdefault(text if isinstance(text, str) else tuple(text), len(places))

        groups: list[Ints] = []
        plain: list[int] = []
        for items in files:
            pairs = []
            for item in items:
                if isinstance(item, str):
                    plain += map(place, split_sentences(item))
                else:
                    pairs.append((place(item[0]), place(item[1])))
            if pairs:
                groups.append(np.array(pairs))
        scripts = np.array([main_script(text) or "" for text in places])
        return cls(list(places), scripts, groups, np.unique(np.array(plain, np.int64)))

    @property
    def pairs(self) -> Ints:
        return np.concatenate([np.empty((0, 2), np.int64), *self.groups])

    def set_aside(self, lengths: Ints, seed: int) -> tuple[Self, dict[str, Ints]]:
        """Keep a few translated sentences of each two scripts out of training, if there are plenty."""
        pairs = np.random.default_rng(seed).permutation(self.pairs)
        scripts = np.sort(self.scripts[pairs])
        held = {}
        for a, b in combinations(sorted(SCRIPT_NAMES), 2):
            sentences = pairs[(scripts == [a, b]).all(axis=1) & (lengths[pairs] >= _SENTENCE_TOKENS).all(axis=1)]
            if len(sentences) >= _PLENTY:
                held[link_name(a, b)] = sentences[: min(_MOST_SET_ASIDE, len(sentences) // 100)]
        unseen = np.zeros(len(self.texts), bool)
        for chosen in held.values():
            unseen[chosen] = True
        groups = [group[~unseen[group].any(axis=1)] for group in self.groups]
        return replace(self, groups=list(filter(len, groups)), plain=self.plain[~unseen[self.plain]]), held

    def label_sources(self) -> Ints:
        """For each text, the text whose vector from the teacher it should learn, or -1.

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
        return sources

    def script_links(self) -> list[list[Script]]:
        """The scripts that are paired often enough to be more than noise."""
        links: set[tuple[Script, Script]] = set()
        for group in self.groups:
            counts = Counter(map(tuple, np.sort(self.scripts[group]).tolist()))
            links |= {link for link, count in counts.items() if count >= 0.05 * len(group) and all(link)}
        return [list(link) for link in links if link[0] != link[1]]

    def batches(self, size: int, random: np.random.Generator) -> Iterator[tuple[Ints, Ints]]:
        """Endless batches of up to `size` pairs and some plain sentences."""
        weights = np.array([len(group) for group in self.groups]) ** _SIZE_EXPONENT
        parts = min(_FILES_IN_BATCH, len(self.groups))
        streams = [_shuffled(group, max(2, size // parts), random) for group in self.groups]
        plain = _shuffled(self.plain, _PLAIN_PER_PAIR * size, random)
        while True:
            chosen = random.choice(len(streams), parts, p=weights / weights.sum()).tolist() if streams else []
            yield (np.concatenate([np.empty((0, 2), np.int64), *(next(streams[at]) for at in chosen)]), next(plain))


def split_sentences(text: str) -> list[str]:
    """A teacher reads only so much at a time, and the model is for sentences."""
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def merge_links(links: Iterable[list[Script]]) -> list[list[Script]]:
    groups: list[set[Script]] = []
    for link in map(set, links):
        groups = [group for group in groups if not group & link] + [
            link.union(*(group for group in groups if group & link))
        ]
    return sorted(map(sorted, groups))


def _shuffled(items: Ints, size: int, random: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(random.permutation(items), max(1, -(-len(items) // size)))
