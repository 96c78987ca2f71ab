"""Finds the rows of the table that stand for a token: its own if it has one, and otherwise those of its n-grams.

An n-gram is up to four UTF-16 units of the token with a space at each end, packed from the high end of a
64-bit key, so that a whole batch is matched without making strings. A row already includes the rows of the
shorter n-grams that it starts with, so only the longest match at each position is needed.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from polysim._utils.hashing import mix
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints

# These masks keep the first one, two, three and four units of a key.
MASKS = np.array([(1 << 64) - (1 << 64 - 16 * length) for length in (1, 2, 3, 4)], np.uint64)


class Spelling(NamedTuple):
    """How a list of tokens is made from the rows of the table."""

    rows: Ragged  # the table rows of each token
    covered: Floats  # the share of each token that its rows stand for
    unknown: Ints  # the positions of the tokens that have no row of their own
    weights: Floats | None = None  # the weight of each of `rows`, unless all are 1


@dataclass(eq=False)
class Lexicon:
    """Names the rows of the table: first those of `words`, then those of `ngrams`, which are sorted keys."""

    words: list[str]
    ngrams: Ints

    def __len__(self) -> int:
        return len(self.words) + len(self.ngrams)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def word_rows(self, tokens: list[str]) -> Ints:
        """Return each token's own row, or -1."""
        return np.fromiter(map(self.index.get, tokens, repeat(-1)), np.int64, len(tokens))

    def spell_out(self, tokens: list[str]) -> Spelling:
        """Find the rows of each token.

        The n-gram rows of the unknown tokens are found together, appended, and then put in those tokens' places.
        """
        word_rows = self.word_rows(tokens)
        unknown = np.flatnonzero(word_rows < 0)
        covered = np.ones(len(tokens))
        rows = Ragged.one_each(word_rows)
        if not len(unknown):
            return Spelling(rows, covered, unknown)
        keys = windows([tokens[at] for at in unknown.tolist()])
        ngram_rows = self.ngram_rows(keys)
        covered[unknown] = np.minimum(ngram_rows.lengths / np.maximum(keys.lengths - 1, 1), 1)
        order = np.arange(len(tokens))
        order[unknown] = len(tokens) + np.arange(len(unknown))
        return Spelling(Ragged.concatenate([rows, ngram_rows]).take(order), covered, unknown)

    def ngram_rows(self, keys: Ragged) -> Ragged:
        """Given each token's `windows`, return the row of the longest known n-gram at each position that has one."""
        return Ragged(self.longest_matches(keys.values), keys.offsets).drop_negative()

    def longest_matches(self, keys: Ints) -> Ints:
        """Return the row of the longest known n-gram that each key starts with, or -1 if there is none."""
        rows = np.full(len(keys), -1)
        if not len(self.ngrams):
            return rows
        pending = keys.argsort()  # sorted keys are found faster
        for mask in MASKS[::-1]:
            wanted = keys[pending] & mask
            at = np.minimum(self.ngrams.searchsorted(wanted), len(self.ngrams) - 1)
            found = self.ngrams[at] == wanted
            rows[pending[found]] = len(self.words) + at[found]
            pending = pending[~found]
        return rows


def join_tokens(tokens: list[str], byte_order: str) -> bytes:
    """Encode tokens as UTF-16, with a space before each and after the last. A space inside a token becomes _.

    Two zero units follow, so that four units can be read from any position of the last token.
    """
    joined = " ".join(["", *tokens, "\0\0"])
    if joined.count(" ") != len(tokens) + 1:
        joined = " ".join(["", *(token.replace(" ", "_") for token in tokens), "\0\0"])
    return joined.encode(f"utf-16-{byte_order}", "surrogatepass")


def token_hashes(tokens: list[str]) -> Ints:
    """Hash each token, as the sum of a hash of each of its UTF-16 units together with that unit's position."""
    keys = windows(tokens)
    places = np.arange(len(keys.values)) - keys.offsets[:-1].repeat(keys.lengths)
    return np.add.reduceat(mix(places.astype(np.uint64) << 16 | keys.values >> 48), keys.offsets[:-1])


def windows(tokens: list[str]) -> Ragged:
    """For each token, return a key of the four units that start at its leading space and at each of its units.

    Keys run on into the next token, but no n-gram has a space inside it, so those units match nothing.
    """
    data = join_tokens(tokens, "be")
    keys = np.ndarray(len(data) // 2 - 3, ">u8", data, strides=2).astype(np.uint64)
    return Ragged(keys, np.flatnonzero(np.frombuffer(data, ">u2") == ord(" ")))


def spell(keys: Ints) -> list[str]:
    """Turn n-gram keys back into strings."""
    data = keys.astype(">u8").tobytes()
    return [data[at : at + 8].decode("utf-16-be", "surrogatepass").rstrip("\0") for at in range(0, len(data), 8)]


def without_last_unit(keys: Ints) -> Ints:
    """Return the key of each n-gram's prefix, which is one unit shorter."""
    prefix_lengths = sum((keys & ~mask != 0).astype(np.int64) for mask in MASKS[:-1])
    return keys & np.concatenate([np.zeros(1, np.uint64), MASKS])[prefix_lengths]  # type: ignore[no-any-return]
