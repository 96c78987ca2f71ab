"""The circumstances of a run, which do not change what it learns: its device, its team and its checkpoints."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import torch

from polysim.devices import choose_device, describe
from polysim.errors import notify
from polysim.progress import say
from polysim.training.checkpoints import Checkpoints
from polysim.training.options import StepOptions
from polysim.training.team import Team, joined

_FEWEST_SPANS = 200  # of a run, so that the rate falls smoothly


@dataclass
class Run:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    on_device: bool = False  # samples are drawn and applied by torch, in batches, not by the CPU kernels
    fused: bool = False  # and applied by the Triton kernel
    shown: bool | None = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    team: Team | None = None

    def fewest_spans(self, threads: int) -> int:
        """Between two merges, every thread of every rank needs a span."""
        return _FEWEST_SPANS * (
            self.team.size * (1 if self.on_device else max(self.team.gather(threads))) if self.team else 1
        )


@contextmanager
def running(options: StepOptions, checkpoints: Checkpoints, distributed: bool, shown: bool | None) -> Iterator[Run]:
    """`auto` takes a GPU that the fused kernel runs on, since plain torch anywhere is slower than the CPU kernel.

    With one worker it stays on the CPU, the only place where a run is exactly repeatable.
    """
    is_auto = options.device == "auto"
    ranks_here = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if distributed else 1
    has_gpus = torch.cuda.is_available() and torch.cuda.device_count() >= ranks_here
    device = choose_device("cuda" if is_auto and options.workers != 1 and has_gpus else options.device, to_train=True)
    if distributed and device.type == "cuda" and device.index is None:
        device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    problem = _fused_kernels_problem(device, options.vector_size) if device.type == "cuda" else None
    if problem:
        device = torch.device("cpu") if is_auto else device
        instead = "the CPU" if is_auto else "plain torch, which is slow"
        notify(f"The GPU kernel cannot run ({problem}), so training uses {instead}.")
    if device.type != "cpu":
        say(f"training on {describe(device)}", shown)
    with joined(device) if distributed else nullcontext() as team:
        yield Run(device, device.type != "cpu", device.type == "cuda" and not problem, shown, checkpoints, team)


def _fused_kernels_problem(device: torch.device, vector_size: int) -> str | None:
    try:
        from polysim.kernels import cuda

        cuda.try_out(device, vector_size)
    except Exception as error:  # Triton may be absent, lack a C compiler, or not know this GPU
        return f"{type(error).__name__}: {error}".partition("\n")[0]
    return None
