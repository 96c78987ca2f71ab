"""Word models of several languages, turned into one space."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim.corpus.token_ids import Text
from polysim.embeddings.word_model import WordModel
from polysim.embeddings.words import WordVectors
from polysim.errors import check_choice
from polysim.model import Model
from polysim.ragged import Floats
from polysim.store import Saved
from polysim.text import Script, main_script
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike, check_many


@dataclass(eq=False, repr=False)
class AlignedModel(Model):
    """Each space keeps its own vocabulary and tokenizer. A text goes to the space of its script.

    Where several spaces have that script, it goes to the one that knows most of it, unless `language` says.
    """

    kind: ClassVar[str] = "aligned"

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
        vectors = np.array([self.spaces[name].words.vectors[row] for row, name in map(owners.__getitem__, keys)])
        return WordVectors(keys, vectors, None, next(iter(self.spaces.values())).tokenizer)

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
        scripts = saved.settings["scripts"]
        spaces = {name: WordModel.from_saved(saved.part(name), tokenizer) for name in scripts}
        if len({space.words.vectors.shape[1] for space in spaces.values()}) != 1:
            raise ValueError("its spaces differ in size")
        return cls(spaces, scripts, saved.settings["reports"])

    def _space_of(self, text: str) -> WordModel:
        return self.spaces[next(iter(self._route([text], None)[1]))]

    def _route(self, texts: Iterable[Text], language: str | None) -> tuple[list[Text], dict[str, list[int]]]:
        """The texts, and which of them go to each space."""
        check_many(texts)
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
