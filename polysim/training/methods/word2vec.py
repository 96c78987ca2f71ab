"""Skip-gram and CBOW, with or without subwords: from token ids to a WordModel."""

import numpy as np

from polysim._utils.devices import put_rows
from polysim._utils.types import Ints
from polysim.languages import CJK_SCRIPTS, main_script
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.training.engine import runtime
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.engine.window_sampler import Layout, window_sampler
from polysim.training.job import Job
from polysim.training.methods.subwords import SubwordRows

_SCRIPT_SAMPLE = 2000  # tokens that are looked at to tell the script of a corpus
_SUBWORD_SHARE = 0.1  # the share of Japanese or Korean text from which subwords are the default


def train_word2vec(job: Job[WordModel], vocabulary: Vocabulary) -> WordModel:
    options = job.options.fill(subwords=_is_inflected(vocabulary.words, vocabulary.texts.values))
    start = job.start
    subword_rows = SubwordRows(vocabulary, options, start.words if start else None) if options.subwords else None
    spellings = subword_rows.spellings if subword_rows else None
    skipgram_layout: Layout = "centre" if subword_rows else "each"
    layout: Layout = "mean" if options.method == "cbow" else skipgram_layout

    with runtime.running(job) as run:
        trainer = Trainer(window_sampler(vocabulary, options, layout, run, spellings=spellings), options, run)
        if subword_rows:
            subword_rows.start(trainer.inputs)
        elif start:
            put_rows(trainer.inputs, vocabulary.known_rows, start.words.vectors)
        if start:
            put_rows(trainer.outputs, *vocabulary.kept_outputs(start.output_weights, start.options, options))
        inputs, outputs, losses = trainer.train(vocabulary.digest)

    vectors, subwords = subword_rows.finish(inputs) if subword_rows else (inputs, None)
    words = WordVectors(vocabulary.words, np.ascontiguousarray(vectors), vocabulary.counts, job.tokenizer, subwords)
    return WordModel(words, job.tokenizer, options.recorded(), losses, np.ascontiguousarray(outputs), options.pooling)


def _is_inflected(words: list[str], ids: Ints) -> bool:
    """Return whether enough of the text is Japanese or Korean, whose words have too many forms to learn singly."""
    sampled = ids[np.linspace(0, len(ids) - 1, _SCRIPT_SAMPLE).astype(np.int64)].tolist()
    return sum(main_script(words[word]) in CJK_SCRIPTS for word in sampled) >= _SUBWORD_SHARE * len(sampled)
