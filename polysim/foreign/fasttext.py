"""Reads fastText's .bin files."""

import struct
from dataclasses import dataclass
from io import BufferedReader
from typing import Any

import numpy as np

from polysim.embeddings.subwords import Ngrams, Subwords
from polysim.foreign.binary import MalformedError, read_entries, read_exactly
from polysim.layout import MOST_DIMENSIONS
from polysim.ragged import Floats, Ints

SIGNATURE = struct.pack("<i", 793712314)

_HEAD = struct.Struct("<14i d 3i 2q")
_MATRIX_HEAD = struct.Struct("<?qq")
_NEWEST_VERSION = 12
_METHODS = {1: "cbow", 2: "skipgram"}  # 3 is a classifier
_HIERARCHICAL, _NEGATIVE_SAMPLING = 1, 2
_LONGEST_NGRAM = 1000


@dataclass
class FastText:
    words: list[bytes]
    counts: Ints
    own_rows: Floats
    subwords: Subwords | None
    output_weights: Floats
    options: dict[str, Any]

    def vectors(self, words: list[str]) -> Floats:
        """Each word's is the mean of its own row and those of its n-grams. Overwrites the own rows."""
        for start in range(0, len(words), 1 << 14) if self.subwords else ():
            assert self.subwords
            span = slice(start, min(start + (1 << 14), len(words)))
            sums, _, ngrams = self.subwords.sums(words[span])
            self.own_rows[span] = (self.own_rows[span] + sums) / (1 + ngrams[:, None])
        return self.own_rows[: len(words)]


def read_fasttext(file: BufferedReader, file_size: float) -> FastText:
    head = _HEAD.unpack(read_exactly(file, _HEAD.size))
    _, version, size, window, _, _, negative, _, loss, model, buckets, min_n, max_n, _, _ = head[:15]
    entries, count, labels, _, pruned = head[15:]
    if version > _NEWEST_VERSION:
        raise MalformedError(f"has fastText's format version {version}, and polysim reads up to {_NEWEST_VERSION}")
    if (
        min(buckets, min_n, max_n, labels, count - 1) < 0
        or entries != count + labels
        or max_n > _LONGEST_NGRAM
        or not 0 < size <= MOST_DIMENSIONS
    ):
        raise MalformedError("has a damaged header")
    if pruned >= 0:
        raise _quantized()

    words, counts = [], []
    for batch, data in read_entries(file, entries, b"\0", 9):
        words += batch
        counts.append(np.ascontiguousarray(data[:, :8]).view("<i8").ravel())
    inputs = _read_matrix(file, count + buckets, size, file_size)
    outputs = _read_matrix(file, count if model in _METHODS else labels, size, file_size)

    has_ngrams = buckets and max_n and (model in _METHODS or version == _NEWEST_VERSION)
    subwords = (
        Subwords(Ngrams(max(min_n, 1), max_n, buckets), np.arange(buckets), inputs[count:]) if has_ngrams else None
    )
    options: dict[str, Any] = {"method": _METHODS.get(model, "imported"), "window": window, "hs": loss == _HIERARCHICAL}
    if model in _METHODS and loss == _NEGATIVE_SAMPLING:
        options["negative"] = negative
    weights = outputs if "negative" in options else outputs[:0]
    return FastText(
        words[:count], np.concatenate(counts)[:count].clip(1, 2**40), inputs[:count], subwords, weights, options
    )


def _read_matrix(file: BufferedReader, rows: int, columns: int, file_size: float) -> Floats:
    quantized, *shape = _MATRIX_HEAD.unpack(read_exactly(file, _MATRIX_HEAD.size))
    if quantized:
        raise _quantized()
    if shape != [rows, columns]:
        raise MalformedError(
            f"has a table of {shape[0]:,} x {shape[1]:,} where its header claims {rows:,} x {columns:,}"
        )
    if 4 * rows * columns > file_size:
        raise MalformedError(f"is cut short: its header claims {4 * rows * columns:,} bytes, and it has {file_size:,}")
    return np.frombuffer(read_exactly(file, 4 * rows * columns), "<f4").reshape(rows, columns)


def _quantized() -> MalformedError:
    return MalformedError(
        "is a quantized fastText model, which polysim cannot read", "Give the .bin or .vec that it was made from."
    )
