"""`retrofit`: pulls word vectors toward those of related words (Faruqui and others, 2015)."""

import functools
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from polysim._utils.progress import Progress
from polysim._utils.types import Floats, StrPath
from polysim.errors import PolysimError, check_count, check_number
from polysim.io.files import files_in
from polysim.io.read_options import ReadOptions
from polysim.io.relations import Relation, listed_relations, read_relations
from polysim.languages import LANGUAGE_CODES, main_script
from polysim.loading import ModelLike, load
from polysim.models.base import Model
from polysim.models.word.aligned import AlignedModel, split_concept
from polysim.models.word.model import WordModel
from polysim.scoring.metrics import squared_norms, unit_rows


def retrofit(
    model: ModelLike,
    relations: StrPath | Iterable[StrPath] | Iterable[Sequence[str]],
    *,
    strength: float = 1.0,
    iterations: int = 10,
    languages: Sequence[str] = (),
    encoding: str | None = None,
    header: bool | int | None = None,
    progress: bool | None = None,
) -> Model:
    """Return a copy of a model of word vectors, in which related words are nearer to each other.

    Args:
        model: Word vectors or an aligned model, or the path of either.
        relations: Files or folders of ConceptNet's assertions or of related words, or rows such as ("big", "large")
            and ("Antonym", "big", "small"). Two words that are said to be opposed are never pulled together.
        strength: How much a word's neighbours weigh together, against its own vector.
        iterations: The rounds of averaging.
        languages: The languages to take from ConceptNet. By default en, ja and ko, and an aligned model's own.
        encoding: The encoding of the files, if it is not to be detected.
        header: Whether the files have a header, or the line that it is on.
        progress: Whether to report on standard error. By default, only if that is a terminal.

    Returns:
        A model of the same class as `model`. Each vector keeps its length.

    Example:
        >>> before = polysim.train("corpora/en.txt", vector_size=16, epochs=2, workers=1)
        >>> after = polysim.retrofit(before, [("cat", "rain")])
        >>> after.words.similarity("cat", "rain") > before.words.similarity("cat", "rain")
        True
    """
    check_number("strength", strength, 0.001, 1000)
    strength = float(strength)
    check_count("iterations", iterations)
    model = model if isinstance(model, Model) else load(model)
    if not isinstance(model, WordModel | AlignedModel):
        raise PolysimError("retrofit takes word vectors: a skipgram, cbow or glove model, or a word2vec file.")
    spaces = model.spaces if isinstance(model, AlignedModel) else {"": model}
    languages = [languages] if isinstance(languages, str) else languages or [*LANGUAGE_CODES, *spaces]

    with Progress("reading", "relations", verbose=progress) as reading:
        links = _link(model, spaces, _read(relations, ReadOptions(encoding, header), languages), reading)
        vectors = np.concatenate([space.words.vectors for space in spaces.values()])
        moved = np.flatnonzero(np.diff(links.indptr))
        vectors[moved] = _pull(vectors[moved], links[moved][:, moved], strength, iterations)
        reading.say(f"moved {len(moved):,} of {len(vectors):,} words along {links.nnz // 2:,} relations")
    tables = np.split(vectors, list(accumulate(len(space.words) for space in spaces.values()))[:-1])
    record = {"strength": strength, "iterations": iterations, "words": len(moved), "relations": links.nnz // 2}
    spaces = {
        name: replace(space.with_vectors(table, space.words.subwords), options=space.options | {"retrofit": record})
        for (name, space), table in zip(spaces.items(), tables, strict=True)
    }
    return replace(model, spaces=spaces) if isinstance(model, AlignedModel) else spaces[""]


def _read(given: Any, read_options: ReadOptions, languages: Sequence[str]) -> Iterator[Relation]:
    """Yield the relations of one path, of several paths or rows, or of a mapping from a word to related words."""
    if not isinstance(given, Iterable | os.PathLike):
        raise PolysimError(f"relations must be files or rows of words, not {type(given).__name__}.")
    if isinstance(given, str | os.PathLike):
        given = [given]
    rows = []
    for item in given.items() if hasattr(given, "items") else given:
        if isinstance(item, str | os.PathLike):
            for file in files_in(Path(item)):
                yield from read_relations(file, read_options, languages)
        else:  # A cell may be a list of words, as the values of a mapping are.
            cells = [cell if isinstance(cell, list | tuple | set) else [cell] for cell in item]
            rows.append([str(word) for word in chain.from_iterable(cells)])
    yield from listed_relations(rows, "relations")


def _link(model: Model, spaces: dict[str, WordModel], relations: Iterable[Relation], progress: Progress) -> csr_array:
    """Return the adjacency matrix of related words, over the rows of all the spaces one after another.

    Two words that are also said to be opposed are not linked.
    """
    *starts, size = accumulate((len(space.words) for space in spaces.values()), initial=0)
    first_rows = dict(zip(spaces, starts, strict=True))
    scripts = model.scripts if isinstance(model, AlignedModel) else {}

    @functools.lru_cache(maxsize=1 << 18)
    def locate(name: str) -> tuple[int, Any] | None:
        """Return the row and the script of a word. With no known language, spaces of its script are tried first."""
        language, word = split_concept(name) or (None, name)
        script = main_script(word)
        candidates = [language] if language in spaces else sorted(spaces, key=lambda key: scripts.get(key) != script)
        for space in map(str, candidates):
            if (row := spaces[space].words.find(word)) is not None:
                return first_rows[space] + row, script
        return None

    close, opposed = array("q"), array("q")  # Each pair of rows is kept as one number: row × size + column.
    count = 0
    for count, relation in enumerate(relations, 1):
        a, b = locate(relation.a), locate(relation.b)
        if a and b and a[0] != b[0] and _may_link(model, relation, a[1], b[1]):
            cells = close if relation.close else opposed
            cells.extend([a[0] * size + b[0], b[0] * size + a[0]])
        if count % 10_000 == 0:
            progress.advance(10_000)
    pairs = np.setdiff1d(close, opposed).astype(np.int64)
    if not len(pairs):
        raise PolysimError(
            f"None of the {count:,} relations joins two of this model's words. Give a ConceptNet file, or rows of "
            "related words in the model's language."
        )
    return csr_array((np.ones(len(pairs), np.float32), np.divmod(pairs, size)), shape=(size, size))


def _may_link(model: Model, relation: Relation, a: Any, b: Any) -> bool:
    """Return whether a relation between words of the scripts `a` and `b` should be used.

    A translation is used only if the model has the two in one space. ConceptNet is full of translations, and the poor
    vector of a stray foreign word in a one-language model would spoil that of a common word.
    """
    concepts = split_concept(relation.a), split_concept(relation.b)
    translates = concepts[0] and concepts[1] and concepts[0][0] != concepts[1][0]
    return not translates or not relation.close or (isinstance(model, AlignedModel) and model.shares_space(a, b))


def _pull(vectors: Floats, links: csr_array, strength: float, iterations: int) -> Floats:
    """Return the vectors with their directions averaged with their neighbours'. Each keeps its length."""
    start = current = unit_rows(vectors)
    shares = (strength / np.diff(links.indptr)).astype(np.float32)[:, None]
    for _ in range(iterations):
        current = (start + shares * (links @ current)) / np.float32(1 + strength)
    return unit_rows(current) * np.sqrt(squared_norms(vectors))[:, None]  # type: ignore[no-any-return]
