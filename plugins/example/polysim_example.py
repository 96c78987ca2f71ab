"""A tokenizer plugin for polysim."""

import re
from collections.abc import Callable

import polysim


def prefixes(length: int = 5) -> Callable[[str], list[str]]:
    """Cut each word to its first letters: a crude stemmer."""
    return lambda text: [word[:length] for word in re.findall(r"\w+", text)]


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("prefixes", prefixes)
