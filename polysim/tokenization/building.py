"""From a name with options, or a function, to a Tokenizer."""

import inspect
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from polysim.errors import PolysimError, check_choice, excerpt
from polysim.tokenization import registry
from polysim.tokenization.hooks import Split
from polysim.tokenization.tokenizer import STEP_NAMES, Steps, Tokenizer, TokenizerLike, list_texts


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
