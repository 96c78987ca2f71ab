"""Opens a saved folder. It takes no lock and writes nothing, so the folder may be read-only."""

import json
import os
import stat
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
from numpy.typing import NDArray

from polysim._utils.types import StrPath
from polysim.errors import DamageError, PolysimError
from polysim.persistence.atomic_writes import retry_if_denied
from polysim.persistence.destinations import saved_kind
from polysim.persistence.file_names import CHECKPOINT, DATA_FILE, FORMAT_VERSION, INDEX, MANIFEST, checksum, version_of
from polysim.persistence.json_values import get, get_choice, get_count, parse_json, reporting_damage
from polysim.persistence.saved import Saved

_LARGEST_VERIFIED = 64_000_000  # a file of more bytes is not hashed, so that a large model still opens at once
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "U64": "<u8", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1"}


class _Manifest(NamedTuple):
    content: bytes
    identity: tuple[int, int]  # tells two saves apart even if the later one restores the earlier one's content


def check_is_saved(folder: StrPath, wanted: str) -> None:
    """Refuse a folder that has no manifest. `wanted` names what the caller was looking for."""
    path = Path(folder)
    try:
        if (path / MANIFEST).is_file():
            return
        is_unfinished = saved_kind(path / CHECKPOINT)
    except OSError as error:
        raise _could_not_read(path, error) from error
    if is_unfinished:
        raise PolysimError(f"The run in {path} is not finished. Run its `polysim train` command again with --resume.")
    raise PolysimError(
        f"{path} is not a polysim {wanted}: it has no {MANIFEST}. "
        f"Give the folder that `polysim {'index' if wanted == INDEX else 'train'}` made."
    )


def load(folder: StrPath, wanted: str = "model", *, verify: bool = True) -> Saved:
    """Open a saved folder, with its arrays memory-mapped and read-only. `verify` checks files against their names."""
    path = Path(folder)
    with reporting_damage(path):
        manifest = _read_manifest(path, wanted)
        while True:
            try:
                return _read_version(path, manifest.content, verify)
            except OSError as error:
                # A writer removes the old data files after it has replaced the manifest. If so, read the new ones.
                earlier, manifest = manifest, _read_manifest(path, wanted)
                if manifest != earlier:
                    continue
                if isinstance(error, FileNotFoundError) and error.filename:
                    raise DamageError(f"it has no file {Path(error.filename).name}") from error
                raise _could_not_read(path, error) from error


def _read_manifest(folder: Path, wanted: str) -> _Manifest:
    check_is_saved(folder, wanted)
    try:
        with retry_if_denied(lambda: _open_own_file(folder, MANIFEST)) as file:
            status = os.fstat(file.fileno())
            return _Manifest(file.read(), (status.st_ino, status.st_mtime_ns))
    except OSError as error:
        raise _could_not_read(folder, error) from error


def _read_version(folder: Path, content: bytes, verify: bool) -> Saved:
    """Read and check the data files that one manifest, given as `content`, names."""
    manifest = parse_json(content, MANIFEST)
    if get_count(manifest, "format_version") > FORMAT_VERSION:
        raise PolysimError(
            f"{folder} has format version {manifest['format_version']}, and this polysim reads up to "
            f"{FORMAT_VERSION}. Upgrade polysim to open it."
        )
    strings_name, arrays_name = get(manifest, "strings", str), get(manifest, "arrays", str)
    if not DATA_FILE.fullmatch(strings_name) or not DATA_FILE.fullmatch(arrays_name):
        raise DamageError("the manifest names a foreign file")
    # An open file outlives its name, so both are opened before the slow work, in which a writer could remove them.
    with _open_own_file(folder, strings_name) as strings_file, _open_own_file(folder, arrays_name) as arrays_file:
        arrays = _map_arrays(arrays_file)
        encoded_strings = strings_file.read()
        for name, file in (strings_name, strings_file), (arrays_name, arrays_file):
            if verify and os.fstat(file.fileno()).st_size <= _LARGEST_VERIFIED and checksum(file) not in name:
                raise DamageError(f"{name} has changed since it was saved")
    strings = parse_json(encoded_strings, strings_name)
    if not isinstance(strings, dict):
        raise DamageError(f"{strings_name} does not hold a JSON object")
    return Saved(get(manifest, "kind", str), get(manifest, "settings", dict), strings, arrays, version_of(content))


def _open_own_file(folder: Path, name: str) -> BufferedReader:
    """Open a file of the folder, refusing a link that leads out of it and anything but a plain file."""
    file = folder / name
    if Path(os.path.realpath(file)).parent != folder.resolve():
        raise PolysimError(f"{file} is a link out of its folder. If you trust it, copy the folder with `cp -rL`.")
    if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would never return
        raise DamageError(f"{name} is not a plain file")
    return file.open("rb")


def _map_arrays(file: BufferedReader) -> dict[str, NDArray[Any]]:
    """Memory-map each array of a safetensors file."""
    try:
        # The library checks the header against the file, but would copy the arrays.
        with safetensors.safe_open(file.name, "numpy"):
            mapped = np.asarray(np.memmap(file, np.uint8, "r"))
    except safetensors.SafetensorError as error:
        raise DamageError(f"{Path(file.name).name} has changed since it was saved ({error})") from error
    data_start = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
    header = json.loads(mapped[8:data_start].tobytes())
    data = mapped[data_start:].data  # through a memoryview, or SciPy would copy a small view of a large array
    arrays = {}
    for name, entry in header.items():
        dtype = _DTYPES[get_choice(entry, "dtype", _DTYPES)]
        values = np.frombuffer(data[slice(*get(entry, "data_offsets", list))], dtype)
        try:
            arrays[name] = values.reshape(entry["shape"])
        except ValueError as error:  # NumPy has lower limits on shapes than the file format
            raise DamageError(f"{name!r} has an impossible shape") from error
    return arrays


def _could_not_read(folder: Path, error: OSError) -> PolysimError:
    remedy = "Check its permissions." if isinstance(error, PermissionError) else "Check the path and its disk."
    return PolysimError(f"Could not read {error.filename or folder}: {error.strerror or error}. {remedy}")
