import os
from collections import Counter

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import CORPORA, LANGUAGES, lines, run_python
from polysim import PolysimError, PolysimWarning
from polysim.corpus.token_ids import to_token_ids
from polysim.corpus.vocabulary import frequent_first, keep_only
from polysim.training.options import make_options
from polysim.training.trainer import Trainer
from polysim.training.word2vec import make_sampler


def topic_agreement(model, language):
    """How often the neighbours of a topic's own words belong to that topic. Chance is 1 in 18."""
    seen = {}
    for line, topic in zip(lines(language), lines("topics"), strict=True):
        for token in model.tokens(line):
            seen.setdefault(token, Counter())[topic] += 1
    topic = {word: topics.most_common(1)[0][0] for word, topics in seen.items()}
    topical = [word for word, topics in seen.items() if topics[topic[word]] >= max(4, 0.7 * topics.total())]
    return np.mean(
        [topic[near] == topic[word] for word in topical for near, _ in model.words.most_similar(word, topn=5)]
    )


def two_families(size=6000):
    random = np.random.default_rng(0)
    return [[f"{'ab'[row % 2]}{n}" for n in random.integers(8, size=10)] for row in range(size)]


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_defaults_give_a_usable_model_on_a_small_corpus(language, method):
    model = polysim.train(CORPORA / f"{language}.txt", method)
    assert topic_agreement(model, language) > 0.6
    assert model.losses[-1] < 0.7 * model.losses[0]


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_the_plain_step_trains_as_well_as_the_kernel(method):
    corpus = to_token_ids(two_families(600), polysim.get_tokenizer("whitespace"))
    corpus = keep_only(corpus, frequent_first(corpus))
    options = make_options(method, {"epochs": 2, "sample": 0, "vector_size": 10, "workers": 1})
    sampler = make_sampler(corpus, corpus.counts(), method, options)
    fast, plain = (
        Trainer(sampler, corpus.counts(), options, torch.device("cpu"), flag).run(False) for flag in (False, True)
    )
    assert plain[-1] == pytest.approx(fast[-1], rel=0.05)


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_many_workers_learn_what_one_does(method):
    one, four = (polysim.train(two_families(), method, workers=n, sample=0, epochs=4) for n in (1, 4))
    assert four.losses[-1] == pytest.approx(one.losses[-1], rel=0.1)
    assert {word[0] for word, _ in four.words.most_similar("a0", topn=7)} == {"a"}


def test_a_wide_window_is_stable():
    losses = polysim.train([" ".join(lines("en"))], window=200, epochs=6).losses
    assert max(losses) < 3  # 4.16 untrained


def test_a_generator_trains_every_epoch():
    listed = polysim.train(lines("en"), epochs=3, workers=1)
    generated = polysim.train(iter(lines("en")), epochs=3, workers=1)
    assert len(generated.losses) == 3
    assert_array_equal(generated.words.vectors, listed.words.vectors)


def test_the_end_of_a_huge_line_is_trained():
    line = " ".join([*(f"w{n}" for n in range(10_000)), *["猫 犬"] * 50])
    words = polysim.train([line], tokenizer="whitespace", epochs=3, sample=0).words
    assert np.linalg.norm(words["猫"]) > 2 * np.linalg.norm(words["w5000"])


@pytest.mark.parametrize("method", ["skipgram", "pairs"])
def test_one_worker_is_repeatable_across_processes(method):
    code = """
import sys, zlib, polysim
a, b = (open(name, encoding="utf-8").read().splitlines() for name in sys.argv[2:])
corpus = list(zip(a, b)) if sys.argv[1] == "pairs" else a
print(zlib.crc32(polysim.train(corpus, sys.argv[1], seed=7, workers=1, epochs=3).encode(a)))
"""
    files = CORPORA / "ko.txt", CORPORA / "ja.txt"
    assert len({run_python(code, method, *files, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_queries_agree_with_gensim(english_model):
    words = english_model.words
    peer = KeyedVectors(words.vectors.shape[1])
    peer.add_vectors(words.keys, words.vectors)
    for query in ({"positive": ["cat", "rain"], "negative": ["dog"]}, {"positive": [words["train"]]}):
        ours, theirs = dict(words.most_similar(**query)), dict(peer.most_similar(**query))
        assert list(ours) == list(theirs)
        assert ours == pytest.approx(theirs, abs=1e-5)
    assert len(words.most_similar("ＣＡＴ", topn=10**6)) == len(words) - 1
    with pytest.raises(KeyError, match="Did you mean 'library'"):
        words["libary"]


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.txt.gz"])
def test_gensim_reads_an_export(name, tmp_path):
    words = polysim.train([["猫", "고양이", "new york", "new_york", "a\nb", "\u3000"]] * 9, epochs=1).words
    with pytest.warns(PolysimWarning, match="2 words were renamed"):
        polysim.export(words, tmp_path / name)
    read = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=name == "v.bin")
    assert read.index_to_key == ["猫", "고양이", "new_york_", "new_york", "a_b", "\u3000"]
    assert_array_equal(read.vectors, words.vectors)


def test_an_export_spares_the_model_and_follows_links(english_model, tmp_path):
    english_model.save(tmp_path)
    with pytest.raises(PolysimError, match="part of a model"):
        polysim.export(english_model, tmp_path / "polysim.json")
    (tmp_path / "link").symlink_to(tmp_path / "vectors")
    polysim.export(english_model, tmp_path / "link")
    assert len((tmp_path / "vectors").read_bytes().splitlines()) == 1 + len(english_model.words)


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
