"""scikit-learn's estimator protocol, without importing scikit-learn."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.corpus.token_ids import Text, TokenIds, fit_if_needed, to_token_ids
from polysim.corpus.vocabulary import keep_only
from polysim.errors import PolysimError, check_choice
from polysim.tokenization import registry
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.pickling import Portable, unwrapped
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike


@dataclass(eq=False)
class Estimator(ABC):
    """Learns a vocabulary. Parameters are dataclass fields, checked by `fit`; what is learnt ends in `_`."""

    tokenizer: TokenizerLike = "ngram"

    def fit(self, texts: Iterable[Text], y: object = None) -> Self:
        self._learn(self._fit_vocabulary(texts))
        return self

    def transform(self, texts: Iterable[Text]) -> Any:
        return self._from_ids(self._known_ids(to_token_ids(texts, self.fitted_tokenizer())))

    def fit_transform(self, texts: Iterable[Text], y: object = None) -> Any:
        rows = self._fit_vocabulary(texts)
        self._learn(rows)
        return self._from_ids(rows)

    def fitted_tokenizer(self) -> Tokenizer:
        if not self.__sklearn_is_fitted__():
            raise PolysimError(f"This {type(self).__name__} is not fitted. Call fit or fit_transform first.")
        return self.tokenizer_

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The token of each column."""
        self.fitted_tokenizer()
        return np.array(list(self.vocabulary_), dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {parameter.name: getattr(self, parameter.name) for parameter in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            check_choice(f"parameter of {type(self).__name__}:", name, self.get_params())
            setattr(self, name, value)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Take registered functions along, since the worker processes of scikit-learn's `n_jobs` lack them.

        An unfitted estimator takes them all, because a grid search sets the tokenizer only in the worker.
        """
        functions = self._packed_functions() | registry.pack_functions()
        if self.__sklearn_is_fitted__():
            functions = {name: function for name, function in functions.items() if name in str(self.tokenizer)}
        return vars(self) | {"tokenizer": Portable(self.tokenizer), "_functions": functions}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unwrapped(state))

    def __sklearn_clone__(self) -> Self:
        """Make an unfitted copy, which keeps the functions that came with this one from another process."""
        clone = type(self)(**copy.deepcopy(self.get_params()))
        vars(clone)["_functions"] = self._packed_functions()
        return clone

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "vocabulary_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(string=True, two_d_array=False),
        )

    def _fit_vocabulary(self, texts: Iterable[Text]) -> Ragged:
        self._check_parameters()
        tokenizer, texts = fit_if_needed(self._start_tokenizer(), texts)
        corpus = to_token_ids(texts, tokenizer)
        corpus = keep_only(corpus, self._choose_tokens(corpus))
        self._set_vocabulary(tokenizer, corpus.tokens)
        return corpus.rows

    def _set_vocabulary(self, tokenizer: Tokenizer, tokens: list[str]) -> None:
        self.tokenizer_ = tokenizer
        self.vocabulary_ = dict(zip(tokens, range(len(tokens)), strict=True))

    def _start_tokenizer(self) -> Tokenizer:
        with registry.also_finding(self._packed_functions()):
            return get_tokenizer(self.tokenizer)

    def _packed_functions(self) -> registry.Packed:
        return getattr(self, "_functions", {})

    def _known_ids(self, corpus: TokenIds) -> Ragged:
        return corpus.known_rows(self.vocabulary_)

    def _learn(self, rows: Ragged) -> None:  # noqa: B027 (optional)
        """Learn more than the vocabulary."""

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _choose_tokens(self, corpus: TokenIds) -> Ints:
        """The ids of the tokens to keep, in the order of their columns."""

    @abstractmethod
    def _from_ids(self, rows: Ragged) -> Any: ...
