"""What every model can do, so that comparing and evaluating are written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Self

from polysim import persistence
from polysim._utils.types import Floats, StrPath
from polysim.corpus.token_ids import Text, TokenIds, to_token_ids
from polysim.languages import Script
from polysim.persistence import Saved
from polysim.scoring.metrics import Rows
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike


class Model(ABC):
    """Turns texts into vectors."""

    kind: ClassVar[str]
    ignores_unknown_tokens: ClassVar[bool] = True

    @abstractmethod
    def encode(self, texts: Iterable[Text]) -> Rows:
        """One float32 row for each text or token list: CSR for counts, an array for embeddings."""

    def encode_query(self, texts: Iterable[Text]) -> Rows:
        """Encode texts as the queries of a search. Only a transformer may treat them unlike other texts.

        Args:
            texts: Strings or token lists.

        Returns:
            A row for each, to compare with the rows of `encode_document`.
        """
        return self.encode(texts)

    def encode_document(self, texts: Iterable[Text]) -> Rows:
        """Encode texts as the documents of a search. Only a transformer may treat them unlike other texts.

        Args:
            texts: Strings or token lists.

        Returns:
            A row for each, to compare with the rows of `encode_query`.
        """
        return self.encode(texts)

    def tokens(self, text: str) -> list[str]:
        """How this model splits a text."""
        return self.fitted_tokenizer()(text)

    @abstractmethod
    def coverage(self, texts: Iterable[Text]) -> Floats:
        """For each text, the share of its tokens that the model has learnt; 0 if it has none."""

    @abstractmethod
    def word_parts(self, text: str) -> tuple[list[str], Rows]:
        """A text's words, and a row for each. The sum of the rows points the way of the text's vector."""

    def shares_space(self, a: Script, b: Script) -> bool:
        """Whether a score between texts in these two scripts means anything."""
        return a == b

    def translation_cosine(self, a: Script, b: Script) -> float:
        """The usual cosine of a text and its translation, if it was measured, and otherwise 1."""
        return 1.0

    def save(self, folder: StrPath) -> None:
        """Write the model to a folder, replacing an earlier model there only once the new one is whole."""
        persistence.save(folder, self.to_saved())

    def token_ids(self, texts: Iterable[Text]) -> TokenIds:
        return to_token_ids(texts, self.fitted_tokenizer())

    @abstractmethod
    def fitted_tokenizer(self) -> Tokenizer: ...

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        """Rebuild a model, with `tokenizer` in place of its own if given. A damaged folder raises DamageError."""
