"""Memory that is laid out for the kernels, and whether there is enough."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from polysim.errors import PolysimError

CACHE_LINE = 64  # bytes; the rows of a trained table start on one and fill a whole number of them
SMALLER_TABLES = "Lower vector_size or max_vocab_size, or raise min_count."

_ALWAYS_FITS = 200_000_000  # bytes; up to this size the system is not even asked
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Return an array of zeros whose first number is at the start of a cache line."""
    memory = np.zeros(size + CACHE_LINE, np.float32)
    start = (-memory.ctypes.data % CACHE_LINE) // memory.itemsize
    return memory[start : start + size]


def check_fits(what: str, size: float, remedy: str) -> None:
    """Refuse at once what needs more bytes than the machine has, since the system would agree and then kill the run."""
    if size > _ALWAYS_FITS and size > (total := _total_memory()):
        raise PolysimError(
            f"{what} would take {size / 1e9:,.1f} GB, and this machine has {total / 1e9:,.1f} GB of memory. {remedy}"
        )


def _total_memory() -> int:
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The limits that Linux puts on this process's memory in a container, a systemd service or a Slurm job."""
    if not os.path.isfile(_OWN_CGROUPS):
        return
    for line in os.fsdecode(_OWN_CGROUPS.read_bytes()).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2 of cgroups
            root, name = _CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _CGROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        # The limit may be on any group above this one. A container often sees only its own, as the root.
        own = Path(group.lstrip("/"))
        for file in (root / folder / name for folder in (own, *own.parents)):
            if os.access(file, os.R_OK) and (limit := file.read_bytes().strip()).isdigit():
                yield int(limit)
