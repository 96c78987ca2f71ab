"""The path that a GPU takes. With no GPU, the kernel runs in Triton's interpreter, and batches run in plain torch."""

import os
import re
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from test_kernels import as_tensors, draw

import polysim
from conftest import CORPORA, lines, run_python, same_topic, topic_agreement, translations
from polysim._utils.ragged import Ragged
from polysim.kernels.sgd import reference
from polysim.training.engine import runtime, sgd
from polysim.training.methods import svd

HAS_GPU = torch.cuda.is_available()
IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = torch.device("cuda" if HAS_GPU and not IS_INTERPRETED else "cpu")
needs_triton = pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")
runs_kernel = pytest.mark.skipif(not (HAS_GPU or IS_INTERPRETED), reason="is run in the interpreter by another test")


@pytest.fixture
def in_batches(monkeypatch):
    """Training takes the GPU, or else does on the CPU what it would do there."""
    if not HAS_GPU:
        monkeypatch.setattr(
            runtime, "running", lambda *_: nullcontext(runtime.Runtime(on_device=True, fused=IS_INTERPRETED))
        )


@runs_kernel
@pytest.mark.parametrize(
    ("size", "layout", "variant"),
    [
        (100, "each", ""),
        (1, "mean", ""),
        (33, "centre", "subwords"),
        (16, "mean", "tree"),
        (20, "each", "regression"),
        (2100, "each", "several blocks"),
    ],
)
@pytest.mark.parametrize("batch", [1, 7])
def test_the_kernel_matches_the_plain_step(size, layout, variant, batch):
    from polysim.kernels.sgd import cuda

    random = np.random.default_rng(size)
    spellings = Ragged.from_lengths(random.integers(40, size=80, dtype=np.int32), [1, 3] * 20)
    options = {"tree": {"hs": True, "negative": 0}, "subwords": {"extras": {"spellings": spellings}}}.get(variant, {})
    samples, count = draw(random.integers(40, size=20), [0, 1, 8, 20], 40, layout, window=3, **options)
    if variant == "regression":
        samples = samples._replace(labels=random.normal(size=len(samples.labels)).astype(np.float32), regression=True)
    samples = as_tensors(samples)
    samples = type(samples)(*(part.to(DEVICE) for part in samples[:6]), samples.regression)
    start = torch.tensor(random.normal(size=(2, 40, size + 3)) * 1.5 * size**-0.25, dtype=torch.float32, device=DEVICE)
    damping = tuple(torch.tensor(random.random((2, 40)), dtype=torch.float32, device=DEVICE))
    fused, plain, rate = start.clone(), start.clone(), 2e-4

    loss, scores = reference.update(*plain[:, :, :size], samples, 0, count, 0.0)
    assert cuda.update(tuple(fused[:, :, :size]), samples, 0.0, damping, batch) == (
        pytest.approx(float(loss), rel=1e-4),
        scores,
    )
    cuda.update(tuple(fused[:, :, :size]), samples, rate, damping, batch)
    reference.update(*plain[:, :, :size], samples, 0, count, rate, damping=damping)
    torch.testing.assert_close(fused - start, plain - start, rtol=0, atol=0.01 * float((plain - start).abs().max()))
    assert torch.equal(fused[:, :, size:], start[:, :, size:])


@runs_kernel
def test_the_kernel_trains_a_model(in_batches):
    assert runtime._fused_kernels_problem(DEVICE, 100) is None
    assert "8192 dimensions" in runtime._fused_kernels_problem(DEVICE, 9000)
    model = polysim.train(["a b c", "x y z"] * 6, "cbow", vector_size=8, epochs=8, alpha=0.3, sample=0)
    assert model.losses[-1] < 0.7 * model.losses[0]


@needs_triton
def test_in_the_interpreter():
    command = sys.executable, "-m", "pytest", __file__, "-k", "test_the_kernel", "-p", "no:cacheprovider"
    result = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "13 passed" in result.stdout


def compile_for(capability, shape, multiples_of_16=()):
    """At a launch, Triton notes which addresses and whole numbers are multiples of 16, and compiles for that."""
    import triton
    from triton.backends.compiler import GPUTarget

    from polysim.kernels.sgd import cuda

    types = [*["*fp32"] * 4, *["*i64"] * 4, "*fp32", "*i64", "*fp32", "i32", "i32", "i32", "fp32", *["constexpr"] * 4]
    names, options = cuda.step.arg_names, {"num_warps": shape.pop("num_warps")}
    hints = {(names.index(name),): [["tt.divisibility", 16]] for name in multiples_of_16}
    source = triton.compiler.ASTSource(cuda.step, dict(zip(names, types, strict=True)), shape, hints)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)


@needs_triton
@pytest.mark.parametrize("capability", [80, 90])
def test_it_compiles_for_real_gpus(capability, tmp_path, monkeypatch):
    from polysim.kernels.sgd import cuda

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    for shape in (cuda.launch_shape(100, 6, False), cuda.launch_shape(300, 60, False), cuda.launch_shape(100, 1, True)):
        compiled = compile_for(capability, shape)
        assert compiled.asm["cubin"].startswith(b"\x7fELF")
        assert f".target sm_{capability}" in compiled.asm["ptx"]
        assert "ld.global.cg" in compiled.asm["ptx"]


@needs_triton
@pytest.mark.parametrize("size", [100, 301])
def test_rows_are_read_and_added_to_four_numbers_at_a_time(size, tmp_path, monkeypatch):
    from polysim.kernels.sgd import cuda

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    launches = []
    monkeypatch.setattr(cuda, "update", lambda tables, *_: launches.append(tables))
    loads = [sgd.RowLoad(np.ones(3), np.ones(3))] * 2
    sgd.DeviceStep(loads, size, torch.device("cpu"), 1, fused=True).apply(None, 0.1)
    ((inputs, outputs),) = launches
    arguments = {
        "input_table": inputs.data_ptr(),
        "output_table": outputs.data_ptr(),
        "stride": inputs.stride(0),
        "size": inputs.shape[1],
    }
    multiples = [name for name, value in arguments.items() if value % 16 == 0]
    ptx = compile_for(90, cuda.launch_shape(inputs.shape[1], 6, False), multiples).asm["ptx"]
    for instruction in (r"ld\.global\.cg\S*", r"(?:atom|red)\.global\S*"):
        found = re.findall(instruction, ptx)
        assert found
        assert all(".v4." in each for each in found)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "cbow"},
        {"hs": True},
        {"subwords": True},
        {"method": "glove"},
        {"method": "pv-dbow"},
        {"method": "pv-dm"},
    ],
    ids=str,
)
def test_batches_learn_what_the_cpu_kernel_does(options, request, monkeypatch, tmp_path):
    def quality(model):
        return same_topic(model.documents.vectors) if hasattr(model, "documents") else topic_agreement(model, "en")

    expected = quality(polysim.train(lines("en"), vector_size=32, device="cpu", workers=1, **options))
    request.getfixturevalue("in_batches")
    monkeypatch.setattr(sgd, "_FEWEST_BATCHES", 1000)  # larger batches than a real run's, and a quicker test
    model = polysim.train(lines("en"), vector_size=32, **options)
    assert quality(model) > expected - 0.1
    model.save(tmp_path)
    assert_allclose(polysim.load(tmp_path).encode(["a cat"]), model.encode(["a cat"]))


@pytest.mark.parametrize("options", [{}, {"method": "cbow"}, {"hs": True}], ids=str)
def test_the_largest_batch_on_a_tiny_vocabulary(options, in_batches, monkeypatch):
    monkeypatch.setattr(sgd, "_FEWEST_BATCHES", 1)
    monkeypatch.setattr(runtime, "_FEWEST_SPANS", 50)
    random = np.random.default_rng(0)
    texts = [[f"{'ab'[row % 2]}{n}" for n in random.integers(4, size=10)] for row in range(6000)]
    model = polysim.train(texts, vector_size=16, sample=0, epochs=10, **options)
    expected = polysim.train(texts, vector_size=16, sample=0, epochs=10, device="cpu", **options) if HAS_GPU else None
    assert model.losses[-1] < (1.1 * expected.losses[-1] if expected else 0.8 * np.log(2))
    assert max(model.losses) < np.log(2) * 1.01
    assert {word[0] for word, _ in model.words.most_similar("a0", topn=3)} == {"a"}


def test_the_svd_in_torch():
    matrix = polysim.TfidfVectorizer().fit_transform(lines("ja"))
    values, rows = svd.svd_on_device(matrix, 20, 1, DEVICE)
    assert_allclose(values, np.linalg.svd(matrix.toarray(), compute_uv=False)[:20], rtol=0.05)
    assert_allclose(np.linalg.norm(matrix @ rows.T, axis=0), values, rtol=0.05)


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("method", ["skipgram", "pv-dm", "glove", "ppmi", "lsa", "pairs"])
def test_a_model_from_a_gpu_loads_without_one(method, capsys, tmp_path):
    corpus = translations("en", "ja") if method == "pairs" else CORPORA / "en.txt"
    polysim.train(corpus, method, device="cuda" if method in ("ppmi", "lsa") else "auto", progress=True).save(tmp_path)
    assert "training on cuda" in capsys.readouterr().err
    code = "import sys, polysim; print(polysim.load(sys.argv[1]).encode(['a cat']).any())"
    assert run_python(code, tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}) == "True\n"


@pytest.mark.skipif(HAS_GPU, reason="needs no GPU")
@pytest.mark.parametrize("method", ["skipgram", "pv-dm", "glove", "ppmi", "lsa", "pairs"])
def test_an_absent_gpu(method):
    with pytest.raises(polysim.PolysimError, match="finds no device cuda"):
        polysim.train("no-such-file", method, device="cuda")
