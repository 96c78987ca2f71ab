"""The sentence model's two ways of encoding, in NumPy and in a Numba kernel, give the same bits."""

import os
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import polysim
from conftest import LANGUAGES, lines

SENTENCES = [line for language in LANGUAGES for line in lines(language)]
# Known words, unknown words that n-grams cover, and anything at all, lone surrogates included.
fragments = (
    st.sampled_from(SENTENCES)
    | st.text("abcdeAB019-_ 猫𠮷のがカー가각학교에서🦩\0\ud83d", max_size=20)
    | st.text(st.characters(codec=None, exclude_categories=()), max_size=10)
)
repeated_fragments = st.builds(lambda fragment, times: f"{fragment} " * times, fragments, st.integers(2, 20))
texts = st.lists(fragments | repeated_fragments, max_size=4).map("".join)


@pytest.fixture(scope="module", params=["builtin", "names", 32, 96])
def models(request):
    """Two equal models, so that one can show that it never used the kernel and the other that it did."""
    if request.param == "builtin":
        model = polysim.load("builtin")
    elif request.param == "names":
        model = request.getfixturevalue("names_model")
    else:
        pairs = zip(lines("ja"), lines("ko"), strict=True)
        model = polysim.train(pairs, "pairs", vector_size=request.param, precision="int4", epochs=1)
    return model, replace(model)


@settings(derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("POLYSIM_FUZZ", 100)))
@given(batch=st.lists(texts, min_size=1, max_size=6))
@example(batch=SENTENCES * 4)  # more texts than the kernel is given at a time
@example(batch=["libary tempreature Wether kamiruno カミルノ", "two hundred", "a" * 21])  # typos and names
@example(batch=[" ".join(lines("ja")[:300])])  # more rows than NumPy sums at a time
@example(batch=["", "?!", " " * 2000, "a\0b \ud83d", "cat " * 16, "ขอบคุณ", "-48213"])
def test_the_compiled_encoder_gives_the_same_bits(models, batch):
    plain, compiled = models
    with patch("polysim.models.sentence.model._COMPILE_AFTER", float("inf")):
        expected = plain.encode(batch)
    with patch.multiple("polysim.models.sentence.model", _COMPILE_AFTER=0, _FEWEST_FOR_KERNEL=0):
        assert_array_equal(compiled.encode(batch), expected)
    assert "_compiled_encoder" in vars(compiled)
    assert "_compiled_encoder" not in vars(plain)
