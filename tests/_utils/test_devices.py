"""Choosing a device. Where PyTorch is told that a GPU is present, its own attempt to use that GPU really fails."""

import pytest
import torch

import polysim
from conftest import SMALL_TRANSFORMER, lines, translations
from polysim import PolysimError, PolysimWarning
from polysim._utils import devices
from polysim.training.methods import svd

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs a machine without a GPU"
)
METHODS = ["skipgram", "glove", "lsa", "pairs"]


@pytest.fixture
def broken_cuda(monkeypatch):
    monkeypatch.setattr(devices, "count_gpus", lambda kind: int(kind == "cuda"))
    monkeypatch.setattr(svd, "_FEWEST_CELLS_FOR_GPU", 0)


@pytest.fixture
def broken_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(svd, "_FEWEST_CELLS_FOR_GPU", 0)


def train(method, **options):
    corpus = translations("en", "ja")[:40] if method == "pairs" else lines("en")[:200]
    return polysim.train(corpus, method, vector_size=8, **options)


@pytest.mark.parametrize("method", METHODS)
def test_auto_leaves_a_gpu_that_fails_for_the_cpu(method, broken_cuda):
    with pytest.warns(PolysimWarning, match="cannot use cuda .* the CPU is used"):
        assert train(method, workers=2).encode(lines("en")[:1]).any()
    with pytest.raises(PolysimError, match="cannot use cuda"):
        train(method, device="cuda")


@pytest.mark.filterwarnings("error::polysim.PolysimWarning")
@pytest.mark.parametrize("device", ["cpu", "auto"])
@pytest.mark.parametrize("method", METHODS)
def test_training_never_touches_mps_unless_it_is_named(method, device, broken_mps):
    assert train(method, device=device, workers=2).encode(lines("en")[:1]).any()


@pytest.mark.parametrize("broken", ["broken_cuda", "broken_mps"])
def test_a_transformer_leaves_a_gpu_that_fails_for_the_cpu(broken, request):
    request.getfixturevalue(broken)
    with pytest.warns(PolysimWarning, match="the CPU is used"):
        assert polysim.load(f"hf:{SMALL_TRANSFORMER}").encode(["a cat"]).any()


def test_the_rule_where_gpus_work(monkeypatch):
    monkeypatch.setattr(devices, "_problem_with", lambda device: None)
    monkeypatch.setattr(devices, "count_gpus", lambda kind: 2 if kind == "cuda" else 0)
    assert str(devices.training_device("auto", None)) == "cuda"
    assert str(devices.training_device("auto", None, cuda_index=1)) == "cuda:1"
    assert str(devices.training_device("auto", 1)) == "cpu"
    assert str(devices.training_device("cuda", 1)) == "cuda"
    monkeypatch.setattr(devices, "count_gpus", lambda kind: int(kind == "mps"))
    assert str(devices.training_device("auto", None)) == "cpu"
    assert str(devices.choose_device("auto")) == "mps"


def test_only_a_lack_of_memory_is_reported_as_one():
    with pytest.raises(PolysimError, match="more than cpu has free"):
        devices.allocate(1 << 30, 1 << 20, torch.device("cpu"))
    with pytest.raises(RuntimeError):
        devices.allocate(1, 1, torch.device("mps"))
