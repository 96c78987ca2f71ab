"""Saves a run's state by time and when it is told to stop, and gives it back on resuming."""

import hashlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysim import persistence
from polysim._utils.types import StrPath
from polysim.errors import DamageError, PolysimError, check_number, notify
from polysim.persistence.validation import check_names, get, get_count, get_list

_FREE_TO_CHANGE = ("workers", "device", "merge_every")
_WORTH_SAVING = 60  # seconds of work


class Checkpoints:
    """Does nothing with no `folder`. `described` is the options and the tokenizer, which a resumed run must share."""

    def __init__(
        self,
        folder: StrPath | None = None,
        every: float = 600,
        resume: bool | None = None,
        described: dict[str, Any] | None = None,
    ) -> None:
        check_number("checkpoint_every", every, 0, 1e9)
        self._folder, self._every = None if folder is None else Path(folder), every
        self._described = {name: value for name, value in (described or {}).items() if name not in _FREE_TO_CHANGE}
        self._saved: persistence.Saved | None = None
        self._signal: int | None = None
        self._last = time.monotonic()
        if self._folder is None:
            if resume:
                raise PolysimError("resume needs the folder of the checkpoint. Give it as checkpoint.")
            return
        persistence.check_destination(self._folder, persistence.CHECKPOINT)
        if not (self._folder / persistence.MANIFEST).exists():
            if resume:
                notify(f"There is no checkpoint in {self._folder}, so the run starts from the beginning.")
        elif resume is None:
            raise PolysimError(
                f"{self._folder} holds the checkpoint of an earlier run. Go on with --resume, or start again with "
                "--no-resume (resume=True or False in Python)."
            )
        elif resume:
            self._saved = persistence.load(self._folder, persistence.CHECKPOINT)
            self._check_options(self._saved)

    @property
    def is_kept(self) -> bool:
        return self._folder is not None

    @property
    def is_stopping(self) -> bool:
        return self._signal is not None

    def is_due(self, *, is_last: bool = False) -> bool:
        """After the last step, much work is saved in any case, since saving the model may yet fail or be killed."""
        every = min(self._every, _WORTH_SAVING) if is_last else self._every
        return self._folder is not None and (self.is_stopping or time.monotonic() - self._last >= every)

    def restore(
        self, corpus: Callable[[], str], shapes: dict[str, Any], start: dict[str, Any]
    ) -> persistence.Saved | None:
        """The state to go on from, if any.

        Args:
            corpus: Gives a digest of the data.
            shapes: The shape of each array.
            start: The position of a run that has not begun. The saved position must have the same fields.
        """
        self._corpus, saved = corpus, self._saved
        if saved is None:
            return None
        with persistence.reporting_damage(str(self._folder)):
            if get(saved.settings, "corpus", str) != corpus():
                raise PolysimError(
                    f"The checkpoint in {self._folder} was made from another corpus. Give the same files in the same "
                    "order, or start again with --no-resume."
                )
            if {name: array.shape for name, array in saved.arrays.items()} != {
                name: tuple(shape) for name, shape in shapes.items()
            }:
                raise DamageError("its tables are of other sizes")
            _check_position(get(saved.settings, "position", dict), start)
        self._saved = None
        return saved

    def save(self, position: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        """One that fails does not end the run, and leaves the one before it whole."""
        assert self._folder
        settings = {"options": self._described, "corpus": self._corpus(), "position": position}
        try:
            persistence.save(self._folder, persistence.Saved(persistence.CHECKPOINT, settings, arrays=arrays))
        except PolysimError as error:
            notify(f"No checkpoint was saved. {error}")
        else:
            if self.is_stopping:
                print(f"Saved a checkpoint in {self._folder}. To go on, run the same with --resume.", file=sys.stderr)
        self._last = time.monotonic()

    @contextmanager
    def watching(self, always: bool = False) -> Iterator[None]:
        """Holds back a first Ctrl-C or SIGTERM until the block ends, which it should once `is_stopping`."""
        if not (self._folder or always) or threading.current_thread() is not threading.main_thread():
            yield
            return
        before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def let_through() -> None:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

        def hold(number: int, _: object) -> None:
            self._signal = number
            if not always:  # torchrun passes on a Ctrl-C that its ranks have had already
                let_through()

        for number, handler in before.items():
            signal.signal(number, handler if handler == signal.SIG_IGN else hold)
        self._last = time.monotonic()
        try:
            yield
        finally:
            let_through()
        if self._signal is not None:
            signal.raise_signal(self._signal)
            raise KeyboardInterrupt  # the program's own handler came back, and the model is not finished

    def stop(self) -> None:
        """As if SIGTERM had come: another rank has had it."""
        self._signal = self._signal or signal.SIGTERM

    def _check_options(self, saved: persistence.Saved) -> None:
        with persistence.reporting_damage(str(self._folder)):
            then = get(saved.settings, "options", dict)
        changed = [
            name
            for name in {**then, **self._described}
            if persistence.to_json(then.get(name)) != persistence.to_json(self._described.get(name))
        ]
        if changed:
            name = changed[0]
            was, now = ("unset" if options.get(name) is None else options[name] for options in (then, self._described))
            raise PolysimError(
                f"The checkpoint in {self._folder} was made with {name} {was}, and now it is {now}. Give the same "
                "options, or start again with --no-resume."
            )


def _check_position(position: dict[str, Any], start: dict[str, Any]) -> None:
    check_names(position, start)
    for name, value in start.items():
        if isinstance(value, list):
            get_list(position, name, int, float)
        elif isinstance(value, int):
            get_count(position, name)
        else:
            get(position, name, int, float)


def digest(*parts: NDArray[Any] | list[str]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else persistence.to_json(part))
    return hashed.hexdigest()
