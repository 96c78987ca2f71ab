"""How alike two texts are, in and across English, Japanese and Korean."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polysim.comparing import distance, distance_matrix, similarity, similarity_matrix
    from polysim.corpus.reader import Record, read_records
    from polysim.embeddings.aligned_model import AlignedModel
    from polysim.embeddings.document_model import DocumentModel
    from polysim.embeddings.lsa_model import LsaModel
    from polysim.embeddings.named_vectors import NamedVectors
    from polysim.embeddings.sentence_model import SentenceModel
    from polysim.embeddings.word_model import WordModel
    from polysim.embeddings.words import WordVectors
    from polysim.errors import PolysimError, PolysimWarning, UnknownWordError
    from polysim.evaluation.evaluate import evaluate
    from polysim.evaluation.result import Evaluation
    from polysim.explaining import Explanation, WordMatch, explain
    from polysim.foreign.exporting import export
    from polysim.loading import load
    from polysim.model import Model
    from polysim.plotting.heat_maps import heat_map
    from polysim.plotting.maps import plot
    from polysim.search.deduplicating import Deduplication, Duplicate, Group, dedupe
    from polysim.search.index import Hit, Index
    from polysim.search.matching import Match, Matching, match
    from polysim.text import Script, is_punctuation, script_runs, to_jamo
    from polysim.tokenization.building import get_tokenizer, tokenize
    from polysim.tokenization.contract import TokenizerContract
    from polysim.tokenization.hooks import Register, hookimpl
    from polysim.tokenization.registry import register_tokenizer
    from polysim.tokenization.tokenizer import Tokenizer
    from polysim.training.aligning import align
    from polysim.training.retrofitting import retrofit
    from polysim.training.train import train
    from polysim.vectorizers.cooccurrence import CooccurrenceVectorizer
    from polysim.vectorizers.counts import BowVectorizer, TfidfVectorizer
    from polysim.vectorizers.labels import LabelEncoder, OneHotEncoder
else:
    # Each name is imported on first use, so that a program pays only for what it needs.
    _MODULES = {
        "comparing": "distance distance_matrix similarity similarity_matrix",
        "corpus.reader": "Record read_records",
        "embeddings.aligned_model": "AlignedModel",
        "embeddings.document_model": "DocumentModel",
        "embeddings.lsa_model": "LsaModel",
        "embeddings.named_vectors": "NamedVectors",
        "embeddings.sentence_model": "SentenceModel",
        "embeddings.word_model": "WordModel",
        "embeddings.words": "WordVectors",
        "errors": "PolysimError PolysimWarning UnknownWordError",
        "evaluation.evaluate": "evaluate",
        "evaluation.result": "Evaluation",
        "explaining": "Explanation WordMatch explain",
        "foreign.exporting": "export",
        "loading": "load",
        "model": "Model",
        "plotting.heat_maps": "heat_map",
        "plotting.maps": "plot",
        "search.deduplicating": "Deduplication Duplicate Group dedupe",
        "search.index": "Hit Index",
        "search.matching": "Match Matching match",
        "text": "Script is_punctuation script_runs to_jamo",
        "tokenization.building": "get_tokenizer tokenize",
        "tokenization.contract": "TokenizerContract",
        "tokenization.hooks": "Register hookimpl",
        "tokenization.registry": "register_tokenizer",
        "tokenization.tokenizer": "Tokenizer",
        "training.aligning": "align",
        "training.retrofitting": "retrofit",
        "training.train": "train",
        "vectorizers.cooccurrence": "CooccurrenceVectorizer",
        "vectorizers.counts": "BowVectorizer TfidfVectorizer",
        "vectorizers.labels": "LabelEncoder OneHotEncoder",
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
