"""Word models of several languages, turned into one space."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text
from polysim.errors import DamageError, check_choice
from polysim.languages import SCRIPT_NAMES, Script, main_script
from polysim.models.base import Model
from polysim.models.word.model import WordModel
from polysim.models.word.named_vectors import Key
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.validation import get, get_choice
from polysim.tokenization.inputs import as_many
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_CONCEPT = re.compile("/c/([a-z-]+)/([^/]+)")
_SCRIPT_SAMPLE = 1000  # words


@dataclass(eq=False, repr=False)
class AlignedModel(Model):
    """Each space keeps its own vocabulary and tokenizer. A text goes to the space of its script.

    Where several spaces have that script, it goes to the one that knows most of it, unless `language` says.
    """

    kind: ClassVar[str] = "aligned"
    folds_words: ClassVar[bool] = False

    spaces: dict[str, WordModel]
    scripts: dict[str, Script]
    reports: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<AlignedModel: {', '.join(self.spaces)}>"

    def encode(self, texts: Iterable[Text], language: str | None = None) -> Floats:
        listed, groups = self._route(texts, language)
        vectors = np.zeros((len(listed), next(iter(self.spaces.values())).words.vectors.shape[1]), np.float32)
        for name, rows in groups.items():
            vectors[rows] = self.spaces[name].encode(listed[row] for row in rows)
        return vectors

    def coverage(self, texts: Iterable[Text]) -> Floats:
        listed, groups = self._route(texts, None)
        shares = np.zeros(len(listed))
        for name, rows in groups.items():
            shares[rows] = self.spaces[name].coverage(listed[row] for row in rows)
        return shares

    def tokens(self, text: str) -> list[str]:
        return self._space_of(text).tokens(text)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        return self._space_of(text).word_parts(text)

    def space(self, language: str) -> WordModel:
        check_choice("language", language, self.spaces)
        return self.spaces[language]

    @cached_property
    def words(self) -> WordVectors:
        """The words of all spaces. A spelling that several have belongs to the first of its script."""
        owners: dict[str, tuple[int, str]] = {}
        for name, space in self.spaces.items():
            for row, word in enumerate(space.words.keys):
                if word not in owners or self.scripts[owners[word][1]] != main_script(word) == self.scripts[name]:
                    owners[word] = row, name
        keys = sorted(owners, key=owners.__getitem__)
        places = [(self.spaces[name].words, row) for row, name in map(owners.__getitem__, keys)]
        vectors, ranked = np.array([words.vectors[row] for words, row in places]), places[0][0].counts[0] > 1
        counts = None if ranked else np.ones(len(keys), np.int64)
        return _AllWords(keys, vectors, counts, next(iter(self.spaces.values())).tokenizer, self)

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """From the space that a name such as /c/ja/猫 gives, or else the one that the word's script does."""
        found = []
        for given in words:
            language, word = split_concept(given) or (None, given)
            space = self.spaces[language] if language in self.spaces else self._space_of(given)
            found.append(space.words.embed([word if language in self.spaces else given]))
        return np.concatenate([one.vectors for one in found]), np.concatenate([one.shares for one in found])

    def shares_space(self, a: Script, b: Script) -> bool:
        return a == b or {a, b} <= set(self.scripts.values())

    def fitted_tokenizer(self) -> Tokenizer:
        first = next(iter(self.spaces.values())).tokenizer
        return Tokenizer(self.tokens, steps=replace(first.steps, drop_punctuation=False, stop_words=()))

    def to_saved(self) -> Saved:
        saved = Saved(self.kind, {"scripts": self.scripts, "reports": self.reports})
        for name, space in self.spaces.items():
            saved.add_part(name, space.to_saved())
        return saved

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        named = get(saved.settings, "scripts", dict)
        scripts = {name: get_choice(named, name, SCRIPT_NAMES) for name in named}
        spaces = {name: WordModel.from_saved(saved.part(name), tokenizer) for name in scripts}
        if len({space.words.vectors.shape[1] for space in spaces.values()}) != 1:
            raise DamageError("its spaces differ in size")
        return cls(spaces, scripts, get(saved.settings, "reports", dict))

    def _space_of(self, text: str) -> WordModel:
        return self.spaces[next(iter(self._route([text], None)[1]))]

    def _route(self, texts: Iterable[Text], language: str | None) -> tuple[list[Text], dict[str, list[int]]]:
        """The texts, and which of them go to each space."""
        texts = as_many(texts)
        listed = list(texts)
        if language is not None:
            self.space(language)
            return listed, {language: list(range(len(listed)))}
        by_script: dict[Script | None, list[int]] = {}
        for row, text in enumerate(listed):
            by_script.setdefault(main_script(text), []).append(row)
        groups: dict[str, list[int]] = {}
        for script, rows in by_script.items():
            names = [name for name in self.spaces if self.scripts[name] == script] or list(self.spaces)
            chosen = np.zeros(len(rows), np.int64)
            if len(names) > 1:
                chosen = np.argmax([self.spaces[name].coverage(listed[row] for row in rows) for name in names], axis=0)
            for row, choice in zip(rows, chosen.tolist(), strict=True):
                groups.setdefault(names[choice], []).append(row)
        return listed, groups


class _AllWords(WordVectors):
    def find(self, key: Key) -> int | None:
        concept = split_concept(key) if isinstance(key, str) else None
        row = super().find(concept[1] if concept else key)
        # The row of a spelling that spaces share may be another language's.
        return (
            None if concept and row is not None and (self.embed([str(key)]).vectors != self.vectors[row]).any() else row
        )


def split_concept(name: str) -> tuple[str, str] | None:
    """The language and the word of one of ConceptNet's names, such as /c/ja/猫/n."""
    found = _CONCEPT.match(name)
    return (found[1], found[2]) if found else None


def main_script_of(words: WordVectors) -> Script:
    rows = words.most_frequent(_SCRIPT_SAMPLE)
    scripts = Counter(filter(None, map(main_script, words.keys[: rows : max(1, rows // _SCRIPT_SAMPLE)])))
    return max(scripts, key=scripts.__getitem__, default="other")
