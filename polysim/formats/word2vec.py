"""Reads word2vec's text and binary files, fastText's .vec, and GloVe's, which lacks the header."""

import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from polysim._utils.limits import MOST_DIMENSIONS
from polysim._utils.types import Floats
from polysim.formats.binary import MalformedError, read_entries

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")
_NUMBER = re.compile(rb"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_TEXT_CHUNK = 1 << 21


class Layout(NamedTuple):
    """What the start of a file tells of it. `count` is how many words its header claims, if it has a header."""

    format: str
    count: int | None  # type: ignore[assignment]
    dimensions: int
    first_word: bytes


def read_layout(file: BufferedReader) -> Layout | None:
    """Tell the format from the first row, and read past any header. Return None if this is not a file of vectors."""
    if file.peek().startswith(b"\xef\xbb\xbf"):
        file.read(3)
    start = file.peek()
    header = _HEADER.match(start)
    fields = start[header.end() if header else 0 :].lstrip(b"\r\n").partition(b"\n")[0].split()
    # Numbers are counted from the end of the row, because a word may contain spaces or be a number itself.
    numbers = len(list(takewhile(_NUMBER.fullmatch, fields[:0:-1])))
    if not header:
        is_row = 0 < numbers <= MOST_DIMENSIONS and 2 * numbers >= len(fields)
        return Layout("glove", None, numbers, fields[0]) if is_row else None
    file.read(header.end())
    count, dimensions = map(int, header.groups())
    if not count or not 0 < dimensions <= MOST_DIMENSIONS:
        raise MalformedError(
            f"claims {count:,} words of {dimensions:,} dimensions, which is not a table that can be read"
        )
    is_text = numbers >= min(dimensions, 2) or sum(map(bool, map(_NUMBER.fullmatch, fields[:9]))) >= 5
    return Layout("word2vec" if is_text else "word2vec-binary", count, dimensions, fields[0] if fields else b"")


def read_rows(
    file: BufferedReader, layout: Layout, limit: int | None, prefixes: tuple[bytes, ...] = ()
) -> tuple[list[bytes], Floats, int]:
    """Read up to `limit` rows. If `prefixes` are given, keep only the words that start with one of them.

    Returns:
        The words that were kept, their vectors, and how many rows were read.
    """
    words: list[bytes] = []
    table, seen = bytearray(), 0
    read_batches = _binary_rows if layout.format == "word2vec-binary" else _text_rows
    for batch, vectors, rows in read_batches(file, layout, limit, prefixes):
        words += batch
        table += vectors.data
        seen += rows
    if seen != limit and layout.count not in (None, seen):
        what = "is cut short: it has" if seen < (layout.count or 0) else "has"
        raise MalformedError(f"{what} {seen:,} words, and its header claims {layout.count:,}")
    return words, np.frombuffer(table, "<f4").reshape(-1, layout.dimensions), seen


def _binary_rows(
    file: BufferedReader, layout: Layout, limit: int | None, prefixes: tuple[bytes, ...]
) -> Iterator[tuple[list[bytes], Floats, int]]:
    """Yield batches of words, their numbers, and how many rows were read."""
    count = min(number for number in (layout.count, limit) if number is not None)
    for found, data in read_entries(file, count, b" ", 4 * layout.dimensions):
        words = [word.lstrip(b"\n") for word in found]  # word2vec.c ends a row with a newline, and gensim does not
        if prefixes:
            wanted = [word.startswith(prefixes) for word in words]
            words, data = list(compress(words, wanted)), data[wanted]
        yield words, data.view("<f4").ravel(), len(found)
    if count == layout.count and file.peek().strip():
        raise MalformedError(f"goes on after the {count:,} words that its header claims")


def _text_rows(
    file: BufferedReader, layout: Layout, limit: int | None, prefixes: tuple[bytes, ...]
) -> Iterator[tuple[list[bytes], Floats, int]]:
    """Yield batches of words, their numbers, and how many rows were read.

    Lines are split as bytes, so that only ASCII spaces separate. An ideographic space can be a word.
    """
    while limit != 0 and (lines := file.readlines(_TEXT_CHUNK)):
        lines = [line for line in lines if not line.isspace()][:limit]
        limit = None if limit is None else limit - len(lines)
        wanted = [line for line in lines if line.startswith(prefixes)] if prefixes else lines
        words, vectors = _parse_plain(wanted, layout.dimensions) or _parse_any(wanted, layout.dimensions)
        yield words, vectors.ravel(), len(lines)


def _parse_plain(lines: list[bytes], dimensions: int) -> tuple[list[bytes], Floats] | None:
    """Parse lines quickly if each is a word and its numbers, with spaces between. Otherwise return None."""
    parts = [line.partition(b" ") for line in lines]
    if not parts or not all(part[2].strip() for part in parts):
        return None
    try:
        vectors = np.loadtxt([part[2] for part in parts], "<f4", comments=None, ndmin=2, encoding="latin-1")
    except ValueError:
        return None
    return ([part[0] for part in parts], vectors) if vectors.shape == (len(lines), dimensions) else None


def _parse_any(lines: list[bytes], dimensions: int) -> tuple[list[bytes], Floats]:
    """Parse lines slowly, allowing tabs and words with spaces as in GloVe's own files, and name any damaged row."""
    words, vectors = [], np.empty((len(lines), dimensions), "<f4")
    for line, vector in zip(lines, vectors, strict=True):
        fields = [b"", *line.split()] if line[:1].isspace() else line.split()
        word, numbers = fields[:-dimensions], fields[-dimensions:]
        has_extra_number = len(word) > 1 and b"." in word[-1] and _NUMBER.fullmatch(word[-1])
        if not word or has_extra_number or not all(map(_NUMBER.fullmatch, numbers)):
            shown = fields[0][:40].decode(errors="replace")
            raise MalformedError(f"is cut short or damaged: the row of {shown!r} does not have {dimensions} numbers")
        words.append(b" ".join(word))
        vector[:] = list(map(float, numbers))
    return words, vectors
