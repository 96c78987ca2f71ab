"""What an index keeps of its texts. Every part has a row for each, and can be joined, thinned and saved.

Joining and thinning make a new part and leave the old one as it was, since other threads may be searching it.
"""

from collections.abc import Sequence
from typing import Protocol, Self

from polysim._utils.types import Ints
from polysim.persistence import Saved


class Part(Protocol):
    def __len__(self) -> int: ...

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self: ...

    def take(self, rows: Ints) -> Self: ...

    def to_saved(self) -> Saved: ...

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """Rebuild a part, or raise DamageError."""
