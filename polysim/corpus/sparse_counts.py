"""Sparse counts of tokens in texts, and of tokens near each other."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array, eye_array, vstack

from polysim._utils.ragged import Ragged
from polysim._utils.temporary_arrays import scratch_array
from polysim._utils.types import Floats, Ints
from polysim.errors import DamageError
from polysim.persistence import Saved

_CHUNK = 1 << 20  # token pairs counted at a time, which bounds the memory beyond the result's


def count_tokens(rows: Ragged, vocabulary_size: int) -> csr_array:
    """Return the counts of tokens, with a row for each text and a column for each token."""
    return count_by_token(rows, vocabulary_size).T.tocsr()


def count_by_token(rows: Ragged, vocabulary_size: int) -> csr_array:
    """Return the counts of tokens, with a row for each token and a column for each text."""
    # scikit-learn's estimators want 32-bit indices.
    offsets = rows.offsets.astype(np.int32 if len(rows.values) < 2**31 else np.int64)
    ones = np.ones(len(rows.values), np.int32)
    counts = csr_array((ones, rows.values, offsets), shape=(len(rows), vocabulary_size))
    # Transposing sorts in linear time, and copies: summing in place would reorder the caller's ids.
    by_token = counts.T.tocsr()
    by_token.sum_duplicates()
    return csr_array((by_token.data.astype(np.float32), by_token.indices, by_token.indptr), shape=by_token.shape)


def sparse_arrays(matrix: csr_array) -> dict[str, Any]:
    """Return the three arrays of a sparse matrix by name, for saving."""
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}


def load_sparse(saved: Saved, shape: tuple[int, int]) -> csr_array:
    """The matrix that `sparse_arrays` saved. SciPy's loops trust their indices, so these are checked first."""
    data = saved.array("data", "float32", (None,))
    indices = saved.array("indices", ("int32", "int64"), (len(data),))
    indptr = saved.array("indptr", ("int32", "int64"), (shape[0] + 1,))
    if indptr[0] != 0 or indptr[-1] != len(data) or (indptr[1:] < indptr[:-1]).any():
        raise DamageError("the rows of its sparse matrix overlap")
    if len(indices) and not 0 <= indices.min() <= indices.max() < shape[1]:
        raise DamageError("its sparse matrix names a column that does not exist")
    return csr_array((data, indices, indptr), shape=shape)


def count_cooccurrences(rows: Ragged, vocabulary_size: int, window: int) -> csr_array:
    """How often each token is within `window` places of each other one, in the same text."""
    bands = cooccurrence_bands(rows, vocabulary_size, np.ones(min(window, 1 + len(rows.values)), np.int64))
    return vstack([csr_array((0, vocabulary_size), dtype=np.int64), *bands], "csr").sorted_indices()


def distance_weights(window: int) -> Floats:
    """Return a weight for each distance: how often word2vec's window, whose radius is random, reaches that far."""
    return np.arange(window, 0, -1, dtype=np.float32) / np.float32(window)


def cooccurrence_bands(rows: Ragged, vocabulary_size: int, weights: Floats | Ints) -> Iterator[csr_array]:
    """Yield the co-occurrence matrix, some rows at a time. Two tokens `d` places apart count `weights[d - 1]`."""
    window = max(1, min(len(weights), rows.longest() - 1))
    distances = np.arange(-window, window + 1, dtype=np.int32)
    weight_at = np.concatenate([weights[:window][::-1], np.zeros(1, weights.dtype), weights[:window]])
    padded = scratch_array(len(rows.values) + len(distances), np.int32)
    padded[window : window + len(rows.values)] = rows.values
    around = sliding_window_view(padded, len(distances))
    identity = eye_array(vocabulary_size, dtype=weights.dtype, format="csr")
    places = _places_by_token(rows, vocabulary_size)

    def count(first: int, last: int, start: int, stop: int) -> csr_array:
        """Count the neighbours of the tokens `first` to `last`, at their occurrences `start` to `stop` in `places`."""
        positions = places.values[start:stop]
        next_text = rows.offsets.searchsorted(positions, "right")
        to_start = (rows.offsets[next_text - 1] - positions).clip(-window, window + 1).astype(np.int32)
        to_end = (rows.offsets[next_text] - positions).clip(-window, window + 1).astype(np.int32)
        inside = (distances >= to_start[:, None]) & (distances < to_end[:, None])
        offsets = (places.offsets[first : last + 1].clip(start, stop) - start) * len(distances)
        parts = (inside * weight_at).ravel(), around[positions].ravel(), offsets.astype(np.int32)
        # The product adds up repeats in linear time, where sum_duplicates would sort.
        return csr_array(parts, shape=(last - first, vocabulary_size)) @ identity

    step = max(1, _CHUNK // len(distances))
    first = 0
    while first < vocabulary_size:
        start = int(places.offsets[first])
        last = max(first + 1, int(places.offsets.searchsorted(start + step, "right")) - 1)
        stop = int(places.offsets[last])
        chunks = (count(first, last, at, min(at + step, stop)) for at in range(start, max(stop, start + 1), step))
        yield functools.reduce(operator.add, chunks)  # only a very frequent token has several
        first = last


def _places_by_token(rows: Ragged, vocabulary_size: int) -> Ragged:
    """Return a row for each token, with its positions in the corpus. Transposing sorts a chunk in linear time."""
    places = Ragged.from_lengths(scratch_array(len(rows.values), np.int64), rows.counts(vocabulary_size))
    filled = places.offsets[:-1].copy()
    for start in range(0, len(rows.values), _CHUNK):
        ids = rows.values[start : start + _CHUNK]
        parts = np.ones(len(ids), bool), ids, np.arange(len(ids) + 1, dtype=np.int32)
        by_token = csr_array(parts, shape=(len(ids), vocabulary_size)).tocsc()
        lengths = np.diff(by_token.indptr)
        shifts = filled - by_token.indptr[:-1]  # from a token's row in this chunk to its next free place
        places.values[shifts.repeat(lengths) + np.arange(len(ids))] = by_token.indices + np.int64(start)
        filled += lengths
    return places
