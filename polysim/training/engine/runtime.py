"""The circumstances of a run, which do not change what it learns: its device, its team and its checkpoints."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import torch

from polysim._utils.devices import count_gpus, report_training_on, training_device
from polysim.errors import notify
from polysim.kernels.sgd.cpu import padded_width
from polysim.training.checkpoints import Checkpoints
from polysim.training.engine.distributed import ProcessGroup, joined
from polysim.training.options import StepOptions

_FEWEST_SPANS = 200  # of a run, so that the rate falls smoothly


@dataclass
class Runtime:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    on_device: bool = False  # samples are drawn and applied by torch, in batches, not by the CPU kernels
    fused: bool = False  # and applied by the Triton kernel
    verbose: bool | None = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    process_group: ProcessGroup | None = None

    def fewest_spans(self, threads: int) -> int:
        """Between two merges, every thread of every rank needs a span."""
        return _FEWEST_SPANS * (
            self.process_group.size * (1 if self.on_device else max(self.process_group.gather(threads)))
            if self.process_group
            else 1
        )


@contextmanager
def running(
    options: StepOptions, checkpoints: Checkpoints, distributed: bool, verbose: bool | None
) -> Iterator[Runtime]:
    """Choose the device, and join the other ranks if `distributed`.

    `auto` keeps a GPU only if the fused kernel runs on it, since plain torch is slower than the CPU kernel.
    """
    device = _device_of_rank(options) if distributed else training_device(options.device, options.workers)
    problem = _fused_kernels_problem(device, options.vector_size) if device.type == "cuda" else None
    if problem and options.device == "auto":
        device = torch.device("cpu")
        notify(f"The GPU kernel cannot run ({problem}), so training uses the CPU.")
    elif problem:
        notify(f"The GPU kernel cannot run ({problem}), so training uses plain torch, which is slow.")
    report_training_on(device, verbose)
    with joined(device) if distributed else nullcontext() as process_group:
        yield Runtime(
            device, device.type != "cpu", device.type == "cuda" and not problem, verbose, checkpoints, process_group
        )


def _device_of_rank(options: StepOptions) -> torch.device:
    """Each rank on a machine takes its own GPU. If there are too few for that, `auto` is the CPU."""
    if options.device == "auto" and count_gpus("cuda") < int(os.environ.get("LOCAL_WORLD_SIZE", 1)):
        return torch.device("cpu")
    return training_device(options.device, options.workers, cuda_index=int(os.environ.get("LOCAL_RANK", 0)))


def _fused_kernels_problem(device: torch.device, vector_size: int) -> str | None:
    try:
        from polysim.kernels.sgd import cuda

        cuda.try_out(device, padded_width(vector_size))
    except Exception as error:  # Triton may be absent, lack a C compiler, or not know this GPU
        return f"{type(error).__name__}: {error}".partition("\n")[0]
    return None
