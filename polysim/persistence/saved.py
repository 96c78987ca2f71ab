"""What a saved folder holds, in memory."""

import json
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from polysim._utils.limits import MOST_DIMENSIONS
from polysim.errors import DamageError, PolysimError
from polysim.persistence.json_values import get

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_READABLE = json.JSONEncoder(ensure_ascii=False, indent=1)


@dataclass
class Saved:
    """What a folder holds. `settings` is small and readable; `strings` has the long lists.

    A `from_saved` method declares what it expects by reading through `array`, `part` and `json_values`.
    """

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    strings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    version: str | None = None  # identifies the save that this was loaded from

    def add_part(self, name: str, part: "Saved") -> None:
        """Nest another object's contents in these, as an LSA model does with its vectorizer's."""
        self.settings.setdefault("parts", {})[name] = {"kind": part.kind, "settings": part.settings}
        self.strings.setdefault("parts", {})[name] = part.strings
        self.arrays |= {f"{name}/{key}": array for key, array in part.arrays.items()}

    def part(self, name: str) -> "Saved":
        """Return the contents that `add_part` nested under this name."""
        described = get(get(self.settings, "parts", dict), name, dict)
        strings = get(get(self.strings, "parts", dict), name, dict)
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return Saved(get(described, "kind", str), get(described, "settings", dict), strings, arrays)

    def array(self, name: str, dtypes: str | tuple[str, ...], shape: tuple[int | None, ...]) -> NDArray[Any]:
        """Return an array after checking its type and shape, which compiled code relies on without checking.

        Args:
            name: Its name in `arrays`.
            dtypes: The name of its type, or of each type that it may have.
            shape: Its size along each axis, with None where any size will do.
        """
        array: NDArray[Any] = get(self.arrays, name)
        if array.dtype.name not in ((dtypes,) if isinstance(dtypes, str) else dtypes) or array.ndim != len(shape):
            raise DamageError(f"{name!r} is a {array.ndim}-dimensional array of {array.dtype}")
        wanted = tuple(found if size is None else size for found, size in zip(array.shape, shape, strict=True))
        if array.shape != wanted:
            raise DamageError(f"{name!r} has the shape {array.shape}, not {wanted}")
        if array.ndim == 2 and array.shape[1] > MOST_DIMENSIONS:
            raise DamageError(f"{name!r} has over {MOST_DIMENSIONS:,} dimensions")
        return array


def to_json(value: object, readable: bool = False) -> bytes:
    """Encode a value as JSON in UTF-8, indented if `readable`."""
    try:
        text = (_READABLE if readable else _COMPACT).encode(value)
    except TypeError as error:
        raise PolysimError(f"Cannot save: {error}. Tokenizer options and state must fit in JSON.") from error
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape
