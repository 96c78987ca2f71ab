import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import polysim
from polysim.cli.main import main
from polysim.tokenization import registry

ROOT = Path(__file__).parent.parent
CORPORA = ROOT / "corpora"
LANGUAGES = ("en", "ja", "ko")


def lines(language):
    return (CORPORA / f"{language}.txt").read_text(encoding="utf-8").splitlines()


def translations(a, b, held_out=False):
    """Every tenth pair is kept out of training."""
    pairs = zip(lines(a), lines(b), strict=True)
    return [pair for number, pair in enumerate(pairs) if (number % 10 == 9) == held_out]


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
    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Output(code, *capsys.readouterr())

    return run


@pytest.fixture
def fresh_registry():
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
