"""Draws the output rows for a word that is to be predicted: its own and negative samples, or its Huffman path.

The torch form is `DeviceTargets` in `device.py`.
"""

from typing import NamedTuple

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import inlined, kernel
from polysim.kernels.rng import alias_table, below, random_bits
from polysim.kernels.sampling.huffman import huffman_paths

_NOISE_EXPONENT = 0.75
# A noise word is used several times, far enough apart to meet other words, while its row is still in the CPU's cache.
_RECENT, _USES = 251, 8  # these share no factor, so that every entry in the ring of recent words is renewed in turn
_U = np.uint64  # unsigned indices spare Numba's check for negative ones


class Targets(NamedTuple):
    """What is needed to draw a word's outputs, by negative sampling, hierarchical softmax or both.

    The output table has a row for each word if there are negatives, and then one for each inner node of the tree.
    """

    negative: int
    noise: Ints  # an alias table of the distribution that negatives are drawn from
    paths: Ints  # for hierarchical softmax: twice a node's row, plus the turn taken there
    path_offsets: Ints

    @classmethod
    def of(cls, counts: Ints, negative: int, hs: bool) -> "Targets":
        paths = huffman_paths(counts) if hs else Ragged.from_lengths(np.zeros(0, np.int32), np.zeros(len(counts)))
        first_node = output_rows(len(counts), negative, hs=False)
        return cls(negative, alias_table(noise_probabilities(counts)), paths.values + 2 * first_node, paths.offsets)

    def most_outputs(self) -> int:
        """Return the largest number of output rows that one word can have."""
        return int(np.diff(self.path_offsets).max()) + self.negative + bool(self.negative)

    def expect(self, occurrences: Floats, noise: Floats | float = 0) -> Floats:
        """Estimate how often each output row is scored, from how often each word is predicted and is drawn as noise."""
        own = occurrences + noise if self.negative else occurrences[:0]
        on_paths = np.bincount(self.paths >> 1, occurrences.repeat(np.diff(self.path_offsets)))
        return np.concatenate([own, on_paths[len(own) :]])


def output_rows(words: int, negative: int, hs: bool) -> int:
    """Return the number of rows in the output table."""
    return words * bool(negative) + (words - 1) * hs


def noise_probabilities(counts: Ints) -> Floats:
    """Return the probability with which each word is drawn as a negative sample."""
    weights = counts**_NOISE_EXPONENT
    return weights / weights.sum()  # type: ignore[no-any-return]


@kernel
def draw_outputs(
    targets: Targets, words: Ints, word_offsets: Ints, seed: np.uint64, outputs: Ints, labels: Floats, offsets: Ints
) -> None:
    """Fill `outputs`, `labels` and `offsets` for samples that each predict a run of `words`."""
    negative, noise, paths, path_offsets = targets
    needed = word_offsets[-1] * negative
    fresh = _draw_noise(noise, min(needed, _RECENT + needed // _USES + 1), seed)
    recent, turn, drawn, taken, filled = np.empty(_RECENT, np.int32), 0, 0, 0, 0
    for sample in range(len(word_offsets) - 1):
        for place in range(word_offsets[_U(sample)], word_offsets[_U(sample + 1)]):
            target = words[_U(place)]
            if len(paths):
                for at in range(path_offsets[_U(target)], path_offsets[_U(target + 1)]):
                    outputs[_U(filled)], labels[_U(filled)] = paths[_U(at)] >> 1, paths[_U(at)] & 1
                    filled += 1
            if negative:
                outputs[_U(filled)], labels[_U(filled)] = target, 1
                filled += 1
            for _ in range(negative):
                if drawn < _RECENT or drawn % _USES == 0:
                    recent[_U(turn)], taken = fresh[_U(taken)], taken + 1
                word, turn, drawn = recent[_U(turn)], turn + 1 if turn + 1 < _RECENT else 0, drawn + 1
                outputs[_U(filled)], labels[_U(filled)] = word, 0
                filled += word != target
        offsets[_U(sample + 1)] = filled


@inlined
def _draw_noise(noise: Ints, count: int, seed: np.uint64) -> Ints:
    """Draw `count` negative samples. In a loop of their own, many look-ups can wait for memory at once."""
    state, words = ~seed, np.empty(count, np.int32)  # ~seed starts another stream than the one that drew the contexts
    for at in range(count):
        state, bits = random_bits(state)
        slot = below(bits, len(noise))
        alias = _U(noise[slot, 1])
        # Arithmetic in place of a branch, which would be mispredicted half of the time.
        words[at] = alias + (slot - alias) * _U((bits & _U(0xFFFFFFFF)) <= noise[slot, 0])
    return words
