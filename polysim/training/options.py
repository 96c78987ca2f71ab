"""Every training option, declared once for the API, the command line and the saved model."""

import functools
import math
import numbers
import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_type_hints

from polysim._utils.cores import available_cores
from polysim._utils.limits import MOST_DIMENSIONS
from polysim._utils.types import Ints
from polysim.corpus.labels import LABEL_KINDS
from polysim.errors import PolysimError, check_choice, unknown_name
from polysim.models.base import Model
from polysim.models.pooling import POOLINGS


@dataclass(frozen=True)
class Option:
    help: str
    type: type
    at_least: float = 1
    at_most: float = math.inf
    choices: tuple[str, ...] = ()
    when_unset: str = "by corpus size"

    def _admits(self, value: Any) -> bool:
        return bool(self.at_least <= value <= self.at_most)

    def checked(self, name: str, value: Any) -> Any:
        if self.choices:
            check_choice(name, value, self.choices)
            return value
        if self.type is bool:
            if value not in (False, True):  # gensim's 0 and 1 too
                raise PolysimError(f"{name} must be True or False, not {value!r}.")
            return bool(value)
        if self.type is str:
            if not isinstance(value, str | os.PathLike) and not (name == "init" and isinstance(value, Model)):
                raise PolysimError(f"{name} must be a name or a path, not {type(value).__name__}.")
            return value
        kind, words = (numbers.Integral, "a whole number") if self.type is int else (numbers.Real, "a number")
        if isinstance(value, bool) or not isinstance(value, kind) or not self._admits(value):
            top = f"to {self.at_most:,}" if self.at_most < math.inf else "up"
            raise PolysimError(f"{name} must be {words} from {self.at_least:g} {top}, not {value!r}.")
        return self.type(value)


_VECTOR_SIZE = Option("dimensions of each vector", int, at_most=MOST_DIMENSIONS)
_ALPHA = Option("starting learning rate", float, 1e-9, 1_000_000)
VectorSize = Annotated[int, _VECTOR_SIZE]
Window = Annotated[int, Option("farthest distance from a word to its context", int, at_most=100_000)]
Alpha = Annotated[float, _ALPHA]
Negative = Annotated[
    int | None, Option("noise words drawn for each word", int, 0, 10_000, when_unset="5, or 0 with hs")
]
Hs = Annotated[bool, Option("hierarchical softmax", bool)]
UseSubwords = Annotated[
    bool | None, Option("build words from character n-grams", bool, when_unset="if the text is Japanese or Korean")
]
MinN = Annotated[int, Option("letters in the shortest n-gram", int, at_most=32)]
MaxN = Annotated[int, Option("letters in the longest n-gram", int, at_most=32)]
DbowWords = Annotated[bool, Option("train word vectors too", bool)]
SublinearTf = Annotated[bool, Option("count a token that a text has n times as 1 + ln n", bool)]
XMax = Annotated[float | None, Option("count from which a pair of words has its full weight", float, 1e-3, 1_000_000)]
Sample = Annotated[float | None, Option("share of the text above which words are thinned out; 0 for none", float, 0, 1)]
MinCount = Annotated[int | None, Option("leave out words seen fewer times", int)]
MaxVocabSize = Annotated[int | None, Option("keep only this many of the most frequent words", int, when_unset="all")]
Epochs = Annotated[int | None, Option("passes over the corpus", int)]
Workers = Annotated[
    int | None, Option("CPU threads; with 1, a run is exactly repeatable", int, at_most=1024, when_unset="all cores")
]
Seed = Annotated[int, Option("seed of the random numbers", int, 0, 2**63 - 1)]
MergeEvery = Annotated[int | None, Option("under torchrun, words that a rank trains on between merges", int)]
Device = Annotated[str, Option("auto, cpu, cuda, cuda:N or mps", str)]
Pooling = Annotated[str, Option("how word vectors make a sentence vector", str, choices=POOLINGS)]
BatchSize = Annotated[int, Option("pairs that are told apart in each step", int, 2, 16_384)]
TeacherName = Annotated[str | None, Option("a transformer to learn from, as hf:NAME", str, when_unset="none")]
Init = Annotated[str | Model | None, Option("a model to go on training", str, when_unset="none")]
Labels = Annotated[
    str | None, Option("what a row has besides two texts", str, choices=LABEL_KINDS, when_unset="told from the rows")
]
HeldOut = Annotated[
    float | None, Option("with init, share of the pairs to measure on; 0 for none", float, 0, 0.5, when_unset="0.1")
]
Binary = Annotated[bool, Option("count a token once, however often a text has it", bool)]
Norm = Annotated[str, Option("scale each vector to length 1, or not", str, choices=("l2", "none"))]
Precision = Annotated[str, Option("of the saved table", str, choices=("float32", "int4"))]


@dataclass(frozen=True, kw_only=True)
class Options:
    default_tokenizer: ClassVar[str] = "ngram"

    min_count: MinCount = 1
    max_vocab_size: MaxVocabSize = None

    def recorded(self) -> dict[str, Any]:
        """For `model.options`. A saved model is passed on, so it does not keep the path of `init`."""
        recorded = {field.name: getattr(self, field.name) for field in fields(self)}
        if init := recorded.get("init"):
            recorded["init"] = "a model" if isinstance(init, Model) else Path(init).name
        return {"method": next(name for name, kind in METHODS.items() if kind is type(self))} | recorded


@dataclass(frozen=True, kw_only=True)
class BowOptions(Options):
    binary: Binary = False


@dataclass(frozen=True, kw_only=True)
class TfidfOptions(Options):
    sublinear_tf: SublinearTf = False
    norm: Norm = "l2"


@dataclass(frozen=True, kw_only=True)
class TorchOptions(Options):
    workers: Workers = None
    seed: Seed = 1
    device: Device = "auto"

    @property
    def threads(self) -> int:
        return self.workers or available_cores()


@dataclass(frozen=True, kw_only=True)
class LsaOptions(TorchOptions):
    vector_size: VectorSize = 100
    sublinear_tf: SublinearTf = True


@dataclass(frozen=True, kw_only=True)
class WordOptions(TorchOptions):
    default_tokenizer: ClassVar[str] = "icu"

    vector_size: VectorSize = 100
    window: Window = 5
    sample: Sample = None
    min_count: MinCount = None

    def suited_to(self, tokens: int, earlier_counts: Ints | None = None) -> Self:
        """Fill in what was left open. A small corpus keeps its rare words."""
        sample = min(1, max(1e-4, 10 / _all_tokens(tokens, earlier_counts)))
        return replace(
            self,
            min_count=self.min_count or (5 if tokens >= 1_000_000 else 2 if tokens >= 50_000 else 1),
            sample=sample if self.sample is None else self.sample,
        )


@dataclass(frozen=True, kw_only=True)
class PpmiOptions(WordOptions):
    pooling: Pooling = "sif"


@dataclass(frozen=True, kw_only=True)
class StepOptions(WordOptions):
    """Of the methods that run on the update step."""

    usual_epochs: ClassVar[int] = 5

    alpha: Alpha = 0.05
    epochs: Epochs = None
    merge_every: MergeEvery = None

    @property
    def most_epochs(self) -> int:
        return 100

    def suited_to(self, tokens: int, earlier_counts: Ints | None = None) -> Self:
        """A small corpus gets more passes, unless they would wear away what a model has learnt before."""
        passes = self.usual_epochs * math.sqrt(5_000_000 / _all_tokens(tokens, earlier_counts))
        return replace(
            super().suited_to(tokens, earlier_counts),
            epochs=self.epochs or min(self.most_epochs, max(self.usual_epochs, round(passes))),
        )


@dataclass(frozen=True, kw_only=True)
class GloveOptions(StepOptions):
    usual_epochs: ClassVar[int] = 15

    window: Window = 15
    x_max: XMax = None
    pooling: Pooling = "sif"

    def suited_to(self, tokens: int, earlier_counts: Ints | None = None) -> Self:
        return replace(
            super().suited_to(tokens), x_max=self.x_max or round(min(100, max(1, math.sqrt(tokens) / 200)), 1)
        )


@dataclass(frozen=True, kw_only=True)
class WindowOptions(StepOptions):
    negative: Negative = None
    hs: Hs = False
    init: Init = None

    def __post_init__(self) -> None:
        if self.negative == 0 and not self.hs:
            raise PolysimError("With negative=0 there is nothing to learn from. Raise it, or turn on hs.")

    @property
    def most_epochs(self) -> int:
        return 8 * self.usual_epochs if self.hs else 100  # a tree overfits sooner

    @property
    def reach(self) -> int:
        """How far the words that join a context may be."""
        return self.window

    def suited_to(self, tokens: int, earlier_counts: Ints | None = None) -> Self:
        negative = (0 if self.hs else 5) if self.negative is None else self.negative
        return replace(super().suited_to(tokens, earlier_counts), negative=negative)


@dataclass(frozen=True, kw_only=True)
class SkipGramOptions(WindowOptions):
    subwords: UseSubwords = None
    min_n: MinN = 3
    max_n: MaxN = 6
    pooling: Pooling = "sif"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n > self.max_n and self.subwords is not False:
            raise PolysimError(f"min_n ({self.min_n}) is above max_n ({self.max_n}). Lower it, or raise max_n.")


@dataclass(frozen=True, kw_only=True)
class CbowOptions(SkipGramOptions):
    alpha: Alpha = 0.065


@dataclass(frozen=True, kw_only=True)
class DmOptions(WindowOptions):
    usual_epochs: ClassVar[int] = 10


@dataclass(frozen=True, kw_only=True)
class DbowOptions(DmOptions):
    default_tokenizer: ClassVar[str] = "ngram"

    dbow_words: DbowWords = False

    @property
    def reach(self) -> int:
        return self.window if self.dbow_words else 0


@dataclass(frozen=True, kw_only=True)
class PairsOptions(TorchOptions):
    default_tokenizer: ClassVar[str] = "phrases"

    vector_size: Annotated[int | None, replace(_VECTOR_SIZE, when_unset="256, or as init")] = None
    alpha: Annotated[float | None, replace(_ALPHA, when_unset="0.3, or 0.1 with init")] = None
    epochs: Epochs = None
    min_count: MinCount = None
    batch_size: BatchSize = 256
    teacher: TeacherName = None
    init: Init = None
    precision: Precision = "float32"
    labels: Labels = None
    held_out: HeldOut = None


METHODS: dict[str, type[Options]] = {
    "skipgram": SkipGramOptions,
    "cbow": CbowOptions,
    "pv-dm": DmOptions,
    "pv-dbow": DbowOptions,
    "glove": GloveOptions,
    "ppmi": PpmiOptions,
    "lsa": LsaOptions,
    "pairs": PairsOptions,
    "tfidf": TfidfOptions,
    "bow": BowOptions,
}


def thinned_away() -> PolysimError:
    return PolysimError("Subsampling left no two words together. Raise sample, or set it to 0.")


def _all_tokens(tokens: int, earlier_counts: Ints | None) -> int:
    return max(1, tokens + (0 if earlier_counts is None else int(earlier_counts.sum())))


@functools.cache
def declared(method: str) -> dict[str, Option]:
    options = METHODS[method]
    hints = get_type_hints(options, include_extras=True)
    return {field.name: hints[field.name].__metadata__[0] for field in fields(options)}


def every_option() -> dict[str, Option]:
    return {name: option for method in METHODS for name, option in declared(method).items()}


def make_options(method: str, given: dict[str, Any]) -> Options:
    """Check the options of a method. None stands for the default, but `norm=None` is no scaling, as in scikit-learn."""
    check_choice("method", method, METHODS)
    accepted = declared(method)
    if "norm" in accepted and given.get("norm", "l2") is None:
        given = given | {"norm": "none"}
    for name in given.keys() - accepted.keys():
        if name not in every_option():
            raise unknown_name("option", name, accepted)
        if given[name] is not None:
            users = ", ".join(other for other in METHODS if name in declared(other))
            raise PolysimError(f"{name} does not apply to the method {method}, only to {users}. Leave it out.")
    checked = {name: accepted[name].checked(name, value) for name, value in given.items() if value is not None}
    return METHODS[method](**checked)
