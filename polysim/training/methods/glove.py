"""GloVe (Pennington, Socher and Manning, 2014) on the shared update step, with its counts in temporary files."""

import tempfile

import numpy as np

from polysim._utils.progress import Progress
from polysim._utils.temporary_arrays import reporting_no_room
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import cooccurrence_bands, nearness
from polysim.kernels.sampling.cooccurrences import (
    BLOCK,
    LONGEST_SAMPLE,
    Cooccurrences,
    bars_for,
    draw_cooccurrences,
    fit_biases,
)
from polysim.kernels.sampling.device import DeviceCooccurrences, generator
from polysim.kernels.sampling.windows import keep_probabilities
from polysim.kernels.sgd.samples import Buffers, DeviceSamples, Samples
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.sgd import RowLoad
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.options import GloveOptions

_SPAN_CELLS, _DEVICE_SPAN_CELLS = 1 << 20, 1 << 24
_BIAS_SWEEPS = 3
# GloVe ignores pairs that never meet. Where most counts are 1, the biases would leave the vectors nothing to learn.
_MEETING = 0.4  # of each logarithm, kept from the biases
_CURVATURE = 4  # of a squared error, against that of the logistic loss


def train_glove(vocabulary: Vocabulary, tokenizer: Tokenizer, options: GloveOptions, run: Runtime) -> WordModel:
    trainer = Trainer(CooccurrenceSampler(_count(vocabulary, options, run.verbose), options, run), options, run)
    losses = trainer.train(vocabulary.digest)
    inputs, outputs = trainer.results()
    vectors = inputs + outputs
    vectors -= _thinned_shares(vocabulary, options) @ vectors
    words = WordVectors(vocabulary.words, vectors, vocabulary.counts, tokenizer)
    return WordModel(words, tokenizer, options.recorded(), losses, pooling=options.pooling)


class CooccurrenceSampler:
    """A span is every n-th block of cells, so that each is a cross-section of them all."""

    unit = "pairs"
    worst_loss = 100.0

    def __init__(self, cells: Cooccurrences, options: GloveOptions, run: Runtime) -> None:
        self._cells, draws = cells, np.zeros(len(cells.biases))
        for _ in range(_BIAS_SWEEPS):
            fit_biases(self._cells, options.x_max or 1.0, draws)
        self._cells.biases[:] -= _MEETING / 2
        size = len(self._cells.logs)
        self._starts = np.arange(0, size, BLOCK)
        self._rows = self._cells.row_offsets.searchsorted(self._starts, "right") - 1
        longest = _DEVICE_SPAN_CELLS if run.on_device else _SPAN_CELLS
        spans = min(
            len(self._starts), max(-(-size // longest), -(-run.fewest_spans(options.threads) // (options.epochs or 1)))
        )
        self._device, self._on_device = run.device, DeviceCooccurrences(cells, run.device) if run.on_device else None
        self.span_sizes: Ints = np.bincount(
            np.arange(len(self._starts)) % spans, np.diff(self._starts, append=size)
        ).astype(np.int64)
        self.epoch_samples = float(draws.sum()) / (1 if run.on_device else LONGEST_SAMPLE)
        busy = RowLoad(_CURVATURE * draws / self.epoch_samples, draws)
        self.loads = busy, busy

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
        one_each, end = buffers.one_each(count), offsets[count]
        return Samples(inputs[:count], one_each, one_each, outputs[:end], labels[:end], offsets[: count + 1], True)


def _count(vocabulary: Vocabulary, options: GloveOptions, verbose: bool | None) -> Cooccurrences:
    words, lengths = len(vocabulary.words), []
    texts = vocabulary.thinned_texts(options.sample or 0, options.seed)
    with (
        reporting_no_room(),
        tempfile.TemporaryFile() as logs,
        tempfile.TemporaryFile() as columns,
        Progress("counting", "words", words, verbose=verbose) as progress,
    ):
        for band in cooccurrence_bands(texts, words, nearness(options.window)):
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
            bars=bars_for(options.x_max or 1.0),
        )


def _thinned_shares(vocabulary: Vocabulary, options: GloveOptions) -> Floats:
    kept = vocabulary.counts * keep_probabilities(vocabulary.counts, options.sample or 0)
    return (kept / kept.sum()).astype(np.float32)  # type: ignore[no-any-return]
