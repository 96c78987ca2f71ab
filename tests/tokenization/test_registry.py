import json
import sys

import pytest

import polysim
from polysim import PolysimError

pytestmark = pytest.mark.usefixtures("fresh_registry")

PLUGIN = """
import polysim

@polysim.hookimpl
def polysim_register_tokenizers(register):
    register({name!r}, lambda: str.split)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a distribution out on the path, as pip would."""
    monkeypatch.syspath_prepend(tmp_path)
    packages = []

    def lay_out(package, source):
        packages.append(package)
        (tmp_path / f"{package}.py").write_text(source)
        record = tmp_path / f"{package}-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[polysim]\n{package} = {package}\n")

    yield lay_out
    for package in packages:
        sys.modules.pop(package, None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise RuntimeError('no dictionary')", "no dictionary"),
        ("raise SystemExit('giving up')", "giving up"),
        (PLUGIN.format(name="half") + "    1 / 0", "ZeroDivisionError"),
        (PLUGIN.format(name="typo").replace("_tokenizers", "_tokenizer"), "polysim_register_tokenizer"),
        (PLUGIN.format(name="bare").replace("@polysim.hookimpl", ""), "hookimpl"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_nothing(install, cli, source, cause):
    install("first", PLUGIN.format(name="one"))
    install("second", source)
    install("third", PLUGIN.format(name="three"))
    listed = {row["name"]: row for row in json.loads(cli("tokenizers", "--json").out)}
    assert listed["second"]["status"] == "broken"
    assert cause in listed["second"]["about"]
    assert listed["three"]["package"] == "third"
    assert polysim.tokenize("a b", "one") == polysim.tokenize("a b", "three") == ["a", "b"]
    with pytest.raises(PolysimError, match="'second' of second failed to load"):
        polysim.tokenize("a", "half")


def test_two_plugins_with_one_name(install):
    install("first", PLUGIN.format(name="same"))
    install("second", PLUGIN.format(name="same"))
    with pytest.raises(PolysimError, match=r"(first and second|second and first)"):
        polysim.tokenize("a", "same")


def test_registering_again_replaces():
    polysim.register_tokenizer("commas", lambda text: text.split(";"))
    polysim.register_tokenizer("commas", lambda text: text.split(","))
    assert polysim.tokenize("New York,,Seoul", "commas") == ["new york", "seoul"]


@pytest.mark.parametrize("function", [str.upper, lambda text: None, lambda text: [1], lambda text: 1 / 0])
def test_a_plugin_that_gives_no_strings_is_named(function):
    polysim.register_tokenizer("odd", function)
    with pytest.raises(PolysimError, match="'odd'"):
        polysim.tokenize("a", "odd")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ngrams", "Did you mean 'ngram'"),
        ("ngram:maxn=3", "Did you mean 'max_n'"),
        ("ngram:max_n=0", "min_n <= max_n"),
        ("ngram:3", "key=value"),
        ("icu:casefold=no", "true or false"),
    ],
)
def test_mistaken_names_and_options(spec, message):
    with pytest.raises(PolysimError, match=message):
        polysim.get_tokenizer(spec)


def test_a_missing_extra_is_installed_from_the_checkout(monkeypatch):
    monkeypatch.setitem(sys.modules, "polyglot.tokenize", None)
    with pytest.raises(PolysimError, match=r'pip install "\.\[polyglot\]"'):
        polysim.get_tokenizer("polyglot")
