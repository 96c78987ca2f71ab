import json

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from numpy.testing import assert_array_equal

from polysim import PolysimError


@pytest.fixture(scope="module")
def words(english_model):
    return english_model.words


@pytest.fixture(scope="module")
def peer(words):
    peer = KeyedVectors(words.vectors.shape[1])
    peer.add_vectors(words.keys, words.vectors)
    return peer


def test_most_similar_agrees_with_gensim(words, peer):
    for query in (
        {"positive": ["cat", "rain"], "negative": ["dog"]},
        {"positive": [words["train"]]},
        {"positive": [("cat", 0.3), "rain"], "negative": [("dog", -2.0)]},
        {"positive": "cat", "restrict_vocab": 50},
        {"negative": ["cat"], "topn": 3},
    ):
        ours, theirs = dict(words.most_similar(**query)), dict(peer.most_similar(**query))
        assert list(ours) == list(theirs)
        assert ours == pytest.approx(theirs, abs=1e-5)
    assert len(words.most_similar("ＣＡＴ", topn=10**6)) == len(words) - 1


def test_similarity_and_odd_one_out_agree_with_gensim(words, peer):
    assert words.similarity("cat", "Dog") == pytest.approx(peer.similarity("cat", "dog"), abs=1e-6)
    sides = ["cat", "dog"], ["rain", "train", "sofa"]
    assert words.similarity(*sides) == pytest.approx(peer.n_similarity(*sides), abs=1e-6)
    for start in range(100, 200, 4):
        assert words.odd_one_out(words.keys[start : start + 4]) == peer.doesnt_match(words.keys[start : start + 4])


def test_a_batch_equals_its_queries(words):
    positives, negatives = [*words.keys[:600], ["cat", "rain"]], [*[()] * 600, "dog"]
    for query, found in zip(
        zip(positives, negatives, strict=True), words.most_similar_each(positives, negatives, 3), strict=True
    ):
        assert dict(found) == pytest.approx(dict(words.most_similar(*query, topn=3)), abs=1e-5)
    assert words.most_similar_each([]) == []
    assert_array_equal(words[["cat", "dog"]], [words["cat"], words["dog"]])


def test_to_torch_is_a_copy(words):
    frozen, free = words.to_torch(), words.to_torch(freeze=False)
    assert_array_equal(frozen(torch.tensor(words.index["cat"])), words["cat"])
    assert (frozen.weight.requires_grad, free.weight.requires_grad) == (False, True)
    free.weight.data.zero_()
    assert words["cat"].any()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda words: words["libary"], "Did you mean 'library'"),
        (lambda words: words.most_similar(), "at least one"),
        (lambda words: words.most_similar(np.zeros(3)), "100 numbers"),
        (lambda words: words.most_similar_each("cat"), "list of queries"),
        (lambda words: words.most_similar_each(["cat"], []), "one for each query"),
        (lambda words: words.similarity([], "cat"), "on each side"),
        (lambda words: words.odd_one_out(["cat", "dog"]), "three or more"),
        (lambda words: words.odd_one_out(["cat", "dog", "xyzzy"]), "'xyzzy' is not among"),
    ],
)
def test_mistakes(words, ask, message):
    with pytest.raises(PolysimError, match=message):
        ask(words)


def test_the_command(cli, english_folder, words):
    each = json.loads(cli("neighbors", "cat", "rain", "--each", "-k", 2, "-m", english_folder, "--json").out)
    expected = [(query, word) for query in ("cat", "rain") for word, _ in words.most_similar(query, topn=2)]
    assert [(row["query"], row["word"]) for row in each] == expected
    assert cli("neighbors", "cat", "dog", "invoice", "rabbit", "--odd-one-out").out == "invoice\n"
