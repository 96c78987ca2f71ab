"""Draws the context of each word of a text, with subsampling, dynamic windows and a document's tags.

The torch form is `DeviceWindows` in `device.py`.
"""

from typing import NamedTuple

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import kernel
from polysim.kernels.rng import below, random_bits

_U = np.uint64  # unsigned indices spare Numba's check for negative ones


class Windows(NamedTuple):
    """A corpus of word ids, and the settings with which contexts are drawn from it."""

    ids: Ints
    text_offsets: Ints
    keep_below: Ints  # a word is kept when a random 32-bit number is at most this
    tags: Ints  # input rows that join every context of a text
    tag_offsets: Ints  # where each text's tags start, if there are tags
    window: int  # 0 leaves only the tags
    longest: int  # a longer context is cut into several, each with the same centre


class Contexts(NamedTuple):
    """Context c is members[offsets[c]:offsets[c + 1]], around the word centres[c]."""

    members: Ints
    offsets: Ints
    centres: Ints


def keep_probabilities(counts: Ints, sample: float) -> Floats:
    """Return the probability that subsampling keeps each word, by word2vec.c's rule. A `sample` of 0 keeps all."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / counts
    return np.minimum(1.0, np.sqrt(rarity) + rarity)  # type: ignore[no-any-return]


@kernel
def draw_contexts(windows: Windows, start: int, stop: int, text: int, seed: np.uint64, contexts: Contexts) -> int:
    """Fill `contexts` from the ids in `start:stop`, the first of which is in text number `text`. Return how many.

    Subsampling comes first, so that a window reaches across dropped words. A window ends with its text. Its radius
    cycles from 1 to `window`, from a random start: each is as likely as if it were drawn, and the CPU can predict
    the lengths of the loops.
    """
    ids, text_offsets, keep_below, tags, tag_offsets, window, longest = windows
    members, offsets, centres = contexts
    state, count, filled = seed, 0, 0
    kept = np.empty(stop - start, np.int32)
    while start < stop:
        length, text_end = 0, min(stop, text_offsets[text + 1])
        for position in range(start, text_end):
            state, bits = random_bits(state)
            word = ids[_U(position)]
            kept[_U(length)] = word
            length += (bits >> _U(32)) <= keep_below[_U(word)]
        first_tag, last_tag = (tag_offsets[text], tag_offsets[text + 1]) if len(tags) else (0, 0)
        start, text = text_end, text + 1

        state, bits = random_bits(state)
        radius = int(np.int64(below(bits, window)))
        for centre in range(length):
            radius = radius + 1 if radius < window else min(window, 1)
            done = filled
            for at in range(first_tag, last_tag):
                members[_U(filled)] = tags[_U(at)]
                filled += 1
            for place in range(max(0, centre - radius), min(length - 1, centre + radius)):
                members[_U(filled)] = kept[_U(place + (place >= centre))]
                filled += 1
            while done < filled:
                done = min(filled, done + longest)
                centres[_U(count)] = kept[_U(centre)]
                count += 1
                offsets[_U(count)] = done
    return count


@kernel
def spell_out(words: Ints, bag_offsets: Ints, rows: Ints, row_offsets: Ints, spelt: Ints, spelt_offsets: Ints) -> None:
    """Replace each word of each bag with its rows: its own, and those of its n-grams."""
    filled = 0
    for bag in range(len(bag_offsets) - 1):
        for place in range(bag_offsets[_U(bag)], bag_offsets[_U(bag + 1)]):
            word = words[_U(place)]
            for at in range(row_offsets[_U(word)], row_offsets[_U(word + 1)]):
                spelt[_U(filled)] = rows[_U(at)]
                filled += 1
        spelt_offsets[_U(bag + 1)] = filled
