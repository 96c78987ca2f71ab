"""The input table of a run with subwords: a row for each word, and for each n-gram that words share."""

import numpy as np
import torch
from scipy.sparse import csr_array

from polysim._utils.devices import put_rows
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats
from polysim.corpus.vocabulary import ranked
from polysim.errors import PolysimError
from polysim.models.word.subwords import Ngrams, Subwords
from polysim.models.word.word_vectors import WordVectors
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.options import Options


class SubwordRows:
    """Numbers the rows of words and n-grams, the busiest first. A word's vector is the mean of its `spellings`."""

    def __init__(self, vocabulary: Vocabulary, options: Options, known: WordVectors | None) -> None:
        self._vocabulary, self._known = vocabulary, known
        no_vectors = np.zeros((0, options.vector_size), np.float32)
        no_subwords = Subwords(Ngrams(options.min_n, options.max_n), np.zeros(0, np.int64), no_vectors)
        self._earlier = known.subwords if known and known.subwords else no_subwords
        ngrams = self._earlier.ngrams
        if (ngrams.min_n, ngrams.max_n) != (options.min_n, options.max_n):
            lengths = f"min_n={ngrams.min_n} and max_n={ngrams.max_n}"
            raise PolysimError(f"The model given as init has {lengths}. Leave them out.")

        words = len(vocabulary.words)
        keys = ngrams.keys(vocabulary.words)
        distinct, places, uses = np.unique(keys.values, return_inverse=True, return_counts=True)
        # An n-gram of just one word would only repeat that word's own row.
        kept = (uses > 1) | np.isin(distinct, self._earlier.keys)
        self._keys = distinct[kept]
        numbers = np.where(kept, words + kept.cumsum() - 1, -1)[places]
        with_own = np.insert(numbers, keys.offsets[:-1], np.arange(words))
        spellings = Ragged.from_lengths(with_own, keys.lengths + 1).drop_negative()
        loads = np.bincount(spellings.values, vocabulary.counts.repeat(spellings.lengths))
        rows = np.empty(len(loads), np.int32)
        rows[ranked(loads, 0)] = np.arange(len(loads))
        self.spellings = spellings.renumber(rows)
        self._word_rows, self._ngram_rows = rows[:words], rows[words:]

    def start(self, inputs: torch.Tensor) -> None:
        """Set the rows so that each known word has the vector that it had, and a new one that of its n-grams."""
        if self._known is None:
            return
        table = np.zeros(inputs.shape, np.float32)
        _, now, before = np.intersect1d(self._keys, self._earlier.keys, assume_unique=True, return_indices=True)
        table[self._ngram_rows[now]] = self._earlier.vectors[before]
        known_rows = self._vocabulary.known_rows
        missing = self._known.vectors - self._means(table)[known_rows]
        table[self._word_rows] = inputs.cpu().numpy()[self._word_rows]
        table[self._word_rows[known_rows]] = missing * self.spellings.lengths[known_rows, None]
        put_rows(inputs, np.arange(len(table)), table)

    def finish(self, table: Floats) -> tuple[Floats, Subwords]:
        """Return the vectors of the words, and the n-grams from which any other word can be built."""
        earlier, keys, vectors = self._earlier, self._keys, table[self._ngram_rows]
        if len(earlier.keys):  # The earlier model's n-grams are kept, even those that no word of this run has.
            keys, trained = np.union1d(earlier.keys, self._keys), vectors
            vectors = np.empty((len(keys), table.shape[1]), np.float32)
            vectors[keys.searchsorted(earlier.keys)] = earlier.vectors
            vectors[keys.searchsorted(self._keys)] = trained
        return self._means(table), Subwords(earlier.ngrams, keys, vectors)

    def _means(self, table: Floats) -> Floats:
        """Return, for each word, the mean of the rows that spell it."""
        rows = self.spellings
        shares = (1 / rows.lengths).astype(np.float32).repeat(rows.lengths)
        return csr_array((shares, rows.values, rows.offsets), shape=(len(rows), len(table))) @ table  # type: ignore[no-any-return]
