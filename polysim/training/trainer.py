"""The training loop: torch holds the tables, and short spans of the data update them."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
import torch

from polysim.devices import check_finite
from polysim.kernels.samples import Room, Samples
from polysim.kernels.schedule import rates_at
from polysim.progress import Progress
from polysim.ragged import Floats, Ints
from polysim.training.options import StepOptions, thinned_away
from polysim.training.steps import CpuStep, PlainStep, Step, Traffic

FEWEST_SPANS = 200  # in a run, so that the rate falls smoothly
_START_WIDTH = 1.5  # over the root of the size; wider than gensim's, which gets CBOW going sooner


class Sampler(Protocol):
    """What a method gives the trainer: its data, cut into spans of some tens of milliseconds of work."""

    unit: str  # of progress
    span_sizes: Ints
    epoch_samples: float
    traffic: tuple[Traffic, Traffic]  # of the input table and the output table
    worst_loss: float  # well above an untrained model's

    def draw(self, span: int, seed: np.uint64, room: Room) -> Samples: ...


class Trainer:
    """Uses the Numba kernel on a CPU, and the plain-torch step elsewhere or if `plain`.

    `inputs` start random and `outputs` at zero. Change them before `run` to start from something else.
    """

    def __init__(self, sampler: Sampler, options: StepOptions, device: torch.device, plain: bool = False) -> None:
        self._sampler, self._options = sampler, options
        self._epochs, size = options.epochs or 1, options.vector_size
        self._per_thread = threading.local()
        if plain or device.type != "cpu":
            self._step: Step = PlainStep(sampler.traffic, size, device, options.alpha)
        else:
            spans = len(sampler.span_sizes)
            self._step = CpuStep(sampler.traffic, size, options.threads, self._epochs, sampler.epoch_samples, spans)
        self.inputs, self.outputs = self._step.inputs, self._step.outputs
        start = torch.rand(self.inputs.shape, generator=torch.Generator().manual_seed(options.seed))
        self.inputs.copy_(start.sub_(0.5).mul_(_START_WIDTH / math.sqrt(size)))

    def run(self, shown: bool | None) -> list[float]:
        """Train, and return the mean loss of a score in each epoch."""
        losses, total = [], self._epochs * int(self._sampler.span_sizes.sum())
        pool = ThreadPoolExecutor(self._step.threads)
        try:
            with Progress("training", self._sampler.unit, total, shown=shown) as progress:
                for epoch in range(self._epochs):
                    losses.append(self._run_epoch(epoch, pool, progress))
                    progress.finish_epoch(epoch + 1, self._epochs, losses[-1])
        finally:
            pool.shutdown(cancel_futures=True)
        if not any(losses):
            raise thinned_away()
        blown_up = losses[-1] > self._sampler.worst_loss  # numbers can blow up and stay finite
        check_finite(math.inf if blown_up else 0, self._options.alpha, self.inputs, self.outputs)
        return losses

    def results(self) -> tuple[Floats, Floats]:
        """The input table and the output table."""
        return self.inputs.cpu().numpy(), self.outputs.cpu().numpy()

    def _run_epoch(self, epoch: int, pool: ThreadPoolExecutor, progress: Progress) -> float:
        """Spans are shuffled, so that the end of a sorted corpus does not have the last word."""
        random = np.random.default_rng([self._options.seed, epoch])
        spans = random.permutation(len(self._sampler.span_sizes)).tolist()
        seeds = random.integers(2**64, size=len(spans), dtype=np.uint64)
        rates = rates_at((epoch + np.arange(len(spans)) / len(spans)) / self._epochs, self._options.alpha).tolist()
        loss, scores = 0.0, 0
        for span, (span_loss, span_scores) in zip(spans, pool.map(self._train_span, spans, seeds, rates), strict=True):
            loss, scores = loss + span_loss, scores + span_scores
            check_finite(loss, self._options.alpha)
            progress.advance(int(self._sampler.span_sizes[span]))
        return loss / max(scores, 1)

    def _train_span(self, span: int, seed: np.uint64, rate: float) -> tuple[float, int]:
        if not hasattr(self._per_thread, "room"):
            self._per_thread.room = Room()
        return self._step.apply(self._sampler.draw(span, seed, self._per_thread.room), rate)
