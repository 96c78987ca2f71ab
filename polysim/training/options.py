"""Every training option, declared once for the API, the command line and the saved model."""

import functools
import math
import numbers
import os
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, get_type_hints

from polysim.embeddings.pooling import POOLINGS
from polysim.errors import PolysimError, check_choice, unknown_name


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
        if self.type is str:
            if not isinstance(value, str | os.PathLike):
                raise PolysimError(f"{name} must be a name or a path, not {type(value).__name__}.")
            return value
        kind, words = (numbers.Integral, "a whole number") if self.type is int else (numbers.Real, "a number")
        if isinstance(value, bool) or not isinstance(value, kind) or not self._admits(value):
            top = f"to {self.at_most:,}" if self.at_most < math.inf else "up"
            raise PolysimError(f"{name} must be {words} from {self.at_least:g} {top}, not {value!r}.")
        return self.type(value)


_VECTOR_SIZE = Option("dimensions of each vector", int, at_most=65_536)
_ALPHA = Option("starting learning rate", float, 1e-9, 1_000_000)
VectorSize = Annotated[int, _VECTOR_SIZE]
Window = Annotated[int, Option("farthest distance from a word to its context", int, at_most=100_000)]
Alpha = Annotated[float, _ALPHA]
Negative = Annotated[int, Option("noise words drawn for each word", int, at_most=10_000)]
Sample = Annotated[float | None, Option("share of the text above which words are thinned out; 0 for none", float, 0, 1)]
MinCount = Annotated[int | None, Option("leave out words seen fewer times", int)]
MaxVocabSize = Annotated[int | None, Option("keep only this many of the most frequent words", int, when_unset="all")]
Epochs = Annotated[int | None, Option("passes over the corpus", int)]
Workers = Annotated[
    int | None, Option("CPU threads; with 1, a run is exactly repeatable", int, at_most=1024, when_unset="all cores")
]
Seed = Annotated[int, Option("seed of the random numbers", int, 0, 2**63 - 1)]
Device = Annotated[str, Option("auto, cpu, cuda, cuda:N or mps", str)]
Pooling = Annotated[str, Option("how word vectors make a sentence vector", str, choices=POOLINGS)]
BatchSize = Annotated[int, Option("pairs that are told apart in each step", int, 2, 16_384)]
TeacherName = Annotated[str | None, Option("a transformer to learn from, as hf:NAME", str, when_unset="none")]
Init = Annotated[str | None, Option("a model to adapt: builtin or a folder", str, when_unset="none")]
Precision = Annotated[str, Option("of the saved table", str, choices=("float32", "int4"))]


@dataclass(frozen=True, kw_only=True)
class Options:
    default_tokenizer: ClassVar[str] = "ngram"

    min_count: MinCount = 1
    max_vocab_size: MaxVocabSize = None


@dataclass(frozen=True, kw_only=True)
class TorchOptions(Options):
    epochs: Epochs = None
    workers: Workers = None
    seed: Seed = 1
    device: Device = "auto"

    @property
    def threads(self) -> int:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or allowed or 1


@dataclass(frozen=True, kw_only=True)
class SkipGramOptions(TorchOptions):
    default_tokenizer: ClassVar[str] = "icu"

    vector_size: VectorSize = 100
    window: Window = 5
    alpha: Alpha = 0.05
    negative: Negative = 5
    sample: Sample = None
    min_count: MinCount = None
    pooling: Pooling = "sif"


@dataclass(frozen=True, kw_only=True)
class CbowOptions(SkipGramOptions):
    alpha: Alpha = 0.065


@dataclass(frozen=True, kw_only=True)
class PairsOptions(TorchOptions):
    default_tokenizer: ClassVar[str] = "phrases"

    vector_size: Annotated[int | None, replace(_VECTOR_SIZE, when_unset="256, or as init")] = None
    alpha: Annotated[float | None, replace(_ALPHA, when_unset="0.3, or 0.1 with init")] = None
    min_count: MinCount = None
    batch_size: BatchSize = 256
    teacher: TeacherName = None
    init: Init = None
    precision: Precision = "float32"


METHODS: dict[str, type[Options]] = {
    "skipgram": SkipGramOptions,
    "cbow": CbowOptions,
    "pairs": PairsOptions,
    "tfidf": Options,
    "bow": Options,
}


@functools.cache
def declared(method: str) -> dict[str, Option]:
    options = METHODS[method]
    hints = get_type_hints(options, include_extras=True)
    return {field.name: hints[field.name].__metadata__[0] for field in fields(options)}


def every_option() -> dict[str, Option]:
    return {name: option for method in METHODS for name, option in declared(method).items()}


def make_options(method: str, given: dict[str, Any]) -> Options:
    """Check the options of a method. None stands for the default."""
    check_choice("method", method, METHODS)
    accepted = declared(method)
    for name in given.keys() - accepted.keys():
        if name not in every_option():
            raise unknown_name("option", name, accepted)
        if given[name] is not None:
            users = ", ".join(other for other in METHODS if name in declared(other))
            raise PolysimError(f"{name} does not apply to the method {method}, only to {users}. Leave it out.")
    checked = {name: accepted[name].checked(name, value) for name, value in given.items() if value is not None}
    return METHODS[method](**checked)
