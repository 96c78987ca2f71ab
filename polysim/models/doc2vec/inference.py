"""Infers doc2vec's vectors for a batch of texts, on all cores."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from queue import SimpleQueue
from typing import Any

import numpy as np

from polysim._utils.cores import available_cores
from polysim._utils.memory import aligned_zeros
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.kernels import doc2vec_inference
from polysim.kernels.rng import to_thresholds
from polysim.kernels.sampling.targets import Targets
from polysim.kernels.sampling.windows import Windows, keep_probabilities
from polysim.kernels.sgd.cpu import padded_width
from polysim.kernels.sgd.learning_rate import rates_at
from polysim.models.word.word_vectors import WordVectors

_JOB_WORDS = 200_000  # a thread's job has this many words times epochs, which take some tens of milliseconds


class DocumentInference:
    """Infers vectors for new documents with a trained model's weights.

    It keeps padded copies of the tables, as the kernel needs them. The input table has a spare row for each thread,
    in which that thread learns one document's vector at a time.
    """

    def __init__(self, words: WordVectors, output_weights: Floats, options: dict[str, Any]) -> None:
        self._size = output_weights.shape[1]
        self._alpha = options["alpha"]
        self._threads = available_cores()
        self._window = options["window"] if options["method"] == "pv-dm" else 0
        self._keep_below = to_thresholds(keep_probabilities(words.counts, options["sample"]))
        self._targets = Targets.of(words.counts, options["negative"], bool(options["hs"]))
        self._tables = self._padded(words.vectors, self._threads), self._padded(output_weights, 0)
        self._spare_rows: SimpleQueue[int] = SimpleQueue()
        for row in range(len(words), len(words) + self._threads):
            self._spare_rows.put(row)

    def infer(self, texts: Ragged, epochs: int) -> Floats:
        """Return a vector for each text of word ids, after `epochs` passes over it.

        Subsampling may drop all of a short text of very common words in every pass. That is inferred again without it.
        """
        rates = rates_at(np.arange(epochs) / epochs, self._alpha)
        vectors = self._infer_all(texts, rates, self._keep_below)
        if len(emptied := np.flatnonzero(~vectors.any(axis=1) & (texts.lengths > 0))):
            vectors[emptied] = self._infer_all(texts.take(emptied), rates, np.full_like(self._keep_below, 2**32 - 1))
        return vectors

    def _infer_all(self, texts: Ragged, rates: Floats, keep_below: Ints) -> Floats:
        vectors = np.zeros((len(texts), self._size), np.float32)

        def run(span: tuple[int, int]) -> None:
            part = texts.slice(*span)
            spare = self._spare_rows.get()
            try:
                ids, offsets, window = part.values, part.offsets, self._window
                tags = Ragged.one_each(np.full(len(part), spare, np.int32))
                windows = Windows(ids, offsets, keep_below, tags.values, tags.offsets, window, longest=2 * window + 1)
                doc2vec_inference.infer(windows, self._targets, self._tables, rates, vectors[slice(*span)])
            finally:
                self._spare_rows.put(spare)

        starts = texts.offsets.searchsorted(np.arange(0, len(texts.values), max(1, _JOB_WORDS // len(rates))))
        spans = list(pairwise(np.union1d(starts, [len(texts)]).tolist()))
        if len(spans) == 1:
            run(spans[0])
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(run, spans))
        return vectors

    def _padded(self, table: Floats, spare_rows: int) -> Floats:
        """Copy a table into cache-aligned rows, with `spare_rows` rows of zeros at the end."""
        rows, width = len(table) + spare_rows, padded_width(self._size)
        padded = aligned_zeros(rows * width).reshape(rows, width)
        padded[: len(table), : table.shape[1]] = table
        return padded
