"""Turns a file, compressed or not, into lines of text."""

import codecs
import importlib
import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polysim.errors import PolysimError, notify

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp932", "euc-jp", "iso2022-jp", "cp949", "cp1252")
_SNIFFED_BYTES = 1 << 18


def format_suffix(path: Path) -> str:
    """The suffix that says what is in a file: `.csv` for `a.CSV.gz`."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSORS


def as_path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise PolysimError(f"Expected the path of a file, not {type(file).__name__}.")
    return Path(file)


def check_file(path: Path) -> None:
    # Unlike Path's methods, these do not raise for a name that is too long.
    if os.path.isdir(path):
        raise PolysimError(f"{path} is a folder. Name the files in it, as in {path / '*'}.")
    if not os.path.exists(path):
        raise PolysimError(f"There is no file {path!s:.200}. Check its name and the current folder.")


def open_compressed(path: Path, suffix: str, mode: str) -> Any:
    """Open a binary file through the compression that `suffix` names, if any."""
    module = _COMPRESSORS.get(suffix.lower())
    return importlib.import_module(module).open(path, mode) if module else path.open(mode)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield each line, ending in a plain newline however it was saved. Bytes that do not fit are an error."""
    with open_binary(path) as file:
        if encoding is None:
            encoding = _detect(file.peek(_SNIFFED_BYTES))
            if encoding == "cp1252":  # it fits almost any bytes
                notify(f"{path} is not UTF-8, and was read as Western European text. If it is not, give --encoding.")
        try:
            lines = io.TextIOWrapper(file, encoding)
        except LookupError:
            raise PolysimError(f"Unknown encoding {encoding!r}. Try utf-8, cp932, euc-jp or cp949.") from None
        try:
            if first := lines.readline():
                yield first.removeprefix("\ufeff")
            yield from lines
        except UnicodeError:
            where = f"{path}, line {_first_undecodable_line(path, encoding)}" if path.is_file() else path
            raise PolysimError(
                f"{where} is not valid {encoding} text. Save it as UTF-8 text, or name its encoding with "
                "--encoding (such as cp932, euc-jp or cp949)."
            ) from None


@contextmanager
def open_binary(path: Path) -> Iterator["io.BufferedReader"]:
    check_file(path)
    try:
        with io.BufferedReader(open_compressed(path, path.suffix, "rb"), _SNIFFED_BYTES) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolysimError(f"Cannot read {path}: {cause}. Check that it is whole and readable.") from error


def _detect(start: bytes) -> str:
    import chardet

    found = chardet.detect(start, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")  # only the start was seen


def _first_undecodable_line(path: Path, encoding: str) -> int:
    codecs.register_error("polysim.mark", lambda error: ("\udfff", error.end))
    with open_binary(path) as file:
        lines = io.TextIOWrapper(file, encoding, errors="polysim.mark")
        try:
            return next((number for number, line in enumerate(lines, 1) if "\udfff" in line), 1)
        except UnicodeError:  # UTF-16 without its byte-order mark
            return 1
