"""What an index keeps of its texts. Every part has a row for each, and can be joined, thinned and saved."""

from collections.abc import Sequence
from typing import Protocol, Self

from polysim.ragged import Ints
from polysim.store import Saved


class Part(Protocol):
    def __len__(self) -> int: ...

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self: ...

    def take(self, rows: Ints) -> Self: ...

    def to_saved(self) -> Saved: ...

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """A ValueError means a damaged folder."""
