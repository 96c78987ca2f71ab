"""Saves a folder, and removes a checkpoint."""

import filecmp
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from polysim._utils.types import StrPath
from polysim.persistence.atomic_writes import partial_file, publish, reporting_failure
from polysim.persistence.destinations import saved_kind
from polysim.persistence.file_names import CHECKPOINT, DATA_FILE, FORMAT_VERSION, LOCK, MANIFEST, checksum, version_of
from polysim.persistence.locking import locked
from polysim.persistence.saved import Saved, to_json


def save(folder: StrPath, saved: Saved) -> str:
    """Write a folder under its lock, and return the version that it then has."""
    path = Path(folder)
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
    strings = to_json(saved.strings)
    described = {"format_version": FORMAT_VERSION, "kind": saved.kind, "settings": saved.settings}
    with locked(path, saved.kind):
        with reporting_failure(path):
            with partial_file(path) as partial:
                partial.write_bytes(strings)
                strings_name = _publish_data(partial, "strings-{}.json")
            with partial_file(path) as partial:
                _write_arrays(arrays, partial)
                partial.chmod((path / strings_name).stat().st_mode)  # the library makes it private to its owner
                arrays_name = _publish_data(partial, "arrays-{}.safetensors")
            manifest = to_json(described | {"arrays": arrays_name, "strings": strings_name}, readable=True)
            with partial_file(path) as partial:
                partial.write_bytes(manifest)
                publish(partial, path / MANIFEST)
        _remove_data_files(path, keep=(arrays_name, strings_name))
    return version_of(manifest)


def discard_checkpoint(folder: Path) -> None:
    """Remove a checkpoint, or what a killed save left of one. The user's own files stay."""
    if saved_kind(folder) == CHECKPOINT:
        with locked(folder, CHECKPOINT), reporting_failure(folder):
            (folder / MANIFEST).unlink(missing_ok=True)
            _remove_remains(folder)
    elif folder.is_dir() and not saved_kind(folder):
        _remove_remains(folder)
    with suppress(OSError):
        folder.rmdir()


def _write_arrays(arrays: dict[str, NDArray[Any]], file: Path) -> None:
    try:
        safetensors.numpy.save_file(arrays, file)
    except safetensors.SafetensorError as error:
        # The library raises one type for everything, and gives the system's error code only in its message.
        found = re.search(r"(?:os error|Os \{ code:) (\d+)", str(error))
        if not found:
            raise
        code = int(found[1])
        raise OSError(code, str(error), None, code) from error  # Windows reads the last argument, others the first


def _publish_data(partial: Path, name_pattern: str) -> str:
    """Name a data file after its contents, and return that name."""
    with partial.open("rb") as file:
        final = partial.with_name(name_pattern.format(checksum(file)))
    # An equal file is left in place, because Windows cannot replace one that a reader has memory-mapped.
    if final.is_symlink() or not final.is_file() or not filecmp.cmp(partial, final, shallow=False):
        publish(partial, final)
    return final.name


def _remove_data_files(folder: Path, keep: tuple[str, ...] = ()) -> None:
    for file in folder.iterdir():
        if DATA_FILE.fullmatch(file.name) and file.name not in keep:
            with suppress(OSError):  # Windows keeps a mapped file; the next save removes it
                file.unlink()


def _remove_remains(folder: Path) -> None:
    """Remove the data files and the lock of a folder that has no manifest."""
    _remove_data_files(folder)
    with suppress(OSError):  # Windows keeps a lock file that is held, and filelock removes it on release
        (folder / LOCK).unlink()
