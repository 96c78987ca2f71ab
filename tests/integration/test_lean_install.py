"""An environment with only the libraries of requirements-lean.txt, and without ICU, as on Python 3.15."""

import json
import os
import subprocess
import venv
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from conftest import CORPORA, ROOT, lines, write_rows

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the environment is made of symbolic links")


def with_dependencies(requirements):
    for needed in map(Requirement, requirements):
        if needed.name != "pyicu-wheels" and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            yield needed.name
            yield from with_dependencies(metadata.requires(needed.name) or [])


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Links to the libraries that are installed here, so nothing is downloaded."""
    folder = tmp_path_factory.mktemp("lean")
    venv.create(folder, symlinks=True)
    libraries = next(folder.rglob("site-packages"))
    listed = (ROOT / "requirements-lean.txt").read_text(encoding="utf-8").splitlines()
    for name in {"polysim", *with_dependencies(line for line in listed if not line.startswith("#"))}:
        distribution = metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (libraries / top).exists():
                (libraries / top).symlink_to(distribution.locate_file(top))
    return folder / "bin" / "python"


@pytest.fixture
def lean(python, tmp_path):
    def run(*arguments, code=0):
        command = [python, "-m", "polysim", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr if code else result.stdout

    return run


def test_comparing_and_searching(lean, tmp_path):
    assert json.loads(lean("compare", "I like apples", "私はリンゴが好きです", "--json"))["scores"][0][1] > 0.7
    lean("index", CORPORA / "en.txt", "-o", "index")
    assert lines("en")[5] in lean("search", "index", lines("ja")[5], "--json")
    write_rows(tmp_path / "a.txt", [["The cat is sleeping"], ["The train was late"], ["The cat is sleeping"]])
    write_rows(tmp_path / "b.txt", [["Green tea, please"], ["the train was late"]])
    lean("dedupe", "a.txt", "-o", "clean.txt")
    assert (tmp_path / "clean.txt").read_text().splitlines() == ["The cat is sleeping", "The train was late"]
    assert "the train was late" in lean("match", "clean.txt", "b.txt")


def test_a_model_that_was_trained_elsewhere(lean, pairs_model, tmp_path):
    pairs_model.save(tmp_path / "model")
    printed = lean("compare", lines("en")[0], lines("ja")[0], "-m", "model", "--json")
    assert json.loads(printed)["scores"][0][1] > 0.5


@pytest.mark.parametrize("method", ["skipgram", "pv-dm", "glove", "pairs"])
def test_training_says_what_to_install(lean, method):
    error = lean("train", CORPORA / "en.txt", "-o", "model", "--method", method, "-t", "phrases", code=1)
    assert "pip install torch" in error


def test_the_icu_tokenizer_says_what_to_install(lean):
    assert "pip install PyICU" in lean("tokenize", "a cat", "-t", "icu", code=1)
