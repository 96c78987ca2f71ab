"""The training loop: torch holds the tables, and short spans of the data update them."""

import functools
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from polysim._utils.devices import check_finite, torch_threads
from polysim._utils.progress import Progress
from polysim._utils.types import Floats, Ints
from polysim.errors import PolysimError
from polysim.kernels.sgd.learning_rate import rates_at
from polysim.kernels.sgd.samples import Buffers
from polysim.training.engine.distributed import FULL_MERGE_EVERY, ProcessGroup, TableSynchronizer
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.sgd import CpuStep, DeviceStep, RowLoad, Step
from polysim.training.options import StepOptions, thinned_away

_START_WIDTH = 1.5  # over the root of the size; wider than gensim's, which gets CBOW going sooner
_FEWEST_MERGES = 200  # in a run
_LONGEST_UNMERGED = 1_000_000  # words of one rank


class Sampler(Protocol):
    """What a method gives the trainer: its data, cut into spans of some tens of milliseconds of work."""

    unit: str  # of progress
    span_sizes: Ints
    epoch_samples: float
    loads: tuple[RowLoad, RowLoad]  # of the input table and the output table
    worst_loss: float  # well above an untrained model's

    def draw(self, span: int, seed: np.uint64, buffers: Buffers) -> Any:
        """Samples, or DeviceSamples if the run is on a device."""


class _Job(NamedTuple):
    span: int
    seed: np.uint64
    rate: float


@dataclass
class _Position:
    """With the tables, all that a checkpoint needs: every random number comes from the seed and the epoch."""

    losses: list[float] = field(default_factory=list)  # of the epochs that are done
    jobs: int = 0  # of this epoch
    loss: float = 0.0
    scores: int = 0
    spans: int = 0  # in an epoch, which depends on the device and the team


class Trainer:
    """`inputs` start random and `outputs` at zero. Change them before `train` to start from something else."""

    def __init__(self, sampler: Sampler, options: StepOptions, run: Runtime) -> None:
        self._sampler, self._options, self._run = sampler, options, run
        self._epochs, size, spans = options.epochs or 1, options.vector_size, len(sampler.span_sizes)
        self._per_thread = threading.local()
        if run.on_device:
            self._step: Step = DeviceStep(
                sampler.loads, size, run.device, self._epochs * sampler.epoch_samples, run.fused
            )
        else:
            self._step = CpuStep(sampler.loads, size, options.threads, self._epochs, sampler.epoch_samples, spans)
        self.inputs, self.outputs = self._step.inputs, self._step.outputs
        random = torch.Generator().manual_seed(options.seed)
        for rows in torch.split(self.inputs, 1 << 16):
            rows.copy_(torch.rand(rows.shape, generator=random).sub_(0.5).mul_(_START_WIDTH / math.sqrt(size)))

    def train(self, digest: Callable[[], str]) -> list[float]:
        """Returns the mean loss of a score in each epoch. `digest` tells this corpus from any other."""
        run, per_epoch = self._run, int(self._sampler.span_sizes.sum())
        self._at = self._start(functools.cache(digest))
        self._pool = ThreadPoolExecutor(self._step.threads)
        self._mergers = [
            TableSynchronizer(table, loads.scores)
            for table, loads in zip(self._tables(), self._sampler.loads, strict=True)
            if run.process_group
        ]
        self._merges = 0
        done = len(self._at.losses) * per_epoch + self._at.jobs * per_epoch // self._at.spans
        try:
            with (
                run.checkpoints.watching(always=bool(run.process_group)),
                Progress(
                    "training", self._sampler.unit, self._epochs * per_epoch, verbose=run.verbose, done=done
                ) as progress,
                torch_threads(self._options.threads),
            ):
                while len(self._at.losses) < self._epochs and self._train_epoch(progress):
                    progress.finish_epoch(len(self._at.losses), self._epochs, self._at.losses[-1])
        finally:
            self._pool.shutdown(cancel_futures=True)
        losses = self._at.losses
        if not any(losses):
            raise thinned_away()
        blown_up = losses[-1] > self._sampler.worst_loss  # numbers can blow up and stay finite
        check_finite(math.inf if blown_up else 0, self._options.alpha, *self._tables())
        if run.checkpoints.is_due(is_last=True):
            self._save()
        return losses

    def results(self) -> tuple[Floats, Floats]:
        """The input table and the output table."""
        return self.inputs.cpu().numpy(), self.outputs.cpu().numpy()

    def _tables(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.inputs, self.outputs

    def _save(self) -> None:
        check_finite(self._at.loss, self._options.alpha, *self._tables())
        self._run.checkpoints.save(asdict(self._at), dict(zip(("inputs", "outputs"), self.results(), strict=True)))

    def _start(self, digest: Callable[[], str]) -> _Position:
        process_group, spans = self._run.process_group, len(self._sampler.span_sizes)
        shared = str(self._options.recorded() | {"workers": None, "device": self._run.device.type})
        if process_group and len(set(process_group.gather((digest(), spans, self.inputs.shape, shared)))) > 1:
            raise PolysimError(
                "The ranks have different corpora or options. Give each the same files, options and kind of device."
            )
        at, tables = _Position(), dict(zip(("inputs", "outputs"), self._tables(), strict=True))
        if saved := self._run.checkpoints.restore(
            digest, {name: table.shape for name, table in tables.items()}, asdict(at)
        ):
            at = _Position(**saved.settings["position"])
            for name, table in tables.items():
                table.copy_(torch.tensor(saved.arrays[name]))
        if process_group:  # only the first rank keeps checkpoints, so the machines need share no disk
            at = process_group.gather(at)[0]
            process_group.copy_from_first(self._tables())
        at.jobs, at.spans = at.jobs * spans // (at.spans or spans), spans
        return at

    def _train_epoch(self, progress: Progress) -> bool:
        """False if the run is to stop first."""
        at, checkpoints, process_group = self._at, self._run.checkpoints, self._run.process_group
        jobs = self._jobs(len(at.losses))
        while at.jobs < len(jobs):
            if process_group:
                is_due, is_stopping = self._train_round(process_group, jobs, progress)
            else:
                done, loss, scores = self._apply(jobs[at.jobs :], progress.advance, checkpoints.is_due)
                at.jobs, at.loss, at.scores = at.jobs + done, at.loss + loss, at.scores + scores
                is_stopping, is_due = checkpoints.is_stopping, checkpoints.is_due()
            if is_stopping:
                checkpoints.stop()
            if is_due:
                self._save()
            if is_stopping:
                if process_group:
                    process_group.gather(
                        None
                    )  # torchrun ends the job when a rank ends, so the others wait for the first
                return False
        self._at = _Position([*at.losses, at.loss / max(at.scores, 1)], spans=at.spans)
        return True

    def _train_round(self, process_group: ProcessGroup, jobs: list[_Job], progress: Progress) -> tuple[bool, bool]:
        """Every rank takes its share of the next jobs, perhaps none. Returns whether to save, and whether to stop."""
        at, checkpoints, sizes = self._at, self._run.checkpoints, self._sampler.span_sizes
        words = self._options.merge_every or min(
            _LONGEST_UNMERGED, self._epochs * sizes.sum() / process_group.size / _FEWEST_MERGES
        )
        shared = jobs[at.jobs : at.jobs + process_group.size * max(1, round(words / sizes.mean()))]
        _, loss, scores = self._apply(
            shared[process_group.rank :: process_group.size], lambda words: None, lambda: False
        )
        losses, all_scores, due, stopping = zip(
            *process_group.gather((loss, scores, checkpoints.is_due(), checkpoints.is_stopping)), strict=True
        )
        at.jobs, at.loss, at.scores = at.jobs + len(shared), at.loss + sum(losses), at.scores + sum(all_scores)

        self._merges += 1
        is_last = at.jobs == len(jobs) and len(at.losses) + 1 == self._epochs
        effort = shared[0].rate * -(-len(shared) // process_group.size) * self._sampler.epoch_samples / len(jobs)
        for merger in self._mergers:
            merger.merge(effort, whole=is_last or any(due + stopping) or not self._merges % FULL_MERGE_EVERY)
        progress.advance(int(sizes[[job.span for job in shared]].sum()))
        return any(due + stopping) and process_group.rank == 0 and checkpoints.is_kept, any(stopping)

    def _jobs(self, epoch: int) -> list[_Job]:
        """Spans are shuffled, so that the end of a sorted corpus does not have the last word."""
        random = np.random.default_rng([self._options.seed, epoch])
        spans = random.permutation(len(self._sampler.span_sizes)).tolist()
        seeds = random.integers(2**64, size=len(spans), dtype=np.uint64)
        rates = rates_at((epoch + np.arange(len(spans)) / len(spans)) / self._epochs, self._options.alpha).tolist()
        return list(map(_Job, spans, seeds, rates))

    def _apply(
        self, jobs: Sequence[_Job], advance: Callable[[int], None], pause: Callable[[], bool]
    ) -> tuple[int, float, int]:
        """Do jobs in order, at least one, until `pause`. Returns how many, their summed loss and their scores."""
        running: deque[Future[tuple[float, int]]] = deque()
        done = scores = 0
        loss = 0.0
        while True:
            while (
                len(running) < 3 * self._step.threads
                and done + len(running) < len(jobs)
                and not ((done or running) and pause())
            ):
                running.append(self._pool.submit(self._do, jobs[done + len(running)]))
            if not running:
                return done, loss, scores
            job_loss, job_scores = running.popleft().result()
            check_finite(job_loss, self._options.alpha)
            advance(int(self._sampler.span_sizes[jobs[done].span]))
            done, loss, scores = done + 1, loss + job_loss, scores + job_scores

    def _do(self, job: _Job) -> tuple[float, int]:
        if not hasattr(self._per_thread, "room"):
            self._per_thread.buffers = Buffers()
        return self._step.apply(self._sampler.draw(job.span, job.seed, self._per_thread.buffers), job.rate)
