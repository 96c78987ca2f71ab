"""Makes a Tokenizer from a name with options, or from a function."""

import inspect
import json
from dataclasses import replace
from typing import Any

from polysim.errors import PolysimError, check_choice, excerpt
from polysim.tokenization import registry
from polysim.tokenization.hooks import Factory
from polysim.tokenization.tokenizer import STEP_NAMES, Steps, Tokenizer, TokenizerLike


def get_tokenizer(tokenizer: TokenizerLike, /, **options: object) -> Tokenizer:
    """Make a Tokenizer.

    Args:
        tokenizer: A name, a name with options (`"ngram:max_n=3"`), a function from a text to a list of tokens, or
            a Tokenizer whose steps are to be changed.
        **options: Every tokenizer takes `normalize` (NFKC), `casefold` and `drop_punctuation`, which are true by
            default, `fold_spellings` (café is cafe, and 三百円 is 300円), which is false, and `stop_words`: True,
            language codes such as "en ja", a file or a list of words. Other options go to the named plugin.

    Returns:
        The tokenizer. Call it with a text, or give many to its `batch`.

    Example:
        >>> tokenizer = polysim.get_tokenizer("phrases", casefold=False, stop_words="en")
        >>> tokenizer("Tea in the garden")
        ['Tea', 'garden']
    """
    if isinstance(tokenizer, str):
        name, written = _parse(tokenizer)
        options = written | options
    elif not callable(tokenizer):
        raise PolysimError(f"A tokenizer is a name or a function, not {type(tokenizer).__name__}.")
    steps = {step: _checked_step(step, options.pop(step)) for step in STEP_NAMES if step in options}
    if isinstance(tokenizer, str):
        return build(name, options, Steps(**steps))
    for option in options:
        check_choice("tokenizer option", option, STEP_NAMES)
    if isinstance(tokenizer, Tokenizer):
        return replace(tokenizer, steps=replace(tokenizer.steps, **steps)) if steps else tokenizer
    return Tokenizer(tokenizer, steps=Steps(**steps))


def tokenize(text: str, tokenizer: TokenizerLike = "ngram") -> list[str]:
    """Split one text into tokens.

    Args:
        text: The text to split.
        tokenizer: Anything that `get_tokenizer` takes.

    Returns:
        The tokens, in order.

    Example:
        >>> polysim.tokenize("Green 緑茶")
        ['green', '緑', '緑茶', '茶']
    """
    return get_tokenizer(tokenizer)(text)


def build(name: str, options: dict[str, Any], steps: Steps) -> Tokenizer:
    """Start the named plugin with its options, and wrap it in a Tokenizer.

    Unlike `get_tokenizer`, this opens no file of stop words, so its arguments may come from a stranger's model.
    """
    factory = registry.installed().find(name).factory
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for option in options:
            check_choice(f"option of tokenizer {name!r}:", option, [*parameters, *STEP_NAMES])
    if missing := [option for option in required_options(factory) if option not in options]:
        raise PolysimError(f"The tokenizer {name!r} needs its {missing[0]}, as in {name}:{missing[0].upper()}.")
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
    return Tokenizer(plugin, name, getattr(plugin, "saved_options", defaults | options), steps)


def required_options(factory: Factory) -> list[str]:
    """Return the names of a plugin's options that have no default."""
    return [
        name
        for name, option in inspect.signature(factory).parameters.items()
        if option.default is option.empty and option.kind not in (option.VAR_KEYWORD, option.VAR_POSITIONAL)
    ]


def _parse(spec: str) -> tuple[str, dict[str, Any]]:
    """Split "name:key=value,key=value" into a name and options. A required one may come first bare, as in hf:NAME."""
    name, _, written = spec.partition(":")
    options: dict[str, Any] = {}
    for setting in filter(None, written.split(",")):
        key, equals, value = map(str.strip, setting.partition("="))
        if not equals:
            if options or not (required := required_options(registry.installed().find(name).factory)):
                raise PolysimError(f"Cannot read {setting!r} in {spec!r}. Write options as NAME:key=value,key=value.")
            key, value = required[0], key
        try:
            options[key] = json.loads(value.lower() if value in ("True", "False") else value)
        except (ValueError, RecursionError):
            options[key] = value
    return name, options


def _checked_step(name: str, value: Any) -> Any:
    if name == "stop_words":
        from polysim.tokenization.stop_words import list_stop_words

        return list_stop_words(value)
    if not isinstance(value, bool):
        raise PolysimError(f"The tokenizer option {name} is true or false, not {value!r}.")
    return value
