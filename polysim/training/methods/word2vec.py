"""Skip-gram and CBOW, with or without subwords: from token ids to a WordModel."""

from dataclasses import replace

import numpy as np

from polysim._utils.devices import put_rows
from polysim._utils.types import Ints
from polysim.languages import main_script
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.engine.window_sampler import Layout, window_sampler
from polysim.training.methods.subwords import SubwordRows
from polysim.training.options import CbowOptions, SkipGramOptions

_SCRIPT_SAMPLE = 2000  # tokens
_SUBWORD_SHARE = 0.1  # of the text in Japanese or Korean, from which subwords are the default


def train_word2vec(
    vocabulary: Vocabulary, tokenizer: Tokenizer, options: SkipGramOptions, start: WordModel | None, run: Runtime
) -> WordModel:
    known = start.words if start else None
    if options.subwords is None:
        options = replace(options, subwords=_is_inflected(vocabulary.words, vocabulary.texts.values))
    subword_rows = SubwordRows(vocabulary, options, known) if options.subwords else None

    layout: Layout = "mean" if isinstance(options, CbowOptions) else "centre" if subword_rows else "each"
    spellings = subword_rows.spellings if subword_rows else None
    sampler = window_sampler(vocabulary, options, layout, run, spellings=spellings)
    trainer = Trainer(sampler, options, run)
    if subword_rows:
        subword_rows.start(trainer.inputs)
    elif known:
        put_rows(trainer.inputs, vocabulary.known_rows, known.vectors)
    if start:
        put_rows(trainer.outputs, *vocabulary.kept_outputs(start.output_weights, start.options, options))
    losses = trainer.train(vocabulary.digest)

    inputs, outputs = trainer.results()
    vectors, subwords = subword_rows.finish(inputs) if subword_rows else (inputs, None)
    words = WordVectors(vocabulary.words, np.ascontiguousarray(vectors), vocabulary.counts, tokenizer, subwords)
    return WordModel(words, tokenizer, options.recorded(), losses, np.ascontiguousarray(outputs), options.pooling)


def _is_inflected(words: list[str], ids: Ints) -> bool:
    """Whether enough of the text is Japanese or Korean, whose words have too many forms to learn one by one."""
    sampled = ids[np.linspace(0, len(ids) - 1, _SCRIPT_SAMPLE).astype(np.int64)].tolist()
    return sum(main_script(words[word]) in ("japanese", "hangul") for word in sampled) >= _SUBWORD_SHARE * len(sampled)
