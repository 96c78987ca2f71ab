"""Character n-grams of words, and their vectors (Bojanowski and others, 2017).

Saved models store the n-grams' keys, so the way that a key is computed must not change.
"""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim._utils.unicode import code_points
from polysim.languages import to_jamo
from polysim.models.pooling import weighted_sums
from polysim.persistence import Saved
from polysim.persistence.json_values import get, get_count
from polysim.scoring.metrics import unit_rows

_FNV_START, _FNV_FACTOR = np.uint32(2166136261), np.uint32(16777619)  # the constants of the FNV-1a hash
_WORDS_AT_A_TIME = 4096
# How many letters a character counts for, from each code point on: a kana is a syllable, and a kanji nearly a word.
_STARTS = np.array([0, 0x3041, 0x3100, 0x3400, 0xA000, 0xF900, 0xFB00, 0x20000, 0x40000])
_LETTERS = np.array([1, 2, 1, 3, 1, 3, 1, 3, 1], np.int16)


@dataclass(frozen=True)
class Ngrams:
    """Cuts a word, between < and >, into n-grams of `min_n` to `max_n` letters, and gives each a key.

    With `buckets` it is fastText's way: every character is a letter, and keys are hashes modulo `buckets`.
    Otherwise Hangul is spelt as jamo, kana and kanji count for several letters, and a key is the whole hash.
    """

    min_n: int
    max_n: int
    buckets: int = 0

    def keys(self, words: list[str]) -> Ragged:
        """Return the keys of each word's n-grams."""
        starts = range(0, len(words), _WORDS_AT_A_TIME)
        return Ragged.concatenate([self._keys(words[start : start + _WORDS_AT_A_TIME]) for start in starts])

    def _keys(self, words: list[str]) -> Ragged:
        """Hash the n-grams of all the words at once, growing the n-gram at every position by one character a round.

        Entry [i, extra] of `keys` and `wanted` is for the n-gram of 1 + extra characters that starts at character i.
        As in fastText, its end-of-line token </s> has no n-grams.
        """
        wrapped = [f"<{word if self.buckets else to_jamo(word)}>" for word in words]
        joined = "".join(wrapped)
        lengths = np.array(list(map(len, wrapped)))
        data = np.frombuffer(joined.encode(errors="surrogatepass") + bytes(3), np.int8)
        # UTF-8's continuation bytes start with the bits 10. Any other starts a character, or the padding after them.
        first_bytes = np.flatnonzero(data[:-2] & -64 != -128)
        sizes = np.diff(first_bytes)
        signed = data.astype(np.uint32)  # fastText extends each byte's sign
        codes = code_points(joined)
        letters = np.ones(len(codes), np.int16) if self.buckets else _LETTERS[_STARTS.searchsorted(codes, "right") - 1]
        ends = lengths.cumsum()
        remaining = ends.repeat(lengths) - np.arange(len(codes))

        longest = min(self.max_n, int(lengths.max()))
        keys, wanted = np.zeros((len(codes), longest), np.uint32), np.zeros((len(codes), longest), bool)
        hashes, width = np.full(len(codes), _FNV_START), np.zeros(len(codes), np.int64)
        for extra in range(longest):
            starts = len(codes) - extra
            hashes, width = hashes[:starts], width[:starts] + letters[extra:]
            for byte in range(sizes.max()):
                mixed = (hashes ^ signed[first_bytes[extra:-1] + byte]) * _FNV_FACTOR
                hashes = np.where(sizes[extra:] > byte, mixed, hashes)
            keys[:starts, extra] = hashes
            wanted[:starts, extra] = (width >= self.min_n) & (width <= self.max_n) & (remaining[:starts] > extra)
        wanted[ends - 1, :1] = wanted[ends - lengths, :1] = False  # a bracket alone is not an n-gram
        if self.buckets:
            wanted &= np.array([word != "</s>" for word in words]).repeat(lengths)[:, None]
        values = keys[wanted].astype(np.int64) % (self.buckets or 1 << 32)
        return Ragged.from_lengths(values, np.add.reduceat(wanted.sum(axis=1), ends - lengths))


@dataclass(frozen=True, eq=False)
class Subwords:
    """The vectors of character n-grams, from which the vector of an unknown word is built.

    Attributes:
        ngrams: How words are cut into n-grams.
        keys: The sorted keys of the n-grams that have vectors.
        vectors: A row for each key.
        centre: For an aligned model, the mean that was subtracted from its unit word vectors. A built vector gets
            the same treatment.
    """

    ngrams: Ngrams
    keys: Ints
    vectors: Floats
    centre: Floats | None = None

    @property
    def folds_words(self) -> bool:
        return not self.ngrams.buckets

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """Return the mean of each word's n-gram vectors, with zero for an unknown one, and the share that is known."""
        sums, known, lengths = self.sums(words)
        vectors = sums / np.maximum(lengths, 1).astype(np.float32)[:, None]
        if self.centre is not None:
            vectors = unit_rows(unit_rows(vectors) - self.centre) * (known > 0)[:, None]
        return vectors, known / np.maximum(lengths, 1)

    def sums(self, words: list[str]) -> tuple[Floats, Ints, Ints]:
        """For each word, return the sum of its known n-grams' vectors, how many are known, and how many it has."""
        keys = self.ngrams.keys(words)
        places = np.full(len(keys.values), -1)
        if len(self.keys):
            places = np.minimum(self.keys.searchsorted(keys.values), len(self.keys) - 1)
            places[self.keys[places] != keys.values] = -1
        rows = Ragged(places, keys.offsets).drop_negative()
        return weighted_sums(self.vectors, rows), rows.lengths, keys.lengths

    def add_to(self, saved: Saved) -> None:
        saved.settings["subwords"] = asdict(self.ngrams)
        saved.arrays |= {"ngram_keys": self.keys, "ngram_vectors": self.vectors}
        if self.centre is not None:
            saved.arrays["ngram_centre"] = self.centre

    @classmethod
    def from_saved(cls, saved: Saved, dimensions: int) -> Self:
        settings = get(saved.settings, "subwords", dict)
        ngrams = Ngrams(get_count(settings, "min_n"), get_count(settings, "max_n"), get_count(settings, "buckets"))
        keys = saved.array("ngram_keys", "int64", (None,))
        vectors = saved.array("ngram_vectors", "float32", (len(keys), dimensions))
        centre = saved.array("ngram_centre", "float32", (dimensions,)) if "ngram_centre" in saved.arrays else None
        return cls(ngrams, keys, vectors, centre)
