"""Faults that users of similar tools have reported, where no feature's own tests cover them."""

import math
from itertools import pairwise

import numpy as np
import pytest

import polysim
from conftest import lines, translations
from polysim._utils.ragged import Ragged
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.window_sampler import WindowSampler
from polysim.training.options import make_options


@pytest.mark.parametrize("line_length", [3, 1000, 300_000])
def test_every_core_gets_even_work_whatever_the_lines(line_length):
    ids = np.random.default_rng(0).integers(999, size=300_000, dtype=np.int32)
    texts, options = Ragged(ids, np.arange(0, len(ids) + 1, line_length)), make_options("skipgram", {"workers": 8})
    sizes = WindowSampler(texts, np.bincount(ids), options.suited_to(len(ids)), "each", Runtime()).span_sizes
    assert sizes.sum() == len(ids)
    assert sizes.max() <= len(ids) / 8


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("method", ["skipgram", "cbow", "pv-dm", "pv-dbow", "glove", "pairs"])
def test_each_epoch_has_a_finite_loss_of_its_own(method, workers):
    corpus = translations("en", "ko")[:99] if method == "pairs" else lines("en")
    losses = polysim.train(corpus, method, workers=workers, epochs=60, vector_size=16).losses
    assert len(losses) == 60
    assert all(math.isfinite(loss) and 0 < loss < 2 * losses[0] for loss in losses)
    assert all(before != after for before, after in pairwise(losses))


@pytest.mark.parametrize("model", ["builtin", "tfidf", None])
def test_the_end_of_a_long_text_changes_its_vector(model, english_model):
    assert polysim.distance("the " * 600 + "cat", "the " * 600 + "rain", model=model or english_model) > 1e-4
