"""The pieces of any Hugging Face tokenizer."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import polysim
from polysim_plugins._words import SURROGATE, cut_at

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class HuggingFace:
    """Cuts where a Hugging Face tokenizer does, as in hf:NAME.

    `name` is on the Hub, a folder or a tokenizer.json. Tokens are the text's own letters, without marks such as
    ## and ▁, so none is unknown or half a character.
    """

    sees = "cased"

    def __init__(self, name: str | os.PathLike[str]) -> None:
        # Nothing is opened yet: a saved model assigns `state`, and its `name` is then only a label.
        self._name = os.fspath(name)
        self._engine: Any = None
        self.saved_options = {"name": self._name if _HUB_NAME.fullmatch(self._name) else Path(name).name}

    @property
    def state(self) -> str:
        return str(self._loaded().to_str())

    @state.setter
    def state(self, state: str) -> None:
        from tokenizers import Tokenizer

        with _reporting_invalid():
            self._engine = _without_length_limits(Tokenizer.from_str(state))

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[list[str]]:
        engine = self._loaded()
        readable = [SURROGATE.sub(" ", text) for text in texts]
        with _reporting_invalid():
            encoded = engine.encode_batch(readable, add_special_tokens=False)
        return [
            cut_at(text, sorted({0, *chain.from_iterable(pieces.offsets), len(text)}))
            for text, pieces in zip(texts, encoded, strict=True)
        ]

    def _loaded(self) -> Any:
        if self._engine is None:
            self._engine = _without_length_limits(_open(self._name))
        return self._engine


def _open(name: str) -> Any:
    """Load a tokenizer from a file, a folder or the Hub."""
    from tokenizers import Tokenizer

    file = Path(name, "tokenizer.json") if os.path.isdir(name) else Path(name)
    if os.path.isfile(file):
        with _reporting_failure_to_load(name):
            return Tokenizer.from_file(str(file))
    if not os.path.isdir(name):  # a folder must never be mistaken for a model of that name on the Hub
        try:
            with _reporting_failure_to_load(name):
                return Tokenizer.from_pretrained(name)
        except polysim.PolysimError:
            if find_spec("transformers") is None:
                raise
    return _convert(name)


def _convert(name: str) -> Any:
    """Have transformers build the tokenizer from older files, such as vocab.txt."""
    with _reporting_failure_to_load(name):
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise polysim.PolysimError(
            f"hf:{name} is a {type(tokenizer).__name__}, which runs in Python and cannot be saved with a model. "
            f"Choose another tokenizer, such as sudachi for Japanese, or use the whole model with -m hf:{name}."
        )
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)):
        raise polysim.PolysimError(f"hf:{name} has no vocabulary. Give a folder in which a tokenizer was saved.")
    return tokenizer.backend_tokenizer


@contextmanager
def _reporting_failure_to_load(name: str) -> Iterator[None]:
    """Explain any error in the block, which should only call Hugging Face's libraries: they raise many kinds."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = "Check the name and the network."
        if find_spec("transformers") is None:
            remedy += ' One without a tokenizer.json needs, in your checkout of polysim: pip install ".[hf]"'
        elif isinstance(error, ImportError):
            remedy = "Install the package that it needs."
        raise polysim.PolysimError(f"Could not load the tokenizer hf:{name} ({cause}). {remedy}") from error


@contextmanager
def _reporting_invalid() -> Iterator[None]:
    """Turn a failure inside the tokenizers library into a ValueError, which polysim then reports."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in the library's Rust is not an Exception
        raise ValueError(f"its Hugging Face tokenizer is not valid: {error}") from error


def _without_length_limits(engine: Any) -> Any:
    engine.no_truncation()
    engine.no_padding()
    return engine


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("hf", HuggingFace)
