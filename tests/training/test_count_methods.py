"""GloVe, PPMI and LSA, and the counts that they share."""

import tempfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import vstack

import polysim
from conftest import CORPORA, LANGUAGES, lines, same_topic, topic_agreement
from polysim._utils.ragged import Ragged
from polysim.corpus import sparse_counts


@pytest.mark.parametrize("chunk", [1, 50, 1 << 20])
def test_bands_add_up_to_the_plain_count(chunk, monkeypatch):
    monkeypatch.setattr(sparse_counts, "_CHUNK", chunk)
    texts = Ragged.from_lengths(
        np.random.default_rng(0).zipf(1.5, 300).clip(0, 20).astype(np.int32), [0, 1, 2, 97, 0, 200]
    )
    weights, expected = sparse_counts.distance_weights(4), np.zeros((23, 23))
    for text in map(texts.__getitem__, range(len(texts))):
        for distance, weight in enumerate(weights, 1):
            np.add.at(expected, (text[:-distance], text[distance:]), weight)
    assert_allclose(vstack(list(sparse_counts.cooccurrence_bands(texts, 23, weights))).toarray(), expected + expected.T)


@pytest.mark.parametrize("method", ["glove", "ppmi"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_word_vectors_from_counts(language, method):
    assert topic_agreement(polysim.train(CORPORA / f"{language}.txt", method), language) > 0.5


def test_glove_converges_on_any_number_of_workers():
    one, four = (polysim.train(lines("en") * 5, "glove", workers=workers, epochs=30).losses for workers in (1, 4))
    assert one[-1] < 0.3 * one[0]
    assert four[-1] == pytest.approx(one[-1], rel=0.25)


def test_glove_names_a_temporary_folder_that_fails(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(polysim.PolysimError, match="TMPDIR"):
        polysim.train(lines("en"), "glove")


@pytest.mark.parametrize("language", LANGUAGES)
def test_lsa_is_the_svd_of_tfidf(language):
    texts = lines(language)
    model = polysim.train(texts, "lsa", vector_size=40, sublinear_tf=False)
    exact = np.linalg.svd(polysim.TfidfVectorizer().fit_transform(texts).toarray(), compute_uv=False)[:40]
    assert_allclose(model.singular_values, exact, rtol=0.05)
    assert_allclose(np.linalg.norm(model.encode(texts), axis=0), exact, rtol=0.05)
    assert same_topic(model.encode(texts)) > 0.25
    assert_array_equal(polysim.train(texts, "lsa", vector_size=40, sublinear_tf=False).components, model.components)


def test_lsa_of_fewer_texts_than_dimensions():
    texts = ["a cat sleeps", "a dog sleeps", "a dog sleeps", "rain"]
    model = polysim.train(texts, "lsa")
    assert np.count_nonzero(model.encode(["cat dog rain"])) <= 3 < model.encode(texts).shape[1] == 100
    assert_allclose(
        polysim.similarity_matrix(texts, model=model), polysim.similarity_matrix(texts, model="tfidf"), atol=1e-5
    )
    assert polysim.explain("a cat", "a dog", model=model).score == pytest.approx(
        polysim.similarity("a cat", "a dog", model=model)
    )


@pytest.mark.parametrize("method", ["glove", "ppmi", "lsa", "pv-dm", "pv-dbow"])
def test_any_tokenizer_and_the_smallest_corpus(method, cli, tmp_path):
    assert np.isfinite(polysim.train(["a|b"], method, tokenizer=lambda text: text.split("|")).encode(["b|a"])).all()
    assert (
        cli("train", CORPORA / "ko.txt", "-o", tmp_path, "--method", method, "-t", "pieces", "--vector-size", 8).code
        == 0
    )
    assert cli("evaluate", "sts", CORPORA / "scored.ko.tsv", "-m", tmp_path).code == 0
