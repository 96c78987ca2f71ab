"""Sparse counts of tokens in texts, and of tokens near each other."""

import numpy as np
from scipy.sparse import csr_array

from polysim.ragged import Ragged

_CHUNK = 1 << 22  # token pairs counted at a time, which bounds the memory beyond the result's


def count_tokens(rows: Ragged, vocabulary_size: int) -> csr_array:
    """A row for each text and a column for each token."""
    # scikit-learn's estimators want 32-bit indices.
    offsets = rows.offsets.astype(np.int32 if len(rows.values) < 2**31 else np.int64)
    ones = np.ones(len(rows.values), np.int32)
    counts = csr_array((ones, rows.values, offsets), shape=(len(rows), vocabulary_size))
    # Transposing sorts in linear time, and copies: summing in place would reorder the caller's ids.
    by_token = counts.tocsc()
    by_token.sum_duplicates()
    return by_token.tocsr().astype(np.float32)


def count_cooccurrences(rows: Ragged, vocabulary_size: int, window: int) -> csr_array:
    """How often each token is within `window` places of each other one, in the same text."""
    shape = (vocabulary_size, vocabulary_size)
    window = max(1, min(window, int(rows.lengths.max(initial=0)) - 1))
    step = max(1, _CHUNK // window)
    partial_sums = [csr_array(shape, dtype=np.int64)]
    for start in range(0, len(rows.values), step):
        positions = np.arange(start, min(start + step, len(rows.values)))
        text_ends = rows.offsets[np.searchsorted(rows.offsets, positions, side="right")]
        firsts = [positions[positions + distance < text_ends] for distance in range(1, window + 1)]
        left = rows.values[np.concatenate(firsts)]
        right = rows.values[np.concatenate([first + distance for distance, first in enumerate(firsts, 1)])]
        partial_sums.append(csr_array((np.ones(len(left), np.int64), (left, right)), shape=shape))
        # Adding only matrices of like size keeps the work near linear.
        while len(partial_sums) > 1 and 2 * partial_sums[-1].nnz >= partial_sums[-2].nnz:
            partial_sums.append(partial_sums.pop() + partial_sums.pop())
    forward: csr_array = sum(reversed(partial_sums[:-1]), partial_sums[-1])
    return (forward + forward.T).tocsr()
