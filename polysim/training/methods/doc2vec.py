"""PV-DM and PV-DBOW: from token ids and their tags to a DocumentModel."""

from dataclasses import replace

import numpy as np

from polysim._utils.devices import put_rows
from polysim.corpus.token_ids import to_token_ids
from polysim.errors import PolysimError, excerpt, notify
from polysim.models.doc2vec.model import DocumentModel
from polysim.models.word.named_vectors import NamedVectors
from polysim.models.word.word_vectors import WordVectors
from polysim.training.engine import runtime
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.engine.window_sampler import Layout, window_sampler
from polysim.training.job import Job


def train_doc2vec(job: Job[DocumentModel], vocabulary: Vocabulary, tags: list[list[str]]) -> DocumentModel:
    """Train a vector for each distinct tag. The input table has the words, any earlier documents, then the new ones."""
    options, start = job.options, job.start
    earlier = start.documents.keys if start else []
    numbered = to_token_ids([earlier, *tags], job.tokenizer)
    ids, text_tags = numbered.tokens, numbered.rows.slice(1, len(numbered.rows))
    if not len(text_tags.values):
        raise PolysimError("No text has a tag. Give other tags, or leave them out to number the texts.")
    words = len(vocabulary.words)
    first_new = words + len(earlier)
    layout: Layout = "each" if options.method == "pv-dbow" else "mean"
    trains_words = options.method == "pv-dm" or options.dbow_words
    sampling = options if trains_words else replace(options, window=0)

    with runtime.running(job) as run:
        sampler = window_sampler(vocabulary, sampling, layout, run, tags=text_tags, tag_rows=len(ids))
        trainer = Trainer(sampler, options, run)
        if start:
            put_rows(trainer.inputs, np.arange(words, first_new), start.documents.vectors)
            had_words = start.vocabulary.vectors.shape[1] > 0
            if had_words:
                put_rows(trainer.inputs, vocabulary.known_rows, start.vocabulary.vectors)
            put_rows(trainer.outputs, *vocabulary.kept_outputs(start.output_weights, start.options, options))
            if trainer.outputs.any():  # Trained outputs give new documents a direction, so they need no random start.
                trainer.inputs[first_new:] = 0
            elif not (trains_words and had_words):
                raise PolysimError(
                    "With hs and no word vectors, nothing would tie new documents to the old ones. Train on all of "
                    "them together, or infer the new ones with encode."
                )
        untrained = trainer.inputs[first_new:].cpu().numpy().copy()
        inputs, outputs, losses = trainer.train(lambda: vocabulary.digest(ids, text_tags.values, text_tags.offsets))

    documents = NamedVectors(ids, inputs[words:].copy())
    new = documents.vectors[len(earlier) :]
    new[(new == untrained).all(axis=1)] = 0  # A random start that was never updated would look like a result.
    _warn_of_blanks(documents)
    vectors = inputs[:words, : options.vector_size if trains_words else 0].copy()
    learnt = WordVectors(vocabulary.words, vectors, vocabulary.counts, job.tokenizer)
    return DocumentModel(documents, learnt, job.tokenizer, options.recorded(), losses, outputs.copy())


def _warn_of_blanks(documents: NamedVectors) -> None:
    if len(blank := np.flatnonzero(~documents.vectors.any(axis=1))):
        notify(
            f"{len(blank):,} of {len(documents):,} documents, the first {excerpt(documents.keys[blank[0]])}, have a "
            "vector of zeros: they are blank, or min_count and sample left none of their words."
        )
