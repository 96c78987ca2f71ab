"""Sums a four-bit table into sentence vectors, for inputs large enough to repay loading Numba.

`SentenceModel._sum` says what it computes. Both add whole multiples of one power of two, so they agree to
the last bit whatever the order.
"""

from typing import NamedTuple

import numpy as np

from polysim._utils.hashing import GOLDEN
from polysim._utils.memory import CACHE_LINE
from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import exact_kernel, inlined, mix
from polysim.kernels.simd import LANES, address, load, load_nibbles, prefetch, splat, store

_U = np.uint64
_PREFETCH_AHEAD = 8  # rows
_SPACE = ord(" ")


class Encoder(NamedTuple):
    """What the kernel needs of a model, apart from the table's codes."""

    word_slots: Ints  # a `hash_table` from a word's hash to its row
    ngram_slots: Ints  # a `hash_table` from an n-gram's key to its row
    steps: Floats  # each row's scale, in whole units
    fingerprint_steps: float  # the scale, in units, of the fingerprint of a token that no n-gram covers
    least_fingerprint: float  # the share of that scale which a token keeps even if n-grams cover all of it


class Terms(NamedTuple):
    """Working arrays. The first three describe the tokens of one text, and the rest the terms of all texts' sums."""

    starts: Ints  # the position of the space before each token
    hashes: Ints
    seen: Ints  # a hash table of (token's hash, occurrences in this text)
    rows: Ints  # each term's row of the table, or -1 for a fingerprint
    weights: Floats
    seeds: Ints  # for a fingerprint, the hash of its token
    ends: Ints  # where each text's terms end


def hash_table(keys: Ints, first_row: int) -> Ints:
    """Build an open-addressing table, at most half full, from each key to its row, counted from `first_row`.

    A slot holds (key, row + 1), so that 0 marks an empty one.
    """
    slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.uint64)
    _fill(slots, keys, first_row)
    return slots


@inlined
def _slot(slots: Ints, mask: np.uint64, key: np.uint64) -> np.uint64:
    """Return the slot that holds a key, or else the empty one where it would go."""
    slot: np.uint64 = mix(key) & mask
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + _U(1)) & mask
    return slot


@exact_kernel
def _fill(slots: Ints, keys: Ints, first_row: int) -> None:
    for at in range(len(keys)):
        slot = _slot(slots, _U(len(slots) - 1), keys[at])
        slots[slot, 0], slots[slot, 1] = keys[at], first_row + at + 1


@exact_kernel
def _find_rows(encoder: Encoder, units: Ints, tokens_in_text: Ints, terms: Terms) -> None:
    """Fill `terms` with the rows and weights that each text's vector is the sum of.

    `units` is `join_tokens` of the tokens of all texts. A first pass over a text hashes its tokens and counts their
    repeats, which damp their weights. The second finds each token's own row, or else the longest known n-gram at each
    position and a fingerprint. Empty tokens are skipped.
    """
    word_slots, ngram_slots, steps, fingerprint_steps, least_fingerprint = encoder
    word_mask, ngram_mask = _U(len(word_slots) - 1), _U(len(ngram_slots) - 1)
    starts, hashes, seen, rows, weights, seeds, ends = terms
    count = 0
    for text, tokens in enumerate(tokens_in_text):
        size = 2
        while size < 2 * tokens:
            size *= 2
        for slot in range(size):
            seen[slot, 1] = 0
        for token in range(tokens):
            at, hashed = starts[token] + 1, mix(_U(_SPACE))
            while units[_U(at)] != _SPACE:
                hashed += mix(_U(at - starts[token]) << _U(16) | _U(units[_U(at)]))
                at += 1
            starts[token + 1], hashes[token] = at, hashed
            place = _slot(seen, _U(size - 1), hashed)
            seen[place, 0], seen[place, 1] = hashed, seen[place, 1] + _U(1)
            prefetch(address(word_slots) + 16 * np.int64(mix(hashed) & word_mask))

        for token in range(tokens):
            start, length, hashed = starts[token], starts[token + 1] - starts[token] - 1, hashes[token]
            if not length:
                continue
            first = count
            rows[count] = np.int64(word_slots[_slot(word_slots, word_mask, hashed), 1]) - 1
            if rows[count] >= 0:
                count += 1
            else:
                for at in range(start, start + length + 1):
                    key = _U(0)
                    for unit in range(4):
                        key = key << _U(16) | _U(units[_U(at + unit)])
                    for dropped in range(0, 64, 16):
                        row = ngram_slots[_slot(ngram_slots, ngram_mask, key >> _U(dropped) << _U(dropped)), 1]
                        if row:
                            rows[count], count = np.int64(row) - 1, count + 1
                            break
                step = np.rint(fingerprint_steps * max(1 - (count - first) / length, least_fingerprint))
                rows[count], seeds[count], weights[count] = -1, hashed, step
                count += 1
            damping = np.float32(1) / np.sqrt(np.float32(seen[_slot(seen, _U(size - 1), hashed), 1]))
            for at in range(first, count):
                weights[at] = np.rint((weights[at] if rows[at] < 0 else steps[rows[at]]) * damping)
        starts[0], ends[text] = starts[tokens], count


@exact_kernel
def _add_rows(codes: Ints, terms: Terms, sums: Floats) -> None:
    """Add each text's weighted rows and fingerprints into its row of `sums`."""
    _, _, _, rows, weights, seeds, ends = terms
    width, start = codes.shape[1], 0
    fingerprint = np.empty(width // 8, np.uint64)
    for text, end in enumerate(ends):
        total = address(sums) + 8 * width * text
        for at in range(start, end):
            ahead = address(codes) + width * max(0, rows[min(at + _PREFETCH_AHEAD, ends[-1] - 1)])
            for offset in range(0, width + CACHE_LINE - 1, CACHE_LINE):
                prefetch(ahead + offset)
            row = address(codes) + width * rows[at]
            if rows[at] < 0:
                row = address(fingerprint)
                for word in range(len(fingerprint)):
                    fingerprint[word] = mix(seeds[at] + _U(word + 1) * GOLDEN)
            weight, middle = splat(weights[at]), splat(7.5)
            for column in range(0, width, LANES):
                high, low = load_nibbles(row + column)
                first, second = total + 4 * column, total + 4 * (width + column)
                store(first, load(first) + weight * (high - middle))
                store(second, load(second) + weight * (low - middle))
        start = end


def add_up(encoder: Encoder, codes: Ints, units: Ints, tokens_in_text: Ints, sums: Floats) -> None:
    """Add each text's rows into `sums`, in the table's units. A row of `codes` is a multiple of 16 bytes."""
    tokens, most_terms = int(tokens_in_text.max()), 2 * len(units)
    terms = Terms(
        starts=np.zeros(tokens + 1, np.int64),
        hashes=np.empty(tokens, np.uint64),
        seen=np.empty((4 * tokens + 2, 2), np.uint64),
        rows=np.empty(most_terms, np.int32),
        weights=np.empty(most_terms, np.float32),
        seeds=np.empty(most_terms, np.uint64),
        ends=np.empty(len(sums), np.int64),
    )
    _add_up(encoder, codes, units, tokens_in_text, terms, sums)


@exact_kernel
def _add_up(encoder: Encoder, codes: Ints, units: Ints, tokens_in_text: Ints, terms: Terms, sums: Floats) -> None:
    """Run both steps in one kernel, because taking the GIL back from the tokenizing thread takes milliseconds."""
    _find_rows(encoder, units, tokens_in_text, terms)
    _add_rows(codes, terms, sums)
