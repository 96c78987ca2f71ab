"""Makes the writers of a folder take turns, whether they are threads or processes."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from polysim._utils.types import StrPath
from polysim.errors import PolysimError, notify
from polysim.persistence.atomic_writes import reporting_failure
from polysim.persistence.destinations import check_destination
from polysim.persistence.file_names import LOCK

if TYPE_CHECKING:
    from filelock import BaseFileLock

_QUIET_WAIT = 10  # seconds to wait for a lock before telling the user
_LOCKS_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)

_held: set[tuple[int, int, Path]] = set()  # the process, thread and folder of each lock that is held now


@contextmanager
def locked(folder: StrPath, kind: str) -> Iterator[None]:
    """Wait for other writers, and keep them out until the block ends. A thread may nest such blocks.

    The lock is the operating system's, so it ends with its process, however that dies. The empty lock file stays.

    Args:
        folder: The folder to write to, which is made if need be.
        kind: What is to be saved there. A folder that cannot take it is refused, and left untouched.
    """
    path = Path(folder)
    check_destination(path, kind)
    holder = (os.getpid(), threading.get_ident(), path.resolve())
    if holder in _held:
        yield
        return
    with reporting_failure(path):
        path.mkdir(parents=True, exist_ok=True)
        lock = _acquire(path)
    try:
        _held.add(holder)
        check_destination(path, kind)  # the writer before this one may have saved something of another sort
        yield
    finally:
        _held.discard(holder)
        lock.release()


def _acquire(folder: Path) -> "BaseFileLock":
    """Take a folder's lock, waiting for as long as another writer holds it."""
    import filelock  # slow to import, and a program that only reads never needs it

    file = folder / LOCK
    if file.is_symlink():
        raise PolysimError(f"{file} is a link, and a lock must be a plain file. Delete it.")
    # The file outlasts its maker, and must not shut out another user who may write to the folder.
    lock = filelock.FileLock(file.absolute(), mode=0o666)
    try:
        try:
            lock.acquire(timeout=_QUIET_WAIT)
        except filelock.Timeout:
            notify(f"Another program or thread is changing {folder}. Waiting for it to finish.")
            lock.acquire()
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _LOCKS_UNSUPPORTED:
            raise
        # Some network file systems have no locks. To refuse would throw away a model that took hours to train.
        notify(f"The file system of {folder} has no locks. Let only one program at a time save there.")
    return lock
