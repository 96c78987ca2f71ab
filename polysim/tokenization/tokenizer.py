"""The Tokenizer: a plugin, with the steps that every text takes before and after it."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, TypeAlias

from polysim._utils import unicode
from polysim.errors import PolysimError, check_choice, excerpt
from polysim.tokenization.folding import fold_texts, fold_words
from polysim.tokenization.hooks import Split
from polysim.tokenization.id_encoder import LARGE_BATCH, tokenize_through_ids
from polysim.tokenization.inputs import as_many, list_texts
from polysim.tokenization.pickling import Portable, unwrapped


@dataclass(frozen=True, kw_only=True)
class Steps:
    """The options that every tokenizer has, whatever its plugin. `get_tokenizer` describes them."""

    normalize: bool = True
    casefold: bool = True
    drop_punctuation: bool = True
    stop_words: Sequence[str] = ()
    fold_spellings: bool = False


STEP_NAMES = tuple(step.name for step in fields(Steps))


@dataclass(eq=False)
class Tokenizer:
    """Splits texts into tokens: it normalises, folds case, runs its plugin, then drops punctuation and stop words.

    Make one with `get_tokenizer`, and call it with a text.

    Attributes:
        plugin: The function or object that splits a text.
        name: The name that the plugin is registered under, or None for a function that was never registered.
        options: The plugin's own options, which are saved with a model.
        steps: The settings of the steps before and after the plugin.

    Example:
        >>> tokenizer = polysim.get_tokenizer("phrases")
        >>> tokenizer("Green tea, please!")
        ['green', 'tea', 'please']
    """

    plugin: Split
    name: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    steps: Steps = field(default_factory=Steps)

    def __post_init__(self) -> None:
        self._sees = getattr(self.plugin, "sees", "folded")
        check_choice(f"`sees` of tokenizer {self.label!r}:", self._sees, ("folded", "cased", "raw"))
        self._stop_words = frozenset(self._fold_all(list(self.steps.stop_words)))

    def __call__(self, text: str) -> list[str]:
        """Split one text.

        Args:
            text: The text to split.

        Returns:
            Its tokens, in order.

        Example:
            >>> polysim.get_tokenizer("phrases")("私はコーヒーが好きです。")
            ['私は', 'コーヒー', 'が', '好きです']
        """
        return self.batch([text])[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"plugin": Portable(self.plugin), "options": Portable(self.options)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unwrapped(state))

    def __repr__(self) -> str:
        options = "".join(f" {name}={value!r}" for name, value in self.options.items())
        return f"<Tokenizer {self.label}{options}>"

    @property
    def label(self) -> str:
        """What messages call this tokenizer: its registered name, or else the name of its function or class.

        Example:
            >>> polysim.get_tokenizer(str.split).label
            'split'
        """
        return self.name or getattr(self.plugin, "__name__", type(self.plugin).__name__)

    @property
    def version(self) -> str | None:
        """The version that the plugin declares, if any. It is saved with a model and compared on loading.

        Example:
            >>> polysim.get_tokenizer("whitespace").version is None
            True
        """
        version = getattr(self.plugin, "version", None)
        return None if version is None else str(version)

    @property
    def splits_on_whitespace(self) -> bool:
        """Whether the tokens of a text are those of its space-separated parts, which can then be cached.

        Example:
            >>> polysim.get_tokenizer("ngram").splits_on_whitespace
            True
        """
        return self._plugin_splits_on_whitespace and not self.steps.fold_spellings  # some spellings span a space

    @property
    def _plugin_splits_on_whitespace(self) -> bool:
        return bool(getattr(self.plugin, "splits_on_whitespace", False))

    @property
    def needs_fit(self) -> bool:
        """Whether the plugin learns from a corpus and has not yet done so.

        Example:
            >>> polysim.get_tokenizer("pieces").needs_fit
            True
        """
        return hasattr(self.plugin, "fit") and getattr(self.plugin, "state", None) is None

    def fit(self, texts: Iterable[str]) -> "Tokenizer":
        """Let the plugin learn from a corpus. This tokenizer stays as it is, since models may share it.

        Args:
            texts: The corpus, which is read once.

        Returns:
            A fitted copy, or this same tokenizer if its plugin has nothing to learn.

        Example:
            >>> fitted = polysim.get_tokenizer("pieces").fit(["green tea", "green tea", "black tea"])
            >>> fitted("green tea")
            ['▁green', '▁tea']
        """
        if not hasattr(self.plugin, "fit"):
            return self
        plugin: Any = copy.deepcopy(self.plugin)
        reading_errors: list[Exception] = []

        def prepared() -> Iterator[str]:
            # The plugin pulls the texts, but an error in reading them is not its fault, so that is raised afterwards.
            try:
                for text in as_many(texts):
                    yield self._prepare([text])[0]
            except Exception as error:
                reading_errors.append(error)
                raise

        try:
            with self._blaming_plugin():
                plugin.fit(prepared())
        finally:
            if reading_errors:
                raise reading_errors[0] from reading_errors[0].__cause__
        return replace(self, plugin=plugin)

    def batch(self, texts: Iterable[str]) -> list[list[str]]:
        """Split many texts, which is faster than calling the tokenizer on each.

        Args:
            texts: Strings, in a list, a column of a data frame or any other iterable.

        Returns:
            The tokens of each text.

        Example:
            >>> polysim.get_tokenizer("phrases").batch(["Good morning!", "학교에 갑니다"])
            [['good', 'morning'], ['학교에', '갑니다']]
        """
        listed = list_texts(texts)
        if self._plugin_splits_on_whitespace and sum(map(len, listed)) >= LARGE_BATCH:
            return tokenize_through_ids(self, listed)
        return [list(filter(None, self._finish(row))) for row in self._split(listed)]

    def _fold(self, text: str) -> str:
        """Normalise a text or a word as this tokenizer does, without splitting it."""
        return self._fold_all([text])[0]

    def _split(self, texts: list[str]) -> list[list[str]]:
        """Return the plugin's tokens for each text. They must still go through `_finish`."""
        return self._run_plugin(self._prepare(texts))

    def _run_plugin(self, texts: list[str]) -> list[list[str]]:
        """Call the plugin on prepared texts, and check that it gives a list of strings for each."""
        with self._blaming_plugin():
            batch = getattr(self.plugin, "batch", None)
            rows = list(batch(texts) if batch else map(self.plugin, texts))
        if len(rows) != len(texts):
            raise PolysimError(
                f"The tokenizer {self.label!r} gave {len(rows)} results for {len(texts)} texts. "
                "Its `batch` must return one list for each text."
            )
        for kind in set(map(type, rows)):
            if not issubclass(kind, list | tuple):
                raise self._not_tokens(next(row for row in rows if type(row) is kind))
        for kind in set(map(type, chain.from_iterable(rows))):
            if not issubclass(kind, str):
                raise self._not_tokens(next(row for row in rows if kind in map(type, row)))
        return rows

    def _finish(self, tokens: Iterable[str]) -> list[str]:
        """Apply the steps after the plugin. A dropped token becomes "", so that the others keep their positions."""
        finished = list(tokens)
        if self._sees == "raw":
            finished = self._fold_all(finished)
        else:
            if self._sees == "cased":
                finished = self._normalize(finished)
            if self.steps.fold_spellings:
                finished = fold_words(finished)
        if self.steps.drop_punctuation:
            is_punctuation = unicode.is_punctuation
            finished = [token if token.isalnum() or not is_punctuation(token) else "" for token in finished]
        if self._stop_words:
            finished = ["" if token in self._stop_words else token for token in finished]
        return finished

    def _fold_all(self, words: list[str]) -> list[str]:
        """Apply every step that makes equivalent spellings equal, to words that are not to be split."""
        words = self._normalize(words)
        if self.steps.fold_spellings and words:
            words = fold_words([word.strip(" ") for word in fold_texts(words, not self.steps.casefold)])
        return words

    def _normalize(self, texts: list[str], keep_case: bool = False) -> list[str]:
        """Apply NFKC and fold case, as far as the steps say."""
        if self.steps.normalize:
            texts = unicode.normalize_all(texts)
        if self.steps.casefold and not keep_case:
            texts = list(map(str.casefold, texts))
        return texts

    def _prepare(self, texts: list[str]) -> list[str]:
        """Fold texts as far as the plugin's `sees` allows. `_finish` does the rest to its tokens."""
        if self._sees == "raw":
            return texts
        is_cased = self._sees == "cased" or not self.steps.casefold
        texts = self._normalize(texts, keep_case=is_cased)
        return fold_texts(texts, is_cased) if self.steps.fold_spellings else texts

    @contextmanager
    def _blaming_plugin(self) -> Iterator[None]:
        """Turn any exception in the block into a PolysimError that names the plugin."""
        try:
            yield
        except PolysimError:
            raise
        except Exception as error:
            raise PolysimError(
                f"The tokenizer {self.label!r} failed ({type(error).__name__}: {error}). "
                "Mend its code or choose another."
            ) from error

    def _not_tokens(self, result: object) -> PolysimError:
        return PolysimError(
            f"The tokenizer {self.label!r} returned {excerpt(result)} ({type(result).__name__}). "
            "It must return a list of strings."
        )


TokenizerLike: TypeAlias = Tokenizer | str | Split
