"""Approximate search with faiss: vectors are clustered, and a query looks only in the nearest clusters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from polysim.errors import PolysimError
from polysim.ragged import Floats, Ints
from polysim.store import Saved
from polysim.topk import top_k

_FEWEST = 10_000  # vectors; fewer are searched exactly
_SAMPLE_EACH = 40  # vectors for each centre, to learn them from
_PROBED_SHARE = 1 / 16


def import_faiss() -> Any:
    try:
        import faiss
        import faiss.contrib.ivf_tools
    except ImportError as error:
        raise PolysimError(
            f"Approximate search needs an extra ({error}). "
            'In your checkout of polysim, run: pip install ".[approximate]"'
        ) from error
    return faiss


@dataclass
class Clusters:
    """Only plain arrays are saved. faiss's own lists are built from them, never read from a file."""

    homes: Ints  # the cluster of each vector, or -1 until `settle`
    centres: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    _lists: Any = None

    def __len__(self) -> int:
        return len(self.homes)

    def settle(self, vectors: Floats) -> bool:
        """Give every vector a cluster, learning them anew if there are far more vectors now. False if too few."""
        if len(vectors) < _FEWEST:
            return False
        wanted = round(2 * math.sqrt(len(vectors)))
        if 2 * len(self.centres) < wanted or self.centres.shape[1] != vectors.shape[1]:
            options = {
                "niter": 10,
                "spherical": True,
                "max_points_per_centroid": _SAMPLE_EACH,
                "min_points_per_centroid": 1,
            }
            means = import_faiss().Kmeans(vectors.shape[1], wanted, **options)
            means.train(vectors)
            self.centres, self.homes = means.centroids, np.full(len(vectors), -1, np.int32)
        if len(new := np.flatnonzero(self.homes < 0)):
            self.homes, self._lists = self.homes.copy(), None
            self.homes[new] = top_k(vectors if len(new) == len(vectors) else vectors[new], self.centres, 1)[0][:, 0]
        return True

    def candidates(self, vectors: Floats, queries: Floats, count: int, probes: int | None) -> Ints:
        """For each query, rows that are likely its nearest; -1 where the clusters ran out. Call `settle` first."""
        faiss = import_faiss()
        if self._lists is None:
            size, half, dot = vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
            centres = faiss.IndexFlatIP(size)
            centres.add(self.centres)
            lists = faiss.IndexIVFScalarQuantizer(centres, size, len(self.centres), half, dot, False)
            lists.is_trained = True
            faiss.contrib.ivf_tools.add_preassigned(lists, np.ascontiguousarray(vectors), self.homes.astype(np.int64))
            self._lists = lists
        chosen = faiss.SearchParametersIVF(
            nprobe=min(len(self.centres), probes or max(16, int(_PROBED_SHARE * len(self.centres))))
        )
        return self._lists.search(queries, count, params=chosen)[1]  # type: ignore[no-any-return]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.homes for part in parts]), parts[0].centres)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.homes[rows], self.centres)

    def to_saved(self) -> Saved:
        return Saved("clusters", arrays={"homes": self.homes, "centres": self.centres})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        homes, centres = saved.arrays["homes"], saved.arrays["centres"]
        if homes.dtype != np.int32 or homes.ndim != 1 or centres.ndim != 2 or homes.max(initial=-1) >= len(centres):
            raise ValueError("a vector is in a cluster that does not exist")
        return cls(homes, centres)
