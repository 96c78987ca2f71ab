"""The table of training methods, and the keyword arguments that `train` takes for each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypedDict

from polysim._utils.types import StrPath
from polysim.corpus.sources import Tags
from polysim.tokenization.tokenizer import TokenizerLike


class CommonKeywords(TypedDict, total=False):
    """The named parameters of `train`, and the two options that every method has."""

    tokenizer: TokenizerLike | None
    columns: Sequence[str | int]
    encoding: str | None
    header: bool | int | None
    tags: Tags | None
    cache: StrPath | None
    checkpoint: StrPath | None
    checkpoint_every: float
    resume: bool | None
    distributed: bool
    progress: bool | None
    min_count: int | None
    max_vocab_size: int | None


class EmbeddingKeywords(CommonKeywords, total=False):
    """The keywords of every method that learns dense vectors."""

    workers: int | None
    seed: int
    device: str
    vector_size: int | None


class _Window(TypedDict, total=False):
    window: int
    sample: float | None


class _Pooling(TypedDict, total=False):
    pooling: Literal["sif", "mean"]


class _Schedule(TypedDict, total=False):
    alpha: float | None
    epochs: int | None


class _Merging(TypedDict, total=False):
    merge_every: int | None


class Doc2VecKeywords(EmbeddingKeywords, _Window, _Schedule, _Merging, total=False):
    negative: int | None
    hs: bool


class DbowKeywords(Doc2VecKeywords, total=False):
    dbow_words: bool


class Word2VecKeywords(Doc2VecKeywords, _Pooling, total=False):
    subwords: bool | None
    min_n: int
    max_n: int


class GloveKeywords(EmbeddingKeywords, _Window, _Schedule, _Merging, _Pooling, total=False):
    x_max: float | None


class PpmiKeywords(EmbeddingKeywords, _Window, _Pooling):
    """PPMI has no option of its own."""


class LsaKeywords(EmbeddingKeywords, total=False):
    sublinear_tf: bool


class PairsKeywords(EmbeddingKeywords, _Schedule, total=False):
    batch_size: int
    teacher: str | None
    precision: Literal["float32", "int4"]
    labels: Literal["binary", "ratings", "triplets", "none"] | None
    held_out: float | None
    names: StrPath | None
    fit: Literal["all", "table", "scorer"]


class TfidfKeywords(CommonKeywords, total=False):
    sublinear_tf: bool
    norm: Literal["l2", "none"] | None


class BowKeywords(CommonKeywords, total=False):
    binary: bool


class AnyKeywords(Word2VecKeywords, DbowKeywords, GloveKeywords, PairsKeywords, TfidfKeywords, BowKeywords):
    """Every keyword, for a call whose method is not known until it runs."""


@dataclass(frozen=True)
class Method:
    """One row of `METHODS`.

    Functions are named as "module:function" within `polysim.training`, and imported only when they are needed.

    Attributes:
        keywords: The TypedDict of the keyword arguments that the method takes.
        trainer: The function that takes a `Job` and returns the model.
        reader: A function that reads the corpus of a `Job` and returns the arguments of the trainer, if the trainer
            does not read the corpus itself. It runs before the trainer is imported, so that a mistake in a file is
            reported without waiting for torch.
        tokenizer: The default tokenizer.
        supports: Which of the arguments `tags`, `cache`, `resume` and `distributed` of `train` apply.
        continues: The kind of model that the method can train further. If there is one, it takes the option `init`.
        needs_torch: Whether the method needs torch even on the CPU.
        defaults: The fixed defaults that differ from those of `Options`.
        when_unset: Further options whose default the trainer chooses, each with what `--help` says of it.
        usual_epochs: The passes over a large corpus, for a method that uses `Options.suited_to`.
    """

    keywords: type
    trainer: str
    reader: str | None = None
    tokenizer: str = "ngram"
    supports: Sequence[str] = ()
    continues: str | None = None
    needs_torch: bool = False
    defaults: Mapping[str, object] = field(default_factory=dict)
    when_unset: Mapping[str, str] = field(default_factory=dict)
    usual_epochs: int = 5


_KEEP_RARE_WORDS = {"min_count": 1}
# A word method reads the corpus as words, and an SGD method also trains on them with the loop in `engine`.
_word_method = partial(Method, reader="engine.preprocessing:read_words", tokenizer="icu", supports=["cache"])
_sgd_method = partial(_word_method, supports=["cache", "resume", "distributed"], needs_torch=True)
_WORD2VEC = _sgd_method(Word2VecKeywords, "methods.word2vec:train_word2vec", continues="words")
_DOC2VEC = _sgd_method(
    Doc2VecKeywords,
    "methods.doc2vec:train_doc2vec",
    reader="engine.preprocessing:read_documents",
    supports=["tags", "cache", "resume", "distributed"],
    continues="documents",
    usual_epochs=10,
)

METHODS = {
    "skipgram": _WORD2VEC,
    "cbow": replace(_WORD2VEC, defaults={"alpha": 0.065}),
    "pv-dm": _DOC2VEC,
    "pv-dbow": replace(_DOC2VEC, keywords=DbowKeywords, tokenizer="ngram"),
    "glove": _sgd_method(GloveKeywords, "methods.glove:train_glove", defaults={"window": 15}, usual_epochs=15),
    "ppmi": _word_method(PpmiKeywords, "methods.svd:train_ppmi"),
    "lsa": Method(LsaKeywords, "methods.svd:train_lsa", defaults=_KEEP_RARE_WORDS | {"sublinear_tf": True}),
    "pairs": Method(
        PairsKeywords,
        "pairs.trainer:train_pairs",
        reader="pairs.examples:read_pairs",
        tokenizer="phrases",
        supports=["resume"],
        continues="sentences",
        needs_torch=True,
        when_unset={"vector_size": "256, or as init", "alpha": "0.3, or 0.1 with init"},
    ),
    "tfidf": Method(TfidfKeywords, "methods.vectorizers:fit_vectorizer", defaults=_KEEP_RARE_WORDS),
    "bow": Method(BowKeywords, "methods.vectorizers:fit_vectorizer", defaults=_KEEP_RARE_WORDS),
}
