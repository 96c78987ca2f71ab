import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import CORPORA, LANGUAGES, lines, run_python, same_topic, topic_agreement
from polysim import PolysimError


def two_families(size=6000):
    random = np.random.default_rng(0)
    return [[f"{'ab'[row % 2]}{n}" for n in random.integers(8, size=10)] for row in range(size)]


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_defaults_give_a_usable_model_on_a_small_corpus(language, method):
    model = polysim.train(CORPORA / f"{language}.txt", method)
    assert same_topic(model.encode(lines(language))) > 0.25
    # With subwords, a word's nearest are other forms of it, whatever their topics.
    assert topic_agreement(polysim.train(lines(language), method, subwords=False), language) > 0.6
    assert model.losses[-1] < 0.7 * model.losses[0]


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("negative", [0, 3])
def test_hierarchical_softmax(method, negative):
    model = polysim.train(CORPORA / "en.txt", method, hs=True, negative=negative or None)
    assert topic_agreement(model, "en") > 0.6
    assert len(model.output_weights) == len(model.words) * (2 if negative else 1) - 1
    assert model.output_weights.any(axis=1).all()


@pytest.mark.parametrize("options", [{}, {"hs": True}, {"subwords": True}], ids=str)
@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_many_workers_learn_what_one_does(method, options):
    one, four = (polysim.train(two_families(), method, workers=n, sample=0, epochs=4, **options) for n in (1, 4))
    assert four.losses[-1] == pytest.approx(one.losses[-1], rel=0.1)
    assert {word[0] for word, _ in four.words.most_similar("a0", topn=7)} == {"a"}


def test_a_wide_window_is_stable():
    losses = polysim.train([" ".join(lines("en"))], window=200, epochs=6).losses
    assert max(losses) < 0.5  # 0.69 untrained


def test_a_generator_trains_every_epoch():
    listed = polysim.train(lines("en"), epochs=3, workers=1)
    generated = polysim.train(iter(lines("en")), epochs=3, workers=1)
    assert len(generated.losses) == 3
    assert_array_equal(generated.words.vectors, listed.words.vectors)


def test_the_end_of_a_huge_line_is_trained():
    line = " ".join([*(f"w{n}" for n in range(10_000)), *["猫 犬"] * 50])
    words = polysim.train([line], tokenizer="whitespace", epochs=3, sample=0).words
    assert np.linalg.norm(words["猫"]) > 2 * np.linalg.norm(words["w5000"])


@pytest.mark.parametrize("method", ["skipgram", "glove", "pv-dm", "pairs"])
def test_one_worker_is_repeatable_across_processes(method):
    code = """
import sys, zlib, polysim
a, b = (open(name, encoding="utf-8").read().splitlines() for name in sys.argv[2:])
corpus = list(zip(a, b)) if sys.argv[1] == "pairs" else a
print(zlib.crc32(polysim.train(corpus, sys.argv[1], seed=7, workers=1, epochs=3).encode(a)))
"""
    files = CORPORA / "ko.txt", CORPORA / "ja.txt"
    assert len({run_python(code, method, *files, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_sentence_vectors(english_model):
    texts = [*lines("en")[:99], "", "cat " * 2000 + "dog"]
    together = english_model.encode(texts)
    assert together.dtype == np.float32
    assert_array_equal(together, np.vstack([english_model.encode([text]) for text in texts]))
    mean = polysim.train(lines("en"), pooling="mean", epochs=1)
    expected = (2000 * mean.words["cat"] + mean.words["dog"]) / 2001
    assert_allclose(mean.encode([texts[-1] + " xyzzy"])[0], expected, rtol=1e-4, atol=1e-6)


def test_sif_discounts_frequent_words(english_model):
    same_nouns = polysim.similarity("the cat is on the sofa", "cat sofa", model=english_model)
    assert (
        same_nouns
        > 0.9
        > 0.5
        > polysim.similarity("the cat is on the sofa", "the bank is on the station", model=english_model)
    )


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (CORPORA / "en.txt", {"alpha": 1e4, "sample": 0}, "diverged.*Lower alpha"),
        ([str(CORPORA / "en.txt")], {}, "pathlib.Path"),
        (["one", "word"], {}, "two different words"),
        (["a b"], {"min_count": 9}, "min_count=9"),
        (["a b"], {"window": 0}, "window must be a whole number from 1"),
        (["a b"], {"negative": 0}, "turn on hs"),
        (["a b"], {"hs": "yes"}, "True or False"),
        (["a b"], {"min_n": 7}, "above max_n"),
        (["a b"], {"tags": ["x"]}, "only to the methods pv-dm"),
        (["a b"], {"size": 50}, "Unknown option 'size'"),
        (["a b"], {"method": "tfidf", "window": 2}, "does not apply"),
        (["a b"], {"method": "skip-gram"}, "Did you mean 'skipgram'"),
        (["a b"], {"device": "cuda:99"}, "finds no device"),
        (["a b"], {"method": "pairs"}, "a pair is two texts"),
    ],
)
def test_mistakes(corpus, options, message):
    with pytest.raises(PolysimError, match=message):
        polysim.train(corpus, **options)
