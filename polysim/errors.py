"""The errors and notices that users see."""

import difflib
import errno
import importlib.util
import numbers
import os
import sys
import warnings
from collections.abc import Iterable


class PolysimError(Exception):
    """A problem that the user can mend. The message gives the cause and the remedy.

    Example:
        >>> try:
        ...     polysim.similarity("a cat", "a dog", metric="cosin")
        ... except polysim.PolysimError as error:
        ...     print(error)
        Unknown metric 'cosin'. Did you mean 'cosine'? Choose from: ...
    """


class UnknownWordError(PolysimError, KeyError):
    """Raised for a word that has no vector. It is a `KeyError` too, as a failed look-up in a dict is.

    Example:
        >>> issubclass(polysim.UnknownWordError, KeyError)
        True
    """

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class DamageError(PolysimError):
    """Saved data is not what polysim wrote. The message is a clause, which `persistence.reporting_damage` completes."""


class PolysimWarning(UserWarning):
    """A result stands, but the user should know something about it.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings(action="ignore", category=polysim.PolysimWarning):
        ...     polysim.similarity("", "a cat", model="bow")  # would warn that the first text has no tokens
        0.0
    """


def notify(message: str) -> None:
    """Warn, pointing at the line of the user's code that called polysim."""
    package = os.path.dirname(__file__) + os.sep  # noqa: PTH120
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PolysimWarning, stacklevel=level)


def is_out_of_space(error: OSError) -> bool:
    """Whether a write failed on a full disk, a quota or a limit on the size of files."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unknown_name(kind: str, name: object, known: Iterable[str]) -> PolysimError:
    """Return the error for a name that is not among the known ones, with the nearest of them and the full list."""
    choices = sorted(known)
    near = difflib.get_close_matches(str(name), choices, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return PolysimError(f"Unknown {kind} {name!r}.{guess} Choose from: {', '.join(choices) or '(none)'}.")


def check_choice(kind: str, name: object, known: Iterable[str]) -> None:
    choices = list(known)
    if name not in choices:
        raise unknown_name(kind, name, choices)


def check_count(name: str, value: object, at_least: int = 1) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < at_least:
        raise PolysimError(f"{name} must be a whole number of at least {at_least}, not {value!r}.")


def check_number(name: str, value: object, at_least: float, at_most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not at_least <= float(value) <= at_most:
        raise PolysimError(f"{name} must be a number from {at_least:g} to {at_most:,g}, not {value!r}.")


def has_torch() -> bool:
    """Whether torch is installed, which a lean install leaves out. This does not take the time to import it."""
    return importlib.util.find_spec("torch") is not None


def check_has_torch(what: str) -> None:
    if not has_torch():
        raise PolysimError(f"{what} needs PyTorch, which is not installed. Run: pip install torch")


def excerpt(text: object, length: int = 40) -> str:
    """Quote the start of a user's text in a message."""
    shown = str(text)
    return repr(shown if len(shown) <= length else shown[:length] + "…")
