"""Sums a four-bit table into sentence vectors, for inputs large enough to repay loading Numba.

`SentenceModel._sum` says what it computes. Both add whole multiples of one power of two, so they agree to
the last bit whatever the order.
"""

from typing import NamedTuple

import numpy as np

from polysim._utils.hashing import GOLDEN
from polysim._utils.memory import CACHE_LINE
from polysim._utils.ragged import Ragged
from polysim._utils.spelling_constants import LONGEST_TYPO, ROW_BITS, SHORTEST_TYPO, TYPO_REST, VOTE_STEPS
from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import exact_kernel, inlined, mix
from polysim.kernels.simd import LANES, address, load, load_nibbles, prefetch, splat, store

_U = np.uint64
_SPACE, _A, _Z, _LOWER_CASE_BIT = ord(" "), ord("a"), ord("z"), 32
_FIELD_BITS = 26  # of each of the two rows in a packed n-gram
_FIELD = (1 << _FIELD_BITS) - 1
_VOTE_OFFSET = 512  # makes the sum of two votes positive


class Encoder(NamedTuple):
    """What the kernel needs of a model, apart from the table's codes."""

    word_slots: Ints  # a `hash_table` from a word's hash to its row
    ngram_slots: Ints  # a `hash_table` from an n-gram's key to what `pack_ngrams` gives
    typo_slots: Ints  # a `hash_table` from the high bits of a deletion's hash to its word's row
    steps: Floats  # each row's scale, in whole units
    fingerprint_steps: float  # the scale, in units, of the fingerprint of a token that no n-gram covers
    least_fingerprint: float  # the share of that scale which a token keeps even if n-grams cover all of it


class Terms(NamedTuple):
    """The terms that the distinct tokens are sums of."""

    rows: Ints  # each term's row of the table, or -1 for a fingerprint
    scales: Floats  # in whole units
    weights: Floats
    seeds: Ints  # for a fingerprint, the hash of its token
    offsets: Ints  # where each token's terms start


def pack_ngrams(meaning_rows: Ints, letter_rows: Ints, votes: Ints) -> Ints:
    """Pack an n-gram's two rows, either of which may be -1, and their votes, so that one look-up finds all three."""
    return (votes + _VOTE_OFFSET) << 2 * _FIELD_BITS | (letter_rows + 1) << _FIELD_BITS | (meaning_rows + 1)


def hash_table(keys: Ints, values: Ints) -> Ints:
    """Build an open-addressing table, at most half full. A slot holds (key, value + 1), so 0 marks an empty one."""
    slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.uint64)
    _fill(slots, keys, values)
    return slots


@inlined
def _slot(slots: Ints, key: np.uint64) -> np.uint64:
    """Return the slot that holds a key, or else the empty one where it would go."""
    mask = _U(len(slots) - 1)
    slot: np.uint64 = mix(key) & mask
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + _U(1)) & mask
    return slot


@inlined
def _look_up(slots: Ints, key: np.uint64) -> int:
    """Return a key's value, or -1."""
    return np.int64(slots[_slot(slots, key), 1]) - 1  # type: ignore[return-value]


@exact_kernel
def _fill(slots: Ints, keys: Ints, values: Ints) -> None:
    for at in range(len(keys)):
        slot = _slot(slots, keys[at])
        slots[slot, 0], slots[slot, 1] = keys[at], values[at] + 1


@inlined
def _unit_hash(place: int, unit: int) -> np.uint64:
    return mix(_U(place) << _U(16) | _U(unit))  # type: ignore[no-any-return]


@inlined
def _correction(slots: Ints, units: Ints, start: int, length: int, hashed: np.uint64) -> int:
    """Return the row of the commonest word that the token after the space at `start` is a typo of, or -1."""
    is_candidate = SHORTEST_TYPO <= length <= LONGEST_TYPO
    place = 1
    while is_candidate and place <= length:
        is_candidate = _A <= (units[_U(start + place)] | _LOWER_CASE_BIT) <= _Z
        place += 1
    best = -1
    if is_candidate:
        best = _look_up(slots, hashed >> ROW_BITS)
        for place in range(length if length > SHORTEST_TYPO else 1, 1, -1):
            # The letter at `place` is deleted, and the one that was deleted last comes back in its place.
            hashed -= _unit_hash(place, units[_U(start + place)])
            if place < length:
                hashed += _unit_hash(place, units[_U(start + place + 1)])
            row = _look_up(slots, hashed >> ROW_BITS)
            if row >= 0 and not 0 <= best < row:
                best = row
    return best


@exact_kernel
def _find_terms(encoder: Encoder, units: Ints, terms: Terms) -> None:
    """Fill `terms` with each token's own row, or else with its n-grams, its correction and its fingerprint.

    `units` is `join_tokens` of the distinct tokens.
    """
    word_slots, ngram_slots, typo_slots, steps, fingerprint_steps, least_fingerprint = encoder
    rows, scales, weights, seeds, offsets = terms
    count = end = 0
    for token in range(len(offsets) - 1):
        offsets[token] = count
        start, end = end, end + 1
        hashed = mix(_U(_SPACE))
        while units[_U(end)] != _SPACE:
            hashed += _unit_hash(end - start, units[_U(end)])
            end += 1
        length = end - start - 1
        row = _look_up(word_slots, hashed)
        if row >= 0:
            rows[count], scales[count], weights[count] = row, steps[row], 1
            count += 1
            continue

        # `seeds` is free from here on, so it holds the token's packed n-grams until their votes are counted.
        first = last = count
        votes = 0
        for at in range(start, end):
            key = _U(0)
            for unit in range(4):
                key = key << _U(16) | _U(units[_U(at + unit)])
            for dropped in range(0, 64, 16):
                packed = _look_up(ngram_slots, key >> _U(dropped) << _U(dropped))
                if packed >= 0:
                    seeds[last] = packed
                    last += 1
                    votes += (packed >> 2 * _FIELD_BITS) - _VOTE_OFFSET
                    break
        gate = min(max(votes / (VOTE_STEPS * length), 0.0), 1.0)
        corrected = _correction(typo_slots, units, start, length, hashed)
        rest = TYPO_REST if corrected >= 0 else 1.0
        covered = 0.0
        for field in range(2):  # the rows for meaning, and then those for letters
            share = gate if field else 1 - gate
            before = count
            for at in range(first, last if share else first):
                row = (np.int64(seeds[at]) >> field * _FIELD_BITS & _FIELD) - 1  # type: ignore[assignment]
                if row >= 0:
                    rows[count], scales[count], weights[count] = row, steps[row], share * rest
                    count += 1
            covered += share * (count - before)
        if corrected >= 0:
            rows[count], scales[count], weights[count] = corrected, steps[corrected], 1
            count += 1
        scale = np.rint(fingerprint_steps * max(1 - covered / length, least_fingerprint))
        rows[count], scales[count], weights[count], seeds[count] = -1, scale, 1, hashed
        count += 1
    offsets[-1] = count


@exact_kernel
def _add_terms(codes: Ints, terms: Terms, ids: Ints, text_offsets: Ints, sums: Floats) -> None:
    """Add the terms of each text's tokens into its row of `sums`. A first pass counts repeats, which damp a token."""
    rows, scales, weights, seeds, offsets = terms
    width = codes.shape[1]
    fingerprint = np.empty(width // 8, np.uint64)
    repeats = np.zeros(len(offsets), np.int32)
    for text in range(len(sums)):
        total = address(sums) + 8 * width * text
        tokens = ids[text_offsets[text] : text_offsets[text + 1]]
        for token in tokens:
            repeats[token] += 1
            for at in range(offsets[token], offsets[token + 1]):
                for offset in range(0, width + CACHE_LINE - 1, CACHE_LINE):
                    prefetch(address(codes) + width * max(0, rows[at]) + offset)
        for token in tokens:
            damping = np.float32(1) / np.sqrt(np.float32(repeats[token]))
            for at in range(offsets[token], offsets[token + 1]):
                row = address(codes) + width * rows[at]
                if rows[at] < 0:
                    row = address(fingerprint)
                    for word in range(len(fingerprint)):
                        fingerprint[word] = mix(seeds[at] + _U(word + 1) * GOLDEN)
                weight, middle = splat(np.rint(weights[at] * damping * scales[at])), splat(7.5)
                for column in range(0, width, LANES):
                    high, low = load_nibbles(row + column)
                    first, second = total + 4 * column, total + 4 * (width + column)
                    store(first, load(first) + weight * (high - middle))
                    store(second, load(second) + weight * (low - middle))
        for token in tokens:
            repeats[token] = 0


def add_up(encoder: Encoder, codes: Ints, units: Ints, tokens: int, texts: Ragged, sums: Floats) -> None:
    """Add each text's rows into `sums`, in the table's units. A row of `codes` is a multiple of 16 bytes.

    `units` is `join_tokens` of the distinct tokens, of which there are `tokens`, and `texts` holds positions in them.
    """
    most_terms = 2 * (len(units) + tokens)
    terms = Terms(
        rows=np.empty(most_terms, np.int32),
        scales=np.empty(most_terms, np.float32),
        weights=np.empty(most_terms, np.float32),
        seeds=np.empty(most_terms, np.uint64),
        offsets=np.empty(tokens + 1, np.int64),
    )
    _add_up(encoder, codes, units, texts.values, texts.offsets, terms, sums)


@exact_kernel
def _add_up(encoder: Encoder, codes: Ints, units: Ints, ids: Ints, offsets: Ints, terms: Terms, sums: Floats) -> None:
    """Run both steps in one kernel, because taking the GIL back from the tokenizing thread takes milliseconds."""
    _find_terms(encoder, units, terms)
    _add_terms(codes, terms, ids, offsets, sums)
