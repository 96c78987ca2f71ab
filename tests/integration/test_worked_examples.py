import numpy as np
import pytest
from pytest import approx

import polysim


@pytest.mark.parametrize("metric", ["cosine", "ochiai"])
def test_four_words_of_five(metric):
    score = polysim.similarity("I like apple and lemon", "I like apple and banana", model="bow", metric=metric)
    assert score == approx(0.8)


@pytest.mark.parametrize("metric", ["cosine", "ochiai"])
def test_polyglot_drops_punctuation(metric):
    a, b = "I like apple and lemon!", "I like apple and banana?"
    assert polysim.similarity(a, b, model="bow", metric=metric, tokenizer="polyglot") == approx(0.8)


def test_korean_jaccard():
    a, b = "대부분 원숭이는 바나나를 좋아합니다.", "코주부 원숭이는 바나나를 싫어합니다."
    assert polysim.similarity(a, b, metric="jaccard", tokenizer="whitespace") == approx(1 / 3)


def test_raw_vectors():
    assert polysim.distance((1.0, 0.5), (0.9, 1.2)) == approx(0.707107, abs=1e-6)
    assert polysim.similarity((1.0, 0.5), (0.9, 1.2)) == approx(0.894427, abs=1e-6)


def test_one_hot_labels():
    rows = polysim.OneHotEncoder().fit_transform(["원숭이", "바나나", "사과", "개", "고양이"])
    assert (rows.toarray() == np.eye(5)).all()


def test_label_ids():
    ids = polysim.LabelEncoder().fit_transform(["원숭이", "바나나", "사과", "코끼리", "코끼리", "개"])
    assert ids.tolist() == [3, 1, 2, 4, 4, 0]


def test_cooccurrence():
    vectorizer = polysim.CooccurrenceVectorizer(window=1, weighting="presence").fit(["a b c d e c b a"])
    rows = ["".join(str(int(cell)) for cell in row) for row in vectorizer.matrix_.toarray()]
    assert rows == ["01000", "10100", "01011", "00101", "00110"]
    assert polysim.similarity("d", "e", model=vectorizer) == approx(0.5)


@pytest.mark.parametrize(
    ("model", "expected"), [("bow", [0.821584, 0.774597, 0.645497]), ("tfidf", [0.634360, 0.670665, 0.432595])]
)
def test_restaurants(model, expected):
    texts = [
        "the best Italian restaurant enjoy the best pasta",
        "American restaurant enjoy the best hamburger",
        "Korean restaurant enjoy the best bibimbap",
    ]
    scores = polysim.similarity_matrix(texts, ["the best the best American restaurant"], model=model)
    assert scores[:, 0] == approx(expected, abs=1e-6)


def test_menus():
    texts = ["American restaurant menu", "American restaurant menu hamberger pizza", "hamberger pizza"]
    assert polysim.similarity_matrix(texts, model="tfidf")[:2, 2] == approx([0, 0.632456], abs=1e-6)
