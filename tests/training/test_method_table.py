"""The table of methods, the options, and the types and documentation of `train` agree with one another."""

import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import polysim
from conftest import lines, translations
from polysim.training.method_table import METHODS, AnyKeywords
from polysim.training.options import Options, every_option, make_options

PARAMETERS = inspect.signature(polysim.train).parameters.keys() - {"options"}

# Strict mypy reports an ignore comment that is not needed, so each line with one must be an error.
TYPED_PROGRAM = """
from typing import assert_type

import polysim

polysim.train("corpora/en.txt", method="skipgram", tokenizer="stems").words.most_similar("rain", topn=5)
words = assert_type(polysim.train(["a b"], window=2), polysim.WordModel)
documents = assert_type(polysim.train(["a b"], "pv-dbow", tags=["a"], dbow_words=True), polysim.DocumentModel)
assert_type(polysim.train([("a", "b")], "pairs", init="builtin", held_out=0), polysim.SentenceModel)
assert_type(polysim.train(["a b"], "tfidf", norm=None), polysim.TfidfVectorizer)
assert_type(polysim.train(["a b"], init=documents, epochs=1), polysim.DocumentModel)
assert_type(polysim.train(["a b"], init="folder", batch_size=8), polysim.Model)
assert_type(polysim.train(["a b"], input(), vector_size=8, binary=True), polysim.Model)
polysim.train(["a b"], "skipgram", vector_sise=8)  # type: ignore[call-overload]
polysim.train(["a b"], input(), vector_sise=8)  # type: ignore[call-overload]
polysim.train(["a b"], "cbow", window="5")  # type: ignore[call-overload]
"""


def test_mypy_knows_the_options_and_the_class_of_the_model(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(TYPED_PROGRAM, "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "program.py"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_typed_keywords_are_the_parameters_and_the_options():
    options = Options.__annotations__.keys() - {"method", "unset"}
    assert every_option().keys() == options
    assert {"corpus", "method", "init", *AnyKeywords.__annotations__} == PARAMETERS | options
    for name in options - {"init"}:
        hint, option = AnyKeywords.__annotations__[name], every_option()[name]
        if type(None) in typing.get_args(hint):
            hint = typing.get_args(hint)[0]
        assert hint == (typing.Literal[option.choices] if option.choices else option.type), name


def test_the_docstring_has_every_parameter_and_option():
    documented = re.findall(r"^    (\w+): ", inspect.getdoc(polysim.train), re.MULTILINE)
    assert sorted(documented) == sorted([*PARAMETERS, *every_option()])


@pytest.mark.parametrize("method", METHODS)
def test_each_method_returns_the_class_that_its_overload_names(method):
    hints = [overload.__annotations__ for overload in typing.get_overloads(polysim.train)]
    (name,) = [hint["return"] for hint in hints if method in typing.get_args(hint.get("method"))]
    corpus = translations("en", "ja")[:10] if method == "pairs" else lines("en")[:30]
    model = polysim.train(corpus, method)
    assert type(model) is getattr(polysim, name)
    assert METHODS[method].continues in (None, model.kind)


def test_only_unset_options_are_filled_in():
    options = make_options("skipgram", {"epochs": 3, "sample": 0})
    assert options.recorded()["min_count"] is None
    expected = {"epochs": 3, "sample": 0, "min_count": 1, "negative": 5}
    assert options.suited_to(100).recorded().items() >= expected.items()
    assert options.suited_to(100).suited_to(10**9).min_count == 1
