"""The pieces of any Hugging Face tokenizer."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import Any

import polysim
from polysim_plugins._words import cut_at

_SURROGATE = re.compile("[\ud800-\udfff]")


class HuggingFace:
    """Cuts where a Hugging Face tokenizer does, as in hf:NAME.

    `name` is on the Hub, a folder or a tokenizer.json. Tokens are the text's own letters, without marks such as
    ## and ▁, so none is unknown or half a character.
    """

    sees = "cased"

    def __init__(self, name: str | os.PathLike[str]) -> None:
        # Nothing is opened yet: a saved model assigns `state`, and its `name` is then only a label.
        self._name, self._engine = os.fspath(name), None
        self.saved_options = {"name": Path(name).name if os.path.exists(name) else self._name}

    @property
    def state(self) -> str:
        return str(self._loaded().to_str())

    @state.setter
    def state(self, state: str) -> None:
        from tokenizers import Tokenizer

        try:
            self._engine = _reading_whole(Tokenizer.from_str(state))
        except Exception as error:  # the library raises nothing narrower
            raise ValueError(f"its Hugging Face tokenizer is not valid: {error}") from error

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[list[str]]:
        encoded = self._loaded().encode_batch([_SURROGATE.sub(" ", text) for text in texts], add_special_tokens=False)
        return [
            cut_at(text, sorted({0, *chain.from_iterable(pieces.offsets), len(text)}))
            for text, pieces in zip(texts, encoded, strict=True)
        ]

    def _loaded(self) -> Any:
        if self._engine is None:
            try:
                self._engine = _reading_whole(_open(self._name))
            except Exception as error:  # the hub and its libraries raise many kinds
                cause = str(error).strip().partition("\n")[0]
                raise polysim.PolysimError(
                    f"Could not load the tokenizer hf:{self._name} ({cause}). Check the name and the network. One "
                    'without a tokenizer.json needs, in your checkout of polysim: pip install ".[hf]"'
                ) from error
        return self._engine


def _open(name: str) -> Any:
    from tokenizers import Tokenizer

    file = Path(name, "tokenizer.json") if os.path.isdir(name) else Path(name)
    if os.path.isfile(file):
        return Tokenizer.from_file(str(file))
    try:
        return Tokenizer.from_pretrained(name)
    except Exception as error:
        try:
            from transformers import AutoTokenizer
        except ImportError:
            raise error from None
    return AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer


def _reading_whole(engine: Any) -> Any:
    engine.no_truncation()
    engine.no_padding()
    return engine


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("hf", HuggingFace)
