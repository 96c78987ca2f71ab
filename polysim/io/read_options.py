"""What a user can say about a file, so that the reader need not guess it."""

from dataclasses import dataclass

from polysim.errors import PolysimError


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the file itself.

    Attributes:
        encoding: The name of the file's encoding.
        header: Whether a table has a header, or the number of the line that it is on.
    """

    encoding: str | None = None
    header: bool | int | None = None

    def __post_init__(self) -> None:
        is_line_number = type(self.header) is int and self.header >= 1
        if not (self.header is None or isinstance(self.header, bool) or is_line_number):
            raise PolysimError(f"header is True, False or the number of its line, counted from 1, not {self.header!r}.")

    @property
    def header_line(self) -> int | None:
        """The line that the user named as the header, if any."""
        return None if isinstance(self.header, bool) else self.header


AUTOMATIC = ReadOptions()
