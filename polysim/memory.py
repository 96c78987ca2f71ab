"""Memory that is laid out for the kernels."""

import numpy as np
from numpy.typing import NDArray

CACHE_LINE = 64  # bytes; the rows of a trained table start on one and fill a whole number of them


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line."""
    memory = np.zeros(size + CACHE_LINE, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // 4 :][:size]
