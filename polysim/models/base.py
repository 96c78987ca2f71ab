"""The interface of every model, so that comparing, searching and evaluating are written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from polysim import persistence
from polysim._utils.types import Floats, StrPath
from polysim.corpus.token_ids import Text, TokenIds, to_token_ids
from polysim.languages import Script
from polysim.persistence import Saved
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from polysim.models.word.word_vectors import WordVectors


class Model(ABC):
    """Turns texts into vectors.

    A new kind of model sets `kind`, implements `encode`, `coverage`, `word_parts`, `fitted_tokenizer`, `to_saved` and
    `from_saved`, and gets a row in `polysim.models.registry`. The last four of those methods and `token_ids` are for
    the rest of polysim to call; a program that only uses a model does not need them.

    Attributes:
        kind: The name under which this class of model is saved.
        ignores_unknown_tokens: Whether a token that the model has not learnt adds nothing to a text's vector.
        options: For a trained embedding, the options that it was trained with, by name.
        losses: For an embedding that was trained in epochs, the mean loss of each epoch.

    Example:
        >>> isinstance(polysim.load("builtin"), polysim.Model)
        True
    """

    kind: ClassVar[str]
    ignores_unknown_tokens: ClassVar[bool] = True
    options: dict[str, Any]
    losses: list[float]

    if TYPE_CHECKING:
        # Only models with word vectors define this. It is declared here since `load` may return any kind of model.
        @property
        def words(self) -> "WordVectors": ...

    @abstractmethod
    def encode(self, texts: Iterable[Text]) -> "Floats | csr_array":
        """Compute a vector for each text.

        Args:
            texts: Strings or token lists.

        Returns:
            A float32 row for each text: a NumPy array from an embedding, a SciPy CSR array from a model of counts.

        Example:
            >>> vectors = polysim.load("builtin").encode(["a cat", "猫", "고양이"])
            >>> len(vectors), vectors.dtype.name
            (3, 'float32')
        """

    def encode_query(self, texts: Iterable[Text]) -> "Floats | csr_array":
        """Encode texts as the queries of a search. Only a transformer may treat them unlike other texts.

        Args:
            texts: Strings or token lists.

        Returns:
            A row for each, to compare with the rows of `encode_document`.

        Example:
            >>> len(polysim.load("builtin").encode_query(["where is the station?"]))
            1
        """
        return self.encode(texts)

    def encode_document(self, texts: Iterable[Text]) -> "Floats | csr_array":
        """Encode texts as the documents of a search. Only a transformer may treat them unlike other texts.

        Args:
            texts: Strings or token lists.

        Returns:
            A row for each, to compare with the rows of `encode_query`.

        Example:
            >>> len(polysim.load("builtin").encode_document(["The station is north of the park."]))
            1
        """
        return self.encode(texts)

    def tokens(self, text: str) -> list[str]:
        """Split a text as this model does.

        Args:
            text: One string.

        Returns:
            Its tokens, in order.

        Example:
            >>> polysim.load("builtin").tokens("The cat sat.")
            ['the', 'cat', 'sat']
        """
        return self.fitted_tokenizer()(text)

    @abstractmethod
    def coverage(self, texts: Iterable[Text]) -> Floats:
        """Measure how much of each text the model knows.

        Args:
            texts: Strings or token lists.

        Returns:
            For each text, the share of its tokens that the model has learnt. It is 0 for a text without tokens.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple"]).coverage(["red car", ""]).tolist()
            [0.5, 0.0]
        """

    @abstractmethod
    def word_parts(self, text: str) -> "tuple[list[str], Floats | csr_array]":
        """Break a text's vector into what each word adds to it. `polysim.explain` is built on this.

        Args:
            text: One string.

        Returns:
            The text's words, and a row for each. The sum of the rows has the direction of the text's vector.

        Example:
            >>> words, rows = polysim.load("builtin").word_parts("red apple")
            >>> words, len(rows)
            (['red', 'apple'], 2)
        """

    def shares_space(self, a: Script, b: Script) -> bool:
        """Tell whether a score between texts in two scripts means anything.

        Args:
            a: One script: "japanese", "hangul" or "other".
            b: The other script.

        Returns:
            True if the model puts texts of both scripts in one vector space.

        Example:
            >>> polysim.load("builtin").shares_space("japanese", "hangul")
            True
        """
        return a == b

    def translation_cosine(self, a: Script, b: Script) -> float:
        """Return the usual cosine of a text and its translation, by which cosines across two scripts are divided.

        Args:
            a: One script: "japanese", "hangul" or "other".
            b: The other script.

        Returns:
            The cosine that was measured in training, or 1 if none was.

        Example:
            >>> polysim.load("builtin").translation_cosine("japanese", "other") < 1
            True
        """
        return 1.0

    def inherited_options(self) -> dict[str, Any]:
        """Return the training options that this model's own vectors imply. `train` takes them over from its `init`.

        Returns:
            Values by name, such as the `vector_size`. Word vectors from another program's file have them too.

        Example:
            >>> polysim.train("corpora/en.txt", vector_size=8, epochs=1, workers=1).inherited_options()
            {'vector_size': 8, 'pooling': 'sif', 'subwords': False}
        """
        return {}

    def save(self, folder: StrPath) -> None:
        """Write the model to a folder. An earlier model there is replaced only once the new one is whole.

        Args:
            folder: A new or empty folder, or one that holds a model.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple"]).save("model")
            >>> polysim.load("model").kind
            'bow'
        """
        persistence.save(folder, self.to_saved())

    def token_ids(self, texts: Iterable[Text]) -> TokenIds:
        """Tokenize texts and number their tokens. This is the first step of most models' `encode`.

        Args:
            texts: Strings or token lists.

        Returns:
            The distinct `tokens` of these texts, and `rows`, which spells each text as positions in that list.

        Example:
            >>> corpus = polysim.load("builtin").token_ids(["to be or not to be"])
            >>> corpus.tokens, corpus.rows[0].tolist()
            (['to', 'be', 'or', 'not'], [0, 1, 2, 3, 0, 1])
        """
        return to_token_ids(texts, self.fitted_tokenizer())

    @abstractmethod
    def fitted_tokenizer(self) -> Tokenizer:
        """Return the tokenizer that this model splits texts with.

        Returns:
            The tokenizer, with anything that it learnt from the training corpus.

        Example:
            >>> polysim.load("builtin").fitted_tokenizer()("The cat")
            ['the', 'cat']
        """

    @abstractmethod
    def to_saved(self) -> Saved:
        """Gather everything that `save` writes and `from_saved` needs.

        Returns:
            The model's kind, settings, strings and arrays.

        Example:
            >>> list(polysim.TfidfVectorizer().fit(["red apple"]).to_saved().arrays)
            ['idf']
        """

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        """Rebuild a model from what `to_saved` gave.

        The folder may be damaged, so read its values with `Saved.array` and `polysim.persistence.json_values`, which
        check types and shapes and raise DamageError.

        Args:
            saved: The contents of a saved folder.
            tokenizer: A tokenizer to use in place of the saved one, or None.

        Returns:
            The model.

        Example:
            >>> saved = polysim.BowVectorizer().fit(["red apple"]).to_saved()
            >>> polysim.BowVectorizer.from_saved(saved, None).vocabulary_
            {'apple': 0, 'red': 1}
        """
