"""Checks, before any work is done, that a result can be written and would destroy nothing."""

import json
import os
from pathlib import Path

from polysim._utils.types import StrPath
from polysim.errors import PolysimError
from polysim.persistence.atomic_writes import reporting_failure, retry_if_denied
from polysim.persistence.file_names import CHECKPOINT, DATA_FILE, INDEX, LOCK, MANIFEST


def check_destination(folder: StrPath, kind: str = "model") -> None:
    """Raise unless `folder` is writable, and is new, empty or an earlier save of the same sort as `kind`."""
    path = Path(folder)
    nearest = next(parent for parent in (path, *path.absolute().parents) if os.path.exists(parent))
    if not nearest.is_dir():
        raise PolysimError(f"{nearest} is a file, and {_sort_of(kind)} is saved as a folder. Choose another name.")
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise PolysimError(f"The name {path.name[:40]}… is too long for a folder. Choose a shorter one.")
    if not os.access(nearest, os.W_OK):
        raise PolysimError(f"Cannot save to {path}: {nearest} is not writable. Choose another folder.")
    with reporting_failure(path):
        # In this order, a manifest that another writer adds meanwhile is not taken for one of the user's files.
        has_other_files = _has_other_files(path)
        there = saved_kind(path)
    if there and _sort_of(there) != _sort_of(kind):
        raise PolysimError(
            f"{path} holds {_sort_of(there)}, which {_sort_of(kind)} would replace. Choose another folder."
        )
    if has_other_files and not there:
        raise PolysimError(
            f"{path} holds other files and is not a polysim {'index' if kind == INDEX else 'model'}, "
            "so it was left as it is. Choose a new or empty folder."
        )


def check_file_destination(path: Path) -> None:
    """Raise if a single file cannot be written to `path`, or would overwrite part of a saved model."""
    has_reserved_name = path.name in (MANIFEST, LOCK) or DATA_FILE.fullmatch(path.name)
    if os.path.isdir(path) or (has_reserved_name and saved_kind(path.parent)):
        raise PolysimError(f"{path} is a folder or part of a model. Give the name of another file to write.")
    if not os.path.isdir(path.parent):
        raise PolysimError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")


def saved_kind(folder: Path) -> str | None:
    """Return the kind that a folder's manifest names, or None if the folder has no manifest of polysim's."""
    if not os.path.isfile(folder / MANIFEST):
        return None
    try:
        manifest = json.loads(retry_if_denied((folder / MANIFEST).read_bytes))
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    return str(manifest.get("kind")) if isinstance(manifest, dict) and "format_version" in manifest else None


def _has_other_files(folder: Path) -> bool:
    """Whether a folder has anything but a checkpoint and what an unfinished save leaves."""
    try:
        files = list(folder.iterdir())
    except FileNotFoundError:
        return False
    for file in files:
        if file.name == CHECKPOINT and not os.path.isfile(file):
            if _has_other_files(file) and not saved_kind(file):
                return True
        elif file.name != LOCK and not DATA_FILE.fullmatch(file.name):
            return True
    return False


def _sort_of(kind: str) -> str:
    """Name a kind for a message. All kinds of model are one sort, and may replace each other."""
    return {INDEX: "an index", CHECKPOINT: "a checkpoint"}.get(kind, "a model")
