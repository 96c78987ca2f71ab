"""Builds and installs the package and the example plugin for real, outside the checkout."""

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

from conftest import CORPORA, ROOT, translations, write_rows

PIP_OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def scripts(tmp_path):
    """A new environment that sees this one's libraries, but not its editable polysim."""
    venv.create(tmp_path / "env")
    libraries = next((tmp_path / "env").rglob("site-packages"))
    (libraries / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    return tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    return copy


def install(scripts, *targets):
    run(scripts / "python", "-m", "pip", "install", "--ignore-installed", *PIP_OFFLINE, *targets, cwd=scripts)
    where = run(scripts / "python", "-c", "import polysim; print(polysim.__file__)", cwd=scripts)
    assert Path(where.strip()).is_relative_to(scripts.parent)


def follow_the_tutorial(scripts, folder):
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    folder.mkdir()
    for name, content in re.findall(r"^`([\w.]+)` [^`]*(?:`\w+`:)?\s+```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        assert content == (ROOT / "plugins" / "example" / name).read_text("utf-8")
        (folder / name).write_text(content, "utf-8")
    printed = []
    for program, *arguments in map(shlex.split, re.search(r"```shell\n(.*?)```", page, re.DOTALL)[1].splitlines()):
        command = ["python", "-m", "pip", *arguments, *PIP_OFFLINE] if program == "pip" else [program, *arguments]
        printed.append(run(scripts / command[0], *command[1:], cwd=folder))
    assert "9 passed" in printed[1]
    assert "1.000  1.000" in printed[-1]


def test_from_a_wheel_and_through_the_plugin_tutorial(scripts, source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *PIP_OFFLINE, source, cwd=tmp_path)
    install(scripts, next(tmp_path.glob("polysim-*.whl")))
    shutil.rmtree(source)
    polysim = scripts / "polysim"
    printed = run(polysim, "compare", "I like apples", "私はリンゴが好きです", "--json", cwd=tmp_path)
    assert json.loads(printed)["scores"][0][1] > 0.7
    follow_the_tutorial(scripts, tmp_path / "empty")
    listed = json.loads(run(polysim, "tokenizers", "--json", cwd=tmp_path))
    assert ["prefixes", "polysim-example", "ready"] in [list(row.values())[:3] for row in listed]
    run(polysim, "train", CORPORA / "en.txt", "-o", "model", "-t", "prefixes:length=4", cwd=tmp_path)
    printed = run(polysim, "compare", "libraries", "library", "rain", "-m", "model", "--json", cwd=tmp_path)
    _, same_prefix, unrelated = json.loads(printed)["scores"][0]
    assert same_prefix > 0.999 > 0.6 > unrelated


def test_from_a_git_url(scripts, source, tmp_path):
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m all"):
        run("git", *command.split(), cwd=source)
    install(scripts, f"git+{source.as_uri()}")
    pairs = translations("en", "ja")
    file = write_rows(tmp_path / "pairs.tsv", pairs)
    run(scripts / "polysim", "train", file, "--method", "pairs", "-o", "model", cwd=tmp_path)
    printed = run(scripts / "polysim", "compare", *pairs[0], pairs[300][1], "-m", "model", "--json", cwd=tmp_path)
    _, translation, unrelated = json.loads(printed)["scores"][0]
    assert translation > unrelated + 0.3


@pytest.mark.parametrize("folder", [ROOT, ROOT / "plugins" / "example"])
def test_nothing_asks_pypi_for_polysim(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [name for extra in project.get("optional-dependencies", {}).values() for name in extra]
    assert not [name for name in project["dependencies"] + extras if name.startswith("polysim")]
