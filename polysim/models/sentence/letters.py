"""How a sentence model that was taught names reads a token without a row: as a word, as a name, or as a typo.

The kernel in `kernels/sentence_encoding.py` computes the same, so a change here needs the same change there.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.spelling_constants import LONGEST_TYPO, ROW_BITS, SHORTEST_TYPO, TYPO_REST, VOTE_STEPS
from polysim._utils.types import Ints
from polysim.errors import DamageError
from polysim.models.sentence.lexicon import Lexicon, Spelling, token_hashes, windows
from polysim.persistence import Saved

_NO_ROW = 1 << int(ROW_BITS)


@dataclass(eq=False)
class Letters:
    """N-grams whose rows say how a name sounds in any script, and a look-up of typos.

    Each n-gram of a token, of the lexicon or of the letters, votes on whether the token is a name. The mean vote,
    from 0 to 1, is the gate: the token's letter rows are weighted by it, and its other rows by the rest.

    Attributes:
        ngrams: The letter n-grams, as a lexicon without words. Their rows follow those of the model's lexicon.
        votes: For each row of the table, its vote in `VOTE_STEPS` parts of 1. Whole numbers add up exactly.
        typo_keys: What `make_typo_keys` gives for the words whose typos are recognised.
    """

    ngrams: Lexicon
    votes: Ints
    typo_keys: Ints

    @classmethod
    def none(cls, rows: int) -> Self:
        """Return letters that change nothing, for a table of this many rows."""
        return cls(Lexicon([], np.empty(0, np.uint64)), np.zeros(rows, np.int8), np.empty(0, np.uint64))

    @classmethod
    def from_saved(cls, saved: Saved, lexicon: Lexicon) -> Self:
        ngrams = Lexicon([], saved.array("letters", "uint64", (None,)))
        typo_keys = saved.array("typos", "uint64", (None,))
        if (typo_rows(typo_keys) >= len(lexicon.words)).any():
            raise DamageError("its typos point to words that it does not have")
        if (typo_keys[1:] <= typo_keys[:-1]).any() or (ngrams.ngrams[1:] <= ngrams.ngrams[:-1]).any():
            raise DamageError("its letters or typos are out of order")
        return cls(ngrams, saved.array("votes", "int8", (len(lexicon) + len(ngrams),)), typo_keys)

    def to_arrays(self) -> dict[str, Ints]:
        return {"letters": self.ngrams.ngrams, "votes": self.votes, "typos": self.typo_keys}

    def spell_out(self, lexicon: Lexicon, tokens: list[str]) -> Spelling:
        """Find the rows of each token, and their weights."""
        word_rows = lexicon.word_rows(tokens)
        unknown, known = np.flatnonzero(word_rows < 0), np.flatnonzero(word_rows >= 0)
        covered = np.ones(len(tokens))
        if not len(unknown):
            return Spelling(Ragged.one_each(word_rows), covered, unknown)
        unknown_tokens = [tokens[at] for at in unknown.tolist()]
        keys = windows(unknown_tokens)
        lengths = np.maximum(keys.lengths - 1, 1)
        meaning, letters = lexicon.ngram_rows(keys), self.ngrams.ngram_rows(keys)
        letters = Ragged(letters.values + len(lexicon), letters.offsets)
        votes = np.bincount(meaning.row_numbers(), self.votes[meaning.values], len(unknown))
        votes = votes + np.bincount(letters.row_numbers(), self.votes[letters.values], len(unknown))
        gates = np.clip(votes / (VOTE_STEPS * lengths), 0, 1)
        covered[unknown] = np.minimum(((1 - gates) * meaning.lengths + gates * letters.lengths) / lengths, 1)
        corrected = Ragged.one_each(self._corrections(unknown_tokens)).drop_negative()
        rest = np.where(corrected.lengths, TYPO_REST, 1)

        # The four kinds of term are listed one kind after another, and then sorted by their tokens.
        terms = Ragged.concatenate([Ragged.one_each(word_rows[known]), meaning, letters, corrected])
        owners = np.concatenate([known, unknown, unknown, unknown]).repeat(terms.lengths)
        weights = np.concatenate([np.ones(len(known)), (1 - gates) * rest, gates * rest, np.ones(len(unknown))])
        weights = weights.astype(np.float32).repeat(terms.lengths)
        used = np.flatnonzero(weights)
        used = used[owners[used].argsort(kind="stable")]
        rows = Ragged.from_lengths(terms.values[used], np.bincount(owners[used], minlength=len(tokens)))
        return Spelling(rows, covered, unknown, weights[used])

    def _corrections(self, tokens: list[str]) -> Ints:
        """Return the row of the commonest word that each token is a typo of, or -1."""
        rows = np.full(len(tokens), _NO_ROW)
        owners, hashes = _deletions(tokens)
        if len(hashes) and len(self.typo_keys):
            keys = self.typo_keys.take(self.typo_keys.searchsorted(hashes), mode="clip")
            found = keys >> ROW_BITS == hashes >> ROW_BITS
            np.minimum.at(rows, owners[found], typo_rows(keys[found]))
        return np.where(rows == _NO_ROW, -1, rows)


def make_typo_keys(words: list[str], rows: Ints) -> Ints:
    """Return sorted keys, each a hash of a word's deletion in the high bits and that word's row in the low ones.

    Two strings are about one typo apart if they are equal once each has lost at most one letter, as in SymSpell.
    """
    owners, hashes = _deletions(words)
    keys = np.sort(hashes | rows[owners].astype(np.uint64))
    return keys[np.unique(keys >> ROW_BITS, return_index=True)[1]]


def typo_rows(keys: Ints) -> Ints:
    """Return the row that each typo key holds."""
    return (keys & np.uint64(_NO_ROW - 1)).astype(np.int64)


def _deletions(tokens: list[str]) -> tuple[Ints, Ints]:
    """Hash each token of English letters, whole and without each letter but its first.

    Returns the position in `tokens` that each hash is of, and the hashes with their low bits cleared.
    """
    owners: list[int] = []
    variants: list[str] = []
    for at, token in enumerate(tokens):
        if token.isascii() and token.isalpha() and SHORTEST_TYPO <= len(token) <= LONGEST_TYPO:
            cuts = range(1, len(token)) if len(token) > SHORTEST_TYPO else range(0)
            variants += [token, *[token[:cut] + token[cut + 1 :] for cut in cuts]]
            owners += [at] * (1 + len(cuts))
    hashes = token_hashes(variants) if variants else np.empty(0, np.uint64)
    return np.array(owners, np.int64), hashes >> ROW_BITS << ROW_BITS
