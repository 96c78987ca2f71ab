import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import lines, topic_agreement
from polysim import PolysimError


def renamed(language, old, new):
    return [line.replace(old, new) for line in lines(language) if old in line]


@pytest.mark.parametrize(
    "options", [{}, {"method": "cbow"}, {"hs": True}, {"subwords": True}, {"method": "glove"}], ids=str
)
def test_a_new_word_finds_its_place_and_the_old_ones_keep_theirs(options):
    start = polysim.train(lines("en"), workers=1, vector_size=50, **options)
    before = start.words.vectors.copy()
    model = polysim.train(renamed("en", " cat", " zorblax") + lines("en")[::4], init=start, workers=1)
    assert set(model.words) > set(start.words)
    assert "cat" in dict(model.words.most_similar("zorblax", topn=15))
    assert topic_agreement(model, "en") > 0.55
    assert (np.diff(model.words.counts) <= 0).all()
    assert_array_equal(start.words.vectors, before)
    if options.get("method") != "glove":
        assert model.options.items() >= options.items()


@pytest.mark.parametrize("language", ["en", "ko"])
def test_at_a_rate_of_nothing_every_vector_stays(language, cli, tmp_path):
    start = polysim.train(lines(language), epochs=5)
    start.save(tmp_path / "m")
    (tmp_path / "new.txt").write_text("zorblax 고양이뿅 cat quux\n" * 30, "utf-8")
    assert cli("train", tmp_path / "new.txt", "--init", tmp_path / "m", "-o", tmp_path / "m", "--alpha", 1e-9).code == 0
    model = polysim.load(tmp_path / "m")
    assert_allclose(model.words[start.words.keys], start.words.vectors, atol=1e-5)
    assert_allclose(
        model.output_weights[[model.words.index[word] for word in start.words]], start.output_weights, atol=1e-5
    )
    assert model.words.counts[model.words.index["zorblax"]] == 30
    assert model.options["init"] == "m"


@pytest.mark.parametrize("method", ["pv-dm", "pv-dbow"])
def test_doc2vec_takes_new_documents(method):
    start = polysim.train(lines("en"), method, workers=1)
    again = range(0, 720, 3)
    model = polysim.train(lines("en")[::3], init=start, tags=[f"new {row}" for row in again], workers=1)
    assert_array_equal(model.documents.vectors[:720], start.documents.vectors)
    assert np.mean([str(row) in dict(model.documents.most_similar(f"new {row}", topn=3)) for row in again]) > 0.8


def test_doc2vec_numbers_new_documents_after_the_old():
    start = polysim.train(["a b", "b c"], "pv-dm")
    assert polysim.train(["c d"], init=start).documents.keys == ["0", "1", "2"]
    from_one = polysim.train(["a b", "b c"], "pv-dm", tags=[1, 2])
    assert polysim.train(["c d"], init=from_one).documents.keys == ["1", "2", "3"]
    with pytest.raises(PolysimError, match="nothing would tie"):
        polysim.train(["c d"], init=polysim.train(["a b", "b c"], "pv-dbow", hs=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vector_size": 7}, "vector_size of 100"),
        ({"method": "pv-dm"}, "only with the method skipgram or cbow"),
        ({"method": "glove"}, "init does not apply"),
        ({"tokenizer": "ngram"}, "own tokenizer"),
    ],
)
def test_mistakes(english_model, options, message):
    with pytest.raises(PolysimError, match=message):
        polysim.train(["a b"], init=english_model, **options)
