"""PV-DM and PV-DBOW: from token ids and their tags to a DocumentModel."""

import numpy as np

from polysim._utils.devices import put_rows
from polysim.corpus.token_ids import to_token_ids
from polysim.errors import PolysimError, excerpt, notify
from polysim.models.doc2vec.model import DocumentModel
from polysim.models.word.named_vectors import NamedVectors
from polysim.models.word.word_vectors import WordVectors
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.trainer import Trainer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.engine.window_sampler import Layout, window_sampler
from polysim.training.options import DbowOptions, DmOptions


def train_doc2vec(
    vocabulary: Vocabulary,
    tags: list[list[str]],
    tokenizer: Tokenizer,
    options: DmOptions,
    start: DocumentModel | None,
    run: Runtime,
) -> DocumentModel:
    known, earlier = (start.vocabulary, start.documents.keys) if start else (None, [])
    numbered = to_token_ids([earlier, *tags], tokenizer)
    ids, text_tags = numbered.tokens, numbered.rows.slice(1, len(numbered.rows))
    if not len(text_tags.values):
        raise PolysimError("No text has a tag. Give other tags, or leave them out to number the texts.")

    layout: Layout = "each" if isinstance(options, DbowOptions) else "mean"
    sampler = window_sampler(vocabulary, options, layout, run, tags=text_tags, tag_rows=len(ids))
    trainer, words = Trainer(sampler, options, run), len(vocabulary.words)
    if start and known:
        put_rows(trainer.inputs, words + np.arange(len(earlier)), start.documents.vectors)
        if known.vectors.shape[1]:
            put_rows(trainer.inputs, vocabulary.known_rows, known.vectors)
        put_rows(trainer.outputs, *vocabulary.kept_outputs(start.output_weights, start.options, options))
        if trainer.outputs.any():  # they give a direction, so no random start is needed
            trainer.inputs[words + len(earlier) :] = 0
        elif not (options.reach and known.vectors.shape[1]):
            raise PolysimError(
                "With hs and no word vectors, nothing would tie new documents to the old ones. Train on all of "
                "them together, or infer the new ones with encode."
            )
    unlearnt = trainer.inputs[words + len(earlier) :].cpu().numpy().copy()
    losses = trainer.train(lambda: vocabulary.digest(ids, text_tags.values, text_tags.offsets))

    inputs, outputs = trainer.results()
    documents = NamedVectors(ids, inputs[words:].copy())
    new = documents.vectors[len(earlier) :]
    new[(new == unlearnt).all(axis=1)] = 0  # a random start would look like a result
    _tell_of_blanks(documents)
    vectors = inputs[:words, : options.vector_size if options.reach else 0].copy()
    learnt = WordVectors(vocabulary.words, vectors, vocabulary.counts, tokenizer)
    return DocumentModel(documents, learnt, tokenizer, options.recorded(), losses, outputs.copy())


def _tell_of_blanks(documents: NamedVectors) -> None:
    if len(blank := np.flatnonzero(~documents.vectors.any(axis=1))):
        notify(
            f"{len(blank):,} of {len(documents):,} documents, the first {excerpt(documents.keys[blank[0]])}, have a "
            "vector of zeros: they are blank, or min_count and sample left none of their words."
        )
