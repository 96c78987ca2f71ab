"""How alike two texts are, in and across English, Japanese and Korean."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polysim._utils.unicode import is_punctuation
    from polysim.compare.explain import Explanation, WordMatch, explain
    from polysim.compare.similarity import distance, distance_matrix, similarity, similarity_matrix
    from polysim.errors import PolysimError, PolysimWarning, UnknownWordError
    from polysim.evaluation.evaluate import evaluate
    from polysim.evaluation.result import Evaluation
    from polysim.formats.exporting import export
    from polysim.io.records import Record, read_records
    from polysim.languages import Script, script_runs, to_jamo
    from polysim.linkage.dedupe import Deduplication, Duplicate, Group, dedupe
    from polysim.linkage.match import Match, Matching, match
    from polysim.loading import load
    from polysim.models.base import Model
    from polysim.models.doc2vec.model import DocumentModel
    from polysim.models.lsa import LsaModel
    from polysim.models.sentence.model import SentenceModel
    from polysim.models.vectorizers.bag_of_words import BowVectorizer, TfidfVectorizer
    from polysim.models.vectorizers.cooccurrence import CooccurrenceVectorizer
    from polysim.models.vectorizers.labels import LabelEncoder, OneHotEncoder
    from polysim.models.word.aligned import AlignedModel
    from polysim.models.word.model import WordModel
    from polysim.models.word.named_vectors import NamedVectors
    from polysim.models.word.word_vectors import WordVectors
    from polysim.plotting.heat_maps import heat_map
    from polysim.plotting.maps import plot
    from polysim.search.index import Hit, Index
    from polysim.tokenization.contract import TokenizerContract
    from polysim.tokenization.factory import get_tokenizer, tokenize
    from polysim.tokenization.hooks import Register, hookimpl
    from polysim.tokenization.registry import register_tokenizer
    from polysim.tokenization.tokenizer import Tokenizer
    from polysim.training.align import align
    from polysim.training.retrofit import retrofit
    from polysim.training.train import train
else:
    # Each name is imported on first use, so that a program pays only for what it needs.
    _MODULES = {
        "compare.similarity": "distance distance_matrix similarity similarity_matrix",
        "io.records": "Record read_records",
        "models.word.aligned": "AlignedModel",
        "models.doc2vec.model": "DocumentModel",
        "models.lsa": "LsaModel",
        "models.word.named_vectors": "NamedVectors",
        "models.sentence.model": "SentenceModel",
        "models.word.model": "WordModel",
        "models.word.word_vectors": "WordVectors",
        "errors": "PolysimError PolysimWarning UnknownWordError",
        "evaluation.evaluate": "evaluate",
        "evaluation.result": "Evaluation",
        "compare.explain": "Explanation WordMatch explain",
        "formats.exporting": "export",
        "loading": "load",
        "models.base": "Model",
        "plotting.heat_maps": "heat_map",
        "plotting.maps": "plot",
        "linkage.dedupe": "Deduplication Duplicate Group dedupe",
        "search.index": "Hit Index",
        "linkage.match": "Match Matching match",
        "_utils.unicode": "is_punctuation",
        "languages": "Script script_runs to_jamo",
        "tokenization.factory": "get_tokenizer tokenize",
        "tokenization.contract": "TokenizerContract",
        "tokenization.hooks": "Register hookimpl",
        "tokenization.registry": "register_tokenizer",
        "tokenization.tokenizer": "Tokenizer",
        "training.align": "align",
        "training.retrofit": "retrofit",
        "training.train": "train",
        "models.vectorizers.cooccurrence": "CooccurrenceVectorizer",
        "models.vectorizers.bag_of_words": "BowVectorizer TfidfVectorizer",
        "models.vectorizers.labels": "LabelEncoder OneHotEncoder",
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(f"polysim.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'polysim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, *globals()})


__version__ = "0.1.0"

__all__ = [
    "AlignedModel",
    "BowVectorizer",
    "CooccurrenceVectorizer",
    "Deduplication",
    "DocumentModel",
    "Duplicate",
    "Evaluation",
    "Explanation",
    "Group",
    "Hit",
    "Index",
    "LabelEncoder",
    "LsaModel",
    "Match",
    "Matching",
    "Model",
    "NamedVectors",
    "OneHotEncoder",
    "PolysimError",
    "PolysimWarning",
    "Record",
    "Register",
    "Script",
    "SentenceModel",
    "TfidfVectorizer",
    "Tokenizer",
    "TokenizerContract",
    "UnknownWordError",
    "WordMatch",
    "WordModel",
    "WordVectors",
    "align",
    "dedupe",
    "distance",
    "distance_matrix",
    "evaluate",
    "explain",
    "export",
    "get_tokenizer",
    "heat_map",
    "hookimpl",
    "is_punctuation",
    "load",
    "match",
    "plot",
    "read_records",
    "register_tokenizer",
    "retrofit",
    "script_runs",
    "similarity",
    "similarity_matrix",
    "to_jamo",
    "tokenize",
    "train",
]
