"""Turns the bytes of a file into lines of text, detecting the encoding if the user names none."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from polysim.errors import PolysimError, notify
from polysim.io.files import open_binary

LONGEST_LINE = 1_000_000_000  # characters

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp932", "euc-jp", "iso2022-jp", "cp949", "cp1252")
_SNIFFED_BYTES = 1 << 23
_SNIFFED_LINES = 1000
_NOT_PLAIN_ASCII = re.compile(rb"[\x00\x1b\x80-\xff]")  # UTF-16 has zero bytes, and ISO-2022-JP has escapes
_ISO_2022_SHIFT = "\x1b$B"
_NON_ASCII_WORD = re.compile(r"[^\x00-\x7f]{4}")
_LOW_CONFIDENCE = 0.1
_ENCODING_REMEDY = "Save it as UTF-8 text, or name its encoding with --encoding (such as cp932, euc-jp or cp949)."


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
        encoding = encoding or _detect_encoding(path, file.peek(_SNIFFED_BYTES))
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
            f"{path}, line {number + 1 + _lines_before(error)} is not valid {text.encoding} text. {_ENCODING_REMEDY}"
        ) from None


def _detect_encoding(path: Path, start: bytes) -> str:
    """Return the encoding of a file that begins with `start`, warning or refusing if the evidence is weak."""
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
        return "utf-8"  # the rest of the file, which was not seen, need not be ASCII
    encoding, is_unsure = str(found["encoding"]), found["confidence"] < _LOW_CONFIDENCE
    # A few letters give a low confidence even when the guess is right, but whole words do so only when it is wrong.
    if is_unsure and _NON_ASCII_WORD.search(sample.decode(encoding, "ignore")):
        raise PolysimError(f"The encoding of {path} cannot be told from its contents. {_ENCODING_REMEDY}")
    if is_unsure or encoding == "cp1252":  # cp1252 fits almost any bytes
        notify(f"{path} is not UTF-8, and was read as {encoding} on little evidence. Settle it with --encoding.")
    return encoding


def _lines_before(error: UnicodeError) -> int:
    """Count the lines before the bad byte, within the block of bytes that was being decoded."""
    if not isinstance(error, UnicodeDecodeError):
        return 0
    codec = error.encoding if error.encoding.startswith("utf") else "latin-1"
    return len(re.findall("\r\n?|\n", error.object[: error.start].decode(codec, "replace")))
