"""Cuts pairs of long texts down to the stretches in which they differ, since the scorer reads short texts best.

Texts are rows of token ids, and the two texts of a pair are neighbouring rows.
"""

import numpy as np

from polysim._utils.hashing import GOLDEN, mix
from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints

_CONTEXT_TOKENS = 3  # that stay on each side of a difference


def differing_stretches(texts: Ragged) -> Ragged:
    """Drop each token that the other text of its pair has too, with the same tokens around it."""
    text, everywhere = texts.row_numbers(), np.arange(len(texts.values))
    starts, ends = texts.offsets[:-1][text], texts.offsets[1:][text]
    keys = (text // 2).astype(np.uint64)  # a hash of the pair, then of the tokens around each place
    for shift in range(-_CONTEXT_TOKENS, _CONTEXT_TOKENS + 1):
        at = everywhere + shift
        neighbours = np.where((at >= starts) & (at < ends), texts.values.take(at, mode="clip") + 1, 0)
        keys = mix(keys * GOLDEN + neighbours.astype(np.uint64) * GOLDEN + GOLDEN)
    is_first = text % 2 == 0
    is_shared = np.isin(keys, np.intersect1d(keys[is_first], keys[~is_first]))
    return Ragged(np.where(is_shared, -1, texts.values), texts.offsets).drop_negative()


def split_into_pieces(texts: Ragged, counts: Ints) -> Ragged:
    """Cut both texts of each pair into that pair's count of even pieces, and return the pairs of pieces in order."""
    text_counts = counts.repeat(2)
    text = np.arange(len(texts)).repeat(text_counts)  # for each piece, the text that it is cut from
    number = np.arange(len(text)) - (text_counts.cumsum() - text_counts)[text]
    lengths, count = texts.lengths[text], text_counts[text]
    pieces = Ragged.from_lengths(texts.values, lengths * (number + 1) // count - lengths * number // count)
    # Sorting by pair and then by number puts each piece beside its counterpart in the other text.
    return pieces.take(np.lexsort((text, number, text // 2)))
