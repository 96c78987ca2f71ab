"""Makes a model from a file of word vectors, whose format is told from its contents."""

import codecs
import math
from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.errors import PolysimError, check_count, notify
from polysim.formats import fasttext, word2vec
from polysim.formats.binary import MalformedError
from polysim.io.files import is_compressed, open_binary
from polysim.languages import LANGUAGE_CODES
from polysim.models.base import Model
from polysim.models.word.aligned import AlignedModel, main_script_of, split_concept
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_CASE_SAMPLE = 10_000  # whether a vocabulary is cased, or sorted, is judged from this many words
_BROKEN_SHARE = 0.02  # if more of the words outside ASCII than this cannot be decoded, the encoding is wrong


@dataclass
class Importer:
    """Reads one file of word vectors. The fields are the arguments of `polysim.load`."""

    path: Path
    tokenizer: TokenizerLike | None = None
    limit: int | None = None
    encoding: str | None = None
    languages: Sequence[str] | None = None

    def load(self) -> Model:
        if self.limit is not None:
            check_count("limit", self.limit)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise PolysimError(f"Unknown encoding {self.encoding!r}. Try utf-8, cp932, euc-jp or cp949.") from None
        size = self.path.stat().st_size if self.path.is_file() and not is_compressed(self.path) else math.inf
        try:
            with open_binary(self.path) as file:
                if fasttext.is_fasttext(file.peek()):
                    return self._from_fasttext(fasttext.read_fasttext(file, size))
                return self._from_word2vec(file, size)
        except MalformedError as error:
            raise PolysimError(f"{self.path} {error.problem}. {error.remedy}") from None

    def _from_word2vec(self, file: BufferedReader, size: float) -> Model:
        start = file.peek()[:2]
        layout = None if start in _PICKLE_STARTS else word2vec.read_layout(file)
        if layout is None:
            raise _not_vectors(start)
        fewest_bytes_a_word = layout.dimensions * (4 if layout.format == "word2vec-binary" else 2) + 1
        if min(layout.count or 0, self.limit or math.inf) * fewest_bytes_a_word > size:
            raise MalformedError(
                f"is cut short: its header claims {layout.count:,} words of {layout.dimensions} dimensions, and it "
                f"has only {size:,} bytes"
            )
        options = {"method": "imported", "format": layout.format}
        if split_concept(layout.first_word.decode(errors="replace")):
            return self._from_numberbatch(file, layout, options)
        self._refuse_languages()
        raw, vectors, _ = word2vec.read_rows(file, layout, self.limit)
        return self._model(self._decode(raw), vectors, options)

    def _from_numberbatch(self, file: BufferedReader, layout: word2vec.Layout, options: dict[str, Any]) -> Model:
        """Read a file whose keys name their language, as in /c/ja/猫, into a model with a space for each language."""
        if self.limit is not None:
            raise PolysimError(f"{self.path} is in order of language, not of frequency. Leave out limit.")
        languages = [self.languages] if isinstance(self.languages, str) else self.languages or LANGUAGE_CODES
        prefixes = tuple(f"/c/{language}/".encode() for language in languages)
        raw, vectors, seen = word2vec.read_rows(file, layout, self.limit, prefixes)
        keys, spaces = self._decode(raw), {}
        for language in languages:
            prefix = f"/c/{language}/"
            if rows := [row for row, key in enumerate(keys) if key.startswith(prefix)]:
                words = [keys[row].removeprefix(prefix) for row in rows]
                spaces[language] = self._model(words, vectors[rows], options, np.ones(len(rows), np.int64))
        missing = [language for language in languages if language not in spaces]
        if not spaces or (missing and self.languages):
            raise PolysimError(f"{self.path} has no words in {', '.join(missing)}. Name its languages with languages.")
        if seen > len(keys) and not self.languages:
            notify(
                f"{self.path}: {seen - len(keys):,} words that are not English, Japanese or Korean were left out. "
                "To choose the languages, use `polysim convert --languages`, or languages= in Python."
            )
        return AlignedModel(spaces, {name: main_script_of(space.words) for name, space in spaces.items()})

    def _from_fasttext(self, read: fasttext.FastText) -> Model:
        self._refuse_languages()
        keys = self._decode(read.words[: self.limit])
        tokenizer, vectors = self._tokenizer_for(keys), read.vectors(keys)
        self._check_finite(keys, vectors)
        words = WordVectors(keys, vectors, read.counts[: len(keys)], tokenizer, read.subwords)
        return WordModel(words, tokenizer, read.options | {"format": "fasttext"}, [], read.output_weights[: len(keys)])

    def _model(
        self, keys: list[str], vectors: Floats, options: dict[str, Any], counts: Ints | None = None
    ) -> WordModel:
        """Make a word model, keeping the first vector of any word that the file repeats."""
        self._check_finite(keys, vectors)
        if len(set(keys)) < len(keys):
            first_rows = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
            repeated = next(key for row, key in enumerate(keys) if first_rows[key] != row)
            notify(
                f"{self.path}: {len(keys) - len(first_rows):,} rows repeat a word, the first being {repeated!r}. "
                "Each word has its first vector."
            )
            rows = sorted(first_rows.values())
            keys, vectors = [keys[row] for row in rows], vectors[rows]
            counts = None if counts is None else counts[rows]
        if counts is None and len(keys) > 9 and keys[:_CASE_SAMPLE] == sorted(keys[:_CASE_SAMPLE]):
            counts = np.ones(len(keys), np.int64)  # an alphabetical order says nothing of frequency
        tokenizer = self._tokenizer_for(keys)
        words = WordVectors(keys, vectors, counts, tokenizer)
        return WordModel(words, tokenizer, options, [], pooling="sif" if counts is None else "mean")

    def _tokenizer_for(self, keys: list[str]) -> Tokenizer:
        """Return the user's tokenizer, or else ICU's, which folds case only if the file's words are lower case."""
        if self.tokenizer is not None:
            return get_tokenizer(self.tokenizer)
        return get_tokenizer("icu", casefold=all(key == key.lower() for key in keys[:_CASE_SAMPLE] if key.isalpha()))

    def _decode(self, raw: list[bytes]) -> list[str]:
        """Decode the words. A few broken ones are kept with escapes, but many mean that the encoding is wrong."""
        encoding = self.encoding or "utf-8"
        try:
            return [word.decode(encoding) for word in raw]
        except UnicodeError:
            keys = [word.decode(encoding, "backslashreplace") for word in raw]
        broken = [row for row, key in enumerate(keys) if key != raw[row].decode(encoding, "ignore")]
        # word2vec.c cuts a long word at a number of bytes, so only its last character can be broken.
        garbled = [row for row in broken if not _is_valid_start(raw[row], encoding)]
        if len(garbled) > _BROKEN_SHARE * sum(not word.isascii() for word in raw):
            raise PolysimError(
                f"{self.path} has words that are not {encoding}, the first being number {garbled[0] + 1:,}. Name their "
                "encoding (such as euc-jp or cp949) with `polysim convert --encoding`, or encoding= in Python."
            )
        notify(
            f"{self.path}: {len(broken):,} words have a broken character, whose bytes are kept as escapes. The first "
            f"is number {broken[0] + 1:,}, {keys[broken[0]]}."
        )
        return keys

    def _check_finite(self, keys: list[str], vectors: Floats) -> None:
        if len(bad := np.flatnonzero(~np.isfinite(np.einsum("ij,ij->i", vectors, vectors)))):
            raise MalformedError(f"has NaN or an endless number in the vector of {keys[bad[0]]!r}")

    def _refuse_languages(self) -> None:
        if self.languages:
            raise PolysimError(
                f"languages is for keys such as /c/ja/猫, which {self.path} does not have. Leave it out."
            )


def _is_valid_start(word: bytes, encoding: str) -> bool:
    """Whether a word's bytes are valid in the encoding, apart from an unfinished last character."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(word, final=False)
    except UnicodeError:
        return False
    return True


def _not_vectors(start: bytes) -> MalformedError:
    """Make the error for a file of some other format, given its first two bytes."""
    if start in _PICKLE_STARTS:
        return MalformedError(
            "is a pickle, as gensim saves, and opening one can run any code",
            "If you trust it, export it with gensim: `gensim.utils.SaveLoad.load(path).wv.save_word2vec_format("
            '"vectors.bin", binary=True)` (without `.wv` for KeyedVectors), or save_facebook_model for FastText.',
        )
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return MalformedError("is UTF-16, which word vector files cannot be", "Save it as UTF-8.")
    return MalformedError(
        "is not a file of word vectors",
        "Give a word2vec, GloVe or fastText file, or the folder that `polysim train` made.",
    )
