"""From what a user names (a file, a folder, standard input) to lines of text."""

import importlib
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from polysim.errors import PolysimError, notify

LONGEST_LINE = 1_000_000_000  # characters
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_STANDARD_INPUT = Path("<stdin>")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp932", "euc-jp", "iso2022-jp", "cp949", "cp1252")
_SNIFFED_BYTES = 1 << 18
_READ_IN_A_FOLDER = ("", ".txt", ".text", ".md", ".csv", ".tsv", ".jsonl", ".ndjson", *WORKBOOK_SUFFIXES)
_NOT_THE_USERS = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # how the names of systems' own files start
_WITH_SHEET = re.compile(r"(.+?\.xls[xm])#(.+)", re.IGNORECASE)


def as_path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise PolysimError(f"Expected the path of a file, not {type(file).__name__}.")
    return Path(file)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """The file and the sheet that `book.xlsx#Sheet` names."""
    named = _WITH_SHEET.fullmatch(path.name)
    return (path.with_name(named[1]), named[2]) if named and not os.path.exists(path) else (path, None)


def format_suffix(path: Path) -> str:
    """The suffix that says what is in a file: `.csv` for `a.CSV.gz`."""
    path = split_sheet(path)[0]
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSORS


def can_reread(path: Path) -> bool:
    """Unlike a pipe."""
    return os.path.isfile(split_sheet(path)[0]) or os.path.isdir(path)


def check_file(path: Path) -> None:
    # Unlike Path's methods, these do not raise for a name that is too long.
    if os.path.isdir(path):
        raise PolysimError(f"{path} is a folder. Name a file in it.")
    if not os.path.exists(path):
        raise PolysimError(f"There is no file {path!s:.200}. Check its name and the current folder.")


def files_in(*given: Path) -> list[Path]:
    """A folder stands for the texts and tables in it and below it, in order of name, and `-` for standard input."""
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
        # Given no name, gzip would record that of a scratch file.
        with module.GzipFile("", mode, fileobj=file) if name == "gzip" else module.open(file, mode) as unpacked:
            yield unpacked


@contextmanager
def open_binary(path: Path) -> Iterator["io.BufferedReader"]:
    try:
        with open_compressed(path, path.suffix, "rb") as source, io.BufferedReader(source, _SNIFFED_BYTES) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolysimError(f"Cannot read {path}: {cause}. Check that it is whole and readable.") from error


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield each line, ending in a plain newline however it was saved. Bytes that do not fit are an error."""
    with open_binary(path) as file:
        encoding = encoding or _detect(path, file.peek(_SNIFFED_BYTES))
        try:
            text = io.TextIOWrapper(file, encoding)
        except LookupError:
            raise PolysimError(f"Unknown encoding {encoding!r}. Try utf-8, cp932, euc-jp or cp949.") from None
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise PolysimError(
                        f"{path}, line {number} has over {LONGEST_LINE:,} characters. Put each text on its own line."
                    )
                yield line if number > 1 else line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise PolysimError(
                f"{path}, line {number + 1 + _lines_before(error)} is not valid {encoding} text. Save it as UTF-8 "
                "text, or name its encoding with --encoding (such as cp932, euc-jp or cp949)."
            ) from None


def _detect(path: Path, start: bytes) -> str:
    import chardet

    found = chardet.detect(start, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    if found["encoding"] is None and found["mime_type"] != "application/octet-stream":
        raise PolysimError(
            f"{path} is not text, but {found['mime_type']}. Unpack it, or save it as .txt, .csv, .jsonl or .xlsx."
        )
    if found["encoding"] == "cp1252":  # it fits almost any bytes
        notify(f"{path} is not UTF-8, and was read as Western European text. If it is not, give --encoding.")
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")  # only the start was seen


def _lines_before(error: UnicodeError) -> int:
    """In the block of bytes that was being decoded."""
    if not isinstance(error, UnicodeDecodeError):
        return 0
    codec = error.encoding if error.encoding.startswith("utf") else "latin-1"
    return len(re.findall("\r\n?|\n", error.object[: error.start].decode(codec, "replace")))


def _list_folder(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise PolysimError(f"Cannot read {error.filename}: {error.strerror}. Check that it is readable.")

    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if os.path.realpath(parent) in visited:  # by a link
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith(_NOT_THE_USERS))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(_NOT_THE_USERS)]
    is_read = {file: os.path.isfile(file) and format_suffix(file) in _READ_IN_A_FOLDER for file in found}
    if not (files := [file for file in found if is_read[file] and not _is_blank(file)]):
        raise PolysimError(f"{folder} has no .txt, .md, .csv, .tsv, .jsonl or .xlsx files. Name the files to read.")
    if others := [file for file in found if not is_read[file]]:
        notify(f"{len(others):,} files, such as {others[0]}, are of other kinds and were left out unless named.")
    return files


def _is_blank(file: Path) -> bool:
    """Editors save an empty document as a line end, a byte-order mark or nothing."""
    return file.stat().st_size <= 16 and not file.read_bytes().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")
