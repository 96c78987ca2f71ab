import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional

from conftest import ROOT, run_python
from polysim.kernels import cpu, reference, sampling


def draw(ids, offsets, words, *, window=5, negative=5, one_bag=False, sample=0.0, seed=0):
    ids, counts = np.asarray(ids, np.int32), np.bincount(ids, minlength=words) + 1
    sampler = sampling.Sampler(
        ids,
        np.asarray(offsets, np.int64),
        sampling.to_thresholds(sampling.keep_probabilities(counts, sample)),
        sampling.alias_table(sampling.noise_probabilities(counts)),
        window,
        negative,
        one_bag,
    )
    samples = sampling.room_for(sampler, len(ids))
    return samples, sampling.draw(sampler, 0, len(ids), 0, np.uint64(seed), samples)


def contexts(samples, count):
    edges = samples.bag_offsets[samples.sample_bags[: count + 1]]
    return [samples.inputs[edges[s] : edges[s + 1]].tolist() for s in range(count)]


@pytest.mark.parametrize("one_bag", [False, True])
@pytest.mark.parametrize(
    ("size", "window", "negative", "words"),
    [(100, 5, 5, 300), (1, 1, 1, 50), (7, 3, 2, 4), (16, 2, 6, 50), (33, 12, 20, 500), (300, 5, 11, 80)],
)
def test_the_cpu_kernel_matches_the_plain_step(size, window, negative, words, one_bag):
    random = np.random.default_rng(size)
    ids = random.integers(words, size=120)
    samples, count = draw(ids, [0, 2, 3, 70, 120], words, window=window, negative=negative, one_bag=one_bag)
    start = np.zeros((2, words, cpu.padded_width(size)), np.float32)
    start[:, :, :size] = random.normal(size=(2, words, size)) * 1.5 * size**-0.25
    # A row that a sample names twice is seen afresh by the kernel only, so the rate is kept small.
    fast, plain, rate = start.copy(), torch.tensor(start), 1e-3
    loss, bags = cpu.update(fast[0], fast[1], size, samples, count, rate, 1)
    steps = [reference.update(plain[0], plain[1], samples, s, s + 1, rate) for s in range(count)]
    change = plain.numpy() - start
    assert_allclose(fast - start, change, atol=0.005 * np.abs(change).max())
    assert loss == pytest.approx(sum(float(loss) for loss, _ in steps), rel=1e-3)
    assert bags == sum(bags for _, bags in steps)
    assert not fast[:, :, size:].any()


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
    files = __file__, ROOT / "tests" / "test_builtin.py"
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
    torch.testing.assert_close(reference.update(*tables, samples, 0, count, 0.1)[0], loss.detach())
    for after, before in zip(tables, (inputs, outputs), strict=True):
        torch.testing.assert_close(after, before.detach() - 0.1 * before.grad)


@pytest.mark.parametrize("one_bag", [False, True])
def test_windows_vary_and_stay_in_their_text(one_bag):
    samples, count = draw(range(4000), [0, 0, 1000, 1001, 4000], 4000, window=4, one_bag=one_bag)
    targets = samples.outputs[samples.sample_outputs[:count]].tolist()
    assert targets == [word for word in range(4000) if word != 1000]
    radii = []
    for target, context in zip(targets, contexts(samples, count), strict=True):
        radii.append(max(abs(word - target) for word in context))
        text = range(1000) if target < 1000 else range(1001, 4000)
        assert context == [w for w in range(target - radii[-1], target + radii[-1] + 1) if w != target and w in text]
    assert_allclose(np.bincount(radii) / count, [0, 0.25, 0.25, 0.25, 0.25], atol=0.03)
    assert samples.sample_bags[count] == (count if one_bag else sum(map(len, contexts(samples, count))))


def test_subsampling_and_noise_follow_word2vec():
    counts = np.array([60_000, 30_000, 9_000, 900, 100])
    ids = np.random.default_rng(0).permutation(np.arange(5).repeat(counts))
    samples, count = draw(ids, [0, len(ids)], 5, sample=0.01)
    targets = samples.outputs[samples.sample_outputs[:count]]
    rarity = 0.01 * counts.sum() / counts
    assert_allclose(np.bincount(targets) / counts, np.minimum(1, rarity**0.5 + rarity), rtol=0.05)

    end = samples.sample_outputs[count]
    is_noise = samples.labels[:end] == 0
    noise = samples.outputs[:end][is_noise]
    assert (noise != targets.repeat(np.diff(samples.sample_outputs[: count + 1]))[is_noise]).all()
    expected = 5 * (count - np.bincount(targets)) * counts**0.75 / (counts**0.75).sum()
    assert_allclose(np.bincount(noise), expected, rtol=0.12)


def test_the_alias_table_is_exact():
    probabilities = np.random.default_rng(0).dirichlet(np.full(1000, 0.3))
    thresholds, aliases = sampling.alias_table(probabilities).T
    own = thresholds / 2**32
    assert_allclose((own + np.bincount(aliases, 1 - own, 1000)) / 1000, probabilities, atol=1e-9)
