"""Draws word2vec's samples from token ids: subsampling, dynamic windows and negatives."""

from typing import NamedTuple

import numpy as np

from polysim.hashing import GOLDEN
from polysim.kernels.compiling import inlined, kernel, mix
from polysim.kernels.samples import Samples
from polysim.ragged import Floats, Ints

_NOISE_EXPONENT = 0.75
_MOST_BAGS = 12  # that share negatives; their gradients are summed stale, and more would overshoot
_U = np.uint64  # unsigned indices spare Numba's check for negative ones


class Sampler(NamedTuple):
    ids: Ints
    text_offsets: Ints
    keep_below: Ints  # a word is kept when a random 32-bit number is at most this
    noise: Ints  # an alias table: (threshold, alias) for each word
    window: int
    negative: int
    one_bag: bool  # the context is averaged (CBOW), not taken word by word (skip-gram)


def room_for(sampler: Sampler, words: int) -> Samples:
    """Enough for `draw` to fill from this many words."""
    context = min(2 * sampler.window, words)
    samples = words * (1 if sampler.one_bag else -(-context // _MOST_BAGS))
    return Samples.with_room(samples, words * context, samples * (1 + sampler.negative))


def keep_probabilities(counts: Ints, sample: float) -> Floats:
    """word2vec.c's rule for dropping frequent words. A `sample` of 0 keeps all."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / counts
    return np.minimum(1.0, np.sqrt(rarity) + rarity)  # type: ignore[no-any-return]


def noise_probabilities(counts: Ints) -> Floats:
    weights = counts**_NOISE_EXPONENT
    return weights / weights.sum()  # type: ignore[no-any-return]


def to_thresholds(probabilities: Floats) -> Ints:
    return (np.clip(probabilities, 0, 1) * (2**32 - 1)).astype(np.uint32)


def alias_table(probabilities: Floats) -> Ints:
    """Walker's table, which draws from any distribution with one look-up."""
    shares = probabilities * len(probabilities)
    aliases = np.arange(len(shares), dtype=np.uint32)
    _pair_up(shares, aliases, np.flatnonzero(shares >= 1))
    return np.stack([to_thresholds(shares), aliases], axis=1)


@kernel
def _pair_up(shares: Floats, aliases: Ints, donors: Ints) -> None:
    donor = 0
    for first in range(len(shares)):
        word = first
        while donor < len(donors) and shares[word] < 1 and aliases[word] == word:
            giver = donors[donor]
            aliases[word] = giver
            shares[giver] -= 1 - shares[word]
            if shares[giver] < 1:  # it gave too much, and now takes from the next donor
                word, donor = giver, donor + 1


@inlined
def _random(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64: the next state, and 64 random bits."""
    return state + GOLDEN, mix(state + GOLDEN)


@inlined
def _below(bits: np.uint64, limit: int) -> np.uint64:
    """A number under `limit`, from the high half of the bits."""
    return ((bits >> _U(32)) * _U(limit)) >> _U(32)


@kernel
def draw(sampler: Sampler, start: int, stop: int, text: int, seed: np.uint64, samples: Samples) -> int:
    """Fill `samples` from the ids in `start:stop`, of which the first is in `text`. Returns how many."""
    ids, text_offsets, keep_below, noise, window, negative, one_bag = sampler
    inputs, bag_offsets, sample_bags, outputs, labels, sample_outputs = samples
    kept = np.empty(stop - start, np.int32)
    state, group = seed, 2 * window if one_bag else _MOST_BAGS
    count = n_inputs = n_bags = n_outputs = 0
    while start < stop:
        # Dropped words go first, so that windows reach across them. Windows end with their text.
        length, text_end = 0, min(stop, text_offsets[text + 1])
        for position in range(start, text_end):
            state, bits = _random(state)
            word = ids[_U(position)]
            kept[_U(length)] = word
            length += (bits >> _U(32)) <= keep_below[_U(word)]
        start, text = text_end, text + 1
        if length < 2:
            continue

        for centre in range(length):
            state, bits = _random(state)
            radius = 1 + int(np.int64(_below(bits, window)))
            first, last = max(0, centre - radius), min(length - 1, centre + radius)
            while first < last:
                for place in range(first, min(last, first + group)):
                    inputs[_U(n_inputs)] = kept[_U(place + (place >= centre))]
                    n_inputs += 1
                    n_bags += (place == first) | (not one_bag)
                    bag_offsets[_U(n_bags)] = n_inputs

                target = kept[_U(centre)]
                outputs[_U(n_outputs)], labels[_U(n_outputs)] = target, 1
                n_outputs += 1
                for _ in range(negative):
                    state, bits = _random(state)
                    slot = _below(bits, len(noise))
                    alias = _U(noise[slot, 1])
                    # Arithmetic in place of a branch, which would be mispredicted half of the time.
                    word = np.int64(alias + (slot - alias) * _U((bits & _U(0xFFFFFFFF)) <= noise[slot, 0]))
                    outputs[_U(n_outputs)], labels[_U(n_outputs)] = word, 0
                    n_outputs += word != target
                count += 1
                sample_bags[_U(count)], sample_outputs[_U(count)] = n_bags, n_outputs
                first += group
    return count
