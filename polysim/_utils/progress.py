"""Progress on standard error: a bar on a terminal, and a line at each milestone anywhere."""

import math
import sys
import time
from typing import Self

_MOST_EPOCH_LINES = 25


class Progress:
    """Counts work done. With `verbose=None` it is silent unless standard error is a terminal."""

    def __init__(self, label: str, unit: str, total: int | None = None, *, verbose: bool | None, done: int = 0) -> None:
        from tqdm import tqdm

        self._verbose = _is_verbose(verbose)
        self._unit = unit
        self._to_do = (total or 0) - done  # the speed counts only this run, and not what a resumed one had done
        self._done = 0
        self._started = time.perf_counter()
        hidden = not (self._verbose and _is_terminal())
        self._bar = tqdm(
            desc=label, total=total, initial=done, unit=f" {unit}", unit_scale=True, leave=False, disable=hidden
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def advance(self, amount: int) -> None:
        self._done += amount
        self._bar.update(amount)

    def say(self, line: str) -> None:
        if self._verbose:
            self._bar.write(line, file=sys.stderr)

    def finish_epoch(self, epoch: int, epochs: int, loss: float) -> None:
        """Report the loss of an epoch, counted from 1. The many short epochs of a small corpus share lines."""
        self._bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
        if epoch in (1, epochs) or epoch % math.ceil(epochs / _MOST_EPOCH_LINES) == 0:
            rate = max(self._done, 1) / (time.perf_counter() - self._started)
            left = self._bar.format_interval((self._to_do - self._done) / rate)
            speed = f"{self._bar.format_sizeof(rate)} {self._unit}/s"
            self.say(f"epoch {epoch}/{epochs}  loss {loss:.4f}  {speed}  {left} left")


def say(line: str, verbose: bool | None) -> None:
    if _is_verbose(verbose):
        print(line, file=sys.stderr)


def _is_verbose(verbose: bool | None) -> bool:
    return _is_terminal() if verbose is None else verbose and sys.stderr is not None


def _is_terminal() -> bool:
    """Whether standard error is a terminal. A windowed program or a service on Windows has none at all."""
    return sys.stderr is not None and sys.stderr.isatty()
