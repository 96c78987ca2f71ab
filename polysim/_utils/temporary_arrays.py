"""Arrays in temporary files, for what grows with the corpus. The system keeps in memory only what it has room for."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from polysim.errors import PolysimError, is_out_of_space

_SMALL = 1 << 20  # bytes; an array up to this size stays in memory


def scratch_array(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return an array of zeros. A large one is backed by a nameless temporary file, which goes when it does."""
    length = size * np.dtype(dtype).itemsize
    if length <= _SMALL:
        return np.zeros(size, dtype)
    with reporting_no_room(), tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # so that a full disk is an error now, and not a crash later
            os.posix_fallocate(file.fileno(), 0, length)
        return np.asarray(np.memmap(file, dtype, "w+", shape=size))


@contextmanager
def reporting_no_room() -> Iterator[None]:
    """Explain a lack of room for temporary files. Other errors, such as one from the user's corpus, pass through."""
    try:
        folder = tempfile.gettempdir()
        tempfile.TemporaryFile().close()  # Python remembers the folder, which may since have been removed
    except OSError as error:
        raise PolysimError(f"No temporary file can be made ({error}). Set TMPDIR to a writable folder.") from error
    try:
        yield
    except OSError as error:
        if not is_out_of_space(error):
            raise
        raise PolysimError(
            f"Could not write a temporary file in {folder}: {error.strerror}. Free some space, or set "
            "TMPDIR to another folder."
        ) from error
