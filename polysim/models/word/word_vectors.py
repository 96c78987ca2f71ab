"""Word vectors: how a word is found, or built when it has no row."""

import difflib
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, Protocol, Self

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim._utils.unicode import normalize, normalize_all
from polysim.errors import DamageError, PolysimError, UnknownWordError
from polysim.models.word.named_vectors import Key, NamedVectors
from polysim.models.word.subwords import Subwords
from polysim.persistence import Saved
from polysim.persistence.validation import get_list
from polysim.tokenization.serialization import MissingTokenizer
from polysim.tokenization.tokenizer import Tokenizer

_LONGEST_ENDING = 5  # syllables


class Composer(Protocol):
    @property
    def folds_words(self) -> bool:
        """Whether it wants words normalised as the tokenizer does."""

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """A vector for each word, and the share of the word that it stands for."""


class Embedded(NamedTuple):
    vectors: Floats
    rows: Ints  # -1 for a token that was composed, or is unknown
    shares: Floats  # of each token that its vector stands for; 0 if it has none


class WordVectors(NamedVectors):
    """A vector for each word, most frequent first.

    A word is looked up as given, then normalised, then built from its parts by `composer` if there is one.
    Without `counts`, they are estimated from the order by Zipf's law.
    """

    def __init__(
        self,
        keys: list[str],
        vectors: Floats,
        counts: Ints | None,
        tokenizer: Tokenizer,
        composer: Composer | None = None,
    ) -> None:
        super().__init__(keys, vectors)
        self.counts: Ints = 10 * len(keys) // np.arange(1, len(keys) + 1) if counts is None else counts
        self.composer, self._tokenizer = composer, tokenizer

    @property
    def subwords(self) -> Subwords | None:
        return self.composer if isinstance(self.composer, Subwords) else None

    def most_frequent(self, count: int) -> int:
        """How many rows hold the `count` most frequent words: all of them, if a file gave no such order."""
        return min(count, len(self)) if self.counts[0] > 1 else len(self)

    def find(self, key: Key) -> int | None:
        """The row of a word, or None."""
        if not isinstance(key, str):
            raise PolysimError(f"A word is a string, not {type(key).__name__}.")
        row = self.index.get(key)
        return self._find_folded(normalize(key).casefold()) if row is None else row

    def embed(self, tokens: list[str]) -> Embedded:
        """Vectors for tokens. Without subwords, a Korean token may count as the word that it begins with."""
        rows = np.fromiter(map(self.index.get, tokens, repeat(-1)), np.int64, len(tokens))
        missed = np.flatnonzero(rows < 0).tolist()
        for at, folded in zip(missed, map(str.casefold, normalize_all([tokens[at] for at in missed])), strict=True):
            rows[at] = self._find_stem(folded)
        shares = (rows >= 0).astype(np.float64)
        vectors, unknown = self.vectors[rows], np.flatnonzero(rows < 0)
        vectors[unknown] = 0
        if self.composer and len(unknown):
            words = [tokens[at] for at in unknown.tolist()]
            words = self._tokenizer._fold_all(words) if self.composer.folds_words else words
            vectors[unknown], shares[unknown] = self.composer.compose(words)
        return Embedded(vectors, rows, shares)

    def add_to(self, saved: Saved) -> Saved:
        saved.strings["words"] = self.keys
        saved.arrays |= {"vectors": self.vectors, "counts": self.counts}
        if self.subwords:
            self.subwords.add_to(saved)
        return saved

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: Tokenizer) -> Self:
        keys = get_list(saved.strings, "words", str)
        vectors = saved.array("vectors", "float32", (len(keys), None))
        counts = saved.array("counts", "int64", (len(keys),))
        if not keys:
            raise DamageError("it has no words")
        if counts.min() < 1 or counts.sum(dtype=np.float64) > 2**62:
            raise DamageError("its word counts are out of range")
        subwords = Subwords.from_saved(saved, vectors.shape[1]) if "subwords" in saved.settings else None
        return cls(keys, vectors, counts, tokenizer, subwords)

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        """The keys that normalising changes, as a cased file has, each under its normal form."""
        folded = list(map(str.casefold, normalize_all(self.keys)))
        return {folded[row]: row for row in reversed(range(len(folded))) if folded[row] != self.keys[row]}

    def _find_folded(self, folded: str) -> int | None:
        row = self.index.get(folded)
        row = self._other_spellings.get(folded) if row is None else row
        return self._find_folded(folded.replace(" ", "_")) if row is None and " " in folded else row

    def _find_stem(self, folded: str) -> int:
        """The row of a token, or of most of it if the rest is Hangul (a particle or an ending), or -1."""
        row, length = self._find_folded(folded), len(folded)
        shortest = length if self.composer else max(1, length // 2, length - _LONGEST_ENDING)
        while row is None and length > shortest and "가" <= folded[length - 1] <= "힣":
            length -= 1
            row = self._find_folded(folded[:length])
        return -1 if row is None else row

    def _without_row(self, key: str) -> Floats:
        if self.composer:
            vectors, _, shares = self.embed([key])
            if shares[0]:
                return vectors[0]  # type: ignore[no-any-return]
        parts = [] if isinstance(self._tokenizer.plugin, MissingTokenizer) else self._tokenizer(key)
        folded = self._tokenizer._fold(key)
        letters = set(folded)
        candidates = [word for word in self.keys if abs(len(word) - len(folded)) <= 2 and word[:1] in letters]
        if len(parts) > 1:
            hint = f"The tokenizer splits it into {', '.join(map(repr, parts))}."
        elif near := difflib.get_close_matches(folded, candidates):
            hint = f"Did you mean {' or '.join(map(repr, near))}?"
        else:
            hint = "Train on text that has it at least min_count times."
        raise UnknownWordError(f"{key!r} is not among this model's {len(self):,} words. {hint}")
