"""`train`, the one entry point for every training method."""

from collections.abc import Sequence
from dataclasses import asdict
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, TypeAlias, Unpack, overload

from polysim._utils.cores import is_first_rank, limited_threads
from polysim._utils.types import StrPath
from polysim.corpus.sources import Corpus, Source, Tags
from polysim.errors import PolysimError, check_has_torch
from polysim.io.read_options import ReadOptions
from polysim.models.base import Model
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.tokenizer import TokenizerLike
from polysim.training import method_table as table
from polysim.training.checkpoints import Checkpoints
from polysim.training.job import Job, ModelType
from polysim.training.warm_start import start_from

if TYPE_CHECKING:
    from polysim import BowVectorizer, DocumentModel, LsaModel, SentenceModel, TfidfVectorizer, WordModel

Init: TypeAlias = Model | StrPath | None


@overload
def train(corpus: Corpus, method: None = ..., **options: Unpack[table.Word2VecKeywords]) -> "WordModel": ...
@overload
def train(
    corpus: Corpus, method: Literal["skipgram", "cbow"], *, init: Init = ..., **options: Unpack[table.Word2VecKeywords]
) -> "WordModel": ...
@overload
def train(
    corpus: Corpus, method: Literal["pv-dm", "pv-dbow"], *, init: Init = ..., **options: Unpack[table.DbowKeywords]
) -> "DocumentModel": ...
@overload
def train(corpus: Corpus, method: Literal["glove", "ppmi"], **options: Unpack[table.GloveKeywords]) -> "WordModel": ...
@overload
def train(corpus: Corpus, method: Literal["lsa"], **options: Unpack[table.LsaKeywords]) -> "LsaModel": ...
@overload
def train(
    corpus: Corpus, method: Literal["pairs"], *, init: Init = ..., **options: Unpack[table.PairsKeywords]
) -> "SentenceModel": ...
@overload
def train(corpus: Corpus, method: Literal["tfidf"], **options: Unpack[table.TfidfKeywords]) -> "TfidfVectorizer": ...
@overload
def train(corpus: Corpus, method: Literal["bow"], **options: Unpack[table.BowKeywords]) -> "BowVectorizer": ...
@overload
def train(corpus: Corpus, *, init: ModelType, **options: Unpack[table.AnyKeywords]) -> ModelType: ...
@overload
def train(
    corpus: Corpus, method: str | None = ..., *, init: Init = ..., **options: Unpack[table.AnyKeywords]
) -> Model: ...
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
    **options: object,
) -> Model:
    """Train a model on a corpus.

    Below, word2vec is "skipgram" and "cbow", doc2vec is "pv-dm" and "pv-dbow", and the word methods are those four,
    "glove" and "ppmi". An option that the method does not have is an error.

    Args:
        corpus: A file or a folder, a list of `Path`s, or any iterable of texts or token lists. For "pairs", the
            items are pairs of texts, with or without a label.
        method: "skipgram", "cbow", "pv-dm", "pv-dbow", "glove", "ppmi", "lsa", "pairs", "tfidf" or "bow". By default
            it is "skipgram", or the method of the model given as `init`.
        tokenizer: A tokenizer, its name, or a function that splits a text. Each method has a default.
        columns: The columns of the files that hold the texts, by name or by number from 1.
        encoding: The encoding of the files, if it is not to be detected.
        header: Whether the files have a header, or the line that it is on.
        tags: For doc2vec, an id or a list of tags for each text or, for files, the columns that hold them.
        cache: For the word methods, a folder that keeps the tokenized corpus for later runs.
        checkpoint: A folder that gets the state of the run from time to time, and on Ctrl-C or SIGTERM.
        checkpoint_every: The seconds between checkpoints.
        resume: Whether to go on from the checkpoint. It must be True or False if the folder holds one.
        distributed: Whether the processes that torchrun started train one model together.
        progress: Whether to report on standard error. By default, only if that is a terminal.
        **options: The options of the method, which are listed below.

    Keyword Args:
        min_count: Leave out words that occur fewer times. It is 1 for "lsa", "tfidf" and "bow", and otherwise
            depends on the size of the corpus.
        max_vocab_size: Keep only this many of the most frequent words. By default all are kept.
        workers: The CPU threads, by default one for each core. With 1, a run is exactly repeatable. This and the
            next three options are for every method but "tfidf" and "bow".
        seed: The seed of the random numbers, 1 by default.
        device: "auto" (the default), "cpu", "cuda", "cuda:N" or "mps".
        vector_size: The dimensions of each vector: 100, or 256 for "pairs".
        window: For the word methods, the farthest distance from a word to its context: 5, or 15 for "glove".
        sample: For the word methods, the share of the text above which a word is subsampled, or 0 for none. The
            default depends on the size of the corpus.
        alpha: For word2vec, doc2vec, "glove" and "pairs", the starting learning rate: 0.05, but 0.065 for "cbow",
            and 0.3 for "pairs" (0.1 with `init`).
        epochs: For the same methods, the passes over the corpus. A smaller corpus gets more by default.
        merge_every: With `distributed`, the words that each process trains on before their tables are merged.
        negative: For word2vec and doc2vec, the noise words drawn for each word: 5, or 0 with `hs`.
        hs: For word2vec and doc2vec, whether to use hierarchical softmax. It is off by default.
        init: For word2vec, doc2vec and "pairs", a model to go on training, its folder, or "builtin".
        subwords: For word2vec, whether to build words from character n-grams, as fastText does. By default it is on
            for Japanese and Korean text.
        min_n: The letters in the shortest of those n-grams, 3 by default.
        max_n: The letters in the longest of those n-grams, 6 by default.
        pooling: For word2vec, "glove" and "ppmi", how word vectors make a sentence vector: "sif" (the default),
            which weighs frequent words down, or "mean".
        dbow_words: For "pv-dbow", whether to train word vectors too. It is off by default.
        x_max: For "glove", the count from which a pair of words has its full weight. The default depends on the size
            of the corpus.
        batch_size: For "pairs", the pairs that are told apart in each step, 256 by default.
        teacher: For "pairs", a transformer to learn from, as "hf:NAME".
        precision: For "pairs", how the table is stored: "float32" (the default) or "int4".
        labels: For "pairs", what a row has besides two texts: "binary", "ratings", "triplets" or "none". By default
            this is told from the rows.
        held_out: For "pairs" with `init`, the share of the pairs on which the model is measured before and after:
            0.1 by default, or 0 for none.
        names: For "pairs" with `init`, a file or folder of pairs of one name in two scripts. The model learns to read
            unseen names and typos by their letters, and its tokenizer gets `fold_spellings`.
        fit: For "pairs", what to train: "table" for the token vectors, "scorer" for the network behind the metrics
            "meaning" and "same", or "all" (the default). A scorer is trained only on rows with labels or ratings.
        sublinear_tf: Whether a token that a text has n times counts as 1 + ln n. It is on for "lsa" and off for
            "tfidf" by default.
        norm: For "tfidf", "l2" (the default) to scale each vector to length 1, or None not to.
        binary: For "bow", whether a token counts once, however often a text has it. It is off by default.

    Returns:
        A `WordModel` for word2vec, "glove" and "ppmi", a `DocumentModel` for doc2vec, a `SentenceModel` for "pairs",
        and an `LsaModel`, a `TfidfVectorizer` or a `BowVectorizer` for the other three.

    Example:
        >>> model = polysim.train("corpora/en.txt", "skipgram", vector_size=16, epochs=2, workers=1)
        >>> model.words["rain"].shape
        (16,)
        >>> model.options["window"]
        5
    """
    start, checked = start_from(method, tokenizer, options)
    row = table.METHODS[checked.method]
    _check_supports(row, tags=tags is not None, cache=cache is not None, resume=bool(resume), distributed=distributed)
    source = Source(corpus, [columns] if isinstance(columns, str | int) else columns, ReadOptions(encoding, header))
    tokenizer = start.fitted_tokenizer() if start else get_tokenizer(row.tokenizer if tokenizer is None else tokenizer)
    if row.needs_torch:
        check_has_torch("Training")
    if checked.device not in ("auto", "cpu"):
        check_has_torch(f"The device {checked.device}")
        from polysim._utils.devices import choose_device

        choose_device(checked.device)  # A missing device is reported before the corpus is read, which may take long.
    if distributed and not is_first_rank():  # Only the first rank keeps checkpoints and reports.
        checkpoint, resume, progress = None, None, False
    described = checked.recorded() | {"tokenizer": f"{tokenizer.label} {tokenizer.options} {asdict(tokenizer.steps)}"}
    checkpoints = Checkpoints(checkpoint, checkpoint_every, resume, described)

    job = Job(source, tokenizer, checked, start, tags, cache, checkpoints, distributed, progress)
    arguments = resolve_name(f"polysim.training.{row.reader}")(job) if row.reader else [job]
    model: Model = resolve_name(f"polysim.training.{row.trainer}")(*arguments)
    return model


def _check_supports(method: table.Method, **is_given: bool) -> None:
    for name in is_given:
        if is_given[name] and name not in method.supports:
            methods = ", ".join(other for other, row in table.METHODS.items() if name in row.supports)
            subject = "torchrun" if name == "distributed" else name
            raise PolysimError(f"{subject} applies only to the methods {methods}. Leave it out.")
