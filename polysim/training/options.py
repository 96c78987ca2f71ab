"""Every training option with its help, its range and its default, for the API, the command line and saved models."""

import functools
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from polysim._utils.cores import available_cores
from polysim._utils.limits import MOST_DIMENSIONS
from polysim._utils.types import StrPath
from polysim.corpus.labels import LABEL_KINDS
from polysim.errors import PolysimError, check_choice, unknown_name
from polysim.models.base import Model
from polysim.models.pooling import POOLINGS
from polysim.training.method_table import METHODS

_BY_SIZE = "by corpus size"


@dataclass(frozen=True)
class Option:
    """What `--help` says of an option, and the values that it may have.

    `when_unset` describes a default that is not a fixed value. It is empty for an option with a fixed default.
    """

    help: str
    type: type
    at_least: float = 1
    at_most: float = math.inf
    choices: tuple[str, ...] = ()
    when_unset: str = ""

    def checked(self, name: str, value: Any) -> Any:
        """Return a user's value as the option's type, or raise a PolysimError that says what is allowed."""
        if self.choices:
            check_choice(name, value, self.choices)
            return value
        if self.type is bool:
            if value not in (False, True):  # This lets in 0 and 1, which gensim's users write.
                raise PolysimError(f"{name} must be True or False, not {value!r}.")
            return bool(value)
        if self.type is str:
            if not isinstance(value, str | os.PathLike) and not (name == "init" and isinstance(value, Model)):
                raise PolysimError(f"{name} must be a name or a path, not {type(value).__name__}.")
            return value
        is_number = isinstance(value, numbers.Integral if self.type is int else numbers.Real)
        if isinstance(value, bool) or not is_number or not self.at_least <= value <= self.at_most:
            kind = "a whole number" if self.type is int else "a number"
            top = f"to {self.at_most:,}" if self.at_most < math.inf else "up"
            raise PolysimError(f"{name} must be {kind} from {self.at_least:g} {top}, not {value!r}.")
        return self.type(value)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked options of one run. A method reads only those that its row of `METHODS` names.

    An option whose default depends on the data starts with the value for a large corpus, and `fill` sets it once the
    data is read. None is a final value that means "no limit", "no teacher" and so on, and is never filled in.

    Attributes:
        method: The name of the method.
        unset: The options that have no fixed default, and that neither the user nor `fill` has set.
    """

    method: str
    unset: frozenset[str]

    min_count: Annotated[int, Option("leave out words seen fewer times", int, when_unset=_BY_SIZE)] = 5
    max_vocab_size: Annotated[
        int | None, Option("keep only this many of the most frequent words", int, when_unset="all")
    ] = None
    workers: Annotated[
        int | None, Option("CPU threads; with 1, a run is exactly repeatable", int, 1, 1024, when_unset="all cores")
    ] = None
    seed: Annotated[int, Option("seed of the random numbers", int, 0, 2**63 - 1)] = 1
    device: Annotated[str, Option("auto, cpu, cuda, cuda:N or mps", str)] = "auto"
    vector_size: Annotated[int, Option("dimensions of each vector", int, at_most=MOST_DIMENSIONS)] = 100
    window: Annotated[int, Option("farthest distance from a word to its context", int, at_most=100_000)] = 5
    sample: Annotated[
        float, Option("share of the text above which words are thinned out; 0 for none", float, 0, 1, (), _BY_SIZE)
    ] = 1e-4
    alpha: Annotated[float, Option("starting learning rate", float, 1e-9, 1_000_000)] = 0.05
    epochs: Annotated[int, Option("passes over the corpus", int, when_unset=_BY_SIZE)] = 5
    merge_every: Annotated[
        int | None, Option("under torchrun, words that a rank trains on between merges", int, when_unset=_BY_SIZE)
    ] = None
    negative: Annotated[int, Option("noise words drawn for each word", int, 0, 10_000, (), "5, or 0 with hs")] = 5
    hs: Annotated[bool, Option("hierarchical softmax", bool)] = False
    batch_size: Annotated[int, Option("pairs that are told apart in each step", int, 2, 16_384)] = 256
    teacher: Annotated[str | None, Option("a transformer to learn from, as hf:NAME", str, when_unset="none")] = None
    init: Annotated[StrPath | Model | None, Option("a model to go on training", str, when_unset="none")] = None
    dbow_words: Annotated[bool, Option("train word vectors too", bool)] = False
    subwords: Annotated[
        bool, Option("build words from character n-grams", bool, when_unset="if the text is Japanese or Korean")
    ] = True
    min_n: Annotated[int, Option("letters in the shortest n-gram", int, at_most=32)] = 3
    max_n: Annotated[int, Option("letters in the longest n-gram", int, at_most=32)] = 6
    x_max: Annotated[
        float, Option("count from which a pair of words has its full weight", float, 1e-3, 1_000_000, (), _BY_SIZE)
    ] = 100.0
    pooling: Annotated[str, Option("how word vectors make a sentence vector", str, choices=POOLINGS)] = "sif"
    precision: Annotated[str, Option("of the saved table", str, choices=("float32", "int4"))] = "float32"
    labels: Annotated[
        str | None,
        Option("what a row has besides two texts", str, choices=LABEL_KINDS, when_unset="told from the rows"),
    ] = None
    held_out: Annotated[
        float, Option("with init, share of the pairs to measure on; 0 for none", float, 0, 0.5, when_unset="0.1")
    ] = 0.1
    names: Annotated[
        StrPath | None,
        Option("with init, a file or folder of names, each in two scripts", str, when_unset="none"),
    ] = None
    fit: Annotated[str, Option("the parts of the model to train", str, choices=("all", "table", "scorer"))] = "all"
    sublinear_tf: Annotated[bool, Option("count a token that a text has n times as 1 + ln n", bool)] = False
    norm: Annotated[str, Option("scale each vector to length 1, or not", str, choices=("l2", "none"))] = "l2"
    binary: Annotated[bool, Option("count a token once, however often a text has it", bool)] = False

    @property
    def threads(self) -> int:
        return self.workers or available_cores()

    def fill(self, **values: Any) -> Self:
        """Return a copy that has these values for the options that are still unset. The others are ignored."""
        values = {name: value for name, value in values.items() if name in self.unset}
        return replace(self, unset=self.unset.difference(values), **values)

    def suited_to(self, tokens: int, earlier_tokens: int = 0) -> Self:
        """Fill in the defaults of a word or document method for a corpus of this many tokens.

        A small corpus keeps its rare words and gets more passes. `earlier_tokens` is how many the model given as
        `init` has seen. They count too, because many passes over a little new text would wear away what it learnt.
        """
        all_tokens = max(1, tokens + earlier_tokens)
        usual_epochs = METHODS[self.method].usual_epochs
        most_epochs = 8 * usual_epochs if self.hs else 100  # Hierarchical softmax overfits sooner.
        epochs = round(usual_epochs * math.sqrt(5_000_000 / all_tokens))
        return self.fill(
            min_count=5 if tokens >= 1_000_000 else 2 if tokens >= 50_000 else 1,
            sample=min(1, max(1e-4, 10 / all_tokens)),
            epochs=min(most_epochs, max(usual_epochs, epochs)),
            negative=0 if self.hs else 5,
            x_max=round(min(100, max(1, math.sqrt(tokens) / 200)), 1),
        )

    def recorded(self) -> dict[str, Any]:
        """Return the method and its options as `model.options` and checkpoints keep them, with None for unset ones."""
        recorded = {name: None if name in self.unset else getattr(self, name) for name in declared(self.method)}
        if self.init:  # A saved model gets passed on, so it must not reveal a path.
            recorded["init"] = "a model" if isinstance(self.init, Model) else Path(self.init).name
        if self.names:
            recorded["names"] = Path(self.names).name
        return {"method": self.method} | recorded


@functools.cache
def declared(method: str) -> dict[str, Option]:
    """Return the options that a method takes, by name."""
    row = METHODS[method]
    names = {*row.keywords.__annotations__, "init"} if row.continues else row.keywords.__annotations__
    options = {name: hint.__metadata__[0] for name, hint in Options.__annotations__.items() if name in names}
    for name, description in (dict.fromkeys(row.defaults, "") | dict(row.when_unset)).items():
        options[name] = replace(options[name], when_unset=description)
    return options


def every_option() -> dict[str, Option]:
    """Return the options of all the methods, by name."""
    return {name: option for method in METHODS for name, option in declared(method).items()}


def make_options(method: str, given: Mapping[str, object]) -> Options:
    """Check the options that a user gave for a method, and add its defaults.

    None stands for the default, except that `norm=None` means no scaling, as in scikit-learn.
    """
    check_choice("method", method, METHODS)
    accepted = declared(method)
    values: dict[str, Any] = dict(METHODS[method].defaults)
    for name, value in given.items():
        if name not in every_option():
            raise unknown_name("option", name, accepted)
        if name in accepted and value is not None:
            values[name] = accepted[name].checked(name, value)
        elif name in accepted and name == "norm":
            values[name] = "none"
        elif value is not None:
            users = ", ".join(other for other in METHODS if name in declared(other))
            raise PolysimError(f"{name} does not apply to the method {method}, only to {users}. Leave it out.")
    unset = frozenset(name for name, option in accepted.items() if option.when_unset and name not in values)
    options = Options(method=method, unset=unset, **values)
    if options.negative == 0 and not options.hs:
        raise PolysimError("With negative=0 there is nothing to learn from. Raise it, or turn on hs.")
    if options.subwords and options.min_n > options.max_n:
        raise PolysimError(f"min_n ({options.min_n}) is above max_n ({options.max_n}). Lower it, or raise max_n.")
    return options
