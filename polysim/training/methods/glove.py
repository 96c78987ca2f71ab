"""GloVe (Pennington, Socher and Manning, 2014) on the shared update step, with its counts in temporary files."""

import math
import tempfile

import numpy as np

from polysim._utils.progress import Progress
from polysim._utils.temporary_arrays import reporting_no_room
from polysim._utils.types import Ints
from polysim.corpus.sparse_counts import cooccurrence_bands, distance_weights
from polysim.kernels.sampling.cooccurrences import (
    BLOCK,
    LONGEST_SAMPLE,
    Cooccurrences,
    draw_cooccurrences,
    fit_biases,
    thresholds_for,
)
from polysim.kernels.sampling.device import DeviceCooccurrences, generator
from polysim.kernels.sampling.windows import keep_probabilities
from polysim.kernels.sgd.samples import Buffers, DeviceSamples, Samples
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.training.engine import runtime
from polysim.training.engine.sgd import RowLoad
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.job import Job
from polysim.training.options import Options

_SPAN_CELLS, _DEVICE_SPAN_CELLS = 1 << 20, 1 << 24
_BIAS_SWEEPS = 3
# GloVe ignores pairs that never meet. Where most counts are 1, the biases would leave the vectors nothing to learn,
# so this much of each log count is kept from the biases.
_RESERVED_LOG_COUNT = 0.4
_CURVATURE = 4  # the curvature of a squared error, relative to that of the logistic loss


def train_glove(job: Job[WordModel], vocabulary: Vocabulary) -> WordModel:
    """Train GloVe. A word's vector is the sum of its two rows, less the mean over the subsampled text."""
    options = job.options
    with runtime.running(job) as run:
        trainer = Trainer(CooccurrenceSampler(_count(vocabulary, options, job.verbose), options, run), options, run)
        inputs, outputs, losses = trainer.train(vocabulary.digest)
    vectors = inputs + outputs
    kept = vocabulary.counts * keep_probabilities(vocabulary.counts, options.sample)
    vectors -= (kept / kept.sum()).astype(np.float32) @ vectors
    words = WordVectors(vocabulary.words, vectors, vocabulary.counts, job.tokenizer)
    return WordModel(words, job.tokenizer, options.recorded(), losses, pooling=options.pooling)


class CooccurrenceSampler:
    """Fits the biases, and then draws cells of the co-occurrence matrix by their weights.

    A span is every n-th block of cells, so that each span is a cross-section of the whole matrix.
    """

    unit = "pairs"
    worst_loss = 100.0

    def __init__(self, cells: Cooccurrences, options: Options, run: runtime.Runtime) -> None:
        self._cells, self._device = cells, run.device
        draws = np.zeros(len(cells.biases))  # how often each word is expected to be drawn in an epoch
        for _ in range(_BIAS_SWEEPS):
            fit_biases(cells, options.x_max, draws)
        cells.biases[:] -= _RESERVED_LOG_COUNT / 2
        self._on_device = DeviceCooccurrences(cells, run.device) if run.on_device else None
        size = len(cells.logs)
        self._starts = np.arange(0, size, BLOCK)
        self._rows = cells.row_offsets.searchsorted(self._starts, "right") - 1
        longest = _DEVICE_SPAN_CELLS if run.on_device else _SPAN_CELLS
        fewest_spans = math.ceil(max(size / longest, run.fewest_spans(options.threads) / options.epochs))
        block_spans = np.arange(len(self._starts)) % fewest_spans
        self.span_sizes: Ints = np.bincount(block_spans, np.diff(self._starts, append=size)).astype(np.int64)
        self.epoch_samples = float(draws.sum()) / (1 if run.on_device else LONGEST_SAMPLE)
        load = RowLoad(_CURVATURE * draws / self.epoch_samples, draws)
        self.loads = load, load

    def draw(self, span: int, seed: np.uint64, buffers: Buffers) -> Samples | DeviceSamples:
        if self._on_device:
            return self._on_device.draw(self._starts[span :: len(self.span_sizes)], generator(seed, self._device))
        blocks = np.random.default_rng(seed).permutation(np.arange(span, len(self._starts), len(self.span_sizes)))
        most = len(blocks) * BLOCK + 1
        inputs, outputs, offsets = (buffers.take(name, most) for name in ("inputs", "outputs", "offsets"))
        labels = buffers.take("labels", most, np.float32)
        count = draw_cooccurrences(
            self._cells, self._starts[blocks], self._rows[blocks], seed, inputs, outputs, labels, offsets
        )
        one_each = buffers.one_each(count)
        end = offsets[count]
        return Samples(inputs[:count], one_each, one_each, outputs[:end], labels[:end], offsets[: count + 1], True)


def _count(vocabulary: Vocabulary, options: Options, verbose: bool | None) -> Cooccurrences:
    """Count co-occurrences into temporary files, and return the sparse matrix of their logarithms, memory-mapped."""
    words = len(vocabulary.words)
    lengths = []
    texts = vocabulary.subsampled_texts(options.sample, options.seed)
    with (
        reporting_no_room(),
        tempfile.TemporaryFile() as logs,
        tempfile.TemporaryFile() as columns,
        Progress("counting", "words", words, verbose=verbose) as progress,
    ):
        for band in cooccurrence_bands(texts, words, distance_weights(options.window)):
            logs.write(np.log(band.data).data)
            columns.write(band.indices.astype(np.int32, copy=False).data)
            lengths.append(np.diff(band.indptr))
            progress.advance(band.shape[0])
        logs.flush()
        columns.flush()
        return Cooccurrences(
            logs=np.asarray(np.memmap(logs, np.float32)),
            columns=np.asarray(np.memmap(columns, np.int32)),
            row_offsets=np.concatenate([[0], *lengths]).cumsum(),
            biases=np.zeros(words, np.float32),
            thresholds=thresholds_for(options.x_max),
        )
