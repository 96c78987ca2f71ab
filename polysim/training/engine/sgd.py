"""The two ways to apply samples to the tables: the CPU kernel on many threads, or in batches on any device."""

import itertools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from polysim._utils.devices import allocate
from polysim._utils.memory import SMALLER_TABLES, check_fits
from polysim._utils.types import Floats
from polysim.kernels.sgd import cpu, reference
from polysim.kernels.sgd.replicas import CURVATURE, Replica
from polysim.kernels.sgd.samples import DeviceSamples, Samples

_BATCH_CURVATURE = 0.5  # This is higher than for threads, because a batch has no small steps in between.
_REPLICA_BYTES = 1 << 21  # the most that each thread copies of each table
# Threads keep their own copies of a row only if it occurs this often in a run, times the square of their number.
_REPLICA_UPDATES = 500
_MEASURED_SAMPLES = 100_000  # samples of an epoch from which its loss is estimated
_LARGEST_BATCH = 2048  # about as many programs as an H100 runs at once
_FEWEST_BATCHES = 4000  # With fewer in a run, the busiest rows would get too few steps.


class RowLoad(NamedTuple):
    """How busy each row of one table is expected to be. The busiest come first.

    Attributes:
        scores: The number of dot products that each row takes part in, on average, for each sample.
        occurrences: How often each row occurs in the corpus, or 0 for a row that threads should not copy.
    """

    scores: Floats
    occurrences: Floats


class Step:
    """Holds the input table and the output table, each with `spare_rows` at its end for the threads' copies."""

    threads = 1

    def __init__(
        self, loads: Sequence[RowLoad], vector_size: int, device: torch.device, spare_rows: Sequence[int] = (0, 0)
    ) -> None:
        width = cpu.padded_width(vector_size)
        sizes = [len(load.scores) for load in loads]
        # The model that is made of them is a second copy.
        check_fits(f"Tables of {sum(sizes):,} x {vector_size:,}", 2 * 4 * width * sum(sizes), SMALLER_TABLES)
        self._tables = [allocate(rows + spare, width, device) for rows, spare in zip(sizes, spare_rows, strict=True)]
        self.inputs = self._tables[0][: sizes[0], :vector_size]
        self.outputs = self._tables[1][: sizes[1], :vector_size]

    def apply(self, samples: Any, rate: float) -> tuple[float, int]:
        """Update the tables, and return the summed loss and the number of scores in that sum."""
        raise NotImplementedError


class DeviceStep(Step):
    """Applies a batch of samples at once, by the Triton kernel if `fused` and otherwise in plain torch.

    All the samples of a batch correct the same error in a busy row, and their sum would overshoot. So each row's
    change is damped to what they would have done one after another.
    """

    def __init__(
        self, loads: Sequence[RowLoad], vector_size: int, device: torch.device, run_samples: float, fused: bool
    ) -> None:
        super().__init__(loads, vector_size, device)
        self.batch = int(np.clip(run_samples / _FEWEST_BATCHES, 1, _LARGEST_BATCH))
        self._fused = fused
        pulls = [_BATCH_CURVATURE * self.batch * load.scores for load in loads]
        self._pulls = [torch.tensor(pull.astype(np.float32), device=device) for pull in pulls]

    def apply(self, samples: DeviceSamples, rate: float) -> tuple[float, int]:
        input_pulls, output_pulls = ((rate * pulls).clamp(min=1e-4) for pulls in self._pulls)
        damping = -torch.expm1(-input_pulls) / input_pulls, -torch.expm1(-output_pulls) / output_pulls
        # The tables go whole, with their padding, which is zero and stays so. Triton moves four numbers at a time
        # only if the width is a multiple of 16.
        inputs, outputs = self._tables
        if self._fused:
            from polysim.kernels.sgd import cuda

            return cuda.update((inputs, outputs), samples, rate, damping, self.batch)
        count = len(samples.sample_bags) - 1
        steps = [
            reference.update(inputs, outputs, samples, start, min(start + self.batch, count), rate, damping=damping)
            for start in range(0, count, self.batch)
        ]
        return float(sum(loss for loss, _ in steps)), sum(scores for _, scores in steps)


class CpuStep(Step):
    """Applies samples with the Numba kernel, from many threads at once and without locks.

    Threads would fight over the cache lines of the busiest rows. So each works on its own copy of those, a `Replica`,
    and merges it into the table after every span.
    """

    def __init__(
        self, loads: Sequence[RowLoad], vector_size: int, threads: int, epochs: int, epoch_samples: float, spans: int
    ) -> None:
        most = _REPLICA_BYTES // (4 * cpu.padded_width(vector_size)) if threads > 1 else 0
        pull = CURVATURE * epoch_samples / spans * threads / 2  # More threads need more damping.
        frequent = [np.count_nonzero(epochs * table.occurrences >= _REPLICA_UPDATES * threads**2) for table in loads]
        self._pulls = [pull * table.scores[: min(rows, most)] for table, rows in zip(loads, frequent, strict=True)]
        super().__init__(loads, vector_size, torch.device("cpu"), [threads * len(pulls) for pulls in self._pulls])
        self.threads = threads
        self._loss_every = 1 + int(epoch_samples) // _MEASURED_SAMPLES
        self._thread_numbers = itertools.count(1)
        self._per_thread = threading.local()
        self._merging = threading.Lock()

    def apply(self, samples: Samples, rate: float) -> tuple[float, int]:
        replicas = self._replicas()
        for replica, rows in zip(replicas, (samples.inputs, samples.outputs), strict=False):
            replica.redirect(rows)
        inputs, outputs = (table.numpy() for table in self._tables)
        loss = cpu.update(inputs, outputs, self.inputs.shape[1], samples, rate, self._loss_every)
        with self._merging:
            for replica in replicas:
                replica.merge(rate)
        return loss

    def _replicas(self) -> list[Replica]:
        """Return this thread's copy of the busiest rows of each table, or no copies if no row is busy enough."""
        if any(map(len, self._pulls)) and not hasattr(self._per_thread, "replicas"):
            number = next(self._thread_numbers)
            self._per_thread.replicas = [
                Replica(table.numpy(), len(table) - number * len(pulls), pulls, self.threads)
                for table, pulls in zip(self._tables, self._pulls, strict=True)
            ]
        return getattr(self._per_thread, "replicas", [])
