"""The one hook that plugins implement."""

from collections.abc import Callable
from typing import TypeAlias

import pluggy

Split: TypeAlias = Callable[[str], list[str]]
Factory: TypeAlias = Callable[..., Split]
Register: TypeAlias = Callable[[str, Factory], None]

GROUP = "polysim"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def polysim_register_tokenizers(register: Register) -> None:
    """Call `register(name, factory)` for each tokenizer.

    The factory takes keyword options and returns a callable from a text to a list of tokens.
    """
