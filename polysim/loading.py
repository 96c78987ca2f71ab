"""From a name or a path to a model."""

import importlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from polysim import store
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError
from polysim.model import Model
from polysim.tokenization.saving import restore_tokenizer
from polysim.tokenization.tokenizer import TokenizerLike

ModelLike: TypeAlias = Model | store.StrPath

# Imported on demand, because the vectorizers bring SciPy, which is slow to import.
_KINDS = {
    "bow": "polysim.vectorizers.counts:BowVectorizer",
    "tfidf": "polysim.vectorizers.counts:TfidfVectorizer",
    "cooccurrence": "polysim.vectorizers.cooccurrence:CooccurrenceVectorizer",
    "words": "polysim.embeddings.word_model:WordModel",
    "sentences": "polysim.embeddings.sentence_model:SentenceModel",
}
FITTED_ON_THE_SPOT = ("bow", "tfidf")


def load(model: store.StrPath, *, tokenizer: TokenizerLike | None = None) -> Model:
    """Open a saved model. `tokenizer` takes the place of one that is gone or has changed."""
    if not isinstance(model, str | os.PathLike):
        raise PolysimError(f"A model is a name, a path or a Model, not {type(model).__name__}.")
    if not os.path.exists(model):  # noqa: PTH110 (never raises)
        raise PolysimError(
            f"There is no model {os.fspath(model)!r}. Give the folder that `polysim train` made or, to "
            "compare and evaluate, bow or tfidf."
        )
    saved = store.load(model)
    with store.reporting_damage(model):
        if saved.kind not in _KINDS:
            raise PolysimError(
                f"{Path(model)} holds a {saved.kind!r}, which this polysim cannot load as a model."
            )
        return _model_class(saved.kind).from_saved(saved, restore_tokenizer(saved, tokenizer))


def resolve(model: ModelLike, tokenizer: TokenizerLike | None, texts: Callable[[], Iterable[Text]]) -> Model:
    """The model that `model=` stands for. `bow` and `tfidf` are fitted on `texts()`."""
    if isinstance(model, Model):
        if tokenizer is not None:
            raise PolysimError("A model brings its own tokenizer. Leave out tokenizer=, or use bow or tfidf.")
        return model
    if model in FITTED_ON_THE_SPOT:
        from polysim.vectorizers.counts import VECTORIZERS

        return VECTORIZERS[str(model)](tokenizer or "ngram").fit_allowing_blanks(texts())
    return load(model, tokenizer=tokenizer)


def _model_class(kind: str) -> type[Model]:
    module, name = _KINDS[kind].split(":")
    return getattr(importlib.import_module(module), name)  # type: ignore[no-any-return]
