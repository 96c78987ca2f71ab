"""`train`: one entry for every method."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from polysim.corpus.sources import Corpus, Source, Tags
from polysim.corpus.token_ids import Text, TokenIds, fit_if_needed, to_token_ids
from polysim.corpus.vocabulary import check_has_tokens
from polysim.errors import PolysimError
from polysim.model import Model
from polysim.progress import Progress
from polysim.tokenization.building import get_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike
from polysim.training.examples import Examples
from polysim.training.options import (
    DmOptions,
    GloveOptions,
    LsaOptions,
    PairsOptions,
    PpmiOptions,
    SkipGramOptions,
    StepOptions,
)
from polysim.training.starting import start_from


def train(
    corpus: Corpus,
    method: str | None = None,
    *,
    tokenizer: TokenizerLike | None = None,
    columns: Sequence[str | int] = (),
    encoding: str | None = None,
    tags: Tags | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Model:
    """Train a model on a path, a list of `Path`s, or any iterable of texts, token lists or (for "pairs") pairs.

    `method` is "skipgram" by default, or that of the model given as `init`. `tags` names doc2vec's documents: an id
    or a list of tags for each text or, for files, the columns that hold them. `progress` reports on standard error;
    by default, only if that is a terminal. `polysim train --help` lists the options.
    """
    start, checked = start_from(method, tokenizer, options)
    source = Source(corpus, [columns] if isinstance(columns, str | int) else columns, encoding)
    splitter = (
        start.fitted_tokenizer()
        if start
        else get_tokenizer(checked.default_tokenizer if tokenizer is None else tokenizer)
    )
    if tags is not None and not isinstance(checked, DmOptions):
        raise PolysimError("tags applies only to the methods pv-dm and pv-dbow. Leave it out.")
    if isinstance(checked, StepOptions | PairsOptions) and checked.device not in ("auto", "cpu"):
        from polysim.devices import choose_device

        choose_device(checked.device)  # before the corpus is read, which may take long

    # Each trainer is imported after its data is read, so that a mistake in a file does not wait for torch.
    match checked:
        case PairsOptions():
            examples = Examples.collect(source.pairs_or_texts())
            from polysim.training.pairs import train_pairs

            return train_pairs(examples, splitter, checked, start, progress)
        case SkipGramOptions():
            splitter, token_ids = _read(source.texts(), splitter, progress)
            from polysim.training.word2vec import train_word2vec

            return train_word2vec(token_ids, splitter, checked, start, progress)
        case DmOptions():
            text_tags: list[list[str]] = []
            documents = source.documents(tags, len(start.documents) if start else 0)
            splitter, token_ids = _read(_setting_tags_aside(documents, text_tags), splitter, progress)
            from polysim.training.doc2vec import train_doc2vec

            return train_doc2vec(token_ids, text_tags, splitter, checked, start, progress)
        case GloveOptions():
            splitter, token_ids = _read(source.texts(), splitter, progress)
            from polysim.training.glove import train_glove

            return train_glove(token_ids, splitter, checked, progress)
        case PpmiOptions():
            splitter, token_ids = _read(source.texts(), splitter, progress)
            from polysim.training.factorizing import train_ppmi

            return train_ppmi(token_ids, splitter, checked)
        case LsaOptions():
            from polysim.training.factorizing import train_lsa

            return train_lsa(source.texts(), splitter, checked)

    from polysim.vectorizers.counts import VECTORIZERS

    return VECTORIZERS[str(method)](splitter, **asdict(checked)).fit(source.texts())


def _setting_tags_aside(documents: Iterable[tuple[Text, list[str]]], tags: list[list[str]]) -> Iterator[Text]:
    for text, own in documents:
        tags.append(own)
        yield text


def _read(texts: Iterable[Text], tokenizer: Tokenizer, shown: bool | None) -> tuple[Tokenizer, TokenIds]:
    from polysim.kernels.parts import CompiledPartNumbers

    tokenizer, texts = fit_if_needed(tokenizer, texts)
    with Progress("reading", "words", shown=shown) as progress:
        corpus = to_token_ids(texts, tokenizer, progress.advance, CompiledPartNumbers)
        check_has_tokens(corpus)
        progress.say(f"read {len(corpus.rows.values):,} words in {len(corpus.rows):,} texts")
    return tokenizer, corpus
