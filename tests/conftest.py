import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import polysim
from polysim.cli.main import main
from polysim.tokenization import registry

ROOT = Path(__file__).parent.parent
CORPORA = ROOT / "corpora"
LANGUAGES = ("en", "ja", "ko")
SMALL_TRANSFORMER = "sentence-transformers/all-MiniLM-L6-v2"

# A shell starts a background job with Ctrl-C ignored, and the tests that send it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


def lines(language):
    return (CORPORA / f"{language}.txt").read_text(encoding="utf-8").splitlines()


def translations(a, b, held_out=False):
    """The sample corpus as pairs in two languages: nine in ten for training, or the other tenth if `held_out`."""
    pairs = zip(lines(a), lines(b), strict=True)
    return [pair for number, pair in enumerate(pairs) if (number % 10 == 9) == held_out]


def topic_agreement(model, language):
    """How often the neighbours of a topic's own words belong to that topic. Chance is 1 in 18."""
    seen = {}
    for line, topic in zip(lines(language), lines("topics"), strict=True):
        for token in model.tokens(line):
            seen.setdefault(token, Counter())[topic] += 1
    topic = {word: topics.most_common(1)[0][0] for word, topics in seen.items()}
    topical = [word for word, topics in seen.items() if topics[topic[word]] >= max(4, 0.7 * topics.total())]
    found = zip(topical, model.words.most_similar_each(topical, topn=5), strict=True)
    return np.mean([topic.get(near) == topic[word] for word, neighbors in found for near, _ in neighbors])


def same_topic(vectors):
    """How often the nearest other line of a corpus has a line's topic. Chance is 1 in 18."""
    scores = polysim.similarity_matrix(vectors)
    topics = np.array(lines("topics"))
    np.fill_diagonal(scores, -2)
    return np.mean(topics[scores.argmax(axis=1)] == topics)


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def run_python(code, *arguments, **options):
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class Output(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a polysim command in this process, and returns its exit code and what it printed."""

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Output(code, *capsys.readouterr())

    return run


@pytest.fixture
def fresh_registry():
    """Forgets the tokenizers that a test registers."""
    registry.installed.cache_clear()
    yield
    registry.installed.cache_clear()


@pytest.fixture(scope="session")
def english_model():
    return polysim.train(CORPORA / "en.txt", workers=1)


@pytest.fixture(scope="session")
def english_folder(english_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("english")
    english_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def pairs_model():
    pairs = translations("en", "ja") + translations("en", "ko") + translations("ja", "ko")
    return polysim.train(pairs, "pairs", workers=1)


def made_up_names(count, seed):
    """Names of random syllables, in Latin letters and in katakana."""
    latin = [consonant + vowel for consonant in "kmnrg" for vowel in "aiueo"]
    syllables = list(zip(latin, "カキクケコマミムメモナニヌネノラリルレロガギグゲゴ", strict=True))
    chosen = np.random.default_rng(seed).integers(len(syllables), size=(count, 4))
    return [tuple("".join(syllables[at][side] for at in name) for side in (0, 1)) for name in chosen]


@pytest.fixture(scope="session")
def names_model(pairs_model, tmp_path_factory):
    names = write_rows(tmp_path_factory.mktemp("names") / "names.tsv", made_up_names(1000, seed=1))
    options = {"precision": "int4", "epochs": 5, "held_out": 0, "workers": 1}
    return polysim.train(translations("en", "ja"), init=pairs_model, names=names, **options)
