"""`train`: one entry for every method."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from polysim.corpus.sources import Corpus, Source
from polysim.corpus.token_ids import TokenIds, fit_if_needed, to_token_ids
from polysim.corpus.vocabulary import check_has_tokens
from polysim.embeddings.sentence_model import SentenceModel
from polysim.errors import PolysimError
from polysim.loading import load
from polysim.model import Model
from polysim.progress import Progress
from polysim.tokenization.building import get_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike
from polysim.training.examples import Examples
from polysim.training.options import PairsOptions, SkipGramOptions, TorchOptions, make_options


def train(
    corpus: Corpus,
    method: str = "skipgram",
    *,
    tokenizer: TokenizerLike | None = None,
    columns: Sequence[str | int] = (),
    encoding: str | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Model:
    """Train a model on a path, a list of `Path`s, or any iterable of texts, token lists or (for "pairs") pairs.

    `progress` reports on standard error; by default, only if that is a terminal. `polysim train --help`
    lists the options.
    """
    checked = make_options(method, options)
    source = Source(corpus, [columns] if isinstance(columns, str | int) else columns, encoding)
    splitter = get_tokenizer(checked.default_tokenizer if tokenizer is None else tokenizer)
    if isinstance(checked, TorchOptions) and checked.device not in ("auto", "cpu"):
        from polysim.devices import choose_device

        choose_device(checked.device)  # before the corpus is read, which may take long

    if isinstance(checked, PairsOptions):
        start = None if checked.init is None else _load_start(checked.init, tokenizer)
        examples = Examples.collect(source.pairs_or_texts())
        from polysim.training.pairs import train_pairs

        return train_pairs(examples, start.tokenizer if start else splitter, checked, start, progress)
    if isinstance(checked, SkipGramOptions):
        splitter, token_ids = _read(source, splitter, progress)
        from polysim.training.word2vec import train_word2vec

        return train_word2vec(token_ids, splitter, method, checked, progress)

    from polysim.vectorizers.counts import VECTORIZERS

    return VECTORIZERS[method](splitter, **asdict(checked)).fit(source.texts())


def _load_start(init: str, tokenizer: TokenizerLike | None) -> SentenceModel:
    start = load(init, tokenizer=tokenizer)
    if not isinstance(start, SentenceModel):
        raise PolysimError(f"init must be builtin or a model trained with the pairs method, and {init} is neither.")
    return start


def _read(source: Source, tokenizer: Tokenizer, shown: bool | None) -> tuple[Tokenizer, TokenIds]:
    from polysim.kernels.parts import CompiledPartNumbers

    tokenizer, texts = fit_if_needed(tokenizer, source.texts())
    with Progress("reading", "words", shown=shown) as progress:
        corpus = to_token_ids(texts, tokenizer, progress.advance, CompiledPartNumbers)
        check_has_tokens(corpus)
        progress.say(f"read {len(corpus.rows.values):,} words in {len(corpus.rows):,} texts")
    return tokenizer, corpus
