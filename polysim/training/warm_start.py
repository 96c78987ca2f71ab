"""The model that a run goes on from, and the options that it hands down."""

from typing import Any

from polysim.errors import PolysimError
from polysim.loading import load
from polysim.models.base import Model
from polysim.tokenization.tokenizer import TokenizerLike
from polysim.training.options import Options, declared, make_options

# For each kind of model, the methods that can train it further.
_METHODS = {"words": ("skipgram", "cbow"), "documents": ("pv-dm", "pv-dbow"), "sentences": ("pairs",)}
_HANDED_DOWN = ("window", "negative", "hs", "dbow_words")


def start_from(method: str | None, tokenizer: TokenizerLike | None, given: dict[str, Any]) -> tuple[Any, Options]:
    """The model that the option `init` names, or None, and the checked options."""
    init = given.get("init")
    if init is None:
        return None, make_options("skipgram" if method is None else method, given)
    if method is not None:
        make_options(method, {"init": init})
    if isinstance(init, Model) and tokenizer is not None:
        raise PolysimError("The model given as init brings its own tokenizer. Leave the tokenizer out.")
    start: Any = init if isinstance(init, Model) else load(init, tokenizer=tokenizer)
    if start.kind not in _METHODS:
        raise PolysimError(f"init must be word vectors, doc2vec, builtin or a pairs model, not a {start.kind} model.")
    methods, earlier = _METHODS[start.kind], start.options.get("method")
    method = method or (earlier if earlier in methods else methods[0])
    if method not in methods:
        raise PolysimError(
            f"The model given as init can go on only with the method {' or '.join(methods)}, not {method}."
        )
    if start.kind == "sentences":
        return start, make_options(method, given)

    size = (start.words.vectors if start.kind == "words" else start.output_weights).shape[1]
    if given.get("vector_size") not in (None, size):
        raise PolysimError(f"The model given as init has a vector_size of {size}. Leave it out.")
    handed = {name: start.options.get(name) for name in _HANDED_DOWN if earlier in methods and name in declared(method)}
    if given.get("hs") is not None:
        handed.pop("negative", None)
    if start.kind == "words":
        subwords = start.words.subwords
        handed |= {"pooling": start.pooling, "subwords": bool(subwords)}
        handed |= {"min_n": subwords.ngrams.min_n, "max_n": subwords.ngrams.max_n} if subwords else {}
    chosen = {name: value for name, value in given.items() if value is not None or name not in handed}
    return start, make_options(method, handed | chosen | {"vector_size": size})
