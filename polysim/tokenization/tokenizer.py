"""The Tokenizer: a plugin, with the steps that every text takes before and after it."""

import copy
import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, TypeAlias

from polysim import text as unicode
from polysim.errors import PolysimError, check_choice, excerpt
from polysim.tokenization import registry
from polysim.tokenization.hooks import Split


@dataclass(frozen=True, kw_only=True)
class Steps:
    """The options that every tokenizer has."""

    normalize: bool = True
    casefold: bool = True
    drop_punctuation: bool = True
    stop_words: Sequence[str] = ()


STEP_NAMES = tuple(step.name for step in fields(Steps))


@dataclass(eq=False)
class Tokenizer:
    """Runs NFKC, case folding, the plugin, the punctuation filter and stop words, in that order.

    Make one with `get_tokenizer`. `name` is None for a function that was never registered.
    """

    plugin: Split
    name: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    steps: Steps = field(default_factory=Steps)

    def __post_init__(self) -> None:
        self._sees = getattr(self.plugin, "sees", "folded")
        check_choice(f"`sees` of tokenizer {self.label!r}:", self._sees, ("folded", "cased", "raw"))
        self._stop_words = frozenset(self._fold_all(list(self.steps.stop_words)))

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def __repr__(self) -> str:
        return f"<Tokenizer {self.label}{''.join(f' {k}={v!r}' for k, v in self.options.items())}>"

    @property
    def label(self) -> str:
        return self.name or getattr(self.plugin, "__name__", type(self.plugin).__name__)

    @property
    def version(self) -> str | None:
        version = getattr(self.plugin, "version", None)
        return None if version is None else str(version)

    @property
    def splits_on_whitespace(self) -> bool:
        """Whether the tokens of a text are those of its space-separated parts, which can then be cached."""
        return bool(getattr(self.plugin, "splits_on_whitespace", False))

    @property
    def needs_fit(self) -> bool:
        """Whether the plugin learns from a corpus and has not yet done so."""
        return hasattr(self.plugin, "fit") and getattr(self.plugin, "state", None) is None

    def fit(self, texts: Iterable[str]) -> "Tokenizer":
        """Return a tokenizer that has learnt from `texts`. This one stays as it is, since models share it."""
        if not hasattr(self.plugin, "fit"):
            return self
        plugin: Any = copy.deepcopy(self.plugin)
        with self._blaming_plugin():
            plugin.fit(self._prepare([text])[0] for text in texts)
        return replace(self, plugin=plugin)

    def batch(self, texts: Iterable[str]) -> list[list[str]]:
        """The tokens of each text."""
        return [list(filter(None, self.finish(row))) for row in self.split(list_texts(texts))]

    def fold(self, text: str) -> str:
        """Normalise a text or a word as this tokenizer does, without splitting it."""
        return self._fold_all([text])[0]

    def split(self, texts: list[str]) -> list[list[str]]:
        """What the plugin makes of each text. `finish` is still to be applied."""
        prepared = self._prepare(texts)
        with self._blaming_plugin():
            batch = getattr(self.plugin, "batch", None)
            rows = list(batch(prepared) if batch else map(self.plugin, prepared))
        if len(rows) != len(texts):
            raise PolysimError(
                f"The tokenizer {self.label!r} gave {len(rows)} results for {len(texts)} texts. "
                "Its `batch` must return one list for each text."
            )
        for kind in set(map(type, rows)):
            if not issubclass(kind, list | tuple):
                raise self._not_tokens(next(row for row in rows if type(row) is kind))
        for kind in set(map(type, chain.from_iterable(rows))):
            if not issubclass(kind, str):
                raise self._not_tokens(next(row for row in rows if kind in map(type, row)))
        return rows

    def finish(self, tokens: Iterable[str]) -> list[str]:
        """A plugin's tokens as models see them, with "" for each that is dropped."""
        finished = list(tokens) if self._sees == "folded" else self._fold_all(list(tokens))
        if self.steps.drop_punctuation:
            is_punctuation = unicode.is_punctuation
            finished = [token if token.isalnum() or not is_punctuation(token) else "" for token in finished]
        if self._stop_words:
            finished = ["" if token in self._stop_words else token for token in finished]
        return finished

    def _fold_all(self, texts: list[str], keep_case: bool = False) -> list[str]:
        texts = unicode.normalize_all(texts) if self.steps.normalize else texts
        return list(map(str.casefold, texts)) if self.steps.casefold and not keep_case else texts

    def _prepare(self, texts: list[str]) -> list[str]:
        return texts if self._sees == "raw" else self._fold_all(texts, keep_case=self._sees == "cased")

    @contextmanager
    def _blaming_plugin(self) -> Iterator[None]:
        try:
            yield
        except PolysimError:
            raise
        except Exception as error:
            raise PolysimError(
                f"The tokenizer {self.label!r} failed ({type(error).__name__}: {error}). "
                "Mend its code or choose another."
            ) from error

    def _not_tokens(self, result: object) -> PolysimError:
        return PolysimError(
            f"The tokenizer {self.label!r} returned {excerpt(result)} ({type(result).__name__}). "
            "It must return a list of strings."
        )


TokenizerLike: TypeAlias = Tokenizer | str | Split


def get_tokenizer(tokenizer: TokenizerLike, /, **options: Any) -> Tokenizer:
    """Make a Tokenizer from a name, a name with options (`"ngram:max_n=3"`) or a function.

    `normalize`, `casefold`, `drop_punctuation` and `stop_words` suit any tokenizer; other options go to
    the plugin.
    """
    name = None
    if isinstance(tokenizer, str):
        name, written = _parse(tokenizer)
        options = written | options
    steps = _checked_steps({step: options.pop(step) for step in STEP_NAMES if step in options})
    if name is not None:
        return Tokenizer(*_build(name, options), steps=Steps(**steps))
    if not callable(tokenizer):
        raise PolysimError(f"A tokenizer is a name or a function, not {type(tokenizer).__name__}.")
    for option in options:
        check_choice("tokenizer option", option, STEP_NAMES)
    if isinstance(tokenizer, Tokenizer):
        return replace(tokenizer, steps=replace(tokenizer.steps, **steps)) if steps else tokenizer
    return Tokenizer(tokenizer, steps=Steps(**steps))


def tokenize(text: str, tokenizer: TokenizerLike = "ngram") -> list[str]:
    """Split one text into tokens."""
    return get_tokenizer(tokenizer)(text)


def check_many(texts: object) -> None:
    if isinstance(texts, str):
        raise PolysimError("Expected many texts but got one string. Put it in a list: [text].")
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise PolysimError(f"Expected a list of texts, not {type(texts).__name__}.")


def list_texts(texts: Iterable[str]) -> list[str]:
    check_many(texts)
    listed = list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise PolysimError(f"A text must be a string, not {type(text).__name__} ({excerpt(text)}).")
    return listed


def _parse(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, written = spec.partition(":")
    options = {}
    for setting in filter(None, written.split(",")):
        key, equals, value = map(str.strip, setting.partition("="))
        if not equals:
            raise PolysimError(f"Cannot read {setting!r} in {spec!r}. Write options as NAME:key=value,key=value.")
        try:
            options[key] = json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:
            options[key] = value
    return name, options


def _checked_steps(steps: dict[str, Any]) -> dict[str, Any]:
    for name, value in steps.items():
        if name != "stop_words":
            if not isinstance(value, bool):
                raise PolysimError(f"The tokenizer option {name} is true or false, not {value!r}.")
        elif isinstance(value, str):
            steps[name] = sorted(value.split())
        elif isinstance(value, Iterable):
            steps[name] = sorted(list_texts(value))
        else:
            raise PolysimError(f"stop_words is a list of words, not {value!r}.")
    return steps


def _build(name: str, options: dict[str, Any]) -> tuple[Split, str, dict[str, Any]]:
    factory = registry.installed().find(name).factory
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for option in options:
            check_choice(f"option of tokenizer {name!r}:", option, [*parameters, *STEP_NAMES])
    try:
        plugin = factory(**options)
    except PolysimError:
        raise
    except Exception as error:
        raise PolysimError(
            f"The tokenizer {name!r} could not start ({type(error).__name__}: {error}). "
            "Check its options and that what it needs is installed."
        ) from error
    if not callable(plugin):
        raise PolysimError(f"The factory of tokenizer {name!r} must return a callable, not {excerpt(plugin)}.")
    # Defaults are recorded too, so that a saved model outlives a change to them.
    defaults = {
        key: parameter.default
        for key, parameter in parameters.items()
        if isinstance(parameter.default, bool | int | float | str)
    }
    return plugin, name, defaults | options
