"""Chooses the retriever that `model=` asks for, and saves and restores retrievers."""

import os
import re

import numpy as np

from polysim.errors import DamageError, PolysimError
from polysim.loading import FITTED_ON_THE_SPOT, ModelLike, resolve
from polysim.models.base import Model
from polysim.models.registry import model_from_saved
from polysim.models.transformer.model import PREFIX, TransformerModel
from polysim.models.transformer.prompts import NO_PROMPTS_GIVEN, Prompts, takes_no_prompts
from polysim.persistence import Saved
from polysim.persistence.json_values import get
from polysim.scoring.metrics import METRICS
from polysim.search.approximate import import_faiss
from polysim.search.retrievers import HybridRetriever, Retriever, VectorRetriever, WordRetriever
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

BY_WORDS = ("bm25", *FITTED_ON_THE_SPOT)
HYBRID = "hybrid"

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_PROBE = "A library, 図書館, 도서관"  # its vector is saved, to tell later whether a transformer is still the same


def names_retriever(model: object) -> bool:
    """Whether `model` names a way to search, such as "bm25" or "hybrid:NAME", and not a model to load."""
    return isinstance(model, str) and model.partition(":")[0] in (*BY_WORDS, HYBRID)


def choose_retriever(
    model: ModelLike | Retriever,
    tokenizer: TokenizerLike | None,
    approximate: bool,
    prompts: Prompts = NO_PROMPTS_GIVEN,
) -> Retriever:
    """Return the retriever that `model` stands for. One that is already built, as by `hybrid_with`, is kept."""
    if isinstance(model, Retriever):
        return model
    name, _, partner = model.partition(":") if isinstance(model, str) else ("", "", "")
    if isinstance(model, str) and model in BY_WORDS:
        if approximate:
            raise _has_no_vectors(model)
        if prompts != NO_PROMPTS_GIVEN:
            raise takes_no_prompts(model)
        return WordRetriever(model, _fitted_tokenizer(tokenizer))
    if name == HYBRID:
        return HybridRetriever(
            _fitted_tokenizer(tokenizer), _vector_retriever(partner or "builtin", None, approximate, prompts)
        )
    return _vector_retriever(model, tokenizer, approximate, prompts)


def hybrid_with(model: Model, tokenizer: TokenizerLike | None) -> HybridRetriever:
    """Return the retriever of "hybrid:NAME" for a model that is already loaded."""
    return HybridRetriever(_fitted_tokenizer(tokenizer), VectorRetriever(model, approximate=False))


def retriever_to_saved(retriever: Retriever) -> Saved:
    if isinstance(retriever, WordRetriever):
        return with_tokenizer(Saved(retriever.weighting), retriever.tokenizer)
    if isinstance(retriever, HybridRetriever):
        saved = with_tokenizer(Saved(HYBRID), retriever.tokenizer)
        saved.add_part("by_vector", retriever_to_saved(retriever.by_vector))
        return saved
    saved = Saved("vectors", {"approximate": retriever.approximate})
    model = retriever.model
    if isinstance(model, TransformerModel):  # its files could name code to run, so they are never kept
        settings = {"name": model.name} | ({} if model.prompts is None else {"prompts": model.prompts._asdict()})
        saved.add_part("model", Saved(model.kind, settings, arrays={"probe": model.encode([_PROBE])}))
    else:
        saved.add_part("model", model.to_saved())
    return saved


def retriever_from_saved(saved: Saved, tokenizer: TokenizerLike | None, transformer: ModelLike | None) -> Retriever:
    if saved.kind == HYBRID:
        by_vector = retriever_from_saved(saved.part("by_vector"), None, transformer)
        if not isinstance(by_vector, VectorRetriever):
            raise DamageError("its hybrid has no vectors")
        return HybridRetriever(restore_tokenizer(saved, tokenizer), by_vector)
    kept = None if saved.kind in BY_WORDS else saved.part("model")
    if kept and kept.kind == TransformerModel.kind:
        return VectorRetriever(_reopen_transformer(kept, transformer), bool(get(saved.settings, "approximate")))
    if transformer is not None:
        raise PolysimError("This index holds all that it needs. Leave the model out.")
    if kept is None:
        return WordRetriever(saved.kind, restore_tokenizer(saved, tokenizer))
    return VectorRetriever(model_from_saved(kept, tokenizer), bool(get(saved.settings, "approximate")))


def _vector_retriever(
    model: ModelLike, tokenizer: TokenizerLike | None, approximate: bool, prompts: Prompts
) -> VectorRetriever:
    if names_retriever(model):
        raise PolysimError(f"A hybrid is BM25 and an embedding, such as hybrid:builtin, and {model} is not one.")
    resolved = resolve(model, tokenizer, list)
    if prompts != NO_PROMPTS_GIVEN:
        if not isinstance(resolved, TransformerModel):
            raise takes_no_prompts(model)
        resolved = resolved.with_prompts(prompts)
    if approximate:
        import_faiss()
        if not isinstance(resolved.encode([]), np.ndarray):
            raise _has_no_vectors(resolved.kind)
    return VectorRetriever(resolved, approximate)


def _fitted_tokenizer(tokenizer: TokenizerLike | None) -> Tokenizer:
    ready = get_tokenizer("ngram" if tokenizer is None else tokenizer)
    if ready.needs_fit:
        raise PolysimError(
            f"The tokenizer {ready.label!r} learns from a corpus, so an index that grows would split texts unevenly. "
            "Choose another, or in Python fit it first with get_tokenizer(name).fit(texts)."
        )
    return ready


def _reopen_transformer(saved: Saved, given: ModelLike | None) -> Model:
    """Load the transformer that an index was made with, and check that it still gives the same vectors.

    Unless the user names it, it must be in the local cache: an index may not reach the network or other folders.
    """
    name = get(saved.settings, "name", str)
    unavailable = PolysimError(
        f"This index was made with the transformer {name!r}, which is not in this machine's cache. If you trust "
        f"it, name it: -m {PREFIX}NAME, or model= in Index.open."
    )
    if given is not None:
        model = resolve(given, None, list)
    elif not _HUB_NAME.fullmatch(name) or os.path.exists(name):
        raise unavailable
    else:
        try:
            model = TransformerModel(name, offline=True)
        except PolysimError as error:
            if isinstance(error.__cause__, OSError):  # how the library reports a model that it cannot find
                raise unavailable from None
            raise
    now, then = model.encode([_PROBE]), saved.array("probe", "float32", (1, None))
    if now.shape != then.shape or METRICS["cosine"].score(now, then, True)[0] < 0.99:
        raise PolysimError(
            f"This index was made with {name!r}, and that model gave other vectors. Index the texts again."
        )
    return _with_saved_prompts(model, saved) if isinstance(model, TransformerModel) else model


def _with_saved_prompts(model: TransformerModel, saved: Saved) -> TransformerModel:
    """Return the model with the index's prompts, so that new texts are encoded as the saved ones were.

    An index without saved prompts is from release 0.1.0, which encoded queries and documents alike.
    """
    prompts = None
    if "prompts" in saved.settings:
        stored = saved.settings["prompts"]
        if not isinstance(stored, dict) or not all(isinstance(stored.get(role), str) for role in Prompts._fields):
            raise DamageError("its prompts are not two strings")
        prompts = Prompts(stored["query"], stored["document"])
    used = prompts or Prompts("", "")
    if model.given_prompts.filled_from(used) != used:
        raise PolysimError(
            f"This index was made with the query prompt {used.query!r} and the document prompt {used.document!r}. "
            "Load the model without prompts, or index the texts again."
        )
    return model.with_prompts(prompts)


def _has_no_vectors(name: str) -> PolysimError:
    return PolysimError(f"Approximate search is for embeddings, and {name} needs none. Leave it out.")
