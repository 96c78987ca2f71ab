"""Writes word vectors in other tools' formats."""

import os
import re

from polysim import store
from polysim.corpus.files import as_path, format_suffix, open_compressed
from polysim.embeddings.words import WordVectors
from polysim.errors import PolysimError, check_choice, notify
from polysim.model import Model

FORMATS = ("word2vec", "word2vec-binary")

_SEPARATORS = re.compile("[ \t\r\n\0\ud800-\udfff]|^$")


def export(words: WordVectors | Model, file: store.StrPath, format: str | None = None) -> None:
    """Write word vectors to a file: binary by default if it is named .bin, and compressed if .gz, .bz2 or .xz."""
    words = words.words if hasattr(words, "words") else words
    if not isinstance(words, WordVectors):
        raise PolysimError(f"Only word vectors can be exported, and a {type(words).__name__} has none.")
    path = as_path(file)
    format = format or ("word2vec-binary" if format_suffix(path) == ".bin" else "word2vec")
    check_choice("format", format, FORMATS)
    if os.path.isdir(path) or store.is_part_of_model(path):
        raise PolysimError(f"{path} is a folder or part of a model. Give the name of another file to write.")
    keys = _writable_keys(words.keys)
    numbers = " ".join(["%.9g"] * words.vectors.shape[1])  # nine digits give back the same float32
    with store.replacing(path) as partial, open_compressed(partial, path.suffix, "wb") as output:
        output.write(b"%d %d\n" % words.vectors.shape)
        for key, vector in zip(keys, words.vectors, strict=True):
            row = (numbers % tuple(vector.tolist())).encode() if format == "word2vec" else vector.tobytes()
            output.write(b"%s %s\n" % (key.encode(), row))


def _writable_keys(keys: list[str]) -> list[str]:
    """The formats have no escapes, so a space or a line break in a word becomes an underscore."""
    taken, renamed = set(keys), {}
    for key in filter(_SEPARATORS.search, keys):
        name = _SEPARATORS.sub("_", key)
        while name in taken:
            name += "_"
        taken.add(name)
        renamed[key] = name
    if renamed:
        key, name = next(iter(renamed.items()))
        notify(f"The format cannot hold spaces, so {len(renamed)} words were renamed, as {key!r} to {name!r}.")
    return [renamed.get(key, key) for key in keys]
