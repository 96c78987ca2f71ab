"""Writes a file so that it is either whole or not there, and explains a write that fails."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from polysim._utils.types import StrPath
from polysim.errors import PolysimError, is_out_of_space

_Result = TypeVar("_Result")

# Windows denies access to a file for the moment in which another process reads or replaces it.
_PAUSES_WHEN_DENIED = (0.01, 0.03, 0.1, 0.3, 1.0) if sys.platform == "win32" else ()  # seconds


@contextmanager
def replacing(file: StrPath) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `file` only if all goes well."""
    path = Path(file)
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
        with reporting_failure(path, path):
            yield path
        return
    with partial_file(path.resolve().parent) as partial:
        with reporting_failure(path, partial):
            yield partial
        with reporting_failure(path):
            publish(partial, path.resolve())


@contextmanager
def reporting_failure(path: Path, written: Path | None = None) -> Iterator[None]:
    """Explain an OSError as a failure to write `path`.

    A block that also reads files or runs the user's code names the file that it writes as `written`. Errors that
    are about neither that file nor a full disk then pass through unchanged.
    """
    try:
        yield
    except OSError as error:
        if is_out_of_space(error):
            remedy = "Check the free space."
        elif written is not None and str(error.filename) != str(written):
            raise
        elif isinstance(error, PermissionError):
            remedy = "Check its permissions, and that no other program has it open."
        else:
            remedy = "Check the path."
        cause = error.strerror or error
        raise PolysimError(f"Could not write {path}: {cause}. Nothing was replaced. {remedy}") from error


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """Give a temporary name in `folder` to write to. The file is removed afterwards unless it has been published."""
    partial = folder / f".partial-{os.urandom(6).hex()}"
    try:
        yield partial
    finally:
        if os.path.exists(partial):
            partial.unlink(missing_ok=True)


def publish(partial: Path, final: Path) -> None:
    """Flush a finished file to the disk and give it its final name, in one atomic step."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    retry_if_denied(lambda: partial.replace(final))


def retry_if_denied(action: Callable[[], _Result]) -> _Result:
    """Call `action` and return its result. On Windows, try again for a short while if access is denied."""
    for pause in _PAUSES_WHEN_DENIED:
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()
