"""Where a run takes place: its device, the other processes that share it, and its checkpoints."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch

from polysim._utils.devices import count_gpus, report_training_on, training_device
from polysim.errors import notify
from polysim.kernels.sgd.cpu import padded_width
from polysim.training.checkpoints import Checkpoints
from polysim.training.engine.distributed import ProcessGroup, joined
from polysim.training.job import Job
from polysim.training.options import Options

_FEWEST_SPANS = 200  # in a run, so that the learning rate falls smoothly


@dataclass
class Runtime:
    """The circumstances of a run, which do not change what it learns.

    Attributes:
        device: Where the tables are.
        on_device: Whether torch draws and applies the samples in batches, in place of the CPU kernels.
        fused: Whether those batches are applied by the Triton kernel.
        verbose: Whether to report progress.
        checkpoints: Where the state is saved.
        process_group: The ranks of a distributed run.
    """

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    on_device: bool = False
    fused: bool = False
    verbose: bool | None = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    process_group: ProcessGroup | None = None

    def fewest_spans(self, threads: int) -> int:
        """Return the fewest spans to cut a run into. Between two merges, every thread of every rank needs one."""
        if self.process_group is None:
            return _FEWEST_SPANS
        threads = 1 if self.on_device else max(self.process_group.gather(threads))
        return _FEWEST_SPANS * self.process_group.size * threads


@contextmanager
def running(job: Job[Any]) -> Iterator[Runtime]:
    """Choose the device, and join the other ranks if the job is distributed.

    `auto` keeps a GPU only if the fused kernel runs on it, since plain torch is slower than the CPU kernel.
    """
    options = job.options
    device = _device_of_rank(options) if job.distributed else training_device(options.device, options.workers)
    problem = _fused_kernels_problem(device, options.vector_size) if device.type == "cuda" else None
    if problem and options.device == "auto":
        device = torch.device("cpu")
        notify(f"The GPU kernel cannot run ({problem}), so training uses the CPU.")
    elif problem:
        notify(f"The GPU kernel cannot run ({problem}), so training uses plain torch, which is slow.")
    report_training_on(device, job.verbose)
    fused = device.type == "cuda" and not problem
    with joined(device) if job.distributed else nullcontext() as process_group:
        yield Runtime(device, device.type != "cpu", fused, job.verbose, job.checkpoints, process_group)


def _device_of_rank(options: Options) -> torch.device:
    """Return this rank's own GPU. If a machine has fewer GPUs than ranks, `auto` is the CPU."""
    if options.device == "auto" and count_gpus("cuda") < int(os.environ.get("LOCAL_WORLD_SIZE", 1)):
        return torch.device("cpu")
    return training_device(options.device, options.workers, cuda_index=int(os.environ.get("LOCAL_RANK", 0)))


def _fused_kernels_problem(device: torch.device, vector_size: int) -> str | None:
    """Return why the Triton kernel cannot run on a GPU, or None if it can."""
    try:
        from polysim.kernels.sgd import cuda

        cuda.try_out(device, padded_width(vector_size))
    except Exception as error:  # Triton may be absent, lack a C compiler, or not know this GPU
        return f"{type(error).__name__}: {error}".partition("\n")[0]
    return None
