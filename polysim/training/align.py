"""`align`: puts separately trained word vectors into one space, from dictionaries."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from polysim._utils.types import Floats, Ints, StrPath
from polysim.corpus.labelled_pairs import LabelledPair
from polysim.corpus.labels import LABEL_KINDS
from polysim.corpus.sources import Source
from polysim.errors import PolysimError, check_choice, check_count, notify
from polysim.io.read_options import ReadOptions
from polysim.languages import SCRIPTS
from polysim.loading import ModelLike, load
from polysim.models.base import Model
from polysim.models.word.aligned import AlignedModel, main_script_of
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.scoring.metrics import unit_rows
from polysim.training import procrustes

Dictionary: TypeAlias = StrPath | Iterable[Sequence[Any] | Mapping[str, Any]]

_FEWEST_WORDS = 10
_MOST_HELD_OUT = 1500
_FREQUENT = 50_000  # Only this many words of each model are used, since rarer ones have unreliable vectors.


def align(
    models: Sequence[ModelLike] | Mapping[str, ModelLike],
    dictionaries: Dictionary | Sequence[Dictionary],
    *,
    refine: int = 2,
    seed: int = 1,
    columns: Sequence[str | int] = (),
    labels: str | None = None,
    encoding: str | None = None,
    header: bool | int | None = None,
) -> AlignedModel:
    """Put several models of word vectors into one space, by rotating each onto the first.

    Args:
        models: Word vectors. Their spaces are named en, ja and ko by script, unless this maps names to models.
        dictionaries: One or several, each a file, a folder or a list of word pairs, in either order. A pair that is
            labelled as no match is left out.
        refine: The rounds of refinement to try.
        seed: Chooses the held-out words.
        columns: The columns of the files that hold the two words and any label, by name or by number from 1.
        labels: What a row has besides two words, as for `train`. By default this is told from the rows.
        encoding: The encoding of the files, if it is not to be detected.
        header: Whether the files have a header, or the line that it is on.

    Returns:
        A model with a space for each of `models`. Its `reports` have each space's held-out precision.

    Example:
        >>> options = {"vector_size": 16, "epochs": 2, "workers": 1}
        >>> old, new = (polysim.train("corpora/en.txt", seed=seed, **options) for seed in (1, 2))
        >>> both = polysim.align({"old": old, "new": new}, [(word, word) for word in old.words.keys[:300]])
        >>> list(both.spaces), both.reports["new"]["pairs"]
        (['old', 'new'], 300)
    """
    if labels is not None:
        check_choice("labels", labels, LABEL_KINDS)
    check_count("refine", refine, 0)
    check_count("seed", seed, 0)
    spaces = _name_spaces(models)
    columns = [columns] if isinstance(columns, str | int) else columns
    pairs = _read_pairs(dictionaries, columns, ReadOptions(encoding, header), labels)
    (pivot_name, pivot), *others = spaces.items()
    target = procrustes.standardize(pivot.words.vectors)
    aligned = {pivot_name: _rotated(pivot, target, np.eye(target.shape[1], dtype=np.float32))}
    reports = {}
    for name, model in others:
        source = procrustes.standardize(model.words.vectors)
        if source.shape[1] != target.shape[1]:
            raise PolysimError(
                f"{name} has {source.shape[1]} dimensions and {pivot_name} has {target.shape[1]}. "
                "Train both with one vector_size."
            )
        rows = _known_pairs(pairs, model.words, pivot.words)
        if len(np.unique(rows[:, 0])) < _FEWEST_WORDS:
            raise PolysimError(
                f"Only {len(rows)} of the {len(pairs):,} dictionary pairs have one word in {name} and the other in "
                f"{pivot_name}. Give a dictionary between these two, of a few thousand common words."
            )
        rotation, reports[name] = _fit(source, target, rows, refine, seed)
        if reports[name]["precision_at_10"] < max(0.05, 2 * reports[name]["chance_at_10"]):
            notify(
                f"The precision of {name} against {pivot_name} is near chance, so scores across them mean little. "
                "Use more text on like subjects, or a larger dictionary."
            )
        aligned[name] = _rotated(model, source, rotation)
    return AlignedModel(aligned, {name: main_script_of(model.words) for name, model in spaces.items()}, reports)


def _fit(source: Floats, target: Floats, rows: Ints, refine: int, seed: int) -> tuple[Floats, dict[str, Any]]:
    """Return the rotation from `source` to `target`, and a report of its precision.

    Held-out words measure the precision and choose the rounds of refinement. The final fit then uses every word.
    """
    words = np.random.default_rng(seed).permutation(np.unique(rows[:, 0]))
    held = np.isin(rows[:, 0], words[: min(_MOST_HELD_OUT, len(words) // 5)])
    rotations = _rotations(source, target, rows[~held], refine)
    precisions = [_precision(source @ rotation, target[:_FREQUENT], rows[held]) for rotation in rotations]
    rounds = max(range(len(rotations)), key=precisions.__getitem__)
    held_words = len(np.unique(rows[held, 0]))
    return _rotations(source, target, rows, rounds)[-1], {
        "pairs": len(rows),
        "held_out": held_words,
        "refinements": rounds,
        "precision_at_1": precisions[rounds][0],
        "precision_at_10": precisions[rounds][1],
        "chance_at_10": min(1.0, 10 * int(held.sum()) / held_words / min(len(target), _FREQUENT)),
    }


def _rotations(source: Floats, target: Floats, rows: Ints, rounds: int) -> list[Floats]:
    """Return the rotation that fits the dictionary, then the rotation after each round of refinement."""
    rotations = [procrustes.rotation(source, target, rows)]
    for _ in range(rounds):
        rotations.append(procrustes.refined(source, target, rows, rotations[-1]))
    return rotations


def _precision(source: Floats, target: Floats, rows: Ints) -> tuple[float, float]:
    """Return the shares of the words that have a right translation first, and among the first ten."""
    words = np.unique(rows[:, 0])
    found = procrustes.translations(source[words], source, target, 10)
    right = np.isin(words[:, None] << 32 | found, rows[:, 0] << 32 | rows[:, 1])
    return float(right[:, 0].mean()), float(right.any(axis=1).mean())


def _name_spaces(models: Sequence[ModelLike] | Mapping[str, ModelLike]) -> dict[str, WordModel]:
    """Load the models, and name any that has no name by the language of its script."""
    if not isinstance(models, Sequence | Mapping) or isinstance(models, str) or len(models) < 2:
        raise PolysimError("align needs two or more models, as in `polysim align DICTIONARY -m english -m japanese`.")
    spaces: dict[str, WordModel] = {}
    named = models.items() if isinstance(models, Mapping) else [("", model) for model in models]
    for name, given in named:
        model = given if isinstance(given, Model) else load(given)
        if not isinstance(model, WordModel):
            raise PolysimError(f"align takes word vectors, and {given} is not such a model. Train with skipgram.")
        name = name or SCRIPTS[main_script_of(model.words)].code
        spaces[f"{name}{len(spaces) + 1}" if name in spaces else name] = model
    return spaces


def _read_pairs(
    dictionaries: Any, columns: Sequence[str | int], read_options: ReadOptions, labels: str | None
) -> list[tuple[str, str]]:
    """Return the word pairs of all the dictionaries, except those that are labelled as no match."""
    pairs = []
    mismatches = 0
    for dictionary in _each_dictionary(dictionaries):
        is_file = isinstance(dictionary, str | os.PathLike)
        source = Source(dictionary, columns, read_options) if is_file else Source(dictionary, columns)
        for item in chain.from_iterable(source.pairs_or_texts(labels)):
            if isinstance(item, LabelledPair) and not item.is_match:
                mismatches += 1
                continue
            words = item.split() if isinstance(item, str) else item[:2]  # MUSE's dictionaries split at a space.
            if len(words) != 2:
                raise PolysimError(f"A dictionary has a word and its translation in each row, not {item!r:.60}.")
            pairs.append((str(words[0]), str(words[1])))
    if mismatches:
        notify(f"{mismatches:,} dictionary pairs were left out, because they are labelled as no match or rated low.")
    return pairs


def _each_dictionary(dictionaries: Any) -> list[Any]:
    """Return a list of dictionaries, given one or several. Rows given on their own make one dictionary together."""
    if isinstance(dictionaries, Mapping):
        return [list(dictionaries.items())]
    if isinstance(dictionaries, str | os.PathLike):
        return [dictionaries]
    whole, rows = [], []
    for given in dictionaries:
        is_listed_row = isinstance(given, list | tuple) and any(isinstance(cell, str) for cell in given)
        if is_listed_row or isinstance(given, Mapping):
            rows.append(given)
        else:
            whole.append(given)
    return [*whole, rows] if rows else whole


def _known_pairs(pairs: list[tuple[str, str]], source: WordVectors, target: WordVectors) -> Ints:
    """Return the source row and the target row of each pair whose words the two models know.

    A pair may be written in either order. One that fits both ways is read in the order that fits the most pairs.
    """
    forward = [(source.find(first), target.find(second)) for first, second in pairs]
    backward = [(source.find(second), target.find(first)) for first, second in pairs]
    usual, other = sorted([forward, backward], key=lambda rows: sum(None in row for row in rows))
    rows = [second if None in first else first for first, second in zip(usual, other, strict=True)]
    known = np.unique(np.array([row for row in rows if None not in row], np.int64).reshape(-1, 2), axis=0)
    return known[(known < _FREQUENT).all(axis=1)]


def _rotated(model: WordModel, standardized: Floats, rotation: Floats) -> WordModel:
    """Return the model with its words and n-grams rotated. Its output weights fit only the old space, so they go."""
    subwords = model.words.subwords
    if subwords:
        centre = unit_rows(model.words.vectors).mean(axis=0) @ rotation
        subwords = replace(subwords, vectors=subwords.vectors @ rotation, centre=centre)
    return replace(model.with_vectors(standardized @ rotation, subwords), output_weights=np.zeros((0, 0), np.float32))
