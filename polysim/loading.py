"""Opens a model by its name or path, and resolves the `model=` argument that most functions take."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeGuard, overload

from polysim import persistence
from polysim._utils.types import StrPath
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError
from polysim.models.base import Model
from polysim.models.registry import model_from_saved
from polysim.models.transformer.model import PREFIX, TransformerModel
from polysim.models.transformer.prompts import NO_PROMPTS_GIVEN, Prompts, takes_no_prompts
from polysim.tokenization.tokenizer import TokenizerLike

if TYPE_CHECKING:
    from polysim.models.sentence.model import SentenceModel

ModelLike: TypeAlias = Model | StrPath

_BUILTIN = Path(__file__).parent / "builtin"
FITTED_ON_THE_SPOT = ("bow", "tfidf")  # names of models that are not loaded, but fitted on the texts at hand


@overload
def load(model: Literal["builtin"], *, device: str = "auto") -> "SentenceModel": ...
@overload
def load(
    model: StrPath,
    *,
    tokenizer: TokenizerLike | None = None,
    device: str = "auto",
    limit: int | None = None,
    encoding: str | None = None,
    languages: Sequence[str] | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
) -> Model: ...
def load(
    model: StrPath,
    *,
    tokenizer: TokenizerLike | None = None,
    device: str = "auto",
    limit: int | None = None,
    encoding: str | None = None,
    languages: Sequence[str] | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
) -> Model:
    """Open a model.

    Args:
        model: "builtin", "hf:NAME", a saved folder, or a word2vec, GloVe or fastText file. A `Path` is always a path.
        tokenizer: A tokenizer to use in place of the saved one, if that is no longer installed or has changed.
        device: Where a transformer runs: "auto", "cpu", "cuda", "cuda:N" or "mps".
        limit: For a file, how many of its first words to read.
        encoding: For a file, the encoding of its words.
        languages: For Numberbatch's file, the languages to read.
        query_prompt: For a transformer, what a search puts before each query. By default it is the model's own,
            and "" is none.
        document_prompt: The same, for each text that is searched.

    Returns:
        The model. "builtin" gives a `SentenceModel`.

    Example:
        >>> model = polysim.load("builtin")
        >>> len(model.encode(["a cat", "猫"]))
        2
    """
    if not isinstance(model, str | os.PathLike):
        raise PolysimError(f"A model is a name, a path or a Model, not {type(model).__name__}.")
    prompts = Prompts(query_prompt, document_prompt)
    if prompts != NO_PROMPTS_GIVEN and not names_transformer(model):
        raise takes_no_prompts(model)
    if not _is_pretrained(model) and os.path.exists(model) and not os.path.isdir(model):
        from polysim.formats.importing import Importer

        return Importer(Path(model), tokenizer, limit, encoding, languages).load()
    if (limit, encoding, languages) != (None, None, None):
        raise PolysimError(f"limit, encoding and languages are for a file of word vectors, and {model} is not one.")
    if _is_pretrained(model):
        if tokenizer is not None:
            raise _has_own_tokenizer()
        if model != "builtin":
            return TransformerModel(model.removeprefix(PREFIX), device, prompts=prompts)
        model = _BUILTIN
    if not os.path.exists(model):
        raise PolysimError(
            f"There is no model {os.fspath(model)!r}. Give builtin, hf:NAME, the folder that `polysim train` "
            "made, a file of word vectors or, to compare and evaluate, bow or tfidf."
        )
    saved = persistence.load(model, verify=model != _BUILTIN)
    with persistence.reporting_damage(model):
        if saved.kind == persistence.CHECKPOINT:
            raise PolysimError(f"{Path(model)} is a checkpoint, not a model. Finish the run with --resume.")
        if saved.kind == persistence.INDEX:
            raise PolysimError(f"{Path(model)} is an index, not a model. Use it with `polysim search` or Index.open.")
        return model_from_saved(saved, tokenizer)


def default_model(tokenizer: TokenizerLike | None) -> str:
    """Name the model to use when none is given. The built-in one takes no tokenizer, so giving one means `bow`."""
    return "builtin" if tokenizer is None else "bow"


def resolve(model: ModelLike, tokenizer: TokenizerLike | None, texts: Callable[[], Iterable[Text]]) -> Model:
    """Return the model that a `model=` argument stands for. Only `bow` and `tfidf` call `texts`, to be fitted."""
    if isinstance(model, Model):
        if tokenizer is not None:
            raise _has_own_tokenizer()
        return model
    if _is_pretrained(model) and tokenizer is None:
        return _load_once(model)
    if model in FITTED_ON_THE_SPOT:
        from polysim.models.vectorizers.bag_of_words import VECTORIZERS

        return VECTORIZERS[str(model)](tokenizer or "ngram").fit_allowing_blanks(texts())
    return load(model, tokenizer=tokenizer)


def names_transformer(model: object) -> bool:
    return isinstance(model, str) and model.startswith(PREFIX)


def _is_pretrained(model: object) -> TypeGuard[str]:
    """Whether `model` is "builtin" or "hf:NAME", rather than a path."""
    return isinstance(model, str) and (model == "builtin" or names_transformer(model))


_load_once = functools.lru_cache(maxsize=3)(load)  # so that each call to `similarity` does not open its model anew


def _has_own_tokenizer() -> PolysimError:
    return PolysimError("This model brings its own tokenizer. Leave the tokenizer out, or use bow or tfidf.")
