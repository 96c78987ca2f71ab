"""Numbers the space-separated parts of texts without making a Python string of each.

It gives the token ids that `corpus.token_ids.PartNumbers` gives, several times faster, and is for the
trainer, which has to load Numba anyway.
"""

import numpy as np

from polysim.hashing import GOLDEN
from polysim.kernels.compiling import kernel
from polysim.ragged import Ints, Ragged

_END_OF_TEXT = 0xFF  # UTF-8 never has this byte
_U = np.uint64


class CompiledPartNumbers:
    def __init__(self) -> None:
        self._slots: Ints = np.zeros(0, np.uint64)  # half of a part's hash, and its number plus one
        self._spellings: Ints = np.zeros(0, np.uint8)  # every part, each with a space after it
        self._starts: Ints = np.zeros(1, np.int64)
        self._count = 0

    def number(self, texts: list[str]) -> tuple[Ragged, list[str]]:
        encoded = b"\xff".join([*(text.encode(errors="surrogatepass") for text in texts), b""])
        data = np.frombuffer(encoded, np.uint8)
        known, most = self._count, len(data) // 2 + 1
        self._make_room(known + most, int(self._starts[known]) + len(data))
        numbers, offsets = np.empty(most, np.int32), np.zeros(len(texts) + 1, np.int64)
        self._count = _number(data, self._slots, self._spellings, self._starts, known, numbers, offsets)
        new = self._spellings[self._starts[known] : self._starts[self._count]].tobytes()
        return Ragged(numbers[: offsets[-1]], offsets), new.decode(errors="surrogatepass").split(" ")[:-1]

    def _make_room(self, parts: int, spelling_bytes: int) -> None:
        if spelling_bytes > len(self._spellings):
            self._spellings = np.pad(self._spellings, (0, 2 * spelling_bytes - len(self._spellings)))
        if 2 * parts > len(self._slots):
            slots = np.zeros(1 << (2 * parts).bit_length(), np.uint64)
            _move(self._slots, slots)
            self._slots, self._starts = slots, np.pad(self._starts, (0, len(slots) - len(self._starts)))


@kernel
def _move(old: Ints, new: Ints) -> None:
    for entry in old:
        slot = (entry >> _U(32)) & _U(len(new) - 1)
        while entry and new[slot]:
            slot = (slot + _U(1)) & _U(len(new) - 1)
        if entry:
            new[slot] = entry


@kernel
def _number(data: Ints, slots: Ints, spellings: Ints, starts: Ints, count: int, numbers: Ints, offsets: Ints) -> int:
    mask = _U(len(slots) - 1)
    at = found = texts = 0
    while at < len(data):
        first, hashed = at, _U(0)
        byte = data[_U(at)]
        while byte != 32 and byte != _END_OF_TEXT and not 9 <= byte <= 13:
            hashed = (hashed + _U(byte)) * GOLDEN
            at += 1
            byte = data[_U(at)]
        if at > first:
            tag = hashed >> _U(32)
            slot, number = tag & mask, -1
            while number < 0 and slots[slot]:
                if slots[slot] >> _U(32) == tag:
                    number = int(np.int64(slots[slot] & _U(0xFFFFFFFF))) - 1
                    start, same = starts[_U(number)], 0
                    while first + same < at and spellings[_U(start + same)] == data[_U(first + same)]:
                        same += 1
                    if first + same < at or spellings[_U(start + same)] != 32:
                        number = -1
                if number < 0:
                    slot = (slot + _U(1)) & mask
            if number < 0:
                number, start = count, starts[count]
                for same in range(at - first):
                    spellings[start + same] = data[first + same]
                spellings[start + at - first] = 32
                count += 1
                starts[count] = start + at - first + 1
                slots[slot] = tag << _U(32) | _U(count)
            numbers[_U(found)] = number
            found += 1
        if byte == _END_OF_TEXT:
            texts += 1
            offsets[texts] = found
        at += 1
    return count
