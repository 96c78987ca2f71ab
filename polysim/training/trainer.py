"""The training loop: torch holds the tables, and short spans of the corpus update them."""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from polysim.devices import check_finite
from polysim.errors import PolysimError
from polysim.kernels import sampling
from polysim.progress import Progress
from polysim.ragged import Floats, Ints
from polysim.training.options import SkipGramOptions
from polysim.training.steps import CpuStep, PlainStep, Step, Traffic

_SPAN_ROWS = 1 << 20  # rows that the samples of a span may name: some tens of milliseconds of work
_FEWEST_SPANS = 200  # in a run, so that the rate falls smoothly
_MEASURED_SAMPLES = 100_000  # of an epoch, for its loss
_STEADY = 0.2  # of a run, before the rate starts to fall
_FINAL_RATE = 1e-4  # as a share of the first
_START_WIDTH = 1.5  # over the root of the size; wider than gensim's, which gets CBOW going sooner


class _Span(NamedTuple):
    start: int
    stop: int
    text: int
    seed: np.uint64
    rate: float


class Trainer:
    """Uses the Numba kernel on a CPU, and the plain-torch step elsewhere or if `plain`."""

    def __init__(
        self,
        sampler: sampling.Sampler,
        counts: Ints,
        options: SkipGramOptions,
        device: torch.device,
        plain: bool = False,
    ) -> None:
        self._sampler, self._options = sampler, options
        self._epochs = options.epochs or 1
        self._edges = self._cut_into_spans()
        self._per_thread = threading.local()

        traffic, size = self._expect_traffic(counts), options.vector_size
        if plain or device.type != "cpu":
            self._step: Step = PlainStep(traffic, size, device, options.alpha)
        else:
            self._step = CpuStep(traffic, size, options.threads, 1 + len(sampler.ids) // _MEASURED_SAMPLES)
        start = torch.rand(len(counts), size, generator=torch.Generator().manual_seed(options.seed))
        self._step.inputs.copy_(start.sub_(0.5).mul_(_START_WIDTH / math.sqrt(size)))

    def run(self, shown: bool | None) -> list[float]:
        """Train, and return the mean loss of each epoch."""
        losses = []
        pool = ThreadPoolExecutor(self._step.threads)
        try:
            with Progress("training", "words", self._epochs * len(self._sampler.ids), shown=shown) as progress:
                for epoch in range(self._epochs):
                    losses.append(self._run_epoch(epoch, pool, progress))
                    progress.finish_epoch(epoch + 1, self._epochs, losses[-1])
        finally:
            pool.shutdown(cancel_futures=True)
        if not any(losses):
            raise PolysimError("Subsampling left no two words together. Raise sample, or set it to 0.")
        # Numbers can blow up and stay finite. An untrained model's loss is ln 2 for each output.
        blown_up = losses[-1] > 2 * (1 + self._sampler.negative)
        check_finite(math.inf if blown_up else 0, self._options.alpha, self._step.inputs, self._step.outputs)
        return losses

    def results(self) -> tuple[Floats, Floats]:
        """The word vectors and the output weights."""
        return self._step.inputs.cpu().contiguous().numpy(), self._step.outputs.cpu().contiguous().numpy()

    def _run_epoch(self, epoch: int, pool: ThreadPoolExecutor, progress: Progress) -> float:
        loss, bags = 0.0, 0
        for words, span_loss, span_bags in pool.map(self._train_span, self._spans(epoch)):
            loss, bags = loss + span_loss, bags + span_bags
            check_finite(loss, self._options.alpha)
            progress.advance(words)
        return loss / max(bags, 1)

    def _cut_into_spans(self) -> Ints:
        """Spans are of even size whatever the lines are, and end with a line wherever one ends nearby."""
        sampler, words = self._sampler, len(self._sampler.ids)
        rows_each = 2 * sampler.window + 1 + sampler.negative
        size = max(256, min(_SPAN_ROWS // rows_each, words * self._epochs // _FEWEST_SPANS))
        even = np.arange(size, words, size)
        line_ends = sampler.text_offsets[np.searchsorted(sampler.text_offsets, even)]
        return np.unique(np.concatenate([[0, words], np.where(line_ends - even < size // 2, line_ends, even)]))

    def _spans(self, epoch: int) -> Iterator[_Span]:
        """Shuffled, so that the end of a sorted corpus does not have the last word."""
        random = np.random.default_rng([self._options.seed, epoch])
        order = random.permutation(len(self._edges) - 1)
        seeds = random.integers(2**64, size=len(order), dtype=np.uint64)
        starts, stops = self._edges[order], self._edges[order + 1]
        texts = np.searchsorted(self._sampler.text_offsets, starts, side="right") - 1
        done = (epoch + np.arange(len(order)) / len(order)) / self._epochs
        rates = self._options.alpha * np.clip((1 - done) / (1 - _STEADY), _FINAL_RATE, 1)
        return map(_Span, starts.tolist(), stops.tolist(), texts.tolist(), seeds, rates.tolist())

    def _train_span(self, span: _Span) -> tuple[int, float, int]:
        if not hasattr(self._per_thread, "samples"):
            self._per_thread.samples = sampling.room_for(self._sampler, int(np.diff(self._edges).max()))
        samples = self._per_thread.samples
        count = sampling.draw(self._sampler, span.start, span.stop, span.text, span.seed, samples)
        return span.stop - span.start, *self._step.apply(samples, count, span.rate)

    def _expect_traffic(self, counts: Ints) -> Traffic:
        sampler = self._sampler
        kept = counts * sampling.keep_probabilities(counts, self._options.sample or 0)
        shares, context = kept / kept.sum(), sampler.window + 1
        outputs = shares + sampler.negative * sampling.noise_probabilities(counts)
        return Traffic(
            input_scores=shares * (1 if sampler.one_bag else context) * (1 + sampler.negative),
            output_scores=outputs * (1 if sampler.one_bag else context),
            occurrences=counts * float(self._epochs),
            span_samples=kept.sum() / (len(self._edges) - 1),
        )
