"""Scores for any program's vectors. Nothing is fitted to the files of dev/."""

import lzma
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import polysim


def word_similarity(vectors_of: Callable[[list[str]], np.ndarray], data: Path, language: str) -> float:
    """Spearman's correlation over every pair, averaged over the language's sets. A word with no vector scores 0."""
    scores = []
    for file in sorted((data / "dev" / "words").glob(f"sim.{language}.*")):
        a, b, gold = zip(*(line.lower().split("\t") for line in file.read_text("utf-8").splitlines()), strict=True)
        cosines = polysim.similarity(vectors_of(list(a)), vectors_of(list(b)))
        scores.append(spearmanr(cosines, np.array(gold, float))[0])
    return float(np.mean(scores))


def read_classes(data: Path, name: str) -> tuple[np.ndarray, list[str]]:
    lines = lzma.decompress((data / "dev" / "classes" / f"{name}.tsv.xz").read_bytes()).decode().split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines if line), strict=True)
    return np.unique(labels, return_inverse=True)[1], list(texts)


def class_accuracy(vectors: np.ndarray, labels: np.ndarray) -> float:
    """How often a text's ten nearest others vote for its class."""
    scores = polysim.similarity_matrix(vectors)
    np.fill_diagonal(scores, -2)
    votes = labels[np.argsort(-scores, axis=1)[:, :10]]
    return float(np.mean([np.bincount(row).argmax() for row in votes] == labels))
