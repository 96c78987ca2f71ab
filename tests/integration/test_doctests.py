"""Runs the examples in the docstrings of the package and of its shipped plugins."""

import doctest
import importlib
import warnings

import pytest

import polysim
from conftest import CORPORA, ROOT


def modules_with_examples():
    for top, package in ((ROOT, "polysim"), (ROOT / "plugins", "polysim_plugins")):
        for file in sorted((top / package).rglob("*.py")):
            if ">>> " in file.read_text(encoding="utf-8"):
                yield ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")


@pytest.mark.usefixtures("fresh_registry")
@pytest.mark.parametrize("module_name", list(modules_with_examples()))
def test_docstring_examples(module_name, tmp_path_factory, monkeypatch):
    """Each docstring starts in an empty folder with a link to `corpora`, and sees `polysim` and its module's names."""
    module = importlib.import_module(module_name)
    found = doctest.DocTestFinder().find(module, extraglobs={"polysim": polysim})
    docstrings = [docstring for docstring in found if docstring.examples]
    assert docstrings, "doctest does not find this module's examples"
    failures = []
    for docstring in docstrings:
        folder = tmp_path_factory.mktemp("doctest")
        (folder / "corpora").symlink_to(CORPORA)
        monkeypatch.chdir(folder)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(docstring, out=failures.append)
    assert not failures, "".join(failures)
