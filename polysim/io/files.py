"""From what a user names (a file, a folder, standard input) to lines of text."""

import codecs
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
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from polysim.errors import PolysimError, notify

LONGEST_LINE = 1_000_000_000  # characters
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_STANDARD_INPUT = Path("<stdin>")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp932", "euc-jp", "iso2022-jp", "cp949", "cp1252")
_BUFFER_BYTES = 1 << 18
_SNIFFED_BYTES = 1 << 23
_SNIFFED_LINES = 1000
_NOT_PLAIN_ASCII = re.compile(rb"[\x00\x1b\x80-\xff]")  # UTF-16 has zero bytes, and ISO-2022-JP has escapes
_ISO_2022_SHIFT = "\x1b$B"
_FOREIGN_WORD = re.compile(r"[^\x00-\x7f]{4}")
_LOW_CONFIDENCE = 0.1
_NAME_ENCODING = "Save it as UTF-8 text, or name its encoding with --encoding (such as cp932, euc-jp or cp949)."
_READ_IN_A_FOLDER = ("", ".txt", ".text", ".md", ".csv", ".tsv", ".jsonl", ".ndjson", *WORKBOOK_SUFFIXES)
_NOT_THE_USERS = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")  # how the names of systems' own files start
_WITH_SHEET = re.compile(r"(.+?\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)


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
def open_binary(path: Path, buffer_bytes: int = _BUFFER_BYTES) -> Iterator["io.BufferedReader"]:
    try:
        with open_compressed(path, path.suffix, "rb") as source, io.BufferedReader(source, buffer_bytes) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolysimError(f"Cannot read {path}: {cause}. Check that it is whole and readable.") from error


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield each line, ending in a plain newline however it was saved. Bytes that do not fit are an error."""
    with _open_text(path, encoding, newline=None) as text:
        yield from _checked_lines(path, text)


class VerbatimText(NamedTuple):
    """A file's lines with their own line ends, for copying, and the encoding that they were in."""

    lines: list[str]
    encoding: str


def read_verbatim(path: Path, encoding: str | None) -> VerbatimText:
    """Read a whole file, leaving each line's end as it was saved."""
    with _open_text(path, encoding, newline="") as text:
        return VerbatimText(list(_checked_lines(path, text)), codecs.lookup(text.encoding).name)


@contextmanager
def _open_text(path: Path, encoding: str | None, newline: str | None) -> Iterator[io.TextIOWrapper]:
    with open_binary(path, _SNIFFED_BYTES) as file:
        encoding = encoding or _detect(path, file.peek(_SNIFFED_BYTES))
        try:
            text = io.TextIOWrapper(file, encoding, newline=newline)
        except LookupError:
            raise PolysimError(f"Unknown encoding {encoding!r}. Try utf-8, cp932, euc-jp or cp949.") from None
        yield text


def _checked_lines(path: Path, text: io.TextIOWrapper) -> Iterator[str]:
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise PolysimError(
                    f"{path}, line {number} has over {LONGEST_LINE:,} characters. Put each text on its own line."
                )
            if "\x1b" in line and _ISO_2022_SHIFT in line:  # its bytes are valid ASCII, so decoding does not fail
                raise PolysimError(f"{path}, line {number} is ISO-2022-JP. Read it with --encoding iso2022-jp.")
            yield line if number > 1 else line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise PolysimError(
            f"{path}, line {number + 1 + _lines_before(error)} is not valid {text.encoding} text. {_NAME_ENCODING}"
        ) from None


def _detect(path: Path, start: bytes) -> str:
    import chardet

    # Plain ASCII says nothing about the encoding, and would drown the rest. The first line shows a binary format.
    first, *rest = start.splitlines(keepends=True) or [b""]
    sample = b"".join(chain([first], islice(filter(_NOT_PLAIN_ASCII.search, rest), _SNIFFED_LINES)))
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    if found["encoding"] is None and found["mime_type"] != "application/octet-stream":
        raise PolysimError(
            f"{path} is not text, but {found['mime_type']}. Unpack it, or save it as .txt, .csv, .jsonl or .xlsx."
        )
    if found["encoding"] in (None, "ascii"):
        return "utf-8"  # only the start was seen
    encoding, is_unsure = str(found["encoding"]), found["confidence"] < _LOW_CONFIDENCE
    # A few letters give a low confidence even when the guess is right, but whole words do so only when it is wrong.
    if is_unsure and _FOREIGN_WORD.search(sample.decode(encoding, "ignore")):
        raise PolysimError(f"The encoding of {path} cannot be told from its contents. {_NAME_ENCODING}")
    if is_unsure or encoding == "cp1252":  # the latter fits almost any bytes
        notify(f"{path} is not UTF-8, and was read as {encoding} on little evidence. Settle it with --encoding.")
    return encoding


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
