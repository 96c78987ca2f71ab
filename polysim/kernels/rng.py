"""Random numbers inside kernels, and the tables that turn them into draws."""

import numpy as np

from polysim._utils.hashing import GOLDEN
from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import inlined, kernel, mix

_U = np.uint64


@inlined
def random_bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Take one step of the SplitMix64 generator, and return its next state and 64 random bits."""
    return state + GOLDEN, mix(state + GOLDEN)


@inlined
def below(bits: np.uint64, limit: int) -> np.uint64:
    """Turn the high half of 64 random bits into a number from 0 to `limit` - 1."""
    return ((bits >> _U(32)) * _U(limit)) >> _U(32)


def to_thresholds(probabilities: Floats) -> Ints:
    """Turn each probability into a threshold that a random 32-bit number is at or below with that probability."""
    return (np.clip(probabilities, 0, 1) * (2**32 - 1)).astype(np.uint32)


def alias_table(probabilities: Floats) -> Ints:
    """Build Walker's alias table, with which a word is drawn from any distribution in one look-up.

    Each word has a slot of (threshold, alias). A draw picks a slot evenly, and takes its word if a random 32-bit
    number is at most the threshold, and otherwise its alias.
    """
    shares = probabilities * len(probabilities)
    aliases = np.arange(len(shares), dtype=np.uint32)
    _pair_up(shares, aliases, np.flatnonzero(shares >= 1))
    return np.stack([to_thresholds(shares), aliases], axis=1)


@kernel
def _pair_up(shares: Floats, aliases: Ints, donors: Ints) -> None:
    """Fill up each slot whose share is under 1 from one of the `donors`, whose shares are larger."""
    donor = 0
    for first in range(len(shares)):
        word = first
        while donor < len(donors) and shares[word] < 1 and aliases[word] == word:
            giver = donors[donor]
            aliases[word] = giver
            shares[giver] -= 1 - shares[word]
            if shares[giver] < 1:  # it gave too much, and now takes from the next donor
                word, donor = giver, donor + 1
