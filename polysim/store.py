"""Saved folders: a manifest, a JSON file of strings and a safetensors file of arrays.

The two data files are named after their contents and the manifest is replaced last. So a save that fails
or is killed at any point leaves the previous one whole, and files that users keep in the folder stay.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from polysim import layout
from polysim.errors import PolysimError

StrPath: TypeAlias = str | os.PathLike[str]

FORMAT_VERSION = 1
MANIFEST = "polysim.json"
INDEX, CHECKPOINT = "index", "checkpoint"  # the kinds that are not models; the second is also the name of its folder
_OWN_FILE = re.compile(
    r"arrays-[0-9a-f]{12}\.safetensors|strings-[0-9a-f]{12}\.json|\.partial-[0-9a-f]{12}"
    r"|\.tmp\w{6}"  # what safetensors leaves if it is killed
)
_LARGEST_VERIFIED = 64_000_000  # bytes; reading more would undo the quick opening of a mapped file
_SIGNS_OF_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_READABLE = json.JSONEncoder(ensure_ascii=False, indent=1)
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "U64": "<u8", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1"}


@dataclass
class Saved:
    """What a folder holds. `settings` is small and readable; `strings` has the long lists."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    strings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add_part(self, name: str, part: "Saved") -> None:
        """Nest one saved thing in another."""
        self.settings.setdefault("parts", {})[name] = {"kind": part.kind, "settings": part.settings}
        self.strings.setdefault("parts", {})[name] = part.strings
        self.arrays |= {f"{name}/{key}": array for key, array in part.arrays.items()}

    def part(self, name: str) -> "Saved":
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return Saved(**self.settings["parts"][name], strings=self.strings["parts"][name], arrays=arrays)


def check_destination(folder: StrPath, kind: str = "model") -> None:
    """Refuse to save over anything but an earlier save of the same sort, or where nothing can be written."""
    path = Path(folder)
    nearest = next(parent for parent in (path, *path.absolute().parents) if os.path.exists(parent))
    if not nearest.is_dir():
        raise PolysimError(f"{nearest} is a file, and {_sort_of(kind)} is saved as a folder. Choose another name.")
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise PolysimError(f"The name {path.name[:40]}… is too long for a folder. Choose a shorter one.")
    if not os.access(nearest, os.W_OK):
        raise PolysimError(f"Cannot save to {path}: {nearest} is not writable. Choose another folder.")
    if (there := _saved_kind(path)) and _sort_of(there) != _sort_of(kind):
        raise PolysimError(
            f"{path} holds {_sort_of(there)}, which {_sort_of(kind)} would replace. Choose another folder."
        )
    if path.exists() and not there and not _holds_only_own_files(path):
        raise PolysimError(
            f"{path} holds other files and is not a polysim {'index' if kind == INDEX else 'model'}, "
            "so it was left as it is. Choose a new or empty folder."
        )


def check_file_destination(path: Path) -> None:
    if os.path.isdir(path) or _is_part_of_model(path):
        raise PolysimError(f"{path} is a folder or part of a model. Give the name of another file to write.")
    if not os.path.isdir(path.parent):
        raise PolysimError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")


def save(folder: StrPath, saved: Saved) -> None:
    path = Path(folder)
    check_destination(path, saved.kind)
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
    strings = to_json(saved.strings)
    with reporting_failure(path):
        path.mkdir(parents=True, exist_ok=True)
        with _partial_file(path) as partial:
            partial.write_bytes(strings)
            strings_name = _publish(partial, path / f"strings-{_digest(partial)}.json")
        with _partial_file(path) as partial:
            safetensors.numpy.save_file(arrays, partial)
            partial.chmod((path / strings_name).stat().st_mode)  # the library makes it private to its owner
            arrays_name = _publish(partial, path / f"arrays-{_digest(partial)}.safetensors")
    manifest = {"format_version": FORMAT_VERSION, "kind": saved.kind, "settings": saved.settings}
    with replacing(path / MANIFEST) as partial:
        partial.write_bytes(to_json(manifest | {"arrays": arrays_name, "strings": strings_name}, readable=True))
    for file in path.iterdir():
        if _OWN_FILE.fullmatch(file.name) and file.name not in (arrays_name, strings_name):
            with suppress(OSError):  # Windows keeps a mapped file; the next save removes it
                file.unlink()


def discard_checkpoint(folder: Path) -> None:
    if _saved_kind(folder) == CHECKPOINT:
        (folder / MANIFEST).unlink()
    if folder.is_dir() and not _saved_kind(folder):
        for file in (file for file in folder.iterdir() if _OWN_FILE.fullmatch(file.name)):
            file.unlink()
        with suppress(OSError):  # the user's own files stay
            folder.rmdir()


def load(folder: StrPath, wanted: str = "model", *, verify: bool = True) -> Saved:
    """Open a saved folder, with its arrays memory-mapped and read-only. `verify` checks files against their names."""
    path = Path(folder)
    if not (path / MANIFEST).is_file() and _saved_kind(path / CHECKPOINT):
        raise PolysimError(f"The run in {path} is not finished. Run its `polysim train` command again with --resume.")
    if not (path / MANIFEST).is_file():
        raise PolysimError(
            f"{path} is not a polysim {wanted}: it has no {MANIFEST}. "
            f"Give the folder that `polysim {'index' if wanted == INDEX else 'train'}` made."
        )
    with reporting_damage(path):
        manifest = json.loads(_own_file(path, MANIFEST, verify=False).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise PolysimError(
                f"{path} has format version {manifest['format_version']}, and this polysim reads up to "
                f"{FORMAT_VERSION}. Upgrade polysim to open it."
            )
        if not all(_OWN_FILE.fullmatch(manifest[part]) for part in ("strings", "arrays")):
            raise ValueError("the manifest names a foreign file")
        strings = json.loads(_own_file(path, manifest["strings"], verify).read_bytes())
        arrays = _map_arrays(_own_file(path, manifest["arrays"], verify))
        layout.check_json(manifest["settings"], strings)
        layout.check_arrays(arrays)
        return Saved(manifest["kind"], manifest["settings"], strings, arrays)


def _own_file(folder: Path, name: str, verify: bool) -> Path:
    file = folder / name
    if file.resolve().parent != folder.resolve():
        raise PolysimError(f"{file} is a link out of its folder. If you trust it, copy the folder with `cp -rL`.")
    if not file.is_file():
        raise ValueError(f"it has no file {name}")
    if verify and file.stat().st_size <= _LARGEST_VERIFIED and _digest(file) not in name:
        raise ValueError(f"{name} has changed since it was saved")
    return file


@contextmanager
def reporting_damage(folder: StrPath) -> Iterator[None]:
    """Turn whatever a malformed folder makes its reader raise into one clear error."""
    try:
        yield
    except (*_SIGNS_OF_DAMAGE, safetensors.SafetensorError) as error:
        raise PolysimError(
            f"{folder} is damaged ({type(error).__name__}: {error}). Copy it again, or make it again."
        ) from error


@contextmanager
def replacing(file: StrPath) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `file` only if all goes well."""
    path = Path(file)
    with reporting_failure(path):
        if path.exists() and not path.is_file():  # a pipe or a device
            yield path
            return
        with _partial_file(path.resolve().parent) as partial:
            yield partial
            _publish(partial, path.resolve())


def _is_part_of_model(file: Path) -> bool:
    return (file.name == MANIFEST or bool(_OWN_FILE.fullmatch(file.name))) and bool(_saved_kind(file.parent))


def _saved_kind(folder: Path) -> str | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes()) if (folder / MANIFEST).is_file() else {}
        return str(manifest.get("kind")) if "format_version" in manifest else None
    except _SIGNS_OF_DAMAGE:
        return None


def _holds_only_own_files(folder: Path) -> bool:
    return all(
        _OWN_FILE.fullmatch(file.name)
        or (file.name == CHECKPOINT and file.is_dir() and (_saved_kind(file) or _holds_only_own_files(file)))
        for file in folder.iterdir()
    )


def _sort_of(kind: str) -> str:
    return {INDEX: "an index", CHECKPOINT: "a checkpoint"}.get(kind, "a model")


@contextmanager
def reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, safetensors.SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolysimError(
            f"Could not write {path}: {cause}. Nothing was replaced. Check the path and the free space."
        ) from error


@contextmanager
def _partial_file(folder: Path) -> Iterator[Path]:
    partial = folder / f".partial-{os.urandom(6).hex()}"
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def _publish(partial: Path, final: Path) -> str:
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(final)
    return final.name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def to_json(value: object, readable: bool = False) -> bytes:
    try:
        text = (_READABLE if readable else _COMPACT).encode(value)
    except TypeError as error:
        raise PolysimError(f"Cannot save: {error}. Tokenizer options and state must fit in JSON.") from error
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape


def _map_arrays(path: Path) -> dict[str, NDArray[Any]]:
    # The library checks the header against the file, but would copy the arrays.
    with safetensors.safe_open(path, "numpy"):
        mapped = np.asarray(np.memmap(path, np.uint8, "r"))
    data_start = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
    header = json.loads(mapped[8:data_start].tobytes())
    data = mapped[data_start:].data  # through a memoryview, or SciPy would copy a small view of a large array
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
