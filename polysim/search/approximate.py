"""Approximate search with faiss: vectors are clustered, and a query looks only in the nearest clusters."""

import importlib
import math
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from polysim._utils.cores import limited_threads
from polysim._utils.types import Floats, Ints
from polysim.errors import DamageError, PolysimError, has_torch
from polysim.persistence import Saved
from polysim.scoring.top_k import top_k

_FEWEST = 10_000  # an index of fewer vectors is searched exactly
_SAMPLES_PER_CENTRE = 40
_PROBED_SHARE = 1 / 16


def import_faiss() -> Any:
    """Import faiss, and set it up for this thread so that it can share a process with torch.

    On macOS and Windows their wheels bring an OpenMP runtime each, and the second to start aborts the process unless
    it is told not to, as scikit-learn also does. On macOS the threads of the runtime that was loaded second then
    crash, so there torch is loaded first and faiss gets no threads.
    """
    if sys.platform in ("darwin", "win32"):
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
    if sys.platform == "darwin" and has_torch():
        importlib.import_module("torch")
    try:
        import faiss
        import faiss.contrib.ivf_tools
    except ImportError as error:
        raise PolysimError(
            f"Approximate search needs an extra ({error}). "
            'In your checkout of polysim, run: pip install ".[approximate]"'
        ) from error
    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)
    return faiss


class _Assignment(NamedTuple):
    """The clusters' centres, and which cluster each vector is in. They are replaced together, so they always agree."""

    homes: Ints  # the cluster of each vector, or -1 until `assign`
    centres: Floats


class Clusters:
    """The clusters of an index's vectors.

    Only plain arrays are saved. faiss's own lists are built from them, never read from a file.

    The first search does the clustering and builds the lists, while searches in other threads wait for it.
    """

    def __init__(self, homes: Ints, centres: Floats | None = None) -> None:
        self._assignment = _Assignment(homes, np.zeros((0, 0), np.float32) if centres is None else centres)
        self._lists: Any = None
        self._building = threading.Lock()

    def __len__(self) -> int:
        return len(self._assignment.homes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the arrays alone, since a lock cannot be pickled."""
        return type(self), tuple(self._assignment)

    def assign(self, vectors: Floats) -> bool:
        """Put every vector in a cluster, and return whether there are enough vectors to search approximately.

        The centres are learnt anew if the index has grown to want over twice as many.
        """
        if len(vectors) < _FEWEST:
            return False
        wanted = round(2 * math.sqrt(len(vectors)))
        with self._building:
            homes, centres = self._assignment
            if 2 * len(centres) < wanted or centres.shape[1] != vectors.shape[1]:
                homes, centres = np.full(len(vectors), -1, np.int32), _learn_centres(vectors, wanted)
            if len(new := np.flatnonzero(homes < 0)):
                homes = homes.copy()
                homes[new] = top_k(vectors if len(new) == len(vectors) else vectors[new], centres, 1)[0][:, 0]
                self._assignment, self._lists = _Assignment(homes, centres), None
        return True

    def candidates(self, vectors: Floats, queries: Floats, count: int, probes: int | None) -> Ints:
        """Return `count` rows for each query that are likely its nearest, padded with -1. Call `assign` first."""
        with self._building:
            if self._lists is None:
                self._lists = _build_lists(vectors, self._assignment)
            lists, clusters = self._lists, len(self._assignment.centres)
        probed = min(clusters, probes or max(16, int(_PROBED_SHARE * clusters)))
        chosen = import_faiss().SearchParametersIVF(nprobe=probed)
        with limited_threads():
            return lists.search(queries, count, params=chosen)[1]  # type: ignore[no-any-return]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Join the parts, keeping the first one's centres. The others are additions, which have no clusters yet."""
        assignments = [part._assignment for part in parts]
        return cls(np.concatenate([one.homes for one in assignments]), assignments[0].centres)

    def take(self, rows: Ints) -> Self:
        homes, centres = self._assignment
        return type(self)(homes[rows], centres)

    def to_saved(self) -> Saved:
        return Saved("clusters", arrays=self._assignment._asdict())

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        homes, centres = saved.array("homes", "int32", (None,)), saved.array("centres", "float32", (None, None))
        if homes.max(initial=-1) >= len(centres):
            raise DamageError("a vector is in a cluster that does not exist")
        return cls(homes, centres)


def _learn_centres(vectors: Floats, count: int) -> Floats:
    means = import_faiss().Kmeans(
        vectors.shape[1],
        count,
        niter=10,
        spherical=True,
        max_points_per_centroid=_SAMPLES_PER_CENTRE,
        min_points_per_centroid=1,
    )
    with limited_threads():
        means.train(vectors)
    return means.centroids  # type: ignore[no-any-return]


def _build_lists(vectors: Floats, assignment: _Assignment) -> Any:
    """Build faiss's inverted lists, which hold each cluster's vectors in half precision."""
    faiss = import_faiss()
    size = vectors.shape[1]
    centres = faiss.IndexFlatIP(size)
    centres.add(assignment.centres)
    lists = faiss.IndexIVFScalarQuantizer(
        centres, size, len(assignment.centres), faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT, False
    )
    lists.is_trained = True
    with limited_threads():
        faiss.contrib.ivf_tools.add_preassigned(lists, np.ascontiguousarray(vectors), assignment.homes.astype(np.int64))
    return lists
