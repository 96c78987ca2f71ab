"""Finds and opens what a user names: a file, a folder, a workbook's sheet or standard input."""

import importlib
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polysim.errors import PolysimError, notify

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_STANDARD_INPUT = Path("<stdin>")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_BUFFER_BYTES = 1 << 18
_READ_IN_A_FOLDER = ("", ".txt", ".text", ".md", ".csv", ".tsv", ".jsonl", ".ndjson", *WORKBOOK_SUFFIXES)
_SYSTEM_FILE_PREFIXES = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
_WITH_SHEET = re.compile(r"(.+?\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)


def as_path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise PolysimError(f"Expected the path of a file, not {type(file).__name__}.")
    return Path(file)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """Split `book.xlsx#Sheet` into the file and the sheet's name. Any other path has the sheet None."""
    named = _WITH_SHEET.fullmatch(path.name)
    return (path.with_name(named[1]), named[2]) if named and not os.path.exists(path) else (path, None)


def format_suffix(path: Path) -> str:
    """Return the suffix that says what is in a file: `.csv` for `a.CSV.gz`."""
    path = split_sheet(path)[0]
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSORS


def can_reread(path: Path) -> bool:
    """Whether the path can be read twice. A pipe cannot."""
    return os.path.isfile(split_sheet(path)[0]) or os.path.isdir(path)


def check_file(path: Path) -> None:
    # os.path is used because Path's methods raise an error for a name that is too long.
    if os.path.isdir(path):
        raise PolysimError(f"{path} is a folder. Name a file in it.")
    if not os.path.exists(path):
        raise PolysimError(f"There is no file {path!s:.200}. Check its name and the current folder.")


def files_in(*given: Path) -> list[Path]:
    """List the files that the paths stand for.

    A folder stands for the texts and tables in it and below it, in order of name, and `-` for standard input.
    """
    files = []
    for path in given:
        if str(path) == "-" or path == _STANDARD_INPUT:
            files.append(_STANDARD_INPUT)
        elif os.path.isdir(path):
            files += _list_folder(path)
        else:
            check_file(split_sheet(path)[0])
            files.append(path)
    return files


@contextmanager
def open_compressed(path: Path, suffix: str, mode: str) -> Iterator[Any]:
    """Open a binary file through the compression that `suffix` names, if any."""
    with os.fdopen(os.dup(sys.stdin.fileno()), mode) if path == _STANDARD_INPUT else path.open(mode) as file:
        if (name := _COMPRESSORS.get(suffix.lower())) is None:
            yield file
            return
        module = importlib.import_module(name)
        # The name is empty, or else gzip would record that of the temporary file that is being written.
        with module.GzipFile("", mode, fileobj=file) if name == "gzip" else module.open(file, mode) as unpacked:
            yield unpacked


@contextmanager
def open_binary(path: Path, buffer_bytes: int = _BUFFER_BYTES) -> Iterator["io.BufferedReader"]:
    """Open a file for reading, decompressing it if its suffix says so. A failure to read it is a PolysimError."""
    try:
        with open_compressed(path, path.suffix, "rb") as source, io.BufferedReader(source, buffer_bytes) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolysimError(f"Cannot read {path}: {cause}. Check that it is whole and readable.") from error


def _list_folder(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise PolysimError(f"Cannot read {error.filename}: {error.strerror}. Check that it is readable.")

    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if os.path.realpath(parent) in visited:  # a symbolic link led back here
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith(_SYSTEM_FILE_PREFIXES))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(_SYSTEM_FILE_PREFIXES)]
    is_read = {file: os.path.isfile(file) and format_suffix(file) in _READ_IN_A_FOLDER for file in found}
    if not (files := [file for file in found if is_read[file] and not _is_blank(file)]):
        raise PolysimError(f"{folder} has no .txt, .md, .csv, .tsv, .jsonl or .xlsx files. Name the files to read.")
    if others := [file for file in found if not is_read[file]]:
        notify(f"{len(others):,} files, such as {others[0]}, are of other kinds and were left out unless named.")
    return files


def _is_blank(file: Path) -> bool:
    """Whether a file is an empty document, which editors save as a line end, a byte-order mark or nothing."""
    return file.stat().st_size <= 16 and not file.read_bytes().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")
