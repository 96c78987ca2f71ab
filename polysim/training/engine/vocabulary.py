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
from polysim.training.options import WindowOptions, WordOptions, thinned_away

_CHUNK = 1 << 20  # tokens


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # most frequent first
    counts: Ints  # in this corpus and the earlier ones together
    texts: Ragged
    known_rows: Ints  # where each word of the earlier model now is

    @classmethod
    def of(cls, token_cache: TokenCache, options: WordOptions, known: WordVectors | None = None) -> Self:
        """Every known word stays. `min_count` and `max_vocab_size` choose among the new ones."""
        words, earlier, index = (known.keys, known.counts, known.index) if known else ([], np.zeros(0, np.int64), {})
        room = options.max_vocab_size and max(0, options.max_vocab_size - len(words))
        of_known, new = token_cache.tally(options.min_count or 1, room, index)
        seen = np.array([*(of_known.get(word, 0) for word in words), *new.values()], np.int64)
        counts, words = seen + np.pad(earlier, (0, len(new))), [*words, *new]
        order = ranked(counts, 0)
        words = [words[at] for at in order.tolist()]
        texts = token_cache.numbered(dict(zip(words, range(len(words)), strict=True)), int(seen.sum()))
        return cls(words, counts[order], texts, order.argsort()[: len(earlier)])

    def check_has_neighbours(self, fewest: int = 2) -> None:
        if len(self.words) < 2 or self.texts.longest() < fewest:
            raise PolysimError(
                "No text has two different words to learn from. Put a sentence on each line, check that the "
                "tokenizer splits it (`polysim tokenize`), or lower min_count."
            )

    def thinned_texts(self, sample: float, seed: int) -> Ragged:
        """Subsampled once, for the methods that count."""
        keep, random = keep_probabilities(self.counts, sample).astype(np.float32), np.random.default_rng(seed)
        ids, offsets = self.texts.values, self.texts.offsets
        kept_ids, kept_offsets, filled = scratch_array(len(ids), np.int32), scratch_array(len(offsets), np.int64), 0
        for start in range(0, len(ids), _CHUNK):
            chunk = ids[start : start + _CHUNK]
            kept = np.flatnonzero(random.random(len(chunk), np.float32) < keep[chunk])
            ending = slice(*offsets.searchsorted([start, start + len(chunk)], "right"))
            kept_offsets[ending] = filled + kept.searchsorted(offsets[ending] - start)
            kept_ids[filled : filled + len(kept)] = chunk[kept]
            filled += len(kept)
        thinned = Ragged(kept_ids[:filled], kept_offsets)
        if thinned.longest() < 2:
            raise thinned_away()
        return thinned

    def digest(self, *more: Any) -> str:
        return digest(self.words, self.counts, self.texts.values, self.texts.offsets, *more)

    def kept_outputs(self, weights: Floats, earlier: dict[str, Any], options: WindowOptions) -> tuple[Ints, Floats]:
        """The output rows that carry over, and their weights. New counts make a new tree, whose rows start afresh."""
        known = len(self.known_rows)
        kept = known if options.negative and earlier.get("negative") and len(weights) >= known else 0
        return self.known_rows[:kept], weights[:kept].reshape(kept, options.vector_size)
