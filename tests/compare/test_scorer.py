"""The metrics "meaning" and "same" of the built-in model, which read two texts word against word."""

import csv
import json
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import polysim
from conftest import CORPORA, LANGUAGES, lines, write_rows
from polysim import PolysimError

METRICS = ("meaning", "same")
FLIPS = [
    ("The museum is open on Mondays", "The museum is closed on Mondays", "open ≠ closed"),
    ("The parcel has arrived", "The parcel has not arrived", "not"),
    ("Please send the invoice to Okada today", "Please send the invoice today", "okada"),
    ("The rent is 800 dollars", "The rent is 900 dollars", "800 ≠ 900"),
    ("The cat chased the mouse", "The mouse chased the cat", "cat ≠ mouse"),
    ("気温が上がりました", "気温が下がりました", "上がりました ≠ 下がりました"),
    ("이 국은 맵다", "이 국은 안 맵다", "안"),
]
TEXTS = [text for language in LANGUAGES for text in lines(language)[::40]] + [t for row in FLIPS for t in row[:2]]
LONG = " ".join(lines("en")[:90])


def triples(language):
    with (CORPORA / f"triples.{language}.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize(("a", "b", "differs"), FLIPS)
def test_a_small_change_of_meaning_is_seen_and_named(a, b, differs):
    assert polysim.similarity(a, b) < 0.85
    assert polysim.similarity(a, b, metric="same") < 0.5
    assert list(map(str, polysim.explain(a, b).differences)) == [differs]


@pytest.mark.parametrize("language", LANGUAGES)
def test_paraphrases_and_synonyms_beat_flips(language):
    columns = triples(language)
    paraphrase, flip, synonym = (
        polysim.similarity(columns["text"], columns[name]) for name in ("paraphrase", "flip", "synonym")
    )
    assert (paraphrase > flip).mean() > 0.8
    assert (flip >= 0.9).mean() <= 0.02
    assert synonym.mean() > 0.8


@pytest.mark.parametrize(("a", "b"), list(permutations(LANGUAGES, 2)))
def test_a_translation_beats_a_flipped_one(a, b):
    texts, columns = triples(a)["text"], triples(b)
    assert (polysim.similarity(texts, columns["text"]) > polysim.similarity(texts, columns["flip"])).mean() > 0.75


@pytest.mark.parametrize("metric", METRICS)
def test_a_pair_has_one_score_however_it_is_asked_for(metric, monkeypatch):
    texts = [*TEXTS, LONG, LONG + " And then it rained."]
    matrix = polysim.similarity_matrix(texts, metric=metric)
    assert matrix.diagonal().tolist() == [1] * len(texts)
    assert (matrix < 1).sum() == matrix.size - len(texts)
    monkeypatch.setattr("polysim.compare.comparer._CELLS_AT_A_TIME", 500)
    monkeypatch.setattr("polysim.compare.comparer._PAIRS_AT_A_TIME", 1000)
    monkeypatch.setattr("polysim.models.sentence.pair_scoring._PAIRS_AT_A_TIME", 16)
    assert_allclose(polysim.similarity_matrix(texts, metric=metric), matrix, atol=1e-5)
    assert_allclose(polysim.similarity_matrix(texts[::-1], texts, metric=metric)[::-1].T, matrix, atol=1e-5)
    paired = polysim.similarity(np.repeat(texts, len(texts)), texts * len(texts), metric=metric)
    assert_allclose(paired, matrix.ravel(), atol=1e-5)
    for at in range(len(texts) - 16, len(texts), 2):
        a, b = texts[at : at + 2]
        assert polysim.similarity(a, b, metric=metric) == pytest.approx(matrix[at, at + 1], abs=1e-5)
        assert polysim.explain(a, b, metric=metric).score == pytest.approx(matrix[at, at + 1], abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*no tokens that the model knows")
@given(*[st.lists(st.sampled_from(["the", "not", "cat", "猫が", "안", "7", "?", "xqz", "🦩"]), max_size=150)] * 2)
def test_any_two_texts_get_a_symmetric_score_in_range(first, second):
    a, b = " ".join(first), " ".join(second)
    for metric, lowest in (("meaning", -1), ("same", 0)):
        forward, backward, itself = polysim.similarity([a, b, a], [b, a, a], metric=metric)
        assert forward == pytest.approx(backward, abs=1e-5)
        assert lowest <= forward <= 1
        assert itself == bool(a)


def test_commands_give_the_same_number(cli, tmp_path):
    file = write_rows(tmp_path / "pairs.tsv", [(a, b, rating) for rating, (a, b, _) in enumerate(FLIPS)])
    expected = polysim.similarity(*([row[side] for row in FLIPS] for side in (0, 1)))
    printed = [json.loads(line) for line in cli("compare", "--pairs", file, "--explain", "--json").out.splitlines()]
    assert_allclose([row["score"] for row in printed], expected, atol=1e-5)
    assert printed[0]["differences"] == [{"a": "open", "b": "closed"}]
    assert "differs: open ≠ closed" in cli("compare", *FLIPS[0][:2], "--explain").out
    pearson = np.corrcoef(expected, range(len(FLIPS)))[0, 1]
    assert polysim.evaluate("sts", file).scores["pearson"] == pytest.approx(pearson, abs=1e-5)
    assert json.loads(cli("evaluate", "sts", file, "--metric", "cosine", "--json").out)[0]["pearson"] != pearson


@pytest.mark.parametrize("sentences", [1, 2, 3, 5, 90])
def test_one_flip_in_a_template(sentences):
    before, after = " ".join(lines("en")[:sentences]), " ".join(lines("en")[-sentences:])
    original, flipped, reworded = (
        f"{before} The {place} today. {after}" for place in ("shop is open", "shop is closed", "store is open")
    )
    assert polysim.similarity(original, flipped, metric="same") < 0.5
    assert polysim.similarity(original, reworded, metric="same") > 0.5
    assert 0.3 < polysim.similarity(original, flipped) < polysim.similarity(original, flipped, metric="cosine")


def test_memory_does_not_grow_with_the_square_of_the_length():
    polysim.similarity("warm", "up")
    text, other = (" ".join(lines(language) * 5) for language in ("en", "ko"))
    tracemalloc.start()
    try:
        assert (
            polysim.similarity(f"It is hot. {text} It is open.", f"It is warm. {text} It is closed.", metric="same")
            < 0.5
        )
        assert polysim.similarity(text, other, metric="same") < 1
        assert tracemalloc.get_traced_memory()[1] < 150e6  # the cosines of all their words would take 4 GB
    finally:
        tracemalloc.stop()


def test_a_model_without_a_scorer_gives_its_cosine(english_model):
    pair = "the cat sleeps", "the dog sleeps"
    assert polysim.similarity(*pair, model=english_model) == polysim.similarity(
        *pair, model=english_model, metric="cosine"
    )
    assert list(map(str, polysim.explain(*pair, model="bow").differences)) == ["cat ≠ dog"]
    with pytest.raises(PolysimError, match="needs a model with a scorer"):
        polysim.similarity(*pair, model=english_model, metric="same")
    with pytest.raises(PolysimError, match="needs texts"):
        polysim.similarity([1, 0], [0, 1], metric="meaning")
