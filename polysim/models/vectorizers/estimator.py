"""scikit-learn's estimator protocol, without importing scikit-learn."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar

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

Output = TypeVar("Output")  # what `transform` returns


@dataclass(eq=False)
class Estimator(ABC, Generic[Output]):
    """A scikit-learn transformer that learns a vocabulary.

    Its parameters are dataclass fields, which `fit` checks. The attributes that it learns end in an underscore.
    """

    tokenizer: TokenizerLike = "ngram"

    def fit(self, texts: Iterable[Text], y: object = None) -> Self:
        """Learn the vocabulary, and anything else that `transform` needs.

        Args:
            texts: Strings or token lists.
            y: Ignored. scikit-learn's pipelines pass it.

        Returns:
            This estimator.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple", "red car"]).vocabulary_
            {'apple': 0, 'car': 1, 'red': 2}
        """
        self._learn(self._fit_vocabulary(texts))
        return self

    def transform(self, texts: Iterable[Text]) -> Output:
        """Encode texts with the vocabulary that `fit` learnt.

        Args:
            texts: Strings or token lists.

        Returns:
            A SciPy CSR array with a row for each text and a column for each token. A `LabelEncoder` gives ids instead.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple"]).transform(["red red car"]).toarray().tolist()
            [[0.0, 2.0]]
        """
        return self._from_ids(self._known_ids(to_token_ids(texts, self.fitted_tokenizer())))

    def fit_transform(self, texts: Iterable[Text], y: object = None) -> Output:
        """Fit on texts and transform them, tokenizing them only once.

        Args:
            texts: Strings or token lists.
            y: Ignored. scikit-learn's pipelines pass it.

        Returns:
            What `transform` gives for these texts.

        Example:
            >>> polysim.BowVectorizer().fit_transform(["red apple", "red car"]).toarray().tolist()
            [[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]]
        """
        rows = self._fit_vocabulary(texts)
        self._learn(rows)
        return self._from_ids(rows)

    def fitted_tokenizer(self) -> Tokenizer:
        """Return the tokenizer that `fit` made, or raise PolysimError if this estimator is not fitted.

        Returns:
            The tokenizer, with anything that it learnt from the texts.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple"]).fitted_tokenizer()("Red car")
            ['red', 'car']
        """
        if not self.__sklearn_is_fitted__():
            raise PolysimError(f"This {type(self).__name__} is not fitted. Call fit or fit_transform first.")
        return self.tokenizer_

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """List the vocabulary.

        Args:
            input_features: Ignored. scikit-learn's pipelines pass it.

        Returns:
            The token of each column.

        Example:
            >>> polysim.BowVectorizer().fit(["red apple"]).get_feature_names_out().tolist()
            ['apple', 'red']
        """
        self.fitted_tokenizer()  # raises if this estimator is not fitted
        return np.array(list(self.vocabulary_), dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters, as scikit-learn needs them for cloning and grid search.

        Args:
            deep: Ignored, since no parameter is itself an estimator.

        Returns:
            The value of each parameter, by name.

        Example:
            >>> polysim.BowVectorizer(min_count=2).get_params()["min_count"]
            2
        """
        return {parameter.name: getattr(self, parameter.name) for parameter in fields(self)}

    def set_params(self, **parameters: object) -> Self:
        """Change some of the constructor's parameters. Fit again afterwards.

        Args:
            **parameters: The new values, by name.

        Returns:
            This estimator.

        Example:
            >>> polysim.BowVectorizer().set_params(binary=True).binary
            True
        """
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
        """Fit the tokenizer and choose the vocabulary. Return the texts as ids in that vocabulary."""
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
        """Make the tokenizer that the `tokenizer` parameter names, before it is fitted."""
        with registry.also_finding(self._packed_functions()):
            return get_tokenizer(self.tokenizer)

    def _packed_functions(self) -> registry.Packed:
        """Return the registered tokenizer functions that came with this estimator from another process."""
        return getattr(self, "_functions", {})

    def _known_ids(self, corpus: TokenIds) -> Ragged:
        return corpus.known_rows(self.vocabulary_)

    def _learn(self, rows: Ragged) -> None:
        """Learn whatever else `transform` needs, from the texts as ids in the vocabulary."""

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _choose_tokens(self, corpus: TokenIds) -> Ints:
        """Return the ids of the tokens to keep, in the order of their columns."""

    @abstractmethod
    def _from_ids(self, rows: Ragged) -> Output:
        """Turn texts, given as ids in the vocabulary, into the result of `transform`."""
