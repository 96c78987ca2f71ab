"""How many threads this process should use, and its place among torchrun's ranks."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# The libraries that keep a pool of OpenMP threads. A forked child inherits the pool but not its threads, and waits
# for them for ever as soon as it runs anything on more than one thread.
_OPENMP_LIBRARIES = ("torch", "faiss", "sklearn")
_inherited_openmp = False


def available_cores() -> int:
    """The cores that this process may use, given its affinity and its container's CPU quota.

    They are shared out among the ranks that torchrun started on this machine.
    """
    import loky  # here, because a command that needs only one thread should not wait for it

    return max(1, int(loky.cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def openmp_threads(wanted: int) -> int:
    """How many of the `wanted` threads torch and other OpenMP libraries can run without hanging."""
    return 1 if _inherited_openmp else wanted


@contextmanager
def limited_threads() -> Iterator[None]:
    """Keeps the BLAS and OpenMP libraries that are loaded, and torch, to the threads that this process can run.

    By themselves they start a thread for each core of the machine, even in a container with a quota of two, and they
    hang after a fork. Their settings are restored afterwards. This also works as a decorator.
    """
    cores = available_cores()
    if cores == os.cpu_count() and not _inherited_openmp:
        yield
        return
    from threadpoolctl import ThreadpoolController

    with ExitStack() as restore:
        # torch's own setting also reaches the MKL inside it, which threadpoolctl cannot see.
        torch = sys.modules.get("torch")
        if torch and torch.get_num_threads() > openmp_threads(cores):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(openmp_threads(cores))
        for library in ThreadpoolController().lib_controllers:
            most = openmp_threads(cores) if library.user_api == "openmp" else cores
            if library.num_threads > most:
                restore.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(most)
        yield


def is_first_rank() -> bool:
    """Whether this is the process that prints and saves: the first of torchrun's, or the only one."""
    return os.environ.get("RANK", "0") == "0"


def _note_fork() -> None:
    global _inherited_openmp
    _inherited_openmp = any(name in sys.modules for name in _OPENMP_LIBRARIES)


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_note_fork)
