"""The model that a run goes on from, and the options that it hands down."""

from typing import Any

from polysim.errors import PolysimError
from polysim.loading import load
from polysim.models.base import Model
from polysim.tokenization.tokenizer import TokenizerLike
from polysim.training.method_table import METHODS
from polysim.training.options import Options, declared, make_options

_INHERITED = ("window", "negative", "hs", "dbow_words")


def start_from(method: str | None, tokenizer: TokenizerLike | None, given: dict[str, Any]) -> tuple[Any, Options]:
    """Return the model that the option `init` names, or None, and the checked options.

    Options that the user left out are taken from that model, where training it further depends on them.
    """
    init = given.get("init")
    if init is None:
        return None, make_options("skipgram" if method is None else method, given)
    if method is not None:
        make_options(method, {"init": init})  # A method that takes no init is reported before the model is loaded.
    if isinstance(init, Model) and tokenizer is not None:
        raise PolysimError("The model given as init brings its own tokenizer. Leave the tokenizer out.")
    start: Any = init if isinstance(init, Model) else load(init, tokenizer=tokenizer)
    methods = [name for name, row in METHODS.items() if row.continues == start.kind]
    if not methods:
        raise PolysimError(f"init must be word vectors, doc2vec, builtin or a pairs model, not a {start.kind} model.")
    earlier = start.options.get("method")
    method = method or (earlier if earlier in methods else methods[0])
    if method not in methods:
        choices = " or ".join(methods)
        raise PolysimError(f"The model given as init can go on only with the method {choices}, not {method}.")

    carried = [name for name in _INHERITED if earlier in methods and name in declared(method)]
    inherited = {name: start.options.get(name) for name in carried} | start.inherited_options()
    size = inherited.get("vector_size")
    if size and given.get("vector_size") not in (None, size):
        raise PolysimError(f"The model given as init has a vector_size of {size}. Leave it out.")
    if given.get("hs") is not None:  # The default of negative depends on hs.
        inherited.pop("negative", None)
    chosen = {name: value for name, value in given.items() if value is not None or name not in inherited}
    return start, make_options(method, inherited | chosen)
