"""The words that a run trains: those of the corpus, and those of a model that it goes on from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.temporary_arrays import scratch_array
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_cache import TokenCache
from polysim.corpus.vocabulary import ranked
from polysim.errors import PolysimError
from polysim.kernels.sampling.windows import keep_probabilities
from polysim.models.word.word_vectors import WordVectors
from polysim.training.checkpoints import digest
from polysim.training.options import Options

_CHUNK = 1 << 20  # tokens that are subsampled at a time
NOTHING_AFTER_SUBSAMPLING = "Subsampling left no two words together. Raise sample, or set it to 0."


@dataclass(frozen=True)
class Vocabulary:
    """The words of a run, and its corpus as their ids.

    Attributes:
        words: The words, the most frequent first.
        counts: How often each occurs, in this corpus and those of an earlier model together.
        texts: The ids of the words of each text.
        known_rows: The id that each word of the earlier model now has.
    """

    words: list[str]
    counts: Ints
    texts: Ragged
    known_rows: Ints

    @classmethod
    def of(cls, token_cache: TokenCache, options: Options, known: WordVectors | None = None) -> Self:
        """Keep every word of `known`, and choose among the new ones by `min_count` and `max_vocab_size`."""
        words = known.keys if known else []
        earlier = known.counts if known else np.zeros(0, np.int64)
        room = None if options.max_vocab_size is None else max(0, options.max_vocab_size - len(words))
        known_counts, new = token_cache.tally(options.min_count, room, known.index if known else {})
        seen = np.array([*(known_counts.get(word, 0) for word in words), *new.values()], np.int64)
        counts = seen + np.pad(earlier, (0, len(new)))
        words = [*words, *new]
        order = ranked(counts, 0)
        words = [words[at] for at in order.tolist()]
        texts = token_cache.numbered(dict(zip(words, range(len(words)), strict=True)), int(seen.sum()))
        return cls(words, counts[order], texts, order.argsort()[: len(earlier)])

    def check_has_neighbours(self, fewest: int) -> None:
        """Raise a PolysimError unless there are two different words, and a text of at least `fewest` words."""
        if len(self.words) < 2 or self.texts.longest() < fewest:
            raise PolysimError(
                "No text has two different words to learn from. Put a sentence on each line, check that the "
                "tokenizer splits it (`polysim tokenize`), or lower min_count."
            )

    def subsampled_texts(self, sample: float, seed: int) -> Ragged:
        """Return the texts with frequent words subsampled, for the methods that count co-occurrences only once."""
        keep = keep_probabilities(self.counts, sample).astype(np.float32)
        random = np.random.default_rng(seed)
        ids, offsets = self.texts.values, self.texts.offsets
        kept_ids, kept_offsets = scratch_array(len(ids), np.int32), scratch_array(len(offsets), np.int64)
        filled = 0
        for start in range(0, len(ids), _CHUNK):
            chunk = ids[start : start + _CHUNK]
            kept = np.flatnonzero(random.random(len(chunk), np.float32) < keep[chunk])
            ending = slice(*offsets.searchsorted([start, start + len(chunk)], "right"))
            kept_offsets[ending] = filled + kept.searchsorted(offsets[ending] - start)
            kept_ids[filled : filled + len(kept)] = chunk[kept]
            filled += len(kept)
        subsampled = Ragged(kept_ids[:filled], kept_offsets)
        if subsampled.longest() < 2:
            raise PolysimError(NOTHING_AFTER_SUBSAMPLING)
        return subsampled

    def digest(self, *more: Any) -> str:
        """Return a hash that tells this corpus, with any `more` arrays, from every other."""
        return digest(self.words, self.counts, self.texts.values, self.texts.offsets, *more)

    def kept_outputs(self, weights: Floats, earlier: dict[str, Any], options: Options) -> tuple[Ints, Floats]:
        """Return the output rows that carry over from a model with the `earlier` options, and their weights.

        Only those of negative sampling do. New counts make a new Huffman tree, so its rows start afresh.
        """
        known = len(self.known_rows)
        kept = known if options.negative and earlier.get("negative") and len(weights) >= known else 0
        return self.known_rows[:kept], weights[:kept].reshape(kept, options.vector_size)
