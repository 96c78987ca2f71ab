"""The interface of the parts that an index keeps, such as its postings and its vectors. Each has a row for each text.

`join` and `take` make a new part and leave the old one as it was, since other threads may be searching it.
"""

from collections.abc import Sequence
from typing import Protocol, Self

from polysim._utils.types import Ints
from polysim.persistence import Saved


class Part(Protocol):
    def __len__(self) -> int: ...

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return one part with the rows of all of these, in order."""

    def take(self, rows: Ints) -> Self:
        """Return a part with only these rows."""

    def to_saved(self) -> Saved: ...

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """Rebuild a part, or raise DamageError."""
