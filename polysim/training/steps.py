"""The two ways to apply samples to the tables: the CPU kernel on many threads, or plain torch on any device."""

import itertools
import threading
from typing import NamedTuple

import numpy as np
import torch

from polysim.devices import allocate
from polysim.kernels import cpu, reference
from polysim.kernels.replicas import Replica
from polysim.kernels.samples import Samples
from polysim.ragged import Floats

_CURVATURE = 0.1  # of the loss along a row, for one bag and one output; found by measuring
_REPLICA_BYTES = 1 << 21  # of each table, for each thread
_REPLICA_UPDATES = 500  # times threads squared: the occurrences in a run that make copying a row harmless
_STALE_PULL = 0.1  # the most that one batch of stale gradients may pull on a row


class Traffic(NamedTuple):
    """What the sampler is expected to draw. Rows are busiest first."""

    input_scores: Floats  # how many scores each row takes part in, for each sample
    output_scores: Floats
    occurrences: Floats  # of each word in the whole run
    span_samples: float


class Step:
    """Holds the tables. `apply` returns the summed loss and the number of bags that it measured."""

    threads = 1

    def __init__(self, rows: int, vector_size: int, device: torch.device, spare_rows: int = 0) -> None:
        width = cpu.padded_width(vector_size)
        self._tables = [allocate(rows + spare_rows, width, device) for _ in range(2)]
        self.inputs, self.outputs = (table[:rows, :vector_size] for table in self._tables)

    def apply(self, samples: Samples, count: int, rate: float) -> tuple[float, int]:
        raise NotImplementedError


class PlainStep(Step):
    def __init__(self, traffic: Traffic, vector_size: int, device: torch.device, alpha: float) -> None:
        super().__init__(len(traffic.occurrences), vector_size, device)
        busiest = max(traffic.input_scores.max(), traffic.output_scores.max())
        self._batch = int(np.clip(_STALE_PULL / (busiest * _CURVATURE * alpha), 1, 8192))

    def apply(self, samples: Samples, count: int, rate: float) -> tuple[float, int]:
        inputs, outputs = self._tables
        steps = [
            reference.update(inputs, outputs, samples, first, min(first + self._batch, count), rate)
            for first in range(0, count, self._batch)
        ]
        return float(sum(loss for loss, _ in steps)), sum(bags for _, bags in steps)


class CpuStep(Step):
    def __init__(self, traffic: Traffic, vector_size: int, threads: int, loss_every: int) -> None:
        well_fed = np.count_nonzero(traffic.occurrences >= _REPLICA_UPDATES * threads**2) if threads > 1 else 0
        self._copied = min(int(well_fed), _REPLICA_BYTES // (4 * cpu.padded_width(vector_size)))
        super().__init__(len(traffic.occurrences), vector_size, torch.device("cpu"), threads * self._copied)
        self.threads, self._traffic, self._loss_every = threads, traffic, loss_every
        self._replica_starts = itertools.count(len(traffic.occurrences), self._copied)
        self._per_thread = threading.local()
        self._merging = threading.Lock()

    def apply(self, samples: Samples, count: int, rate: float) -> tuple[float, int]:
        replicas = self._replicas()
        ends = samples.bag_offsets[samples.sample_bags[count]], samples.sample_outputs[count]
        for replica, rows, end in zip(replicas, (samples.inputs, samples.outputs), ends, strict=False):
            replica.redirect(rows[:end])
        inputs, outputs = (table.numpy() for table in self._tables)
        loss = cpu.update(inputs, outputs, self.inputs.shape[1], samples, count, rate, self._loss_every)
        with self._merging:
            for replica in replicas:
                replica.merge(rate)
        return loss

    def _replicas(self) -> list[Replica]:
        if self._copied and not hasattr(self._per_thread, "replicas"):
            start = next(self._replica_starts)
            pull = _CURVATURE * self._traffic.span_samples * self.threads / 2  # more threads need more damping
            self._per_thread.replicas = [
                Replica(table.numpy(), start, pull * scores[: self._copied], self.threads)
                for table, scores in zip(self._tables, self._traffic[:2], strict=True)
            ]
        return getattr(self._per_thread, "replicas", [])
