"""Machines that are unlike a developer's: read-only, short of cores or memory, or without a terminal."""

import os
import shutil
import sys
import tomllib

import numpy as np
import pytest
from packaging.requirements import Requirement
from threadpoolctl import threadpool_info, threadpool_limits

import polysim
from conftest import CORPORA, ROOT, lines, run_python
from polysim import PolysimError
from polysim._utils import cores, memory

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_a_read_only_install_and_home(tmp_path):
    """A file stands where each cache's folder would be made, which stops even root, unlike a lack of permission."""
    shutil.copytree(ROOT / "polysim", tmp_path / "polysim", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list((tmp_path / "polysim").rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset} | {"HOME": str(home)}
    code = """
import sys, numpy, polysim
assert polysim.__file__.startswith(sys.argv[1])
texts = open(sys.argv[2], encoding="utf-8").read().splitlines()
numpy.save("vectors", polysim.load("builtin").encode(texts * 200)[-len(texts):])
assert "polysim.kernels.sentence_encoding" in sys.modules
polysim.heat_map(texts[:3], "scores.png")
"""
    run_python(code, tmp_path, CORPORA / "en.txt", cwd=tmp_path, env=environment)
    assert np.allclose(np.load(tmp_path / "vectors.npy"), polysim.load("builtin").encode(lines("en")), atol=1e-4)
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_kernels_are_cached_where_they_can_be():
    from polysim.kernels import sentence_encoding

    assert os.path.isdir(sentence_encoding._add_up.stats.cache_path)


@pytest.fixture
def quota_of_one_core(monkeypatch):
    """loky takes the least of this variable, the container's quota and the affinity."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)


@pytest.mark.usefixtures("quota_of_one_core")
def test_libraries_keep_to_a_cpu_quota_and_are_restored():
    import torch

    from polysim._utils.devices import torch_threads

    def most_threads():
        return torch.get_num_threads(), max(library["num_threads"] for library in threadpool_info())

    assert cores.available_cores() == 1
    with threadpool_limits(2), torch_threads(2):
        with cores.limited_threads():
            assert most_threads() == (1, 1)
        assert most_threads() == (2, 2)


def test_a_small_job_does_not_wait_for_the_count_of_cores():
    code = """
import sys, polysim
polysim.similarity("a cat", "猫")
index = polysim.Index()
index.add(["a cat", "a train"])
index.search("猫")
print("loky" in sys.modules)
"""
    assert run_python(code).strip() == "False"


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 500_000_000}),
        ("0::/jobs/7", {"jobs/memory.max": 500_000_000, "jobs/7/memory.max": "max"}),
        ("0::/jobs/7", {"jobs/memory.max": 900_000_000, "jobs/7/memory.max": 500_000_000}),
        ("5:cpu:/\n4:memory:/docker/ab\n0::/", {"memory/memory.limit_in_bytes": 500_000_000}),
    ],
)
def test_a_containers_memory_limit(groups, files, tmp_path, monkeypatch):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    memory.check_fits("This", 400_000_000, "")
    with pytest.raises(PolysimError, match=r"has 0\.5 GB"):
        memory.check_fits("This", 600_000_000, "")


@pytest.mark.parametrize("progress", [None, True])
def test_training_without_standard_error(progress, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)  # as under pythonw on Windows
    assert "rain" in polysim.train(lines("en"), epochs=1, progress=progress).words


@pytest.mark.parametrize(
    ("system", "release", "python", "has_wheel"),
    [
        ("linux", "5.10.223-212.873.amzn2.x86_64", "3.11", True),
        ("win32", "11", "3.14", True),
        ("darwin", "24.0.0", "3.13", True),
        ("darwin", "25.2.0", "3.13", True),
        ("darwin", "23.6.0", "3.13", False),
        ("darwin", "20.6.0", "3.11", False),
        ("linux", "6.8.0-generic", "3.15", False),
    ],
)
def test_icu_is_asked_for_only_where_it_has_a_wheel(system, release, python, has_wheel):
    (icu,) = [needed for needed in map(Requirement, PROJECT["dependencies"]) if needed.name == "pyicu-wheels"]
    machine = {"sys_platform": system, "platform_release": release, "python_version": python}
    assert icu.marker.evaluate(machine) == has_wheel


def test_the_lean_requirements_are_the_dependencies_without_torch():
    listed = (ROOT / "requirements-lean.txt").read_text(encoding="utf-8").splitlines()
    lean = [Requirement(line) for line in listed if not line.startswith("#")]
    assert lean == [needed for needed in map(Requirement, PROJECT["dependencies"]) if needed.name != "torch"]
