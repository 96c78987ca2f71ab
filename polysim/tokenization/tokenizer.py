"""The Tokenizer: a plugin, with the steps that every text takes before and after it."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from polysim._utils import unicode
from polysim._utils.ragged import Ragged
from polysim.errors import PolysimError, check_choice, excerpt
from polysim.tokenization.hooks import Split
from polysim.tokenization.id_encoder import FEWEST_FOR_SPANS, IdEncoder, batches
from polysim.tokenization.inputs import as_many, list_texts
from polysim.tokenization.pickling import Portable, unwrapped


@dataclass(frozen=True, kw_only=True)
class Steps:
    """The options that every tokenizer has."""

    normalize: bool = True
    casefold: bool = True
    drop_punctuation: bool = True
    stop_words: Sequence[str] = ()


STEP_NAMES = tuple(step.name for step in fields(Steps))


@dataclass(eq=False)
class Tokenizer:
    """Runs NFKC, case folding, the plugin, the punctuation filter and stop words, in that order.

    Make one with `get_tokenizer`. `name` is None for a function that was never registered.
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
        return self.batch([text])[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"plugin": Portable(self.plugin), "options": Portable(self.options)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unwrapped(state))

    def __repr__(self) -> str:
        return f"<Tokenizer {self.label}{''.join(f' {k}={v!r}' for k, v in self.options.items())}>"

    @property
    def label(self) -> str:
        return self.name or getattr(self.plugin, "__name__", type(self.plugin).__name__)

    @property
    def version(self) -> str | None:
        version = getattr(self.plugin, "version", None)
        return None if version is None else str(version)

    @property
    def splits_on_whitespace(self) -> bool:
        """Whether the tokens of a text are those of its space-separated parts, which can then be cached."""
        return bool(getattr(self.plugin, "splits_on_whitespace", False))

    @property
    def needs_fit(self) -> bool:
        """Whether the plugin learns from a corpus and has not yet done so."""
        return hasattr(self.plugin, "fit") and getattr(self.plugin, "state", None) is None

    def fit(self, texts: Iterable[str]) -> "Tokenizer":
        """Return a tokenizer that has learnt from `texts`. This one stays as it is, since models share it."""
        if not hasattr(self.plugin, "fit"):
            return self
        plugin: Any = copy.deepcopy(self.plugin)
        reading_errors: list[Exception] = []

        def prepared() -> Iterator[str]:
            # The plugin pulls the texts, but an error in reading them is not its fault, so that is raised afterwards.
            try:
                yield from (self._prepare([text])[0] for text in as_many(texts))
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
        """The tokens of each text."""
        listed = list_texts(texts)
        if not self.splits_on_whitespace or sum(map(len, listed)) < FEWEST_FOR_SPANS:
            return [list(filter(None, self._finish(row))) for row in self._split(listed)]
        indexer = IdEncoder(self)
        rows = Ragged.concatenate(list(map(indexer.index, batches(listed))))
        tokens = np.array(indexer.tokens(), object).take(rows.values).tolist()
        return [tokens[start:end] for start, end in pairwise(rows.offsets.tolist())]

    def _fold(self, text: str) -> str:
        """Normalise a text or a word as this tokenizer does, without splitting it."""
        return self._fold_all([text])[0]

    def _split(self, texts: list[str]) -> list[list[str]]:
        """What the plugin makes of each text. `_finish` is still to be applied."""
        return self._run_plugin(self._prepare(texts))

    def _run_plugin(self, texts: list[str]) -> list[list[str]]:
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
        """A plugin's tokens as models see them, with "" for each that is dropped."""
        finished = list(tokens) if self._sees == "folded" else self._fold_all(list(tokens))
        if self.steps.drop_punctuation:
            is_punctuation = unicode.is_punctuation
            finished = [token if token.isalnum() or not is_punctuation(token) else "" for token in finished]
        if self._stop_words:
            finished = ["" if token in self._stop_words else token for token in finished]
        return finished

    def _fold_all(self, texts: list[str], keep_case: bool = False) -> list[str]:
        texts = unicode.normalize_all(texts) if self.steps.normalize else texts
        return list(map(str.casefold, texts)) if self.steps.casefold and not keep_case else texts

    def _prepare(self, texts: list[str]) -> list[str]:
        return texts if self._sees == "raw" else self._fold_all(texts, keep_case=self._sees == "cased")

    @contextmanager
    def _blaming_plugin(self) -> Iterator[None]:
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
