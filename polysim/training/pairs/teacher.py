"""A teacher's vectors for texts, cached on disk because a transformer is slow."""

import hashlib
import os
import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from polysim._utils.progress import Progress
from polysim._utils.types import Floats
from polysim.errors import PolysimError, notify
from polysim.models.transformer.model import PREFIX, TransformerModel

_BATCH = 2048  # texts between writes, which is the most that an interruption loses
_PROBE = "A probe, by which the cache knows its teacher. 教師 교사"


class Teacher:
    """A transformer whose vectors the student learns, with a cache of them in an SQLite file."""

    def __init__(self, name: str, device: str, verbose: bool | None) -> None:
        if not str(name).startswith(PREFIX):
            raise PolysimError(f"A teacher is a transformer, named as {PREFIX}NAME, not {name!r}.")
        self.model = TransformerModel(name.removeprefix(PREFIX), device)
        self._verbose = verbose
        label = re.sub(r"\W+", "-", name)[-60:].strip("-")
        folder = _writable_cache_folder()
        file_name = f"{label}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.sqlite"
        self._path = folder / file_name if folder else ""  # for "", SQLite makes a temporary database

    def label(self, texts: list[str]) -> Floats:
        """Return the teacher's vector for each text in float16, from the cache where it has one."""
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as cache:
                return self._label(texts, cache)
        except (OSError, sqlite3.Error) as error:
            raise PolysimError(
                f"Cannot use the teacher's cache {self._path} ({error}). Delete it, or set POLYSIM_CACHE to "
                "another folder."
            ) from error

    def _label(self, texts: list[str], cache: sqlite3.Connection) -> Floats:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
        probe = self.model.encode([_PROBE])[0]
        cached = _find(cache, _PROBE)
        if cached is None or cached.shape != probe.shape or not np.allclose(cached, probe, atol=0.01 * probe.std()):
            with cache:  # The cache is new, or the weights under this name have changed.
                cache.execute("DELETE FROM vectors")
                _store(cache, [_PROBE], probe[None])

        vectors, missing = np.empty((len(texts), len(probe)), np.float16), []
        for row, text in enumerate(texts):
            if (cached := _find(cache, text)) is None:
                missing.append(row)
            else:
                vectors[row] = cached
        with Progress("labelling", "texts", len(missing), verbose=self._verbose) as progress:
            progress.say(f"the teacher has {len(missing):,} of {len(texts):,} texts to label; the rest are cached")
            for start in range(0, len(missing), _BATCH):
                rows = missing[start : start + _BATCH]
                batch = [texts[row] for row in rows]
                vectors[rows] = self.model.encode(batch)
                with cache:
                    _store(cache, batch, vectors[rows])
                progress.advance(len(rows))
        return vectors


def _writable_cache_folder() -> Path | None:
    """Return the folder of the caches, or None with a notice if it cannot be written. Training works without it."""
    try:
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "polysim"
        folder = Path(os.environ.get("POLYSIM_CACHE") or base) / "teachers"
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # Path.home raises RuntimeError if the user has no home folder.
        notify(f"The teacher's vectors cannot be cached ({error}). To keep them, set POLYSIM_CACHE to a folder.")
        return None
    return folder


def _digest(text: str) -> bytes:
    """Return the key of a text in the cache. It is a hash, so that the cache holds no copy of a user's text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _find(cache: sqlite3.Connection, text: str) -> Floats | None:
    found = cache.execute("SELECT vector FROM vectors WHERE digest = ?", (_digest(text),)).fetchone()
    return None if found is None else np.frombuffer(found[0], np.float16)


def _store(cache: sqlite3.Connection, texts: list[str], vectors: Floats) -> None:
    rows = zip(map(_digest, texts), map(bytes, vectors.astype(np.float16)), strict=True)
    cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
