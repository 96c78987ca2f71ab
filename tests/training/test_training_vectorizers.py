import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import CORPORA, lines
from polysim.models.vectorizers.bag_of_words import VECTORIZERS
from polysim.training.options import declared


@pytest.mark.parametrize("method", VECTORIZERS)
def test_train_has_every_option_of_a_vectorizer(method):
    assert set(VECTORIZERS[method]().get_params()) == {"tokenizer", *declared(method)}


@pytest.mark.parametrize(
    ("method", "options", "flags"),
    [
        ("tfidf", {}, []),
        ("tfidf", {"sublinear_tf": True}, ["--sublinear-tf"]),
        ("tfidf", {"norm": None, "min_count": 2}, ["--norm", "none", "--min-count", 2]),
        ("bow", {"binary": True}, ["--binary"]),
    ],
)
def test_train_gives_what_the_vectorizer_does(cli, tmp_path, method, options, flags):
    texts = lines("en")
    expected = VECTORIZERS[method](**options).fit(texts).encode(texts[:20]).toarray()
    assert cli("train", CORPORA / "en.txt", "--method", method, *flags, "-o", tmp_path).code == 0
    for model in (polysim.train(texts, method, **options), polysim.load(tmp_path)):
        assert_array_equal(model.encode(texts[:20]).toarray(), expected)
