"""Memory that is laid out for the kernels, and whether there is enough."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from polysim.errors import PolysimError

CACHE_LINE = 64  # bytes; the rows of a trained table start on one and fill a whole number of them
SMALLER_TABLES = "Lower vector_size or max_vocab_size, or raise min_count."

_ALWAYS_FITS = 200_000_000  # bytes
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line."""
    memory = np.zeros(size + CACHE_LINE, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // 4 :][:size]


def check_fits(what: str, size: float, remedy: str) -> None:
    """Refuse at once what needs more bytes than the machine has, since the system would agree and then kill the run."""
    if size > _ALWAYS_FITS and size > (total := _total_memory()):
        raise PolysimError(
            f"{what} would take {size / 1e9:,.1f} GB, and this machine has {total / 1e9:,.1f} GB of memory. {remedy}"
        )


def _total_memory() -> int:
    import psutil

    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    return min(psutil.virtual_memory().total, int(limit)) if limit.isdigit() else psutil.virtual_memory().total
