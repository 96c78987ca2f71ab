"""Chooses a sentence model's words and n-grams, and says how their rows are built on one another."""

import math
import sys

import numpy as np
from scipy.sparse import csr_array, eye_array

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import ranked
from polysim.models.sentence.lexicon import MASKS, Lexicon, spell, windows, without_last_unit

_WORD_SHARE = 0.3  # of the rows, when there is not room for all
_WIDE = "\u2e80"  # kana, kanji and Hangul come after this


def choose_lexicon(corpus: TokenIds, min_count: int, most_rows: int | None, known: Lexicon | None) -> Lexicon:
    """The most frequent words and n-grams, beside all those of `known`."""
    known = known or Lexicon([], np.empty(0, np.uint64))
    counts = corpus.counts()
    words = [corpus.tokens[at] for at in ranked(counts, min_count)]
    words = [word for word in words if word not in known.index]
    room = sys.maxsize if most_rows is None else max(0, most_rows - len(known))
    words = words[: math.ceil(_WORD_SHARE * room)]

    # Roots of the counts, since an n-gram earns its row by tying many words together, not by one frequent word.
    keys, scores = _count_ngrams(corpus.tokens, np.sqrt(counts))
    order = ranked(scores, min_count)
    keys = keys[order][~np.isin(keys[order], known.ngrams)]
    keys = keys[np.array(list(map(_is_useful, spell(keys))), bool)][: max(0, room - len(words))]
    return Lexicon(known.words + words, np.union1d(known.ngrams, keys))


def fallbacks(lexicon: Lexicon) -> csr_array:
    """For each row, the rows that would spell it if it were missing. Its own parameters add to those."""
    shorter = lexicon.longest_matches(without_last_unit(lexicon.ngrams))
    rows = [lexicon.ngram_rows(windows(lexicon.words)), Ragged.one_each(shorter).drop_negative()]
    return count_tokens(Ragged.concatenate(rows), len(lexicon))


def folding(lexicon: Lexicon) -> csr_array:
    """The matrix that turns parameters into rows: each row's own, its fallbacks', theirs, and so on."""
    step = power = fallbacks(lexicon)
    total = eye_array(len(lexicon), dtype=np.float32, format="csr")
    while power.nnz:
        total, power = total + power, power @ step
    return total


def token_rows(lexicon: Lexicon, tokens: list[str]) -> csr_array:
    """For each token, its own row or else its n-grams' rows."""
    return count_tokens(lexicon.spell_out(tokens).rows, len(lexicon))


def stems(lexicon: Lexicon) -> dict[int, str]:
    """The n-grams that begin a Japanese or Korean word, by row. A teacher knows these as words."""
    spelt = enumerate(spell(lexicon.ngrams), len(lexicon.words))
    return {
        row: ngram[1:]
        for row, ngram in spelt
        if ngram[0] == " " != ngram[-1] and ngram[1] >= _WIDE and ngram[1:].isalpha()
    }


def _count_ngrams(tokens: list[str], weights: Floats) -> tuple[Ints, Floats]:
    keys = windows(tokens)
    # The masks of a window stop at the space that ends its token.
    left = (keys.offsets[1:].repeat(keys.lengths) - np.arange(len(keys.values))) + 1
    weights = weights.repeat(keys.lengths)
    found = np.concatenate([keys.values[left > shorter] & mask for shorter, mask in enumerate(MASKS)])
    distinct, places = np.unique(found, return_inverse=True)
    counted = np.concatenate([weights[left > shorter] for shorter in range(len(MASKS))])
    return distinct, np.bincount(places, counted).astype(np.float64)


def _is_useful(ngram: str) -> bool:
    """Kana, kanji and Hangul say as much in one or two letters as alphabets do in three or four. Digits say nothing."""
    letters = ngram.strip(" ")
    if not letters.isalpha():
        return False
    if letters[0] < _WIDE:
        return len(ngram) >= 3
    return ngram[-1] != " " and (ngram[0] == " " or len(letters) <= 2)
