"""Applies the recipes of docs/architecture.md to a copy of the package, and uses what they add."""

import re
import shutil

import pytest

from conftest import ROOT, run_python


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A folder with the copy. Each block of a recipe goes to the file that the text before it names last."""
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "polysim", folder / "polysim", ignore=shutil.ignore_patterns("__pycache__"))
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for block in re.finditer(r"```(py|diff)\n(.*?)```", page, re.DOTALL):
        file = folder / "polysim" / re.findall(r"`([\w/]+\.py)`", page[: block.start()])[-1]
        language, content = block.groups()
        if language == "diff":
            lines = content.splitlines(keepends=True)
            before = "".join(line[1:] for line in lines if not line.startswith("+"))
            after = "".join(line[1:] for line in lines if not line.startswith("-"))
            source = file.read_text("utf-8")
            assert source.count(before) == 1
            content = source.replace(before, after)
        file.write_text(content, "utf-8")
    return folder


def test_a_new_training_method(extended):
    code = """
import pathlib, polysim
from polysim.cli.main import main
pathlib.Path("corpus.txt").write_text("red apple\\ngreen apple\\n")
main(["train", "corpus.txt", "--method", "cooccurrence", "-o", "counts"])
print(round(polysim.similarity("red", "green", model="counts"), 3))
"""
    assert run_python(code, cwd=extended) == "1.0\n"


def test_a_new_kind_of_model(extended):
    code = """
import numpy, polysim
from polysim.models.projection import ProjectionModel
texts = ["red apple", "green pear"]
ProjectionModel(polysim.TfidfVectorizer().fit(texts), numpy.eye(4, dtype="float32")).save("projection")
index = polysim.Index("projection")
index.add(texts)
index.save("index")
print(polysim.Index.open("index").search("pear")[0].text, round(polysim.similarity("red", "red", model="projection")))
"""
    assert run_python(code, cwd=extended) == "green pear 1\n"


def test_a_new_script(extended):
    code = """
import polysim
assert polysim.script_runs("aγάτα") == [("other", "a"), ("greek", "γάτα")]
assert polysim.tokenize("η γάτα", polysim.get_tokenizer("whitespace", stop_words="el")) == ["γάτα"]
index = polysim.Index()
index.add(["a train", "γάτα"])
index.save("greek")
print(polysim.Index.open("greek").search("γάτα")[0].id, polysim.load("builtin").shares_space("greek", "other"))
"""
    assert run_python(code, cwd=extended) == "1 False\n"
