"""Saves a run's state by time and when it is told to stop, and gives it back on resuming."""

import hashlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from polysim import persistence
from polysim._utils.types import StrPath
from polysim.errors import DamageError, PolysimError, check_number, notify
from polysim.persistence.json_values import check_names, get, get_count, get_list

if TYPE_CHECKING:
    from torch import Tensor

_FREE_TO_CHANGE = ("workers", "device", "merge_every")
_WORTH_SAVING = 60  # seconds of unsaved work that earn a checkpoint at the end of a run


class Checkpoints:
    """Keeps the checkpoint of one run.

    Args:
        folder: Where the checkpoint goes. With None, nothing is ever saved.
        every: The seconds between checkpoints.
        resume: Whether to go on from a checkpoint in the folder. With None, finding one is an error.
        described: The options and the tokenizer, which a resumed run must share.
    """

    def __init__(
        self,
        folder: StrPath | None = None,
        every: float = 600,
        resume: bool | None = None,
        described: dict[str, Any] | None = None,
    ) -> None:
        check_number("checkpoint_every", every, 0, 1e9)
        self._folder = None if folder is None else Path(folder)
        self._every = every
        self._described = {name: value for name, value in (described or {}).items() if name not in _FREE_TO_CHANGE}
        self._saved: persistence.Saved | None = None
        self._signal: int | None = None
        self._last_saved = time.monotonic()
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
        """Return whether it is time to save.

        After the last step that time comes sooner, because saving the model may yet fail or be killed.
        """
        every = min(self._every, _WORTH_SAVING) if is_last else self._every
        return self._folder is not None and (self.is_stopping or time.monotonic() - self._last_saved >= every)

    def restore(self, corpus: Callable[[], str], tables: dict[str, "Tensor"], start: dict[str, Any]) -> dict[str, Any]:
        """Copy the checkpoint into the tables and return its position, or return `start` if there is none to resume.

        Args:
            corpus: Gives a digest of the data.
            tables: The tensors that training changes, by name.
            start: The position of a run that has not begun. The saved position must have the same fields.
        """
        import torch

        self._corpus = corpus
        saved = self._saved
        if saved is None:
            return start
        with persistence.reporting_damage(str(self._folder)):
            if get(saved.settings, "corpus", str) != corpus():
                raise PolysimError(
                    f"The checkpoint in {self._folder} was made from another corpus. Give the same files in the same "
                    "order, or start again with --no-resume."
                )
            shapes = {name: tuple(table.shape) for name, table in tables.items()}
            if {name: array.shape for name, array in saved.arrays.items()} != shapes:
                raise DamageError("its tables are of other sizes")
            position: dict[str, Any] = get(saved.settings, "position", dict)
            _check_position(position, start)
        for name, table in tables.items():
            table.copy_(torch.tensor(saved.arrays[name]))
        self._saved = None
        return position

    def save(self, position: dict[str, Any], tables: dict[str, "Tensor"]) -> None:
        """Write a checkpoint. If that fails, the run goes on with a notice, and the previous checkpoint stays whole."""
        assert self._folder
        settings = {"options": self._described, "corpus": self._corpus(), "position": position}
        arrays = {name: table.cpu().numpy() for name, table in tables.items()}
        try:
            persistence.save(self._folder, persistence.Saved(persistence.CHECKPOINT, settings, arrays=arrays))
        except PolysimError as error:
            notify(f"No checkpoint was saved. {error}")
        else:
            if self.is_stopping:
                print(f"Saved a checkpoint in {self._folder}. To go on, run the same with --resume.", file=sys.stderr)
        self._last_saved = time.monotonic()

    @contextmanager
    def watching(self, always: bool = False) -> Iterator[None]:
        """Hold back a first Ctrl-C or SIGTERM until the block ends, so that a checkpoint can be saved.

        The block should end soon after `is_stopping` turns true. With `always`, for distributed runs, every signal is
        held back, even if this process keeps no checkpoints.
        """
        if not (self._folder or always) or threading.current_thread() is not threading.main_thread():
            yield
            return
        before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def let_through() -> None:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

        def hold(number: int, _: object) -> None:
            self._signal = number
            if not always:  # Under torchrun, a rank gets one Ctrl-C twice: from the terminal and from torchrun.
                let_through()

        for number, handler in before.items():
            signal.signal(number, handler if handler == signal.SIG_IGN else hold)
        self._last_saved = time.monotonic()
        try:
            yield
        finally:
            let_through()
        if self._signal is not None:
            signal.raise_signal(self._signal)
            raise KeyboardInterrupt  # The program's own handler has returned, but the model is not finished.

    def stop(self) -> None:
        """Act as if SIGTERM had come, because another rank has had a signal."""
        self._signal = self._signal or signal.SIGTERM

    def _check_options(self, saved: persistence.Saved) -> None:
        """Raise a PolysimError that names the first option which differs from the checkpoint's."""
        with persistence.reporting_damage(str(self._folder)):
            earlier = get(saved.settings, "options", dict)
        for name in earlier | self._described:
            was, now = earlier.get(name), self._described.get(name)
            if persistence.to_json(was) != persistence.to_json(now):
                raise PolysimError(
                    f"The checkpoint in {self._folder} was made with {name} {'unset' if was is None else was}, and now "
                    f"it is {'unset' if now is None else now}. Give the same options, or start again with --no-resume."
                )


def _check_position(position: dict[str, Any], start: dict[str, Any]) -> None:
    """Raise a DamageError unless a saved position has the fields of `start`, with values of the same kinds."""
    check_names(position, start)
    for name, value in start.items():
        if isinstance(value, list):
            get_list(position, name, int, float)
        elif isinstance(value, int):
            get_count(position, name)
        else:
            get(position, name, int, float)


def digest(*parts: NDArray[Any] | list[str]) -> str:
    """Return a hash of some arrays and lists of words, by which a checkpoint knows its corpus."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else persistence.to_json(part))
    return hashed.hexdigest()
