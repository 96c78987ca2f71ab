"""Word vectors, and queries on them."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np

from polysim.errors import PolysimError, UnknownWordError, check_count
from polysim.metrics import unit_rows
from polysim.ragged import Floats, Ints
from polysim.tokenization.saving import MissingTokenizer
from polysim.tokenization.tokenizer import Tokenizer
from polysim.topk import top_k

Term: TypeAlias = str | Floats


class WordVectors:
    """A vector for each word, most frequent first.

    A word is looked up as given, then normalised, then built from its parts by `compose` if there is one.
    Without `counts`, they are estimated from the order by Zipf's law.
    """

    def __init__(
        self,
        keys: list[str],
        vectors: Floats,
        counts: Ints | None,
        tokenizer: Tokenizer,
        compose: Callable[[str], Floats | None] = lambda word: None,
    ) -> None:
        self.keys = keys
        self.vectors = vectors
        self.counts: Ints = 10 * len(keys) // np.arange(1, len(keys) + 1) if counts is None else counts
        self._tokenizer, self._compose = tokenizer, compose

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    def __getitem__(self, word: str) -> Floats:
        row = self.find(word)
        vector = self._compose(word) if row is None else np.array(self.vectors[row])
        if vector is None:
            raise self._unknown(word)
        return vector

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each word."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def unit_vectors(self) -> Floats:
        return unit_rows(self.vectors)  # type: ignore[no-any-return]

    def find(self, word: str) -> int | None:
        """The row of a word, or None."""
        if not isinstance(word, str):
            raise PolysimError(f"A word is a string, not {type(word).__name__}.")
        row = self.index.get(word)
        return self.index.get(self._tokenizer.fold(word)) if row is None else row

    def most_similar(
        self, positive: Term | Iterable[Term] = (), negative: Term | Iterable[Term] = (), topn: int = 10
    ) -> list[tuple[str, float]]:
        """The words nearest to the sum of `positive` less the sum of `negative`, with their cosines.

        Words count as unit vectors and are left out of the result; raw vectors count as they are.
        """
        check_count("topn", topn)
        terms = [(term, sign) for group, sign in ((positive, 1), (negative, -1)) for term in _listed(group)]
        if not terms:
            raise PolysimError("most_similar needs at least one word or vector.")
        query = np.sum([sign * self._direction(term) for term, sign in terms], axis=0, keepdims=True)
        asked = {self.find(term) for term, _ in terms if isinstance(term, str)} - {None}
        rows, cosines = top_k(unit_rows(query), self.unit_vectors, topn, np.array([list(asked)], np.int64))
        found = zip(rows[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self.keys[row], min(cosine, 1.0)) for row, cosine in found if row not in asked]

    def _direction(self, term: Term) -> Floats:
        if isinstance(term, str):
            return unit_rows(self[term][None])[0]  # type: ignore[no-any-return]
        if getattr(term, "shape", None) != self.vectors.shape[1:]:
            raise PolysimError(f"Give words, or NumPy vectors of {self.vectors.shape[1]} numbers like this model's.")
        return term.astype(np.float32)

    def _unknown(self, word: str) -> UnknownWordError:
        parts = [] if isinstance(self._tokenizer.plugin, MissingTokenizer) else self._tokenizer(word)
        folded = self._tokenizer.fold(word)
        letters = set(folded)
        candidates = [key for key in self.keys if abs(len(key) - len(folded)) <= 2 and key[:1] in letters]
        if len(parts) > 1:
            hint = f"The tokenizer splits it into {', '.join(map(repr, parts))}."
        elif near := difflib.get_close_matches(folded, candidates):
            hint = f"Did you mean {' or '.join(map(repr, near))}?"
        else:
            hint = "Train on text that has it at least min_count times."
        return UnknownWordError(f"{word!r} is not among this model's {len(self):,} words. {hint}")


def _listed(terms: Term | Iterable[Term] | None) -> list[Term]:
    if isinstance(terms, str) or (isinstance(terms, np.ndarray) and terms.ndim == 1):
        return [terms]
    return [] if terms is None else list(terms)
