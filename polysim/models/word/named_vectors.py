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
    """Vectors that are looked up by name, such as a doc2vec model's documents.

    Index it with a key for a vector, or with a list of keys for a matrix. A whole number stands for the key that
    has its digits.

    Args:
        keys: The names.
        vectors: A row for each name.

    Example:
        >>> import numpy as np
        >>> points = polysim.NamedVectors(["east", "north"], np.array([[1, 0], [0, 1]]))
        >>> points["north"].tolist(), "south" in points
        ([0.0, 1.0], False)
    """

    def __init__(self, keys: list[str], vectors: Floats) -> None:
        self.keys = keys
        # Whole numbers cannot hold a unit vector, and float16 overflows when it is squared.
        is_narrow = isinstance(vectors, np.ndarray) and (vectors.dtype.kind in "biu" or vectors.dtype == np.float16)
        self.vectors = vectors.astype(np.float32) if is_narrow else vectors

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        try:
            return self.find(key) is not None  # type: ignore[arg-type]  # `find` refuses any other type
        except PolysimError:
            return False

    def __getitem__(self, key: Key | Iterable[Key]) -> Floats:
        """Return the vector of a key, or a matrix for a list of keys."""
        if isinstance(key, Iterable) and not isinstance(key, str):
            return np.array([self[one] for one in key], np.float32).reshape(-1, self.vectors.shape[1])
        row = self.find(key)
        return self._without_row(str(key)) if row is None else np.array(self.vectors[row])

    @cached_property
    def index(self) -> dict[str, int]:
        """The position of each key.

        Returns:
            A mapping from each key, exactly as it is spelt in `keys`, to its row in `vectors`.

        Example:
            >>> import numpy as np
            >>> polysim.NamedVectors(["east", "north"], np.eye(2)).index
            {'east': 0, 'north': 1}
        """
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def unit_vectors(self) -> Floats:
        """The vectors scaled to length 1, which are computed once and kept.

        Returns:
            A row for each key. A row of zeros stays so.

        Example:
            >>> import numpy as np
            >>> polysim.NamedVectors(["north"], np.array([[0, 2]])).unit_vectors.tolist()
            [[0.0, 1.0]]
        """
        return unit_rows(self.vectors)  # type: ignore[no-any-return]

    def find(self, key: Key) -> int | None:
        """Find the row of a key.

        Args:
            key: A name or a whole number.

        Returns:
            Its row in `vectors`, or None if it has none.

        Example:
            >>> import numpy as np
            >>> polysim.NamedVectors(["10", "20"], np.eye(2)).find(20)
            1
        """
        return self.index.get(as_id(key))

    def most_similar(
        self, positive: Terms = (), negative: Terms = (), topn: int = 10, *, restrict_vocab: int | None = None
    ) -> Neighbors:
        """Find the keys that are nearest to the sum of `positive` less the sum of `negative`.

        Args:
            positive: A key or a raw vector to add, or a list of them. A key counts as its unit vector and is left out
                of the result, while a raw vector counts as it is.
            negative: The same, to subtract. In either list, a pair `(key, weight)` has its weight in place of the sign.
            topn: How many keys to return.
            restrict_vocab: Search only this many of the first rows, which for words are the most frequent.

        Returns:
            Pairs of a key and its cosine, best first.

        Example:
            >>> import numpy as np
            >>> points = polysim.NamedVectors(["east", "northeast", "north"], np.array([[1, 0], [1, 1], [0, 1]]))
            >>> points.most_similar("east", topn=1)
            [('northeast', 0.707...)]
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
        """Run `most_similar` for many queries at once, which is many times faster than one by one.

        Args:
            positives: The `positive` of each query.
            negatives: The `negative` of each query, or None if no query has any.
            topn: How many keys to return for each query.
            restrict_vocab: Search only this many of the first rows.

        Returns:
            For each query, pairs of a key and its cosine, best first.

        Example:
            >>> import numpy as np
            >>> points = polysim.NamedVectors(["east", "northeast", "north"], np.array([[1, 0], [1, 1], [0, 1]]))
            >>> points.most_similar_each(["east", "north"], topn=1)
            [[('northeast', 0.707...)], [('northeast', 0.707...)]]
        """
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
        excluded_rows = np.full((len(queries), max(map(len, queries), default=0)), -1)
        for number, query in enumerate(queries):
            for place, (term, weight) in enumerate(query):
                sums[number] += weight * self._direction(term)
                row = None if isinstance(term, np.ndarray) else self.find(term)
                excluded_rows[number, place] = -1 if row is None else row
        rows, cosines = top_k(unit_rows(sums), self.unit_vectors[:restrict_vocab], topn, excluded_rows)
        results = []
        for query_rows, query_cosines in zip(rows.tolist(), cosines.tolist(), strict=True):
            found = zip(query_rows, query_cosines, strict=True)
            results.append([(self.keys[row], min(cosine, 1.0)) for row, cosine in found if cosine > -np.inf])
        return results

    def similarity(self, a: Key | Iterable[Key], b: Key | Iterable[Key]) -> float:
        """Compute the cosine of two keys' vectors.

        Args:
            a: A key, or a list of keys whose vectors are averaged.
            b: Another key or list of keys.

        Returns:
            The cosine, from -1 to 1.

        Example:
            >>> import numpy as np
            >>> polysim.NamedVectors(["east", "north"], np.eye(2)).similarity("east", "north")
            0.0
        """
        sides = [np.atleast_2d(self[side]) for side in (a, b)]
        if not all(map(len, sides)):
            raise PolysimError("similarity needs at least one word on each side.")
        first, second = (side.mean(axis=0, keepdims=True) for side in sides)
        return float(METRICS["cosine"].score(first, second, True)[0])

    def odd_one_out(self, keys: Iterable[Key]) -> str:
        """Find the key that fits least with the others.

        Args:
            keys: Three or more keys.

        Returns:
            The key whose unit vector is farthest from the mean of them all.

        Example:
            >>> polysim.load("builtin").words.odd_one_out(["cat", "猫", "고양이", "train"])
            'train'
        """
        listed = [] if isinstance(keys, str) else list(keys)
        if len(listed) < 3:
            raise PolysimError("odd_one_out needs a list of three or more words.")
        units = unit_rows(self[listed])
        return str(listed[int((units @ units.mean(axis=0)).argmin())])

    def to_torch(self, *, freeze: bool = True) -> "torch.nn.Embedding":
        """Copy the vectors into a PyTorch layer.

        Args:
            freeze: Whether the layer's weights are left out of training.

        Returns:
            An `nn.Embedding`, whose row for a key is `index[key]`.

        Example:
            >>> import numpy as np
            >>> polysim.NamedVectors(["east", "north"], np.eye(2)).to_torch()
            Embedding(2, 2)
        """
        check_has_torch("to_torch")
        import torch

        return torch.nn.Embedding.from_pretrained(torch.tensor(self.vectors), freeze=freeze)  # type: ignore[no-untyped-call, no-any-return]

    def _without_row(self, key: str) -> Floats:
        """Handle the look-up of a key that has no row. Here that is an error, but word vectors may build one."""
        examples = ", ".join(map(repr, self.keys[:3]))
        raise UnknownWordError(f"{key!r} is not among this model's {len(self):,} ids, which begin {examples}.")

    def _direction(self, term: Term) -> Floats:
        """Return what a term adds to a query: a key's unit vector, or a raw vector as it is."""
        if isinstance(term, str | numbers.Integral):
            vector = self[term]
            return vector / (np.linalg.norm(vector) or 1)
        if not isinstance(term, np.ndarray) or term.shape != self.vectors.shape[1:] or not np.isfinite(term).all():
            raise PolysimError(f"Give words, or NumPy vectors of {self.vectors.shape[1]} numbers like this model's.")
        return term.astype(np.float32)


def _weighted(terms: Any, sign: float) -> list[tuple[Term, float]]:
    """Turn one side of a query into pairs of a term and its weight, which is `sign` unless one is given."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    if is_vector or isinstance(terms, str) or not isinstance(terms, Iterable):
        terms = [] if terms is None else [terms]
    return [
        term if isinstance(term, tuple) and len(term) == 2 and isinstance(term[1], numbers.Real) else (term, sign)
        for term in terms
    ]
