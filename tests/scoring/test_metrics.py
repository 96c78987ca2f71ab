import math
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import polysim
from conftest import lines
from polysim import PolysimError, PolysimWarning

ON_VECTORS = {
    "cosine": lambda a, b: 1 - cdist(a, b, "cosine"),
    "dot": lambda a, b: a @ b.T,
    "euclidean": cdist,
    "manhattan": lambda a, b: cdist(a, b, "cityblock"),
}
ON_TOKENS = {
    "jaccard": lambda a, b: len({*a} & {*b}) / len({*a} | {*b}),
    "dice": lambda a, b: 2 * len({*a} & {*b}) / (len({*a}) + len({*b})),
    "ochiai": lambda a, b: (Counter(a) & Counter(b)).total() / math.sqrt(len(a) * len(b)),
}


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, csr_array])
@pytest.mark.parametrize("metric", ON_VECTORS)
def test_vector_metrics(metric, form):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 9, 30)) * (random.random((2, 9, 30)) < 0.5)
    b[0] = a[0]
    is_distance = metric in ("euclidean", "manhattan")
    paired, matrix = (
        (polysim.distance, polysim.distance_matrix) if is_distance else (polysim.similarity, polysim.similarity_matrix)
    )
    expected = ON_VECTORS[metric](a, b)
    assert_allclose(matrix(form(a), form(b[:7]), metric=metric), expected[:, :7], atol=1e-12)
    assert_allclose(paired(form(a), form(b), metric=metric), expected.diagonal(), atol=1e-12)
    assert paired(a[1], b[2], metric=metric) == pytest.approx(expected[1, 2])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_large_matrix_of_cosines(form):
    rows = np.random.default_rng(0).integers(-3, 4, size=(1100, 20))
    for given in (rows, rows.astype(np.float32)):
        assert_allclose(polysim.similarity_matrix(form(given)), ON_VECTORS["cosine"](rows, rows), atol=1e-6)


@pytest.mark.parametrize("metric", ON_TOKENS)
def test_token_metrics(metric):
    a, b = lines("ja")[:20], lines("ja")[20:40]
    expected = np.array([[ON_TOKENS[metric](polysim.tokenize(x), polysim.tokenize(y)) for y in b] for x in a])
    assert_allclose(polysim.similarity_matrix(a, b, metric=metric), expected)
    assert_allclose(polysim.similarity(a, b, metric=metric), expected.diagonal())


@pytest.mark.parametrize("metric", ["cosine", "dot", *ON_TOKENS])
@pytest.mark.parametrize("model", ["bow", "tfidf"])
@pytest.mark.parametrize("other", ["a cat", "?"])
def test_a_text_without_tokens_scores_zero(model, metric, other):
    with pytest.warns(PolysimWarning, match="no tokens"):
        assert polysim.similarity("!!!", other, model=model, metric=metric) == 0


def test_a_text_of_unknown_words_scores_zero(english_model):
    with pytest.warns(PolysimWarning, match="'xyzzy' has no tokens that the model knows"):
        assert polysim.similarity("xyzzy", "the cat", model=english_model) == 0
    with pytest.warns(PolysimWarning, match="knows only 50%"):
        polysim.similarity("the xyzzy", "the cat", model=english_model)
    assert english_model.coverage(["xyzzy cat", "cat", ""]).tolist() == [0.5, 1, 0]


def test_languages_that_share_no_space():
    side_by_side = polysim.train(lines("ja") + lines("ko"), epochs=1)
    for model in (side_by_side, "tfidf", "bow"):
        with pytest.warns(PolysimWarning, match="do not share a space.*pairs"):
            polysim.similarity(lines("ja")[0], lines("ko")[0], model=model)
        assert polysim.similarity(["猫とiPhone", "사과"], ["猫", "사과"], model=model).min() > 0


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (["a"], ["a", "b"], {}, "equal length"),
        ("a", ["a"], {}, "equal length"),
        ("a", [1.0], {}, "text with a vector"),
        ([1, 2], [1, 2, 3], {}, "2 and 3 numbers"),
        ([1, math.nan], [1, 2], {}, "NaN"),
        ([1], [1], {"metric": "dice"}, "needs texts"),
        ("a", None, {}, "Expected a text"),
        ("a", "b", {"metric": "euclidean"}, "polysim.distance"),
        ("a", "b", {"metric": "cosin"}, "Did you mean 'cosine'"),
        ("a", "b", {"model": "nowhere"}, "no model 'nowhere'"),
    ],
)
def test_mistakes(a, b, options, message):
    with pytest.raises(PolysimError, match=message):
        polysim.similarity(a, b, **options)
