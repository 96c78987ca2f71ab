"""Word similarity and analogies, scored as gensim scores them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polysim._utils.types import Ints
from polysim.errors import PolysimError, excerpt, notify
from polysim.evaluation.result import Evaluation, correlations
from polysim.evaluation.sentences import texts_of
from polysim.io.files import files_in
from polysim.io.read_options import ReadOptions
from polysim.io.records import Pair
from polysim.io.tables import open_contents, parse_table
from polysim.languages import main_script
from polysim.models.base import Model
from polysim.models.sentence.model import SentenceModel
from polysim.models.word.word_vectors import WordVectors
from polysim.scoring.metrics import Rows, squared_norms, unit_rows
from polysim.scoring.top_k import top_k


def read_analogies(path: Path, read_options: ReadOptions) -> list[list[str]]:
    """Read analogies in word2vec's format: four words a line, under optional `: section` lines."""
    questions = []
    for file, number, line in _lines_of(path, read_options):
        words = line.split()
        if not words or words[0].startswith(":"):
            continue
        if len(words) != 4:
            raise PolysimError(
                f"{file}, line {number} is {excerpt(line.strip())}, but an analogy is four words, as in "
                "'man king woman queen'. Mend the line, or start it with ':'."
            )
        questions.append(words)
    if not questions:
        raise PolysimError(f"{path} has no analogies. Give four words on each line.")
    return questions


def _lines_of(path: Path, read_options: ReadOptions) -> Iterator[tuple[Path, int, str]]:
    """Yield each line with its file and number. A table's row is given as its cells, joined by spaces."""
    for file in files_in(path):
        contents = open_contents(file, read_options)
        if contents.format == "text":
            yield from ((file, number, line) for number, line in enumerate(contents.lines, 1))
        else:
            yield from ((file, row.line, " ".join(row.cells)) for row in parse_table(contents, ()).rows)


def evaluate_words(model: Model, pairs: list[Pair], restrict_vocab: int) -> Evaluation:
    """Correlate the cosines of word pairs with their scores, leaving out pairs with a word that has no vector."""
    words, table = texts_of(pairs), _word_table(model)
    if table and table.composer:
        embedded = table.embed(words)
        vectors = unit_rows(embedded.vectors)
        rows = np.where(embedded.shares > 0, np.arange(len(words)), -1)
    else:
        vectors, rows = _look_up(model, words, restrict_vocab)
    a, b = rows.reshape(2, -1)
    known = (a >= 0) & (b >= 0)
    cosines = (vectors[a[known]] * vectors[b[known]]).sum(axis=1)
    expected = np.array([pair.score for pair in pairs])[known]
    return Evaluation(correlations(cosines, expected), float(known.mean()), len(pairs))


def evaluate_analogies(model: Model, questions: list[list[str]], restrict_vocab: int) -> Evaluation:
    """Measure how often the word nearest to b - a + c, other than those three, is the d of a question `a b c d`."""
    words = [word for question in questions for word in question]
    if isinstance(model, SentenceModel):
        vectors, rows = _encode(model, words, _words_in_same_scripts(model.words, words)[:restrict_vocab])
    else:
        vectors, rows = _look_up(model, words, restrict_vocab)
    if _word_table(model) is None:
        notify(
            f"This model has no table of word vectors, so it chooses among the file's {vectors.shape[0]:,} "
            "words only. That is easier than what word vectors are asked."
        )
    rows = rows.reshape(-1, 4)
    rows = rows[(rows >= 0).all(axis=1)]
    a, b, c, d = rows.T
    answers, _ = top_k(vectors[b] - vectors[a] + vectors[c], vectors, 1, excluded=rows[:, :3])
    accuracy = float((answers[:, 0] == d).mean()) if len(rows) else None
    return Evaluation({"accuracy": accuracy}, len(rows) / len(questions), len(questions))


def _word_table(model: Model) -> WordVectors | None:
    return getattr(model, "words", None)


def _words_in_same_scripts(table: WordVectors, words: list[str]) -> list[str]:
    """Return the table's words that are in a script of `words`.

    In a table of several languages, the nearest word to an answer would often be a translation of the question.
    """
    scripts = set(map(main_script, words))
    return [word for word in table.keys if main_script(word) in scripts]


def _look_up(model: Model, words: list[str], restrict_vocab: int) -> tuple[Rows, Ints]:
    """Return unit vectors, and each word's row in them or -1. A model without a word table encodes the words."""
    if table := _word_table(model):
        size = table.most_frequent(restrict_vocab)
        rows = np.array([-1 if row is None or row >= size else row for row in map(table.find, words)])
        return unit_rows(table.vectors[:size]), rows
    return _encode(model, words, [])


def _encode(model: Model, words: list[str], other_words: list[str]) -> tuple[Rows, Ints]:
    """Return unit vectors for both lists, and the row of each of `words` in them, or -1 if its vector is zero."""
    distinct, rows = np.unique(np.array([word.casefold() for word in words + other_words], object), return_inverse=True)
    vectors, rows = unit_rows(model.encode(distinct.tolist())), rows[: len(words)]
    return vectors, np.where(squared_norms(vectors)[rows] > 0, rows, -1)
