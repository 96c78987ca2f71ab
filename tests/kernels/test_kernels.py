import heapq
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional

from conftest import ROOT, run_python
from polysim._utils.ragged import Ragged
from polysim.kernels.rng import alias_table
from polysim.kernels.sampling.cooccurrences import BLOCK, Cooccurrences, draw_cooccurrences, fit_biases, thresholds_for
from polysim.kernels.sampling.huffman import huffman_paths
from polysim.kernels.sampling.windows import Contexts, Windows, draw_contexts
from polysim.kernels.sgd import cpu, reference
from polysim.kernels.sgd.samples import Buffers, DeviceSamples, Samples
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.window_sampler import DeviceWindowSampler, WindowSampler
from polysim.training.options import make_options

both_samplers = pytest.mark.parametrize("kind", [WindowSampler, DeviceWindowSampler])


def draw(ids, offsets, words, layout="each", *, extras=None, kind=WindowSampler, **options):
    """The samples of a whole corpus as one span, and how many there are."""
    texts = Ragged(np.asarray(ids, np.int32), np.asarray(offsets, np.int64))
    options = make_options("skipgram", {"negative": 5, "sample": 0} | options)
    sampler = kind(texts, texts.counts(words) + 1, options, layout, Runtime(), **extras or {})
    sampler._edges = np.array([0, len(ids)])
    samples = sampler.draw(0, np.uint64(0), Buffers())
    return Samples(*map(np.asarray, samples[:6])), len(samples.sample_bags) - 1


def as_tensors(samples):
    tensors = (
        torch.tensor(part, dtype=torch.float32 if part.dtype.kind == "f" else torch.int64) for part in samples[:6]
    )
    return DeviceSamples(*tensors, samples.regression)


def contexts(samples, count):
    edges = samples.bag_offsets[samples.sample_bags[: count + 1]]
    return [samples.inputs[edges[s] : edges[s + 1]].tolist() for s in range(count)]


def check_against_the_plain_step(samples, size, frozen=0):
    rows, random = 1 + max(samples.inputs.max(), samples.outputs.max()), np.random.default_rng(size)
    start = np.zeros((2, rows, cpu.padded_width(size)), np.float32)
    start[:, :, :size] = random.normal(size=(2, rows, size)) * 1.5 * size**-0.25
    # A row that a sample names twice is seen afresh by the kernel only, so the rate is kept small.
    fast, plain, rate = start.copy(), torch.tensor(start), 2e-4
    count = len(samples.sample_bags) - 1
    loss, scores = reference.update(plain[0], plain[1], as_tensors(samples), 0, count, 0.0)
    assert cpu.update(fast[0], fast[1], size, samples, 0.0, 1) == (pytest.approx(float(loss), rel=1e-4), scores)
    cpu.update(fast[0], fast[1], size, samples, rate, 1, frozen)
    for sample in range(count):
        reference.update(plain[0], plain[1], as_tensors(samples), sample, sample + 1, rate, frozen)
    change = plain.numpy() - start
    assert_allclose(fast - start, change, atol=0.005 * np.abs(change).max())
    assert not fast[:, :, size:].any()
    return fast - start


@pytest.mark.parametrize("layout", ["each", "mean", "centre"])
@pytest.mark.parametrize(
    ("size", "window", "negative", "words"),
    [(100, 5, 5, 300), (1, 1, 1, 50), (7, 3, 2, 4), (16, 2, 6, 50), (33, 12, 20, 500), (300, 5, 11, 80)],
)
def test_the_cpu_kernel_matches_the_plain_step(size, window, negative, words, layout):
    ids = np.random.default_rng(size).integers(words, size=120)
    check_against_the_plain_step(
        draw(ids, [0, 2, 3, 70, 120], words, layout, window=window, negative=negative)[0], size
    )


@pytest.mark.parametrize("layout", ["each", "mean", "centre"])
@pytest.mark.parametrize("variant", ["tree", "tree and noise", "subwords", "frozen", "regression"])
def test_every_variant_matches_the_plain_step(variant, layout):
    random = np.random.default_rng(0)
    lengths = random.integers(1, 20, size=40)
    options = {
        "tree": {"hs": True, "negative": 0},
        "tree and noise": {"hs": True},
        "subwords": {
            "extras": {
                "spellings": Ragged.from_lengths(random.integers(300, size=lengths.sum(), dtype=np.int32), lengths)
            }
        },
    }.get(variant, {})
    samples, _ = draw(random.integers(40, size=80), [0, 30, 80], 40, layout, **options)
    if variant == "regression":
        samples = samples._replace(labels=random.normal(size=len(samples.labels)).astype(np.float32), regression=True)
    inputs, outputs = check_against_the_plain_step(samples, 20, frozen=25 * (variant == "frozen"))
    assert inputs[25:].any()
    assert inputs[:25].any() == outputs.any() == (variant != "frozen")


def test_the_kernel_is_right_at_both_vector_widths(tmp_path):
    from polysim.kernels.simd import LANES

    code = f"""
import sys, numba, pytest
numba.njit(lambda: 0)()  # fixes Numba's target as this CPU, for which LLVM lowers either width
numba.config.CPU_FEATURES = {"" if LANES == 16 else "+avx512f"!r}
from polysim.kernels import simd
assert simd.LANES != {LANES}
numba.config.CPU_FEATURES = None
sys.exit(pytest.main([*sys.argv[1:], "-k", "matches_the_plain_step or same_bits", "-p", "no:cacheprovider"]))
"""
    files = __file__, ROOT / "tests" / "models" / "test_builtin.py"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code, *files], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_kernels_are_compiled_once():
    code = "import polysim; polysim.train(['a b c d'] * 2000, epochs=2, workers=2)"
    _, log = (run_python(code, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}) for _ in range(2))
    assert "data loaded" in log
    assert "data saved" not in log


def test_the_plain_step_descends_the_loss():
    samples, count = draw([0, 1, 2, 3, 4, 1], [0, 6], 8)
    inputs, outputs = (
        torch.randn(8, 4, generator=torch.Generator().manual_seed(n), requires_grad=True) for n in (0, 1)
    )
    loss = 0
    for s, context in enumerate(contexts(samples, count)):
        span = slice(*samples.sample_outputs[s : s + 2])
        scores = inputs[context] @ outputs[samples.outputs[span].tolist()].T
        labels = torch.tensor(samples.labels[span]).expand_as(scores)
        loss += functional.binary_cross_entropy_with_logits(scores, labels, reduction="sum")
    loss.backward()
    tables = [table.detach().clone() for table in (inputs, outputs)]
    torch.testing.assert_close(reference.update(*tables, as_tensors(samples), 0, count, 0.1)[0], loss.detach())
    for after, before in zip(tables, (inputs, outputs), strict=True):
        torch.testing.assert_close(after, before.detach() - 0.1 * before.grad)


@both_samplers
@pytest.mark.parametrize("layout", ["each", "mean"])
def test_windows_vary_and_stay_in_their_text(layout, kind):
    samples, count = draw(range(4000), [0, 0, 1000, 1001, 4000], 4000, layout, window=4, kind=kind)
    targets = samples.outputs[samples.sample_outputs[:count]].tolist()
    assert sorted(targets) == [word for word in range(4000) if word != 1000]
    radii = []
    for target, context in zip(targets, contexts(samples, count), strict=True):
        radii.append(max(abs(word - target) for word in context))
        text = range(1000) if target < 1000 else range(1001, 4000)
        assert context == [w for w in range(target - radii[-1], target + radii[-1] + 1) if w != target and w in text]
    assert_allclose(np.bincount(radii) / count, [0, 0.25, 0.25, 0.25, 0.25], atol=0.03)
    assert samples.sample_bags[count] == (count if layout == "mean" else sum(map(len, contexts(samples, count))))


@both_samplers
def test_subsampling_and_noise_follow_word2vec(kind):
    counts = np.array([60_000, 30_000, 9_000, 900, 100])
    ids = np.random.default_rng(0).permutation(np.arange(5).repeat(counts))
    samples, count = draw(ids, [0, len(ids)], 5, sample=0.01, kind=kind)
    targets = samples.outputs[samples.sample_outputs[:count]]
    rarity = 0.01 * counts.sum() / counts
    assert_allclose(np.bincount(targets) / counts, np.minimum(1, rarity**0.5 + rarity), rtol=0.05)

    end = samples.sample_outputs[count]
    is_noise = samples.labels[:end] == 0
    noise = samples.outputs[:end][is_noise]
    assert (noise != targets.repeat(np.diff(samples.sample_outputs[: count + 1]))[is_noise]).all()
    expected = 5 * (count - np.bincount(targets)) * counts**0.75 / (counts**0.75).sum()
    assert_allclose(np.bincount(noise), expected, rtol=0.1, atol=100)  # a noise word is used several times


def test_the_alias_table_is_exact():
    probabilities = np.random.default_rng(0).dirichlet(np.full(1000, 0.3))
    thresholds, aliases = alias_table(probabilities).T
    own = thresholds / 2**32
    assert_allclose((own + np.bincount(aliases, 1 - own, 1000)) / 1000, probabilities, atol=1e-9)


@both_samplers
def test_tags_join_every_context_of_their_text(kind):
    extras = {"tags": Ragged.from_lengths(np.array([0, 1, 0], np.int32), [1, 0, 2]), "tag_rows": 2}
    samples, count = draw([0, 1, 2, 3, 4], [0, 2, 4, 5], 5, "mean", window=1, extras=extras, kind=kind)
    assert sorted(contexts(samples, count)) == [[2], [3], [5, 0], [5, 1], [6, 5]]


@pytest.mark.parametrize("layout", ["each", "mean", "centre"])
def test_the_samplers_agree_on_trees_and_subwords(layout):
    random = np.random.default_rng(0)
    ids, spellings = (
        random.integers(30, size=200),
        Ragged.from_lengths(random.integers(99, size=90, dtype=np.int32), [1, 5] * 15),
    )
    found = []
    for kind in (WindowSampler, DeviceWindowSampler):
        options = {"window": 1, "hs": True, "negative": 0, "extras": {"spellings": spellings}, "kind": kind}
        samples, count = draw(ids, [0, 1, 50, 200], 30, layout, **options)
        outputs = np.split(2 * samples.outputs + samples.labels, samples.sample_outputs[1:-1])
        found.append(
            sorted(
                zip(contexts(samples, count), np.diff(samples.sample_bags).tolist(), map(list, outputs), strict=True)
            )
        )
    assert found[0] == found[1]


def test_positions_have_64_bits():
    ids = np.lib.stride_tricks.as_strided(np.arange(3, dtype=np.int32), (2**32 + 99,), (0,), writeable=False)
    none, keep = np.zeros(0, np.int32), np.full(3, 2**32 - 1, np.uint32)
    windows = Windows(ids, np.array([0, 2**32 + 4, 2**32 + 9]), keep, none, np.zeros(1, np.int64), 1, 12)
    found = Contexts(*np.zeros((3, 99), np.int32))
    count = draw_contexts(windows, 2**32, 2**32 + 9, 0, np.uint64(0), found)
    assert np.diff(found.offsets[: count + 1]).tolist() == [1, 2, 2, 1, 1, 2, 2, 2, 1]


@pytest.mark.parametrize("counts", [[1, 1], [5] * 9, [2**n for n in range(40)], 1000 // np.arange(1, 500)])
def test_the_tree_is_a_shortest_code_with_the_root_first(counts):
    counts = np.array(counts)
    paths = huffman_paths(counts)
    heap, bits = sorted(counts.tolist()), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        bits += joined
    assert paths.lengths @ counts == bits
    assert {paths[word][-1] // 2 for word in range(len(counts))} == {0}
    # Whatever the nodes say, the probabilities of all the words add up to 1.
    left = np.random.default_rng(0).random(len(counts) - 1)
    turns = np.stack([left, 1 - left], axis=1).ravel()
    assert sum(turns[paths[word]].prod() for word in range(len(counts))) == pytest.approx(1)


def test_cells_are_drawn_as_glove_weighs_them():
    counts = np.tile(np.float32([0.1, 1, 5, 10, 400]), 20_000)
    columns, biases = np.tile(np.arange(5, dtype=np.int32), 20_000), np.float32([0.5, 0, 1, 2, 3])
    cells = Cooccurrences(np.log(counts), columns, np.array([0, 0, 33_335, len(counts)]), biases, thresholds_for(10))
    starts = np.arange(0, len(counts), BLOCK)
    inputs, outputs, offsets = np.zeros((3, len(counts) + 1), np.int32)
    labels = np.zeros(len(outputs), np.float32)
    count = draw_cooccurrences(cells, starts, 1 + (starts >= 33_335), np.uint64(1), inputs, outputs, labels, offsets)
    outputs, rows = outputs[: offsets[count]], inputs[:count].repeat(np.diff(offsets[: count + 1]))
    assert_allclose(np.bincount(outputs) / 20_000, np.minimum(1, counts[:5] / 10) ** 0.75, rtol=0.1)
    assert_allclose(labels[: len(outputs)], np.log(counts[outputs]) - biases[rows] - biases[outputs], atol=1e-5)
    assert np.mean(rows == 1) == pytest.approx(1 / 3, abs=0.01)


def test_biases_explain_counts_that_are_a_product():
    true = np.random.default_rng(0).normal(size=30).astype(np.float32)
    columns = np.tile(np.arange(30, dtype=np.int32), 30)
    cells = Cooccurrences(
        (true[:, None] + true).ravel(), columns, np.arange(31) * 30, np.zeros(30, np.float32), thresholds_for(3)
    )
    for _ in range(12):
        fit_biases(cells, 3.0, np.zeros(30))
    assert_allclose(cells.biases, true, atol=1e-3)
