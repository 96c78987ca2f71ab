"""Reads fastText's .bin files."""

import struct
from dataclasses import dataclass
from io import BufferedReader
from typing import Any, NamedTuple

import numpy as np

from polysim._utils.limits import MOST_DIMENSIONS
from polysim._utils.types import Floats, Ints
from polysim.formats.binary import MalformedError, read_entries, read_exactly
from polysim.models.word.subwords import Ngrams, Subwords

_SIGNATURE = struct.pack("<i", 793712314)

# fastText's first layout is the header alone. Later ones have a signature and a version before it, the size of a
# pruned vocabulary after it, and before each matrix a byte that says whether it is quantized.
_HEADER = struct.Struct("<12i d 3i q")
_SHAPE = struct.Struct("<qq")
_NEWEST_VERSION = 12
_METHODS = {1: "cbow", 2: "skipgram"}  # 3 is a classifier
_HIERARCHICAL, _NEGATIVE_SAMPLING = 1, 2
_LONGEST_NGRAM = 1000
_WORDS_AT_A_TIME = 1 << 14
_QUANTIZED = "is a quantized fastText model, which polysim cannot read", "Give the .bin or .vec that it was made from."


class _Header(NamedTuple):
    dimensions: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_n: int
    max_n: int
    rate_updates: int
    sample: float
    entries: int
    words: int
    labels: int
    tokens: int


@dataclass
class FastText:
    """The contents of a .bin file. `own_rows` has each word's input row, before its n-grams are averaged in."""

    words: list[bytes]
    counts: Ints
    own_rows: Floats
    subwords: Subwords | None
    output_weights: Floats
    options: dict[str, Any]

    def vectors(self, words: list[str]) -> Floats:
        """Return each word's vector: the mean of its own row and its n-grams' rows. This overwrites `own_rows`."""
        if self.subwords:
            for start in range(0, len(words), _WORDS_AT_A_TIME):
                span = slice(start, min(start + _WORDS_AT_A_TIME, len(words)))
                sums, _, ngrams = self.subwords.sums(words[span])
                self.own_rows[span] = (self.own_rows[span] + sums) / (1 + ngrams[:, None])
        return self.own_rows[: len(words)]


def is_fasttext(start: bytes) -> bool:
    """Whether a file that starts with these bytes is a fastText model.

    The first layout has no signature, so it is known by a header whose numbers make sense. Text never has those.
    """
    if start.startswith(_SIGNATURE):
        return True
    if len(start) < _HEADER.size:
        return False
    header = _Header._make(_HEADER.unpack_from(start))
    return header.loss in (1, 2, 3) and header.model in (1, 2, 3) and 0 < header.dimensions <= MOST_DIMENSIONS


def read_fasttext(file: BufferedReader, file_size: float) -> FastText:
    """Read a whole .bin file. `file_size` is in bytes, and infinite if it is not known."""
    version = 0  # the first layout states none
    if has_signature := file.peek().startswith(_SIGNATURE):
        _, version = struct.unpack("<ii", read_exactly(file, 8))
    if version > _NEWEST_VERSION:
        raise MalformedError(f"has fastText's format version {version}, and polysim reads up to {_NEWEST_VERSION}")
    header = _Header._make(_HEADER.unpack(read_exactly(file, _HEADER.size)))
    count, buckets, is_classifier = header.words, header.buckets, header.model not in _METHODS
    if (
        min(buckets, header.min_n, header.max_n, header.labels, count - 1) < 0
        or header.entries != count + header.labels
        or header.max_n > _LONGEST_NGRAM
        or not 0 < header.dimensions <= MOST_DIMENSIONS
    ):
        raise MalformedError("has a damaged header")
    if has_signature and struct.unpack("<q", read_exactly(file, 8))[0] >= 0:  # only quantizing prunes a vocabulary
        raise MalformedError(*_QUANTIZED)

    words, counts = [], []
    # After each word come eight bytes of its count, and one that tells a word from a label.
    for batch, data in read_entries(file, header.entries, b"\0", 9):
        words += batch
        counts.append(np.ascontiguousarray(data[:, :8]).view("<i8").ravel())
    inputs = _read_matrix(file, count + buckets, header.dimensions, file_size, has_signature)
    output_rows = header.labels if is_classifier else count
    outputs = _read_matrix(file, output_rows, header.dimensions, file_size, has_signature)

    subwords = None
    if buckets and header.max_n and (not is_classifier or version == _NEWEST_VERSION):
        subwords = Subwords(Ngrams(max(header.min_n, 1), header.max_n, buckets), np.arange(buckets), inputs[count:])
    options: dict[str, Any] = {
        "method": _METHODS.get(header.model, "imported"),
        "window": header.window,
        "hs": header.loss == _HIERARCHICAL,
    }
    if not is_classifier and header.loss == _NEGATIVE_SAMPLING:
        options["negative"] = header.negative
    weights = outputs if "negative" in options else outputs[:0]
    word_counts = np.concatenate(counts)[:count].clip(1, 2**40)
    return FastText(words[:count], word_counts, inputs[:count], subwords, weights, options)


def _read_matrix(file: BufferedReader, rows: int, columns: int, file_size: float, may_be_quantized: bool) -> Floats:
    if may_be_quantized and read_exactly(file, 1)[0]:
        raise MalformedError(*_QUANTIZED)
    height, width = _SHAPE.unpack(read_exactly(file, _SHAPE.size))
    if (height, width) != (rows, columns):
        raise MalformedError(f"has a table of {height:,} x {width:,} where its header claims {rows:,} x {columns:,}")
    if 4 * rows * columns > file_size:
        raise MalformedError(f"is cut short: its header claims {4 * rows * columns:,} bytes, and it has {file_size:,}")
    return np.frombuffer(read_exactly(file, 4 * rows * columns), "<f4").reshape(rows, columns)
