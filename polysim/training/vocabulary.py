"""The words that a run trains: those of the corpus, and those of a model that it goes on from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import frequent_first, keep_only, ranked
from polysim.embeddings.words import WordVectors
from polysim.errors import PolysimError
from polysim.kernels.windows import keep_probabilities
from polysim.ragged import Floats, Ints, Ragged
from polysim.training.options import WindowOptions, WordOptions, thinned_away


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # most frequent first
    counts: Ints  # in this corpus and the earlier ones together
    texts: Ragged
    known_rows: Ints  # where each word of the earlier model now is

    @classmethod
    def of(cls, corpus: TokenIds, options: WordOptions, known: WordVectors | None = None) -> Self:
        """Every known word stays. `min_count` and `max_vocab_size` choose among the new ones."""
        min_count, most = options.min_count or 1, options.max_vocab_size
        if known is None:
            corpus = keep_only(corpus, frequent_first(corpus, min_count, most))
            return cls(corpus.tokens, corpus.counts(), corpus.rows, np.zeros(0, np.int64))
        numbers, seen = corpus.numbers_in(known.index), corpus.counts()
        new = ranked(np.where(numbers < 0, seen, 0), min_count)[: most and max(0, most - len(known))]
        numbers[new] = len(known) + np.arange(len(new))
        joined = TokenIds(known.keys + [corpus.tokens[token] for token in new.tolist()], corpus.rows.renumber(numbers))
        counts = joined.counts() + np.pad(known.counts, (0, len(new)))
        order = ranked(counts, 0)
        joined = keep_only(joined, order)
        return cls(joined.tokens, counts[order], joined.rows, order.argsort()[: len(known)])

    def check_has_neighbours(self, fewest: int = 2) -> None:
        if len(self.words) < 2 or self.texts.lengths.max() < fewest:
            raise PolysimError(
                "No text has two different words to learn from. Put a sentence on each line, check that the "
                "tokenizer splits it (`polysim tokenize`), or lower min_count."
            )

    def thinned_texts(self, sample: float, seed: int) -> Ragged:
        """Subsampled once, for the methods that count."""
        keep = keep_probabilities(self.counts, sample).astype(np.float32)[self.texts.values]
        kept = np.random.default_rng(seed).random(len(keep), np.float32) < keep
        thinned = Ragged(np.where(kept, self.texts.values, -1), self.texts.offsets).drop_negative()
        if thinned.lengths.max() < 2:
            raise thinned_away()
        return thinned

    def kept_outputs(self, weights: Floats, earlier: dict[str, Any], options: WindowOptions) -> tuple[Ints, Floats]:
        """The output rows that carry over, and their weights. New counts make a new tree, whose rows start afresh."""
        known = len(self.known_rows)
        kept = known if options.negative and earlier.get("negative") and len(weights) >= known else 0
        return self.known_rows[:kept], weights[:kept].reshape(kept, options.vector_size)
