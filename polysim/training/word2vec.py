"""Skip-gram and CBOW: from token ids to a WordModel."""

import math
from dataclasses import asdict, replace

from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import frequent_first, keep_only
from polysim.devices import choose_device
from polysim.embeddings.word_model import WordModel
from polysim.embeddings.words import WordVectors
from polysim.errors import PolysimError
from polysim.kernels import sampling
from polysim.ragged import Ints
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.options import SkipGramOptions
from polysim.training.trainer import Trainer


def train_word2vec(
    corpus: TokenIds, tokenizer: Tokenizer, method: str, options: SkipGramOptions, progress: bool | None
) -> WordModel:
    options = suit_to_size(options, len(corpus.rows.values))
    corpus = keep_only(corpus, frequent_first(corpus, options.min_count or 1, options.max_vocab_size))
    counts = corpus.counts()
    trainer = Trainer(make_sampler(corpus, counts, method, options), counts, options, choose_device(options.device))
    losses = trainer.run(progress)
    vectors, output_weights = trainer.results()
    words = WordVectors(corpus.tokens, vectors, counts, tokenizer)
    recorded = {"method": method} | asdict(options)
    return WordModel(words, tokenizer, recorded, losses, output_weights, recorded.pop("pooling"))


def suit_to_size(options: SkipGramOptions, tokens: int) -> SkipGramOptions:
    """Fill in what was left open. A small corpus keeps its rare words and gets more passes."""
    tokens = max(tokens, 1)
    return replace(
        options,
        min_count=options.min_count or (5 if tokens >= 1_000_000 else 2 if tokens >= 50_000 else 1),
        sample=max(1e-4, 10 / tokens) if options.sample is None else options.sample,
        epochs=options.epochs or min(100, max(5, round(5 * math.sqrt(5_000_000 / tokens)))),
    )


def make_sampler(corpus: TokenIds, counts: Ints, method: str, options: SkipGramOptions) -> sampling.Sampler:
    longest = int(corpus.rows.lengths.max())
    if longest < 2 or len(corpus.tokens) < 2:
        raise PolysimError(
            "No text has two different words to learn from. Put a sentence on each line, check that the "
            "tokenizer splits it (`polysim tokenize`), or lower min_count."
        )
    return sampling.Sampler(
        ids=corpus.rows.values,
        text_offsets=corpus.rows.offsets,
        keep_below=sampling.to_thresholds(sampling.keep_probabilities(counts, options.sample or 0)),
        noise=sampling.alias_table(sampling.noise_probabilities(counts)),
        window=options.window,
        negative=options.negative,
        one_bag=method == "cbow",
    )
