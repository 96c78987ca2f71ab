"""`train`: one entry for every method."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from polysim._utils.cores import is_first_rank, limited_threads
from polysim._utils.types import StrPath
from polysim.corpus.sources import Corpus, Source, Tags
from polysim.corpus.token_ids import Text, fit_if_needed
from polysim.errors import PolysimError, check_has_torch
from polysim.io.read_options import ReadOptions
from polysim.models.base import Model
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike
from polysim.training.checkpoints import Checkpoints
from polysim.training.options import (
    METHODS,
    DmOptions,
    GloveOptions,
    LsaOptions,
    Options,
    PairsOptions,
    PpmiOptions,
    SkipGramOptions,
    StepOptions,
    TorchOptions,
    WordOptions,
)
from polysim.training.pairs.examples import Examples
from polysim.training.warm_start import start_from

# The methods that each argument of `train` applies to.
_APPLIES_TO: dict[str, Any] = {
    "tags": DmOptions,
    "cache": WordOptions,
    "resume": StepOptions | PairsOptions,
    "distributed": StepOptions,
}


@limited_threads()
def train(
    corpus: Corpus,
    method: str | None = None,
    *,
    tokenizer: TokenizerLike | None = None,
    columns: Sequence[str | int] = (),
    encoding: str | None = None,
    header: bool | int | None = None,
    tags: Tags | None = None,
    cache: StrPath | None = None,
    checkpoint: StrPath | None = None,
    checkpoint_every: float = 600,
    resume: bool | None = None,
    distributed: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> Model:
    """Train a model on a path, a list of `Path`s, or any iterable of texts, token lists or (for "pairs") pairs.

    `method` is "skipgram" by default, or that of the model given as `init`. `tags` names doc2vec's documents: an id
    or a list of tags for each text or, for files, the columns that hold them. `cache` is a folder that keeps the
    tokenized corpus for later runs. `checkpoint` is one that gets the run's state every `checkpoint_every` seconds and
    on Ctrl-C or SIGTERM, to `resume` from. With `distributed`, the ranks that torchrun started train one model.
    `progress` reports on standard error; by default, only if that is a terminal.
    `polysim train --help` lists the options.
    """
    start, checked = start_from(method, tokenizer, options)
    _check_applies(
        checked, tags=tags is not None, cache=cache is not None, resume=bool(resume), distributed=distributed
    )
    source = Source(corpus, [columns] if isinstance(columns, str | int) else columns, ReadOptions(encoding, header))
    splitter = (
        start.fitted_tokenizer()
        if start
        else get_tokenizer(checked.default_tokenizer if tokenizer is None else tokenizer)
    )
    if isinstance(checked, StepOptions | PairsOptions):
        check_has_torch("Training")
    if isinstance(checked, TorchOptions) and checked.device not in ("auto", "cpu"):
        check_has_torch(f"The device {checked.device}")
        from polysim._utils.devices import choose_device

        choose_device(checked.device)  # before the corpus is read, which may take long
    if distributed and not is_first_rank():
        checkpoint, resume, progress = None, None, False
    described = checked.recorded() | {"tokenizer": f"{splitter.label} {splitter.options} {asdict(splitter.steps)}"}
    checkpoints = Checkpoints(checkpoint, checkpoint_every, resume, described)

    # Each trainer is imported after its data is read, so that a mistake in a file does not wait for torch.
    match checked:
        case PairsOptions():
            examples = Examples.collect(source.pairs_or_texts(checked.labels))
            from polysim.training.pairs.trainer import train_pairs

            return train_pairs(examples, splitter, checked, start, checkpoints, progress)
        case WordOptions():
            return _train_on_words(source, splitter, checked, start, tags, cache, checkpoints, distributed, progress)
        case LsaOptions():
            from polysim.training.methods.svd import train_lsa

            return train_lsa(source.texts(), splitter, checked, progress)

    from polysim.models.vectorizers.bag_of_words import VECTORIZERS

    parameters = asdict(checked)
    if parameters.get("norm") == "none":
        parameters["norm"] = None
    return VECTORIZERS[str(method)](splitter, **parameters).fit(source.texts())


def _train_on_words(
    source: Source,
    tokenizer: Tokenizer,
    options: WordOptions,
    start: Any,
    tags: Tags | None,
    cache: StrPath | None,
    checkpoints: Checkpoints,
    distributed: bool,
    verbose: bool | None,
) -> Model:
    from polysim.training.engine.preprocessing import cache_file, spooled
    from polysim.training.engine.vocabulary import Vocabulary

    if cache is not None and isinstance(tags, Iterator):
        tags = list(tags)  # they are read again, to name the cache
    text_tags: list[list[str]] = []
    if has_tags := isinstance(options, DmOptions):
        known, documents = start and start.vocabulary, source.documents(tags, start.documents.keys if start else ())
        texts: Iterable[Text] = _setting_tags_aside(documents, text_tags)
    else:
        known, texts = start and start.words, source.texts()
    tokenizer, texts = fit_if_needed(tokenizer, texts)
    cached = None if cache is None else cache_file(cache, source, tokenizer, tags, as_documents=has_tags)
    with spooled(texts, tokenizer, options, cached, verbose) as token_cache:
        options = options.suited_to(token_cache.words, known.counts if known else None)
        vocabulary = Vocabulary.of(token_cache, options, known)
    deque(texts if has_tags else (), maxlen=0)  # a cache has the tokens, but the tags are still to be read
    vocabulary.check_has_neighbours(fewest=1 if has_tags else 2)

    if isinstance(options, PpmiOptions):
        from polysim.training.methods.svd import train_ppmi

        return train_ppmi(vocabulary, tokenizer, options, verbose)
    from polysim.training.engine.runtime import running
    from polysim.training.methods.doc2vec import train_doc2vec
    from polysim.training.methods.word2vec import train_word2vec

    assert isinstance(options, SkipGramOptions | DmOptions | GloveOptions)
    with running(options, checkpoints, distributed, verbose) as run:
        if isinstance(options, SkipGramOptions):
            return train_word2vec(vocabulary, tokenizer, options, start, run)
        if isinstance(options, DmOptions):
            return train_doc2vec(vocabulary, text_tags, tokenizer, options, start, run)
        from polysim.training.methods.glove import train_glove

        return train_glove(vocabulary, tokenizer, options, run)


def _check_applies(options: Options, **given: bool) -> None:
    for name in (name for name, is_given in given.items() if is_given and not isinstance(options, _APPLIES_TO[name])):
        methods = ", ".join(method for method, kind in METHODS.items() if issubclass(kind, _APPLIES_TO[name]))
        raise PolysimError(
            f"{'torchrun' if name == 'distributed' else name} applies only to the methods {methods}. Leave it out."
        )


def _setting_tags_aside(documents: Iterable[tuple[Text, list[str]]], tags: list[list[str]]) -> Iterator[Text]:
    for text, own in documents:
        tags.append(own)
        yield text
