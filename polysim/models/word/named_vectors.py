"""Vectors that have names, such as words or documents, and the queries on them."""

import numbers
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from polysim._utils.types import Floats
from polysim.errors import PolysimError, UnknownWordError, check_count, check_has_torch
from polysim.io.records import as_id
from polysim.scoring.metrics import METRICS, unit_rows
from polysim.scoring.top_k import top_k

if TYPE_CHECKING:
    import torch

Key: TypeAlias = str | int
Term: TypeAlias = Key | Floats
Terms: TypeAlias = Term | Iterable[Term | tuple[Term, float]]
Neighbors: TypeAlias = list[tuple[str, float]]


class NamedVectors:
    """A row of `vectors` for each of `keys`. A whole number stands for the key that has its digits."""

    def __init__(self, keys: list[str], vectors: Floats) -> None:
        self.keys = keys
        # Whole numbers cannot hold a unit vector, and float16 overflows when it is squared.
        is_narrow = isinstance(vectors, np.ndarray) and (vectors.dtype.kind in "biu" or vectors.dtype == np.float16)
        self.vectors = vectors.astype(np.float32) if is_narrow else vectors

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: Any) -> bool:
        try:
            return self.find(key) is not None
        except PolysimError:
            return False

    def __getitem__(self, key: Key | Iterable[Key]) -> Floats:
        """A vector, or for a list of keys a matrix."""
        if isinstance(key, Iterable) and not isinstance(key, str):
            return np.array([self[one] for one in key], np.float32).reshape(-1, self.vectors.shape[1])
        row = self.find(key)
        return self._without_row(str(key)) if row is None else np.array(self.vectors[row])

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each key."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def unit_vectors(self) -> Floats:
        return unit_rows(self.vectors)  # type: ignore[no-any-return]

    def find(self, key: Key) -> int | None:
        """The row of a key, or None."""
        return self.index.get(as_id(key))

    def most_similar(
        self, positive: Terms = (), negative: Terms = (), topn: int = 10, *, restrict_vocab: int | None = None
    ) -> Neighbors:
        """The keys nearest to the sum of `positive` less the sum of `negative`, with their cosines.

        Keys count as unit vectors and are left out of the result; raw vectors count as they are. In a pair
        `(key, weight)` the weight takes the place of the sign. `restrict_vocab` searches only the first rows.
        """
        return self.most_similar_each([positive], [negative], topn, restrict_vocab=restrict_vocab)[0]

    def most_similar_each(
        self,
        positives: Iterable[Terms],
        negatives: Iterable[Terms] | None = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[Neighbors]:
        """`most_similar` for many queries at once, which is many times faster than one by one."""
        check_count("topn", topn)
        check_count("restrict_vocab", 1 if restrict_vocab is None else restrict_vocab)
        if isinstance(positives, str) or isinstance(negatives, str):
            raise PolysimError("most_similar_each takes a list of queries. For one, use most_similar.")
        added = [_weighted(terms, 1) for terms in positives]
        taken = [[] for _ in added] if negatives is None else [_weighted(terms, -1) for terms in negatives]
        if len(added) != len(taken):
            raise PolysimError(f"There are {len(added)} positives and {len(taken)} negatives. Give one for each query.")
        queries = [plus + minus for plus, minus in zip(added, taken, strict=True)]
        if not all(queries):
            raise PolysimError("most_similar needs at least one word or vector.")

        sums = np.zeros((len(queries), self.vectors.shape[1]), np.float32)
        asked = np.full((len(queries), max(map(len, queries), default=0)), -1)
        for number, query in enumerate(queries):
            for place, (term, weight) in enumerate(query):
                sums[number] += weight * self._direction(term)
                row = None if isinstance(term, np.ndarray) else self.find(term)
                asked[number, place] = -1 if row is None else row
        rows, cosines = top_k(unit_rows(sums), self.unit_vectors[:restrict_vocab], topn, asked)
        return [
            [(self.keys[row], min(cosine, 1.0)) for row, cosine in zip(*found, strict=True) if cosine > -np.inf]
            for found in zip(rows.tolist(), cosines.tolist(), strict=True)
        ]

    def similarity(self, a: Key | Iterable[Key], b: Key | Iterable[Key]) -> float:
        """The cosine of two keys' vectors, or of the means of two lists of keys."""
        sides = [np.atleast_2d(self[side]) for side in (a, b)]
        if not all(map(len, sides)):
            raise PolysimError("similarity needs at least one word on each side.")
        first, second = (side.mean(axis=0, keepdims=True) for side in sides)
        return float(METRICS["cosine"].score(first, second, True)[0])

    def odd_one_out(self, keys: Iterable[Key]) -> str:
        """The key that is farthest from the mean of them all."""
        listed = [] if isinstance(keys, str) else list(keys)
        if len(listed) < 3:
            raise PolysimError("odd_one_out needs a list of three or more words.")
        units = unit_rows(self[listed])
        return str(listed[int((units @ units.mean(axis=0)).argmin())])

    def to_torch(self, *, freeze: bool = True) -> "torch.nn.Embedding":
        """A copy as an `nn.Embedding`, whose row for a key is `index[key]`."""
        check_has_torch("to_torch")
        import torch

        return torch.nn.Embedding.from_pretrained(torch.tensor(self.vectors), freeze=freeze)  # type: ignore[no-untyped-call, no-any-return]

    def _without_row(self, key: str) -> Floats:
        examples = ", ".join(map(repr, self.keys[:3]))
        raise UnknownWordError(f"{key!r} is not among this model's {len(self):,} ids, which begin {examples}.")

    def _direction(self, term: Term) -> Floats:
        if isinstance(term, str | numbers.Integral):
            vector = self[term]
            return vector / (np.linalg.norm(vector) or 1)
        if not isinstance(term, np.ndarray) or term.shape != self.vectors.shape[1:] or not np.isfinite(term).all():
            raise PolysimError(f"Give words, or NumPy vectors of {self.vectors.shape[1]} numbers like this model's.")
        return term.astype(np.float32)


def _weighted(terms: Any, sign: float) -> list[tuple[Term, float]]:
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    if is_vector or isinstance(terms, str) or not isinstance(terms, Iterable):
        terms = [] if terms is None else [terms]
    return [
        term if isinstance(term, tuple) and len(term) == 2 and isinstance(term[1], numbers.Real) else (term, sign)
        for term in terms
    ]
