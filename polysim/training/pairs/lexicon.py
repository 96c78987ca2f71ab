"""Chooses a sentence model's words and n-grams, and says how their rows are built on one another."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from polysim._utils.memory import SMALLER_TABLES, check_fits
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import check_has_tokens, check_min_count, ranked
from polysim.models.sentence.lexicon import MASKS, Lexicon, spell, windows, without_last_unit
from polysim.training.options import Options

_WORD_SHARE = 0.3  # the share of the rows that go to whole words, when there is not room for everything
_WIDE = "\u2e80"  # Kana, kanji and Hangul come after this code point.


@dataclass(frozen=True)
class Features:
    """How the vectors of the training texts are built from the parameters, which have a row for each of `lexicon`.

    Attributes:
        corpus: The tokens of each text.
        lexicon: The words and n-grams of the model.
        folding: The matrix that turns the parameters into the model's table.
        token_parameters: How often each row of the parameters is added into each distinct token of the corpus.
    """

    corpus: TokenIds
    lexicon: Lexicon
    folding: csr_array
    token_parameters: csr_array

    @classmethod
    def of(cls, corpus: TokenIds, options: Options, known: Lexicon | None) -> Self:
        """Choose the lexicon for a corpus. `known` is that of the model to adapt, if there is one."""
        check_has_tokens(corpus)
        if known is None:
            check_min_count(corpus.counts(), options.min_count)
        lexicon = choose_lexicon(corpus, options.min_count, options.max_vocab_size, known)
        size = options.vector_size
        check_fits(f"Tables of {len(lexicon):,} x {size:,}", 3 * 4 * size * len(lexicon), SMALLER_TABLES)
        fold = folding(lexicon)
        return cls(corpus, lexicon, fold, token_rows(lexicon, corpus.tokens) @ fold)

    def spellings(self) -> Ragged:
        """Return the rows of the parameters that add up to each token, each listed as often as it counts."""
        repeats = self.token_parameters.data.astype(np.int64)
        offsets = np.append(0, repeats.cumsum())[self.token_parameters.indptr]
        return Ragged(self.token_parameters.indices.repeat(repeats), offsets)


def choose_lexicon(corpus: TokenIds, min_count: int, most_rows: int | None, known: Lexicon | None) -> Lexicon:
    """Return a lexicon of the most frequent words and n-grams of the corpus, and of everything in `known`."""
    known = known or Lexicon([], np.empty(0, np.uint64))
    counts = corpus.counts()
    words = [corpus.tokens[at] for at in ranked(counts, min_count)]
    words = [word for word in words if word not in known.index]
    room = sys.maxsize if most_rows is None else max(0, most_rows - len(known))
    words = words[: math.ceil(_WORD_SHARE * room)]

    # Counts are damped, because an n-gram earns its row by tying many words together, not by one frequent word.
    keys, scores = count_ngrams(corpus.tokens, np.sqrt(counts))
    order = ranked(scores, min_count)
    keys = keys[order][~np.isin(keys[order], known.ngrams)]
    keys = keys[np.array(list(map(_is_useful, spell(keys))), bool)][: max(0, room - len(words))]
    return Lexicon(known.words + words, np.union1d(known.ngrams, keys))


def fallbacks(lexicon: Lexicon) -> csr_array:
    """Return, for each row, the rows that would spell it if it were missing. Its own parameters add to those."""
    shorter = lexicon.longest_matches(without_last_unit(lexicon.ngrams))
    rows = [lexicon.ngram_rows(windows(lexicon.words)), Ragged.one_each(shorter).drop_negative()]
    return count_tokens(Ragged.concatenate(rows), len(lexicon))


def folding(lexicon: Lexicon) -> csr_array:
    """Return the matrix that adds to each row's parameters those of its fallbacks, of their fallbacks, and so on."""
    step = power = fallbacks(lexicon)
    total = eye_array(len(lexicon), dtype=np.float32, format="csr")
    while power.nnz:
        total = total + power
        power = power @ step
    return total


def token_rows(lexicon: Lexicon, tokens: list[str]) -> csr_array:
    """Return a matrix that marks, for each token, its own row or else the rows of its n-grams."""
    return count_tokens(lexicon.spell_out(tokens).rows, len(lexicon))


def stems(lexicon: Lexicon) -> dict[int, str]:
    """Return the n-grams that begin a Japanese or Korean word, by row. A teacher knows these as words."""
    spelt = enumerate(spell(lexicon.ngrams), len(lexicon.words))
    return {
        row: ngram[1:]
        for row, ngram in spelt
        if ngram[0] == " " and ngram[-1] != " " and ngram[1] >= _WIDE and ngram[1:].isalpha()
    }


def count_ngrams(tokens: list[str], weights: Floats) -> tuple[Ints, Floats]:
    """Return the key of each distinct n-gram of the tokens, and the summed weights of its occurrences."""
    keys = windows(tokens)
    # Each mask cuts a window to an n-gram of one length, which must not run past the space that ends its token.
    left = (keys.offsets[1:].repeat(keys.lengths) - np.arange(len(keys.values))) + 1
    weights = weights.repeat(keys.lengths)
    found = np.concatenate([keys.values[left > shorter] & mask for shorter, mask in enumerate(MASKS)])
    distinct, places = np.unique(found, return_inverse=True)
    counted = np.concatenate([weights[left > shorter] for shorter in range(len(MASKS))])
    return distinct, np.bincount(places, counted).astype(np.float64)


def _is_useful(ngram: str) -> bool:
    """Return whether an n-gram says enough to get a row.

    Kana, kanji and Hangul say as much in one or two letters as alphabets do in three or four. Digits say nothing.
    """
    letters = ngram.strip(" ")
    if not letters.isalpha():
        return False
    if letters[0] < _WIDE:
        return len(ngram) >= 3
    return ngram[-1] != " " and (ngram[0] == " " or len(letters) <= 2)
