"""What every model can do, so that comparing and evaluating are written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from polysim import store
from polysim.corpus.token_ids import Text, TokenIds, to_token_ids
from polysim.metrics import Rows
from polysim.ragged import Floats
from polysim.store import Saved, StrPath
from polysim.text import Script
from polysim.tokenization.saving import record_tokenizer
from polysim.tokenization.tokenizer import Tokenizer


class Model(ABC):
    """Turns texts into vectors."""

    kind: ClassVar[str]

    @abstractmethod
    def encode(self, texts: Iterable[Text]) -> Rows:
        """One float32 row for each text or token list: CSR for counts, an array for embeddings."""

    def tokens(self, text: str) -> list[str]:
        """How this model splits a text."""
        return self.fitted_tokenizer()(text)

    def coverage(self, texts: Iterable[Text]) -> Floats:
        """For each text, the share of its tokens that the model has learnt; 0 if it has none."""
        corpus = self.token_ids(texts)
        known = corpus.rows.renumber(corpus.numbers_in(self._vocabulary()))
        return known.lengths / np.maximum(corpus.rows.lengths, 1)

    def shares_space(self, a: Script, b: Script) -> bool:
        """Whether a score between texts in these two scripts means anything."""
        return a == b

    def save(self, folder: StrPath) -> None:
        """Write the model to a folder, replacing an earlier model there only once the new one is whole."""
        saved = self._to_saved()
        record_tokenizer(self.fitted_tokenizer(), saved)
        store.save(folder, saved)

    def token_ids(self, texts: Iterable[Text]) -> TokenIds:
        return to_token_ids(texts, self.fitted_tokenizer())

    @abstractmethod
    def fitted_tokenizer(self) -> Tokenizer: ...

    @abstractmethod
    def _vocabulary(self) -> dict[str, int]: ...

    @abstractmethod
    def _to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved, tokenizer: Tokenizer) -> Self:
        """Rebuild a model. A ValueError, TypeError or LookupError means that the folder is damaged."""


def check_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
