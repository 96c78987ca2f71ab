"""The device, threads, progress bar and signal handling that every training loop in torch needs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from polysim._utils.devices import report_training_on, torch_threads, training_device
from polysim._utils.progress import Progress
from polysim.training.checkpoints import Checkpoints
from polysim.training.options import Options


def choose_and_report_device(options: Options, verbose: bool | None) -> torch.device:
    device = training_device(options.device, options.workers)
    report_training_on(device, verbose)
    return device


@contextmanager
def training_loop(
    checkpoints: Checkpoints, threads: int, progress: Progress, distributed: bool = False
) -> Iterator[Progress]:
    """Run a loop on this many threads, and close its progress bar before any held-back signal ends the program."""
    with checkpoints.watching(always=distributed), progress, torch_threads(threads):
        yield progress
