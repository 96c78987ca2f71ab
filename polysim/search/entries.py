"""The ids, texts and other columns of an index. A saved row is parsed only when it is a hit."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.errors import DamageError, PolysimError
from polysim.persistence import Saved, reporting_damage, to_json
from polysim.persistence.json_values import parse_json

_ROWS_AT_A_TIME = 10_000
_FIELD_TYPES: tuple[set[type], ...] = ({str, int}, {str}, {dict})  # of an Entry, as JSON gives them back


class Entry(NamedTuple):
    id: str | int
    text: str
    columns: Mapping[str, Any]


class Entries:
    """The entries of an index, each kept as UTF-8 JSON in one shared array of bytes."""

    def __init__(self, rows: Ragged) -> None:
        self._rows = rows

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        try:
            return cls._of_bytes(list(starmap(_to_bytes, entries)))
        except PolysimError as error:
            raise PolysimError(f"Columns must fit in JSON: {error.__cause__}. Turn such values into strings.") from None

    def __len__(self) -> int:
        return len(self._rows)

    def read(self, rows: Ints) -> dict[int, Entry]:
        return dict(zip(rows.tolist(), map(Entry._make, self._parse(rows)), strict=True))

    def ids(self) -> list[str | int]:
        starts = range(0, len(self), _ROWS_AT_A_TIME)
        batches = (self._parse(np.arange(start, min(start + _ROWS_AT_A_TIME, len(self)))) for start in starts)
        return [fields[0] for batch in batches for fields in batch]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(Ragged.concatenate([part._rows for part in parts]))

    def take(self, rows: Ints) -> Self:
        return self._of_bytes(list(self._bytes(rows)))

    def to_saved(self) -> Saved:
        return Saved("entries", arrays={"json": self._rows.values, "offsets": self._rows.offsets})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        offsets = saved.array("offsets", ("int32", "int64"), (None,))
        if not len(offsets):
            raise DamageError("its rows have no offsets")
        return cls(Ragged(saved.array("json", "uint8", (None,)), offsets))

    @classmethod
    def _of_bytes(cls, rows: list[bytes]) -> Self:
        return cls(Ragged.from_lengths(np.frombuffer(b"".join(rows), np.uint8), list(map(len, rows))))

    def _parse(self, rows: Ints) -> list[Any]:
        """Return the id, text and columns of each of these rows."""
        with reporting_damage("This index"):
            parsed: list[Any] = parse_json(b"[%b]" % b",".join(self._bytes(rows)), "a row")
            if len(parsed) != len(rows) or not _are_entries(parsed):
                raise DamageError("a row is not an id, a text and columns")
        return parsed

    def _bytes(self, rows: Ints) -> Iterator[bytes]:
        data, offsets = self._rows.values.data, self._rows.offsets
        return (
            bytes(data[start:stop])
            for start, stop in zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
        )


def _are_entries(rows: list[Any]) -> bool:
    """Whether each parsed row has an Entry's types. Going by field is several times faster than going by row."""
    if set(map(type, rows)) - {list} or set(map(len, rows)) - {len(_FIELD_TYPES)}:
        return False
    return all(set(map(type, map(itemgetter(at), rows))) <= types for at, types in enumerate(_FIELD_TYPES))


def _to_bytes(id: str | int, text: str, columns: Mapping[str, Any]) -> bytes:
    """Encode an entry as JSON, piece by piece because the encoder is slow to start on anything but a string."""
    name = to_json(id) if isinstance(id, str) else b"%d" % id
    return b"[%b,%b,%b]" % (name, to_json(text), to_json(columns) if columns else b"{}")
