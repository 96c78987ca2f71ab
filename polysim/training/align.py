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
from polysim.languages import Script
from polysim.loading import ModelLike, load
from polysim.models.base import Model
from polysim.models.word.aligned import AlignedModel, main_script_of
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.scoring.metrics import unit_rows
from polysim.training import procrustes

Dictionary: TypeAlias = StrPath | Iterable[Sequence[Any] | Mapping[str, Any]]

_LANGUAGES: dict[Script, str] = {"other": "en", "japanese": "ja", "hangul": "ko"}
_FEWEST_WORDS = 10
_MOST_HELD_OUT = 1500
_FREQUENT = 50_000  # words of each model that are used and measured; rarer ones have unsure vectors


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
    """Turn each model after the first to face the first.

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
    """
    if labels is not None:
        check_choice("labels", labels, LABEL_KINDS)
    check_count("refine", refine, 0)
    check_count("seed", seed, 0)
    spaces = _name_spaces(models)
    pairs = _read_pairs(
        dictionaries, [columns] if isinstance(columns, str | int) else columns, ReadOptions(encoding, header), labels
    )
    (pivot_name, pivot), *others = spaces.items()
    target = procrustes.standardize(pivot.words.vectors)
    aligned, reports = {pivot_name: _turned(pivot, target, np.eye(target.shape[1], dtype=np.float32))}, {}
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
        turn, reports[name] = _fit(source, target, rows, refine, seed)
        if reports[name]["precision_at_10"] < max(0.05, 2 * reports[name]["chance_at_10"]):
            notify(
                f"The precision of {name} against {pivot_name} is near chance, so scores across them mean little. "
                "Use more text on like subjects, or a larger dictionary."
            )
        aligned[name] = _turned(model, source, turn)
    return AlignedModel(aligned, {name: main_script_of(model.words) for name, model in spaces.items()}, reports)


def _fit(source: Floats, target: Floats, rows: Ints, refine: int, seed: int) -> tuple[Floats, dict[str, Any]]:
    """Held-out words measure the method and say whether refining helps. The final fit then uses every word."""
    words = np.random.default_rng(seed).permutation(np.unique(rows[:, 0]))
    held = np.isin(rows[:, 0], words[: min(_MOST_HELD_OUT, len(words) // 5)])
    turns = _turns(source, target, rows[~held], refine)
    precisions = [_precision(source @ turn, target[:_FREQUENT], rows[held]) for turn in turns]
    rounds = max(range(len(turns)), key=precisions.__getitem__)
    held_words = len(np.unique(rows[held, 0]))
    return _turns(source, target, rows, rounds)[-1], {
        "pairs": len(rows),
        "held_out": held_words,
        "refinements": rounds,
        "precision_at_1": precisions[rounds][0],
        "precision_at_10": precisions[rounds][1],
        "chance_at_10": min(1.0, 10 * int(held.sum()) / held_words / min(len(target), _FREQUENT)),
    }


def _turns(source: Floats, target: Floats, rows: Ints, rounds: int) -> list[Floats]:
    turns = [procrustes.rotation(source, target, rows)]
    for _ in range(rounds):
        turns.append(procrustes.refined(source, target, rows, turns[-1]))
    return turns


def _precision(source: Floats, target: Floats, rows: Ints) -> tuple[float, float]:
    """How many of the words have one of their translations first, and among the first ten."""
    words = np.unique(rows[:, 0])
    found = procrustes.translations(source[words], source, target, 10)
    right = np.isin(words[:, None] << 32 | found, rows[:, 0] << 32 | rows[:, 1])
    return float(right[:, 0].mean()), float(right.any(axis=1).mean())


def _name_spaces(models: Sequence[ModelLike] | Mapping[str, ModelLike]) -> dict[str, WordModel]:
    if not isinstance(models, Sequence | Mapping) or isinstance(models, str) or len(models) < 2:
        raise PolysimError("align needs two or more models, as in `polysim align DICTIONARY -m english -m japanese`.")
    spaces: dict[str, WordModel] = {}
    for name, given in models.items() if isinstance(models, Mapping) else [("", model) for model in models]:
        model = given if isinstance(given, Model) else load(given)
        if not isinstance(model, WordModel):
            raise PolysimError(f"align takes word vectors, and {given} is not such a model. Train with skipgram.")
        name = name or _LANGUAGES[main_script_of(model.words)]
        spaces[f"{name}{len(spaces) + 1}" if name in spaces else name] = model
    return spaces


def _read_pairs(
    dictionaries: Any, columns: Sequence[str | int], read_options: ReadOptions, labels: str | None
) -> list[tuple[str, str]]:
    pairs, mismatches = [], 0
    for dictionary in _each_dictionary(dictionaries):
        is_file = isinstance(dictionary, str | os.PathLike)
        source = Source(dictionary, columns, read_options) if is_file else Source(dictionary, columns)
        for item in chain.from_iterable(source.pairs_or_texts(labels)):
            if isinstance(item, LabelledPair) and not item.is_match:
                mismatches += 1
                continue
            words = item.split() if isinstance(item, str) else item[:2]  # MUSE's dictionaries use a space
            if len(words) != 2:
                raise PolysimError(f"A dictionary has a word and its translation in each row, not {item!r:.60}.")
            pairs.append((str(words[0]), str(words[1])))
    if mismatches:
        notify(f"{mismatches:,} dictionary pairs were left out, because they are labelled as no match or rated low.")
    return pairs


def _each_dictionary(dictionaries: Any) -> list[Any]:
    """Tell one dictionary from several. Rows that are given on their own make one dictionary together."""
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
    """A pair that fits both ways round is read the way that most others do."""
    ways = [[(source.find(pair[way]), target.find(pair[1 - way])) for pair in pairs] for way in (0, 1)]
    usual, other = sorted(ways, key=lambda rows: sum(None in row for row in rows))
    rows = [second if None in first else first for first, second in zip(usual, other, strict=True)]
    known = np.unique(np.array([row for row in rows if None not in row], np.int64).reshape(-1, 2), axis=0)
    return known[(known < _FREQUENT).all(axis=1)]


def _turned(model: WordModel, standardized: Floats, turn: Floats) -> WordModel:
    """Words that are built from n-grams go the same way. The output weights belong to the old space."""
    subwords = model.words.subwords
    if subwords:
        centre = unit_rows(model.words.vectors).mean(axis=0) @ turn
        subwords = replace(subwords, vectors=subwords.vectors @ turn, centre=centre)
    return replace(model.with_vectors(standardized @ turn, subwords), output_weights=np.zeros((0, 0), np.float32))
