"""Reads values from saved JSON, which may be damaged or come from a stranger.

Each function returns a value of the type that was asked for, or raises DamageError. No other exception is ever
taken for damage, so a bug in a loader shows as what it is.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from polysim._utils.types import StrPath
from polysim.errors import DamageError, PolysimError, excerpt


@contextmanager
def reporting_damage(source: StrPath) -> Iterator[None]:
    """Add the name of the folder or file, and the remedy, to a DamageError."""
    try:
        yield
    except DamageError as error:
        raise PolysimError(f"{source} is damaged: {error}. Copy it again, or make it again.") from error


def parse_json(data: bytes, name: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DamageError(f"{name} is not valid JSON ({error})") from error


def get(values: Mapping[str, Any], name: str, *types: type) -> Any:
    """Return the value of `name`, which must be there. If `types` are given, it must have one of them."""
    if not isinstance(values, Mapping) or name not in values:
        raise DamageError(f"{name!r} is missing")
    if types and not isinstance(values[name], types):
        raise DamageError(f"{name!r} has the wrong type, {type(values[name]).__name__}")
    return values[name]


def get_list(values: Mapping[str, Any], name: str, *item_types: type) -> list[Any]:
    items = get(values, name, list, tuple)
    if not all(issubclass(found, item_types) for found in set(map(type, items))):
        raise DamageError(f"{name!r} has an item of the wrong type")
    return items  # type: ignore[no-any-return]


def get_number(values: Mapping[str, Any], name: str, lowest: float, highest: float) -> float:
    """Return a number from `lowest` to `highest`, both included."""
    number = get(values, name, int, float)
    if isinstance(number, bool) or not lowest <= number <= highest:
        raise DamageError(f"{name!r} is {excerpt(number)}, which is out of range")
    return float(number)


def get_count(values: Mapping[str, Any], name: str, lowest: int = 0, highest: int = 2**62) -> int:
    """Return a whole number from `lowest` to `highest`, both included."""
    get_number(values, name, lowest, highest)
    return int(get(values, name, int))


def get_choice(values: Mapping[str, Any], name: str, choices: Collection[str]) -> Any:
    choice = get(values, name, str)
    if choice not in choices:
        raise DamageError(f"{name!r} is {excerpt(choice)}, which is unknown")
    return choice


def check_names(values: Mapping[str, Any], known: Collection[str]) -> None:
    """Refuse unknown names in a mapping that is about to become keyword arguments."""
    for name in values:
        if name not in known:
            raise DamageError(f"it has the unknown setting {excerpt(name)}")
