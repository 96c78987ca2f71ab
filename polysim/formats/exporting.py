"""Writes vectors in other tools' formats."""

import os
import re
from pathlib import Path
from typing import IO

import numpy as np

from polysim import persistence
from polysim._utils.types import Floats, StrPath
from polysim.errors import PolysimError, check_choice, notify
from polysim.io.files import as_path, format_suffix, open_compressed
from polysim.models.base import Model
from polysim.models.word.named_vectors import NamedVectors

FORMATS = ("word2vec", "word2vec-binary", "glove", "tensorboard")

_SEPARATORS = re.compile("[ \t\r\n\v\f\0\ud800-\udfff]|^$")
_PROJECTOR_SEPARATORS = re.compile(r"[\t\r\n\0\ud800-\udfff]|^[\s\ufeff]*$")  # TensorBoard skips blank lines
_PROJECTOR_CONFIG = b"""embeddings {
  tensor_name: "polysim"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def export(vectors: NamedVectors | Model, file: StrPath, format: str | None = None) -> None:
    """Write word or document vectors in a format that other tools read.

    Args:
        vectors: A model that has word vectors, or vectors such as `model.documents`.
        file: The file to write, or for "tensorboard" the folder. A .gz, .bz2 or .xz file is compressed.
        format: "word2vec", "word2vec-binary", "glove" or "tensorboard". The default is "word2vec-binary" if the
            name ends in .bin, and otherwise "word2vec".

    Example:
        >>> import numpy as np
        >>> polysim.export(polysim.NamedVectors(["east", "north"], np.eye(2)), "vectors.txt")
        >>> polysim.load("vectors.txt").words.keys
        ['east', 'north']
    """
    vectors = vectors.words if hasattr(vectors, "words") else vectors
    if not isinstance(vectors, NamedVectors):
        raise PolysimError(f"Only word vectors can be exported, and a {type(vectors).__name__} has none.")
    path = as_path(file)
    format = format or ("word2vec-binary" if format_suffix(path) == ".bin" else "word2vec")
    check_choice("format", format, FORMATS)
    vectors = NamedVectors(vectors.keys, _as_float32(vectors))
    if format == "tensorboard":
        _write_projector(vectors, path)
        return
    persistence.check_file_destination(path)
    keys = _writable_keys(vectors.keys, _SEPARATORS)
    with persistence.replacing(path) as partial, open_compressed(partial, path.suffix, "wb") as output:
        if format != "glove":
            output.write(b"%d %d\n" % vectors.vectors.shape)
        if format == "word2vec-binary":
            for key, row in zip(keys, vectors.vectors, strict=True):
                output.write(b"%s %s\n" % (key.encode(), row.tobytes()))
        else:
            _write_numbers(output, [f"{key} " for key in keys], vectors.vectors, " ")


def _as_float32(vectors: NamedVectors) -> Floats:
    """Return the vectors as little-endian float32, which every format holds. A table that is so is not copied."""
    table = np.asarray(vectors.vectors)
    if table.ndim != 2 or len(table) != len(vectors.keys) or table.dtype.kind not in "biufO":
        raise PolysimError(
            f"There are {len(vectors.keys):,} keys, and the vectors are {table.dtype} of shape {table.shape}. "
            "Give one row of real numbers for each key."
        )
    try:
        with np.errstate(over="raise"):
            return table.astype("<f4", copy=False)
    except FloatingPointError:
        raise PolysimError("A vector has a number too large for float32, which the file holds. Scale it.") from None


def _write_projector(vectors: NamedVectors, folder: Path) -> None:
    """Write the three files that TensorBoard's embedding projector reads."""
    config, table, labels = (folder / name for name in ("projector_config.pbtxt", "vectors.tsv", "metadata.tsv"))
    is_ours = os.path.isfile(config) and config.read_bytes() == _PROJECTOR_CONFIG
    if not is_ours and (os.path.isfile(folder) or any(map(os.path.exists, (config, table, labels)))):
        raise PolysimError(f"{folder} is a file, or holds another projector's files. Choose a new folder.")
    keys = _writable_keys(vectors.keys, _PROJECTOR_SEPARATORS)
    with persistence.reporting_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with (
        persistence.replacing(labels) as new_labels,
        persistence.replacing(table) as new_table,
        persistence.replacing(config) as new_config,
    ):
        new_config.write_bytes(_PROJECTOR_CONFIG)
        new_labels.write_bytes("".join(f"{key}\n" for key in keys).encode())
        with new_table.open("wb") as output:
            _write_numbers(output, [""] * len(keys), vectors.vectors, "\t")


def _write_numbers(output: IO[bytes], prefixes: list[str], vectors: Floats, separator: str) -> None:
    """Write a line for each vector: its prefix, and then its numbers."""
    line = "%s" + separator.join(["%.9g"] * vectors.shape[1]) + "\n"  # nine digits give back the same float32
    output.writelines((line % (prefix, *row.tolist())).encode() for prefix, row in zip(prefixes, vectors, strict=True))


def _writable_keys(keys: list[str], separators: re.Pattern[str]) -> list[str]:
    """Replace separators in keys with underscores, keeping the keys distinct. The formats have no escapes."""
    taken, renamed = set(keys), {}
    for key in filter(separators.search, keys):
        name = separators.sub("_", key)
        while name in taken:
            name += "_"
        taken.add(name)
        renamed[key] = name
    if renamed:
        key, name = next(iter(renamed.items()))
        notify(
            f"The format has no way to write some words, so {len(renamed)} words were renamed, as {key!r} to {name!r}."
        )
    return [renamed.get(key, key) for key in keys]
