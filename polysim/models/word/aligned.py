"""Word models of several languages that have been mapped into one vector space."""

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
from polysim.persistence.json_values import get, get_choice
from polysim.tokenization.inputs import as_many
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_CONCEPT = re.compile("/c/([a-z-]+)/([^/]+)")
_SCRIPT_SAMPLE = 1000  # a vocabulary's script is judged from this many words


@dataclass(eq=False, repr=False)
class AlignedModel(Model):
    """Word models of several languages whose vectors are comparable. `polysim.align` makes one.

    Each language keeps its own vocabulary and tokenizer. A text is encoded by the model of its script or, where
    several have that script, by the one that knows most of the text.

    Attributes:
        spaces: The model of each language, by name.
        scripts: The main script of each language.
        reports: For each language that was mapped, measures of the fit, such as "precision_at_10".
        folds_words: False, since each language's model normalises the words that `compose` gives it.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("vectors.txt").write_text("2 2\\n/c/en/cat 1 0\\n/c/ja/猫 1 0\\n", encoding="utf-8")
        >>> model = polysim.load("vectors.txt")
        >>> model
        <AlignedModel: en, ja>
        >>> model.words.similarity("cat", "猫")
        1.0
    """

    kind: ClassVar[str] = "aligned"
    folds_words: ClassVar[bool] = False

    spaces: dict[str, WordModel]
    scripts: dict[str, Script]
    reports: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<AlignedModel: {', '.join(self.spaces)}>"

    def encode(self, texts: Iterable[Text], language: str | None = None) -> Floats:
        """Compute a vector for each text, with the model of the text's language.

        Args:
            texts: Strings or token lists.
            language: The name of the model to use for all texts. By default one is chosen for each text.

        Returns:
            A float32 row for each text.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("vectors.txt").write_text("2 2\\n/c/en/cat 1 0\\n/c/ja/猫 1 0\\n", encoding="utf-8")
            >>> polysim.load("vectors.txt").encode(["猫"], language="ja").tolist()
            [[1.0, 0.0]]
        """
        if language is not None:
            return self.space(language).encode(texts)
        listed, groups = self._route(texts)
        vectors = np.zeros((len(listed), self._first_space.words.vectors.shape[1]), np.float32)
        for name, rows in groups.items():
            vectors[rows] = self.spaces[name].encode(listed[row] for row in rows)
        return vectors

    def coverage(self, texts: Iterable[Text]) -> Floats:
        listed, groups = self._route(texts)
        shares = np.zeros(len(listed))
        for name, rows in groups.items():
            shares[rows] = self.spaces[name].coverage(listed[row] for row in rows)
        return shares

    def tokens(self, text: str) -> list[str]:
        return self._space_of(text).tokens(text)

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        return self._space_of(text).word_parts(text)

    def space(self, language: str) -> WordModel:
        """Return the model of one language.

        Args:
            language: One of the names in `spaces`.

        Returns:
            That language's model, with its vectors in the shared space.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("vectors.txt").write_text("2 2\\n/c/en/cat 1 0\\n/c/ja/猫 1 0\\n", encoding="utf-8")
            >>> polysim.load("vectors.txt").space("ja").words.keys
            ['猫']
        """
        check_choice("language", language, self.spaces)
        return self.spaces[language]

    @cached_property
    def words(self) -> WordVectors:
        """The words of all languages together.

        Returns:
            Word vectors. A spelling that several languages have belongs to the first that is written in its script.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("vectors.txt").write_text("2 2\\n/c/en/cat 1 0\\n/c/ja/猫 1 0\\n", encoding="utf-8")
            >>> polysim.load("vectors.txt").words.most_similar("cat")
            [('猫', 1.0)]
        """
        owners: dict[str, tuple[int, str]] = {}  # each word's row and language
        for name, space in self.spaces.items():
            for row, word in enumerate(space.words.keys):
                # A word passes to a later language only if that one has the word's script and its owner does not.
                if word not in owners or self.scripts[name] == main_script(word) != self.scripts[owners[word][1]]:
                    owners[word] = row, name
        keys = sorted(owners, key=owners.__getitem__)
        sources = [(self.spaces[name].words, row) for row, name in map(owners.__getitem__, keys)]
        vectors = np.array([words.vectors[row] for words, row in sources])
        is_by_frequency = sources[0][0].counts[0] > 1
        counts = None if is_by_frequency else np.ones(len(keys), np.int64)
        return _AllWords(keys, vectors, counts, self._first_space.tokenizer, self)

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """Look words up in the model of their language. `WordVectors` calls this for words that it has no row for.

        Args:
            words: Words, whose language is told from their script, or names such as /c/ja/猫, which state it.

        Returns:
            A vector for each word, and the share of each word that is known.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("vectors.txt").write_text("2 2\\n/c/en/cat 1 0\\n/c/ja/猫 1 0\\n", encoding="utf-8")
            >>> vectors, shares = polysim.load("vectors.txt").compose(["/c/ja/猫", "dog"])
            >>> shares.tolist()
            [1.0, 0.0]
        """
        found = []
        for given in words:
            language, word = split_concept(given) or (None, given)
            if language in self.spaces:
                found.append(self.spaces[language].words.embed([word]))
            else:
                found.append(self._space_of(given).words.embed([given]))
        return np.concatenate([one.vectors for one in found]), np.concatenate([one.shares for one in found])

    def shares_space(self, a: Script, b: Script) -> bool:
        return a == b or {a, b} <= set(self.scripts.values())

    def fitted_tokenizer(self) -> Tokenizer:
        # Each language's own tokenizer has already dropped its punctuation and stop words, and folded spellings.
        steps = replace(self._first_space.tokenizer.steps, drop_punctuation=False, stop_words=(), fold_spellings=False)
        return Tokenizer(self.tokens, steps=steps)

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

    @property
    def _first_space(self) -> WordModel:
        return next(iter(self.spaces.values()))

    def _space_of(self, text: str) -> WordModel:
        _, groups = self._route([text])
        return self.spaces[next(iter(groups))]

    def _route(self, texts: Iterable[Text]) -> tuple[list[Text], dict[str, list[int]]]:
        """Return the texts as a list, and for each language the positions of the texts that its model should encode."""
        listed = list(as_many(texts))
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
    """The words of all languages, which can also be looked up by names such as /c/ja/猫."""

    def find(self, key: Key) -> int | None:
        concept = split_concept(key) if isinstance(key, str) else None
        row = super().find(concept[1] if concept else key)
        if concept and row is not None and (self.embed([str(key)]).vectors != self.vectors[row]).any():
            return None  # several languages have this spelling, and the row is another's
        return row


def split_concept(name: str) -> tuple[str, str] | None:
    """Return the language and the word of a ConceptNet name such as /c/ja/猫/n, or None for any other string."""
    found = _CONCEPT.match(name)
    return (found[1], found[2]) if found else None


def main_script_of(words: WordVectors) -> Script:
    """Return the script that most of a vocabulary's frequent words are written in."""
    rows = words.most_frequent(_SCRIPT_SAMPLE)
    scripts = Counter(filter(None, map(main_script, words.keys[: rows : max(1, rows // _SCRIPT_SAMPLE)])))
    return max(scripts, key=scripts.__getitem__, default="other")
