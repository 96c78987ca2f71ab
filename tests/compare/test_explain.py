import json

import pytest

import polysim
from conftest import write_rows


def test_words_match_across_languages():
    explanation = polysim.explain("The cat is sleeping in the kitchen", "고양이가 부엌에서 자고 있다")
    matches = {word.word: word.match for word in explanation.a}
    assert (matches["cat"], matches["kitchen"]) == ("고양이가", "부엌에서")
    score = polysim.similarity("The cat is sleeping in the kitchen", "고양이가 부엌에서 자고 있다")
    assert sum(word.contribution for word in explanation.a) == pytest.approx(score, abs=1e-5)
    assert {word.word for word in explanation.a[:2]} <= {"cat", "kitchen", "sleeping"}


@pytest.mark.parametrize("name", ["builtin", "bow", "tfidf", "words", "cooccurrence"])
def test_contributions_add_up_to_the_score(name, english_model):
    a, b = "the cat and the dog like xyzzy", "my cat likes the rain"
    models = {"words": english_model, "cooccurrence": polysim.CooccurrenceVectorizer().fit([a, b])}
    model = models.get(name, name)
    explanation, score = polysim.explain(a, b, model=model), polysim.similarity(a, b, model=model)
    assert explanation.score == pytest.approx(score, abs=1e-5)
    for words in (explanation.a, explanation.b):
        assert sum(word.contribution for word in words) == pytest.approx(score, abs=1e-5)
    assert {word.word: word.match for word in explanation.b}["cat"] == "cat"


@pytest.mark.parametrize("model", ["builtin", "tfidf"])
def test_a_text_without_words(model):
    assert polysim.explain("", "cat", model=model)[:3] == (0, [], [("cat", 0, None, 0)])


def test_on_the_command_line(cli, tmp_path):
    assert any(
        {"apples", "リンゴ"} <= set(line.split())
        for line in cli("compare", "I like apples", "リンゴが好き", "--explain").out.splitlines()
    )
    printed = json.loads(cli("compare", "a b", "a c", "d", "-m", "bow", "--explain", "--json").out)
    assert [explanation["pair"] for explanation in printed["explanations"]] == [[0, 1], [0, 2], [1, 2]]
    file = write_rows(tmp_path / "a.tsv", [("x y", "x z")])
    row = json.loads(cli("compare", "--pairs", file, "-m", "bow", "--explain", "--json").out)
    assert row["a_words"][0] == {"word": "x", "contribution": pytest.approx(0.5), "match": "x", "cosine": 1}
    assert "--explain" in cli("compare", "a", "b", "--metric", "dice", "--explain").err
