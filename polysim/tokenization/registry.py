"""Finds tokenizer plugins, and keeps a broken one from harming the rest."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import metadata
from typing import TypeAlias

import pluggy

from polysim.errors import PolysimError, unknown_name
from polysim.tokenization import hooks
from polysim.tokenization.hooks import Factory, Split
from polysim.tokenization.pickling import CANNOT_PICKLE

# Functions that were registered in another process, pickled, by name. None stands for one that could not be pickled.
Packed: TypeAlias = dict[str, bytes | None]

_from_elsewhere: ContextVar[Packed | None] = ContextVar("from_elsewhere", default=None)


@dataclass(frozen=True)
class Registration:
    """A tokenizer's name and factory. It has no entry point if it came from `register_tokenizer`."""

    name: str
    factory: Factory
    entry_point: metadata.EntryPoint | None = None

    @property
    def package(self) -> str | None:
        return _package(self.entry_point) if self.entry_point else None


@dataclass(frozen=True)
class BrokenPlugin:
    name: str
    package: str | None
    error: str


class Registry:
    """The tokenizers by name, and the plugins that failed to load. Several plugins may claim one name."""

    def __init__(self, entry_points: Iterable[metadata.EntryPoint] = ()) -> None:
        self.broken: list[BrokenPlugin] = []
        self._claims: dict[str, list[Registration]] = {}
        for entry_point in entry_points:
            try:
                for registration in _load_plugin(entry_point):
                    self._claims.setdefault(registration.name, []).append(registration)
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                self.broken.append(BrokenPlugin(entry_point.name, _package(entry_point), cause))

    def registrations(self) -> list[Registration]:
        return [claim for name in sorted(self._claims) for claim in self._claims[name]]

    def replace(self, name: str, factory: Factory) -> None:
        self._claims[name] = [Registration(name, factory)]

    def find(self, name: str) -> Registration:
        """Return the one registration of a name, or explain why there is none or more than one."""
        claims = self._claims.get(name)
        packed = _from_elsewhere.get() or {}
        is_registered_here = claims and claims[0].entry_point is None
        if name in packed and not is_registered_here:
            return Registration(name, lambda: _unpack(name, packed[name]))
        if not claims:
            broken = "".join(
                f" The plugin {plugin.name!r} of {plugin.package} failed to load ({plugin.error})."
                for plugin in self.broken
            )
            raise PolysimError(f"{unknown_name('tokenizer', name, self._claims)}{broken}")
        if len(claims) > 1:
            packages = " and ".join(str(claim.package) for claim in claims)
            raise PolysimError(f"The tokenizer {name!r} is claimed by {packages}. Uninstall all but one.")
        return claims[0]


class _Installed:
    """Call it for the registry of this process, which is loaded on first use.

    Threads that ask at once may each load one, but all get the first. With `functools.cache` each would get its own,
    and a function registered in any but the last would be lost.
    """

    def __init__(self) -> None:
        self._loaded: list[Registry] = []

    def __call__(self) -> Registry:
        if not self._loaded:
            self._loaded.append(Registry(metadata.entry_points(group=hooks.GROUP)))
        return self._loaded[0]

    def cache_clear(self) -> None:
        self._loaded.clear()


installed = _Installed()


def register_tokenizer(name: str, function: Split) -> None:
    """Make a function from `str` to `list[str]` available by name. Registering a name again replaces it.

    Args:
        name: What to call it wherever a tokenizer is asked for. It may not have a colon.
        function: It is given a normalised, case-folded text, and returns the tokens.

    Example:
        >>> polysim.register_tokenizer("commas", lambda text: text.split(","))
        >>> polysim.tokenize("New York,Seoul", "commas")
        ['new york', 'seoul']
    """
    _check_registration(name, function)
    installed().replace(name, lambda: function)


def pack_functions() -> Packed:
    """Pickle the functions given to `register_tokenizer`, which another process cannot find as it finds plugins."""
    import cloudpickle

    packed: Packed = {}
    for registration in installed().registrations():
        if registration.entry_point is None:
            try:
                packed[registration.name] = cloudpickle.dumps(registration.factory())
            except CANNOT_PICKLE:  # which matters only if the other process asks for this one
                packed[registration.name] = None
    return packed


@contextmanager
def also_finding(packed: Packed) -> Iterator[None]:
    """Within the block, and in this thread alone, names may also stand for the result of `pack_functions`."""
    token = _from_elsewhere.set(packed)
    try:
        yield
    finally:
        _from_elsewhere.reset(token)


def _unpack(name: str, pickled: bytes | None) -> Split:
    if pickled is None:
        raise PolysimError(
            f"The tokenizer {name!r} was registered in another process, and cannot be pickled to be sent to this one. "
            "Define it at the top level of a module that can be imported, or use n_jobs=1."
        )
    return pickle.loads(pickled)  # type: ignore[no-any-return]


def _load_plugin(entry_point: metadata.EntryPoint) -> list[Registration]:
    """Import one plugin, call its hook, and return what it registers."""
    # A manager for each plugin, because an exception in one hook would end the call for all.
    manager = pluggy.PluginManager(hooks.GROUP)
    manager.add_hookspecs(hooks)
    manager.register(entry_point.load(), entry_point.name)
    manager.check_pending()
    found: list[Registration] = []

    def register(name: str, factory: Factory) -> None:
        _check_registration(name, factory)
        found.append(Registration(name, factory, entry_point))

    hook = manager.hook.polysim_register_tokenizers
    if not hook.get_hookimpls():
        raise PolysimError("it has no polysim_register_tokenizers function marked with @polysim.hookimpl")
    hook(register=register)
    return found


def _check_registration(name: object, function: object) -> None:
    if not isinstance(name, str) or not name or ":" in name:
        raise PolysimError(f"A tokenizer's name is a string without a colon, not {name!r}.")
    if not callable(function):
        raise PolysimError(f"The tokenizer {name!r} must be a function, not {type(function).__name__}.")


def _package(entry_point: metadata.EntryPoint) -> str | None:
    return entry_point.dist.name if entry_point.dist else None
