"""Numbers the space-separated parts of texts without making a Python string of each, for `IdEncoder`."""

from typing import NamedTuple

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.kernels.jit import inlined, kernel, mix
from polysim.kernels.simd import address, load_eight_bytes, prefetch

_END_OF_TEXT, _SPACE = 0xFF, 0x20  # the byte 0xFF never occurs in UTF-8
_AHEAD = 16  # how many parts early a slot is fetched into the cache
_U = np.uint64


class _Known(NamedTuple):
    """A hash table, with linear probing, of the parts that have been seen.

    Attributes:
        slots: Two numbers for each slot: a part's hash; then its length and its number plus one, in 32 bits each.
            The second is 0 in a free slot.
        spellings: The bytes of every part, each with a space after it.
        starts: Where each part starts in `spellings`.
    """

    slots: Ints
    spellings: Ints
    starts: Ints


class CompiledPartNumbers:
    """Gives each distinct part a number, in the order in which parts are first seen, over any number of batches."""

    def __init__(self) -> None:
        self._known = _Known(np.zeros((0, 2), np.uint64), np.zeros(0, np.uint8), np.zeros(1, np.int64))
        self._count = 0

    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        """Return the numbers of each text's parts, and the parts that are new."""
        encoded = [text.encode(errors="surrogatepass") for text in texts]
        data = np.frombuffer(b"\xff".join([*encoded, b" " * 8]), np.uint8)  # padded, to be read eight bytes at a time
        first = self._count
        most = len(data) // 2 + 1
        self._make_room(first + most, int(self._known.starts[first]) + len(data))
        numbers, offsets = np.empty(most, np.int32), np.zeros(len(texts) + 1, np.int64)
        self._count = _number(data, self._known, first, numbers, offsets)
        new = self._known.spellings[self._known.starts[first] : self._known.starts[self._count]].tobytes()
        return Ragged(numbers[: offsets[-1]], offsets), new.decode(errors="surrogatepass").split(" ")[:-1]

    def _make_room(self, parts: int, spelling_bytes: int) -> None:
        slots, spellings, starts = self._known
        if spelling_bytes > len(spellings):
            spellings = np.pad(spellings, (0, 2 * spelling_bytes - len(spellings)))
        if 4 * parts > 3 * len(slots):
            slots = np.zeros((1 << (2 * parts).bit_length(), 2), np.uint64)
            _move(self._known.slots, slots)
            starts = np.pad(starts, (0, len(slots) - len(starts)))
        self._known = _Known(slots, spellings, starts)


@kernel
def _move(old: Ints, new: Ints) -> None:
    """Put the entries of a hash table into a larger one."""
    for at in range(len(old)):
        if old[at, 1]:
            slot = old[at, 0] & _U(len(new) - 1)
            while new[slot, 1]:
                slot = (slot + _U(1)) & _U(len(new) - 1)
            new[slot, 0], new[slot, 1] = old[at, 0], old[at, 1]


@kernel
def _number(data: Ints, known: _Known, count: int, numbers: Ints, offsets: Ints) -> int:
    """Fill in the `numbers` of the parts in `data` and the `offsets` of its texts, and return the new count of parts.

    Three passes find the parts' edges, hash the parts and look them up. That way no branch depends on a word's length,
    and no look-up waits for the one before it.
    """
    slots, spellings, starts = known
    edges = np.empty(len(data) + 1, np.int64)
    found = texts = 0
    was_gap = True
    for at in range(len(data)):
        byte = data[at]
        is_gap = (byte == _SPACE) | (byte == _END_OF_TEXT) | (np.uint8(byte - 9) <= 4)  # or tab to carriage return
        edges[_U(found)] = at
        found, was_gap = found + (is_gap != was_gap), is_gap
        if byte == _END_OF_TEXT:
            texts += 1
            offsets[texts] = found // 2

    hashes, mask = np.zeros(found // 2 + _AHEAD, np.uint64), _U(len(slots) - 1)
    for part in range(found // 2):
        first, last = address(data) + edges[_U(2 * part)], address(data) + edges[_U(2 * part + 1)]
        hashed = _U(0)
        while last - first > 7:
            hashed, first = mix(hashed ^ load_eight_bytes(first)), first + 8
        hashes[part] = mix(hashed ^ _last_bytes(first, last - first))

    for part in range(found // 2):
        prefetch(address(slots) + 16 * np.int64(hashes[_U(part + _AHEAD)] & mask))
        first, length = edges[_U(2 * part)], edges[_U(2 * part + 1)] - edges[_U(2 * part)]
        slot = hashes[part] & mask
        while slots[slot, 1] and not (
            slots[slot, 0] == hashes[part] and _is_spelt(known, slots[slot, 1], address(data) + first, length)
        ):
            slot = (slot + _U(1)) & mask
        if not slots[slot, 1]:
            for at in range(length):
                spellings[_U(starts[count] + at)] = data[_U(first + at)]
            spellings[starts[count] + length] = _SPACE
            starts[count + 1], count = starts[count] + length + 1, count + 1
            slots[slot, 0], slots[slot, 1] = hashes[part], _U(length) << _U(32) | _U(count)
        numbers[part] = (slots[slot, 1] & _U(0xFFFFFFFF)) - _U(1)
    return count


@inlined
def _last_bytes(at: int, count: int) -> np.uint64:
    """Return the `count` bytes at an address as one number. There must be fewer than eight."""
    return load_eight_bytes(at) & ((_U(1) << _U(8 * count)) - _U(1))  # type: ignore[no-any-return]


@inlined
def _is_spelt(known: _Known, entry: np.uint64, at: int, length: int) -> bool:
    """Whether the bytes at an address spell the part of a table's entry, which is known to have the same hash.

    Under eight bytes, equal hashes and lengths are proof enough, since `mix` is one-to-one.
    """
    if np.int64(entry >> _U(32)) != length:
        return False
    if length < 8:
        return True
    start = address(known.spellings) + known.starts[(entry & _U(0xFFFFFFFF)) - _U(1)]
    differences = load_eight_bytes(start + length - 8) ^ load_eight_bytes(at + length - 8)
    for offset in range(0, length - 8, 8):
        differences |= load_eight_bytes(start + offset) ^ load_eight_bytes(at + offset)
    return not differences
