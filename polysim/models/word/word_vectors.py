"""Word vectors, which find a word in any spelling, or build its vector from parts if it has no row."""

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
from polysim.persistence.json_values import get_list
from polysim.tokenization.serialization import MissingTokenizer
from polysim.tokenization.tokenizer import Tokenizer

_LONGEST_ENDING = 5  # the most syllables that are stripped from a Korean token to find its stem


class Composer(Protocol):
    """Builds vectors for words that have no row, for example from their character n-grams."""

    @property
    def folds_words(self) -> bool:
        """Whether words must be normalised as the tokenizer does before they are given to `compose`."""

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """Return a vector for each word, and the share of the word that the vector stands for."""


class Embedded(NamedTuple):
    """The vectors of some tokens, and where each came from."""

    vectors: Floats
    rows: Ints  # -1 for a token that was composed, or is unknown
    shares: Floats  # the share of each token that its vector stands for, which is 0 if it has none


class WordVectors(NamedVectors):
    """A vector for each word, most frequent first.

    A word is looked up as given, then normalised, then built from its parts by `composer` if there is one.

    Args:
        keys: The words.
        vectors: A row for each word.
        counts: How often each word occurred. If None, counts are estimated from the order by Zipf's law.
        tokenizer: The model's tokenizer, which says how words are normalised.
        composer: Builds vectors for words that have no row.

    Example:
        >>> words = polysim.load("builtin").words
        >>> "Cat" in words, "xqzwyk" in words
        (True, False)
        >>> words["xqzwyk"].shape == words["cat"].shape
        True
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
        self.composer = composer
        self._tokenizer = tokenizer

    @property
    def subwords(self) -> Subwords | None:
        """The vectors of character n-grams, as fastText has them.

        Returns:
            The n-gram vectors, or None if the words were not trained or imported with any.

        Example:
            >>> print(polysim.train("corpora/en.txt", vector_size=8, epochs=1, workers=1).words.subwords)
            None
        """
        return self.composer if isinstance(self.composer, Subwords) else None

    def most_frequent(self, count: int) -> int:
        """Tell how many of the first rows to take to get the most frequent words.

        Args:
            count: How many words are wanted.

        Returns:
            `count`, or the number of all rows if there are fewer, or if they are not in order of frequency.

        Example:
            >>> polysim.load("builtin").words.most_frequent(100)
            100
        """
        return min(count, len(self)) if self.counts[0] > 1 else len(self)

    def find(self, key: Key) -> int | None:
        """Find the row of a word, as it is given or else normalised.

        Args:
            key: The word.

        Returns:
            Its row in `vectors`, or None if it has none.

        Example:
            >>> words = polysim.load("builtin").words
            >>> words.keys[words.find("CAT")]
            'cat'
        """
        if not isinstance(key, str):
            raise PolysimError(f"A word is a string, not {type(key).__name__}.")
        row = self.index.get(key)
        return self._find_folded(normalize(key).casefold()) if row is None else row

    def embed(self, tokens: list[str]) -> Embedded:
        """Look up or build a vector for each token. An unknown token gets zeros and raises no error.

        Without a `composer`, a Korean token may count as the word that it begins with.

        Args:
            tokens: The tokens.

        Returns:
            Their `vectors`; their `rows`, with -1 for a token that has none; and the `shares` of them that are known.

        Example:
            >>> embedded = polysim.load("builtin").words.embed(["cat", "xqzwyk"])
            >>> (embedded.rows >= 0).tolist()
            [True, False]
        """
        rows = np.fromiter(map(self.index.get, tokens, repeat(-1)), np.int64, len(tokens))
        missed = np.flatnonzero(rows < 0).tolist()
        for at, folded in zip(missed, map(str.casefold, normalize_all([tokens[at] for at in missed])), strict=True):
            rows[at] = self._find_stem(folded)
        shares = (rows >= 0).astype(np.float64)
        vectors = self.vectors[rows]
        unknown = np.flatnonzero(rows < 0)
        vectors[unknown] = 0
        if self.composer and len(unknown):
            words = [tokens[at] for at in unknown.tolist()]
            words = self._tokenizer._fold_all(words) if self.composer.folds_words else words
            vectors[unknown], shares[unknown] = self.composer.compose(words)
        return Embedded(vectors, rows, shares)

    def add_to(self, saved: Saved) -> Saved:
        """Put the words, vectors and counts into what a model saves. Models call this in `to_saved`.

        Args:
            saved: The model's other contents, which are changed in place.

        Returns:
            `saved`.

        Example:
            >>> from polysim.persistence import Saved
            >>> list(polysim.load("builtin").words.add_to(Saved("words")).arrays)
            ['vectors', 'counts']
        """
        saved.strings["words"] = self.keys
        saved.arrays |= {"vectors": self.vectors, "counts": self.counts}
        if self.subwords:
            self.subwords.add_to(saved)
        return saved

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: Tokenizer) -> Self:
        """Check and rebuild the word vectors that `add_to` saved. Models call this in their own `from_saved`.

        Args:
            saved: The contents of a saved folder.
            tokenizer: The model's tokenizer.

        Returns:
            The word vectors.

        Example:
            >>> model = polysim.train("corpora/en.txt", vector_size=8, epochs=1, workers=1)
            >>> polysim.WordVectors.from_saved(model.to_saved(), model.tokenizer).keys == model.words.keys
            True
        """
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
        """The rows of the keys that normalising changes, such as capitalised ones, by their normal forms.

        Where several keys have one normal form, the most frequent wins.
        """
        folded = list(map(str.casefold, normalize_all(self.keys)))
        return {folded[row]: row for row in reversed(range(len(folded))) if folded[row] != self.keys[row]}

    def _find_folded(self, folded: str) -> int | None:
        """Return the row of a normalised word, or None. Files of vectors write a phrase's spaces as underscores."""
        row = self.index.get(folded)
        if row is None:
            row = self._other_spellings.get(folded)
        if row is None and " " in folded:
            return self._find_folded(folded.replace(" ", "_"))
        return row

    def _find_stem(self, folded: str) -> int:
        """Return the row of a token, or of its stem if the rest is a Hangul particle or ending, or else -1."""
        row, length = self._find_folded(folded), len(folded)
        shortest = length if self.composer else max(1, length // 2, length - _LONGEST_ENDING)
        while row is None and length > shortest and "가" <= folded[length - 1] <= "힣":
            length -= 1
            row = self._find_folded(folded[:length])
        return -1 if row is None else row

    def _without_row(self, key: str) -> Floats:
        """Build the vector of a word that has no row, or raise an error that suggests what to look up instead."""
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
