"""The training loop: torch holds the tables, and short spans of the data update them."""

import functools
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from polysim._utils.devices import check_finite
from polysim._utils.progress import Progress
from polysim._utils.types import Floats, Ints
from polysim.errors import PolysimError
from polysim.kernels.sgd.learning_rate import rates_at
from polysim.kernels.sgd.samples import Buffers
from polysim.training.engine.distributed import FULL_MERGE_EVERY, ProcessGroup, TableSynchronizer
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.sgd import CpuStep, DeviceStep, RowLoad, Step
from polysim.training.engine.vocabulary import NOTHING_AFTER_SUBSAMPLING
from polysim.training.loop import training_loop
from polysim.training.options import Options

# The range of the starting weights is this over the root of the vector size. gensim's is narrower, and CBOW gets
# going more slowly from there.
_START_WIDTH = 1.5
_FEWEST_MERGES = 200  # in a run
_LONGEST_UNMERGED = 1_000_000  # words that one rank trains on between merges, at most


class Sampler(Protocol):
    """What a method gives the trainer: its data, cut into spans of some tens of milliseconds of work.

    Attributes:
        unit: What the progress bar counts.
        span_sizes: The size of each span, in that unit.
        epoch_samples: The expected number of samples in an epoch.
        loads: How busy the rows of the input table and of the output table are.
        worst_loss: A loss well above an untrained model's, from which training has diverged.
    """

    unit: str
    span_sizes: Ints
    epoch_samples: float
    loads: tuple[RowLoad, RowLoad]
    worst_loss: float

    def draw(self, span: int, seed: np.uint64, buffers: Buffers) -> Any:
        """Return the samples of one span, as `Samples`, or as `DeviceSamples` if the run is on a device."""


class _Task(NamedTuple):
    """One span to train on, with the seed of its samples and its learning rate."""

    span: int
    seed: np.uint64
    rate: float


@dataclass
class _Position:
    """How far a run has got. A checkpoint needs no random state, since that follows from the seed and the epoch."""

    losses: list[float] = field(default_factory=list)  # the mean loss of each finished epoch
    jobs: int = 0  # the spans of this epoch that are done
    loss: float = 0.0  # the summed loss of those spans
    scores: int = 0  # the number of scores in that sum
    spans: int = 0  # the spans in an epoch, which depend on the device and the number of ranks

    def advance(self, spans: int, loss: float, scores: int) -> None:
        self.jobs += spans
        self.loss += loss
        self.scores += scores


class Trainer:
    """Trains a table of input vectors and a table of output weights on a sampler's samples.

    `inputs` start random and `outputs` at zero. Change them before `train` to start from something else.
    """

    def __init__(self, sampler: Sampler, options: Options, run: Runtime) -> None:
        self._sampler, self._options, self._run = sampler, options, run
        size, epochs, samples = options.vector_size, options.epochs, sampler.epoch_samples
        self._per_thread = threading.local()
        if run.on_device:
            self._step: Step = DeviceStep(sampler.loads, size, run.device, epochs * samples, run.fused)
        else:
            self._step = CpuStep(sampler.loads, size, options.threads, epochs, samples, len(sampler.span_sizes))
        self.inputs, self.outputs = self._step.inputs, self._step.outputs
        self._tables = {"inputs": self.inputs, "outputs": self.outputs}
        random = torch.Generator().manual_seed(options.seed)
        for rows in torch.split(self.inputs, 1 << 16):
            rows.copy_(torch.rand(rows.shape, generator=random).sub_(0.5).mul_(_START_WIDTH / math.sqrt(size)))

    def train(self, digest: Callable[[], str]) -> tuple[Floats, Floats, list[float]]:
        """Return the trained input and output tables, and each epoch's mean loss. `digest` hashes the corpus."""
        run, options = self._run, self._options
        self._position = self._start(functools.cache(digest))
        self._pool = ThreadPoolExecutor(self._step.threads)
        if run.process_group:
            scores = [load.scores for load in self._sampler.loads]
            self._synchronizers = list(map(TableSynchronizer, self._tables.values(), scores))
            self._merges = 0
        losses = self._position.losses
        per_epoch = int(self._sampler.span_sizes.sum())
        done = len(losses) * per_epoch + self._position.jobs * per_epoch // self._position.spans
        progress = Progress("training", self._sampler.unit, options.epochs * per_epoch, verbose=run.verbose, done=done)
        try:
            with training_loop(run.checkpoints, options.threads, progress, distributed=bool(run.process_group)):
                while len(losses) < options.epochs and self._train_epoch(progress):
                    progress.finish_epoch(len(losses), options.epochs, losses[-1])
        finally:
            self._pool.shutdown(cancel_futures=True)
        if not any(losses):
            raise PolysimError(NOTHING_AFTER_SUBSAMPLING)
        has_diverged = losses[-1] > self._sampler.worst_loss  # Weights can blow up and still be finite.
        check_finite(math.inf if has_diverged else 0, options.alpha, self.inputs, self.outputs)
        if run.checkpoints.is_due(is_last=True):
            self._save()
        return self.inputs.cpu().numpy(), self.outputs.cpu().numpy(), losses

    def _save(self) -> None:
        check_finite(self._position.loss, self._options.alpha, self.inputs, self.outputs)
        self._run.checkpoints.save(asdict(self._position), self._tables)

    def _start(self, digest: Callable[[], str]) -> _Position:
        """Restore any checkpoint, give every rank the same tables, and return the position to go on from."""
        group = self._run.process_group
        spans = len(self._sampler.span_sizes)
        shared = str(self._options.recorded() | {"workers": None, "device": self._run.device.type})
        if group and len(set(group.gather((digest(), spans, self.inputs.shape, shared)))) > 1:
            raise PolysimError(
                "The ranks have different corpora or options. Give each the same files, options and kind of device."
            )
        position = _Position(**self._run.checkpoints.restore(digest, self._tables, asdict(_Position())))
        if group:  # Only the first rank keeps checkpoints, so that the machines need not share a disk.
            position = group.gather(position)[0]
            group.copy_from_first([self.inputs, self.outputs])
        # A checkpoint from another device or number of ranks had its epochs cut into another number of spans.
        return replace(position, jobs=position.jobs * spans // (position.spans or spans), spans=spans)

    def _train_epoch(self, progress: Progress) -> bool:
        """Train to the end of the current epoch and return True, or return False if told to stop before then."""
        position, checkpoints, group = self._position, self._run.checkpoints, self._run.process_group
        tasks = self._tasks(len(position.losses))
        while position.jobs < len(tasks):
            if group:
                is_due, is_stopping = self._train_round(group, tasks, progress)
            else:
                position.advance(*self._apply(tasks[position.jobs :], progress.advance, checkpoints.is_due))
                is_stopping, is_due = checkpoints.is_stopping, checkpoints.is_due()
            if is_stopping:
                checkpoints.stop()
            if is_due:
                self._save()
            if is_stopping:
                if group:  # torchrun ends the job when any rank ends, so the others wait until the first has saved.
                    group.gather(None)
                return False
        position.losses.append(position.loss / max(position.scores, 1))
        self._position = _Position(position.losses, spans=position.spans)
        return True

    def _train_round(self, group: ProcessGroup, tasks: list[_Task], progress: Progress) -> tuple[bool, bool]:
        """Do this rank's share of the next tasks, which may be none, and merge the tables with the other ranks.

        Returns whether this rank should save a checkpoint, and whether the run should stop.
        """
        position, checkpoints, options = self._position, self._run.checkpoints, self._options
        sizes = self._sampler.span_sizes
        rank_words = options.epochs * sizes.sum() / group.size
        words = options.merge_every or min(_LONGEST_UNMERGED, rank_words / _FEWEST_MERGES)
        shared = tasks[position.jobs : position.jobs + group.size * max(1, round(words / sizes.mean()))]
        _, loss, scores = self._apply(shared[group.rank :: group.size], lambda words: None, lambda: False)
        reports = group.gather((loss, scores, checkpoints.is_due(), checkpoints.is_stopping))
        losses, all_scores, due, stopping = zip(*reports, strict=True)
        position.advance(len(shared), sum(losses), sum(all_scores))

        self._merges += 1
        is_last = position.jobs == len(tasks) and len(position.losses) + 1 == options.epochs
        is_saving = any(due) or any(stopping)
        effort = shared[0].rate * math.ceil(len(shared) / group.size) * self._sampler.epoch_samples / len(tasks)
        for synchronizer in self._synchronizers:
            synchronizer.merge(effort, whole=is_last or is_saving or self._merges % FULL_MERGE_EVERY == 0)
        progress.advance(int(sizes[[task.span for task in shared]].sum()))
        return is_saving and group.rank == 0 and checkpoints.is_kept, any(stopping)

    def _tasks(self, epoch: int) -> list[_Task]:
        """Return the tasks of an epoch. They are shuffled, so that the end of a sorted corpus does not dominate."""
        random = np.random.default_rng([self._options.seed, epoch])
        spans = random.permutation(len(self._sampler.span_sizes)).tolist()
        seeds = random.integers(2**64, size=len(spans), dtype=np.uint64)
        run_shares = (epoch + np.arange(len(spans)) / len(spans)) / self._options.epochs
        return list(map(_Task, spans, seeds, rates_at(run_shares, self._options.alpha).tolist()))

    def _apply(
        self, tasks: Sequence[_Task], advance: Callable[[int], None], should_pause: Callable[[], bool]
    ) -> tuple[int, float, int]:
        """Do tasks in order on the threads, until `should_pause` is true after at least one of them.

        Returns how many were done, their summed loss, and the number of scores in that sum.
        """
        running: deque[Future[tuple[float, int]]] = deque()
        started = done = scores = 0
        loss = 0.0
        while True:
            while started < min(len(tasks), done + 3 * self._step.threads) and not (started and should_pause()):
                running.append(self._pool.submit(self._train_span, tasks[started]))
                started += 1
            if not running:
                return done, loss, scores
            task_loss, task_scores = running.popleft().result()
            check_finite(task_loss, self._options.alpha)
            advance(int(self._sampler.span_sizes[tasks[done].span]))
            done += 1
            loss += task_loss
            scores += task_scores

    def _train_span(self, task: _Task) -> tuple[float, int]:
        if not hasattr(self._per_thread, "buffers"):
            self._per_thread.buffers = Buffers()
        return self._step.apply(self._sampler.draw(task.span, task.seed, self._per_thread.buffers), task.rate)
