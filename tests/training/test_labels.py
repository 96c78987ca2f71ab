import json
import warnings
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import lines, translations, write_rows
from polysim import PolysimError, PolysimWarning
from polysim.corpus.sources import Source
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.held_out import Split

A, B, C = (
    ("where is my parcel", "track my order", "close the account"),
    ("reset the password", "I cannot log in", "print a receipt"),
    ("the screen is black", "nothing is displayed", "change my address"),
)
TRIPLETS = [A, B, C]
TRIPLET_TARGETS = [(row[0], row[at], 2 - at) for row in TRIPLETS for at in (1, 2)]


def labelled(*labels):
    return [(*row[:2], label) for row, label in zip(TRIPLETS, labels, strict=True)]


def collect(corpus, columns=(), labels=None):
    return Examples.collect(Source(corpus, columns).pairs_or_texts(labels))


def targets(examples):
    rows = zip(examples.labelled.pairs, examples.labelled.targets, strict=True)
    return [(examples.texts[a], examples.texts[b], round(float(target), 3)) for (a, b), target in rows]


def matches(examples):
    return [(examples.texts[a], examples.texts[b]) for a, b in examples.pairs]


@pytest.fixture(autouse=True)
def no_unexpected_notice():
    with warnings.catch_warnings():
        warnings.simplefilter("error", PolysimWarning)
        yield


@pytest.fixture(params=["file", "python"])
def as_corpus(request, tmp_path):
    """The same rows as a file, or as tuples or (with names) mappings."""

    def make(rows, names=None):
        if request.param == "file":
            return write_rows(tmp_path / "rows.tsv", [names, *rows] if names else rows)
        return [dict(zip(names, row, strict=True)) for row in rows] if names else rows

    return make


@pytest.mark.parametrize("names", [None, ("sentence1", "sentence2", "label")])
@pytest.mark.parametrize(
    ("given", "expected", "is_rating"),
    [
        ((1, 0, 1), (1, 0, 1), False),
        ((1.0, 0.0, 0.0), (1, 0, 0), False),
        ((1, -1, -1), (1, 0, 0), False),
        ((True, False, np.True_), (1, 0, 1), False),
        (("Yes", "no", "ＮＯ"), (1, 0, 0), False),
        (("entailment", "neutral", "contradiction"), (1, 0.5, 0), False),
        (("entailment", "not_entailment", "non-entailment"), (1, 0, 0), False),
        ((4.5, 0, 2.5), (0.9, 0, 0.5), True),
        ((5, 1, 1), (1, 0, 0), True),
        ((4, 5, 4), (0.75, 1, 0.75), True),
        ((0.9, 0.1, 0.5), (0.9, 0.1, 0.5), True),
        ((9.5, 0.5, 5), (0.95, 0.05, 0.5), True),
    ],
)
def test_labels_and_ratings_become_targets(as_corpus, names, given, expected, is_rating):
    examples = collect(as_corpus(labelled(*given), names))
    assert targets(examples) == labelled(*expected)
    assert examples.labelled.is_rating.tolist() == [is_rating] * 3
    assert matches(examples) == [row[:2] for row in labelled(*expected) if row[2] >= 0.8]


@pytest.mark.parametrize(
    "names", [("anchor", "positive", "negative"), ("query", "pos", "negative"), ("text1", "text2", "hard_neg")]
)
def test_named_triplets_are_read_quietly(as_corpus, names):
    assert targets(collect(as_corpus(TRIPLETS, names))) == TRIPLET_TARGETS


def test_names_count_for_more_than_order_or_language(as_corpus):
    rows = [("회의실", "refund", "返金"), ("날씨", "invoice", "請求書")]
    examples = collect(as_corpus(rows, ("negative", "anchor", "positive")))
    assert matches(examples) == [row[1:] for row in rows]
    assert ("refund", "회의실", 0) in targets(examples)
    row = namedtuple("Row", "label premise hypothesis")
    assert targets(collect([row("contradiction", *A[:2])])) == [(*A[:2], 0)]


def test_three_texts_in_one_language_are_a_triplet_until_told_otherwise(as_corpus):
    corpus = as_corpus(TRIPLETS)
    with pytest.warns(PolysimWarning, match="anchor, a match and a negative.*labels.*none"):
        assert targets(collect(corpus)) == TRIPLET_TARGETS
    assert targets(collect(corpus, labels="triplets")) == TRIPLET_TARGETS
    assert len(matches(collect(corpus, labels="none"))) == 9


def test_triplets_across_languages_are_not_taken_for_translations(as_corpus):
    rows = list(zip(lines("en")[:20], lines("ja"), lines("ja")[50:], strict=False))
    with pytest.warns(PolysimWarning, match="negative"):
        assert matches(collect(as_corpus(rows))) == [row[:2] for row in rows]
    with pytest.raises(PolysimError, match="not clear"):
        collect(as_corpus([(a, b, other) for (a, b, _), other in zip(rows, lines("en")[50:], strict=False)]))


def test_translations_in_three_columns_share_a_label(as_corpus):
    rows = list(zip(lines("en"), lines("ja"), lines("ko"), [1, 0] * 4, strict=False))
    assert len(matches(collect(as_corpus([row[:3] for row in rows])))) == 24
    assert len(matches(collect(as_corpus(rows)))) == 12


def test_ids_are_not_ratings(as_corpus):
    pairs = [row[:2] for row in TRIPLETS]
    assert matches(collect(as_corpus([(n, *pair) for n, pair in enumerate(pairs, 1)]))) == pairs
    rows = [(n, 7 * n, *row) for n, row in enumerate(labelled(0, 1, 0))]
    names = ("id", "qid1", "question1", "question2", "is_duplicate")
    assert targets(collect(as_corpus(rows, names))) == labelled(0, 1, 0)
    with pytest.warns(PolysimWarning, match="Column 3 .* not taken for ratings"):
        assert matches(collect(as_corpus(labelled(1017, 2044, 1980)))) == pairs
    with pytest.warns(PolysimWarning, match="Column 3 .* how alike"):
        assert targets(collect(as_corpus(labelled(1, 3, 5)))) == labelled(0, 0.5, 1)


@pytest.mark.parametrize(
    ("rows", "names", "message"),
    [
        (labelled(1, "maybe", 0), None, "(line|Item) 2: 'maybe' is not a known label"),
        (labelled("good", "bad", "good"), ("text1", "text2", "label"), "'good' is not a known label"),
        (labelled("good", "bad", "good") * 2, None, "looks like labels"),
        (labelled(0, 2, 2), ("premise", "hypothesis", "label"), "may number classes"),
        (labelled(80, 80, 15), None, "15 to 80"),
        (labelled(3, 1, 3), ("text1", "text2", "distance"), "not clear whether column distance"),
        ([(*row, 4.5) for row in labelled(1, 0, 1)], ("a", "b", "label", "score"), "not clear which"),
        ([(row[0], "0") for row in TRIPLETS], ("text", "label"), "needs two texts"),
    ],
)
def test_what_is_unclear_is_refused(as_corpus, rows, names, message):
    with pytest.raises(PolysimError, match=message):
        collect(as_corpus(rows, names))


def test_the_option_settles_what_a_column_is(as_corpus):
    assert targets(collect(as_corpus(labelled(80, 80, 0)), labels="ratings")) == labelled(0.8, 0.8, 0)
    assert len(matches(collect(as_corpus(labelled(1, 0, 0)), labels="none"))) == 3
    with pytest.raises(PolysimError, match="binary labels are"):
        collect(as_corpus(labelled(4, 0, 0)), labels="binary")
    with pytest.raises(PolysimError, match="no such column"):
        collect(as_corpus([row[:2] for row in TRIPLETS]), labels="ratings")


@pytest.mark.parametrize("missing", ["", "-", float("nan")])
def test_a_row_without_its_label_is_no_match(as_corpus, missing):
    with pytest.warns(PolysimWarning, match="(line|Item) 2 has no label"):
        assert matches(collect(as_corpus(labelled(1, missing, 0)))) == [A[:2]]


def test_columns_choose_the_texts_and_the_label(tmp_path):
    rows = [("x", "y", "z", "label", "votes"), *((*row, n % 2, 9 - 4 * n) for n, row in enumerate(TRIPLETS))]
    file = write_rows(tmp_path / "a.tsv", rows)
    assert targets(collect(file, ["x", "y", "label"])) == labelled(0, 1, 0)
    assert targets(collect(file, ["x", "y", "votes"], "ratings")) == labelled(0.889, 0.444, 0)
    assert targets(collect(file, ["x", "y", "z"], "triplets")) == TRIPLET_TARGETS
    with pytest.warns(PolysimWarning, match="Column label .* is left out"):
        collect(file, ["x", "y"])


def test_a_label_that_first_comes_in_a_late_row_is_seen(tmp_path):
    rows = [{"a": a, "b": b} for a, b in translations("en", "ja")[:300]] + [{"a": A[0], "b": A[2], "label": False}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    with pytest.warns(PolysimWarning, match="has no label"):
        assert targets(collect(tmp_path / "a.jsonl")) == [(A[0], A[2], 0)]


def test_negatives_move_apart_in_the_builtin_model(cli, tmp_path):
    rows = [("refund", "会議室", 0), ("turn on the light", "turn off the light", 0), ("zorblax", "請求書", 1)]
    file = write_rows(tmp_path / "a.tsv", [("sentence1", "sentence2", "label"), *rows])
    result = cli("train", file, "--init", "builtin", "--precision", "int4", "--workers", 1, "-o", tmp_path / "m")
    assert "read 3 labelled and 0 rated pairs; 1 of them match" in result.err
    assert "too few pairs to hold any out" in result.err
    a, b, _ = zip(*rows, strict=True)
    before, after = (polysim.similarity(a, b, model=model) for model in ("builtin", tmp_path / "m"))
    assert after[0] < before[0]
    assert after[1] < before[1] - 0.15
    assert after[2] > 0.6


@pytest.mark.parametrize("adapting", [False, True])
def test_ratings_are_fitted_in_order(pairs_model, adapting):
    ratings = np.arange(24) % 6
    a, b = lines("en")[:240:10], lines("en")[300:540:10]
    options = {"init": pairs_model, "epochs": 30} if adapting else {}
    model = polysim.train(zip(a, b, ratings, strict=True), "pairs", workers=1, **options)
    means = polysim.similarity(a, b, model=model).reshape(-1, 6).mean(axis=0)
    assert (np.diff(means) > 0).all()


def test_negatives_do_not_link_scripts_or_calibrate_them():
    negatives = [(f"one two three {n}", f"一 二 三 {n}", 0) for n in range(6000)]
    model = polysim.train([*translations("en", "ko")[:50], *negatives], "pairs", epochs=1, vector_size=16, workers=1)
    assert model.shares_space("other", "hangul")
    assert not model.shares_space("other", "japanese")
    assert model.translation_cosines == {}
    with pytest.raises(PolysimError, match="negatives alone"):
        polysim.train(negatives[:5], "pairs")


def test_adapting_is_measured_on_held_out_pairs(pairs_model, capsys, tmp_path):
    # The label depends on words that the model has not seen, and that held-out rows share with the others.
    texts = lines("en")
    rows = [(f"{texts[n]} zorblax", f"{texts[n + 300]} {('fnord', 'quuxel')[n % 2]}", n % 2) for n in range(200)]
    model = polysim.train(rows, init=pairs_model, workers=1, progress=True)
    scores = model.options["scores"]
    assert (scores["pairs"], scores["held_out"], scores["shares_texts"]) == (20, True, False)
    assert scores["after"]["auc"] > max(0.9, scores["before"]["auc"] + 0.1)
    assert f"{scores['before']['auc']:.3f} -> {scores['after']['auc']:6.3f}" in capsys.readouterr().err
    model.save(tmp_path)
    assert polysim.load(tmp_path).options["scores"] == scores

    unmeasured = polysim.train(rows, init=pairs_model, workers=1, held_out=0)
    assert "scores" not in unmeasured.options
    assert_array_equal(unmeasured.table, model.table)


def test_held_out_scores_do_not_come_from_training_on_those_pairs(pairs_model):
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("бгджзклмнпфцчшщ"), (400, 8))]
    pairs = list(zip(words[::2], words[1::2], strict=True))
    with warnings.catch_warnings(action="ignore"):  # the score is chance, and so may fall
        model = polysim.train(pairs, init=pairs_model, workers=1)
    assert model.options["scores"]["after"]["accuracy"] < 0.4
    assert polysim.similarity(words[::2], words[1::2], model=model).mean() > 0.5


def test_held_out_pairs_share_no_text_where_that_can_be():
    triplets = [(f"q{n}", f"p{n}", f"n{n // 2}") for n in range(100)]
    split = Split.of(collect(triplets, labels="triplets"), 0.1, 1)
    assert not split.shares_texts
    assert len(split.test.labelled) == 20 == 200 - len(split.training.labelled)
    assert not np.intersect1d(split.test.distinct_pairs(), split.training.distinct_pairs()).size

    split = Split.of(collect([(f"question {n}", f"answer {n % 3}") for n in range(100)] * 2), 0.1, 1)
    assert split.shares_texts
    assert not set(matches(split.test)) & set(matches(split.training))
    assert len(split.test.pairs) == 20


def test_a_fall_in_the_held_out_score_is_called_out(pairs_model):
    with pytest.warns(PolysimWarning, match="Adapting lowered"):
        polysim.train(translations("en", "ja")[:200], init=pairs_model, alpha=100, workers=1)


def test_a_checkpoint_is_not_resumed_with_other_labels(tmp_path):
    options = {"checkpoint": tmp_path / "state", "checkpoint_every": 0, "epochs": 1}
    polysim.train(labelled(5, 1.5, 2.5), "pairs", **options)
    with pytest.raises(PolysimError, match="another corpus"):
        polysim.train(labelled(5, 2.5, 1.5), "pairs", resume=True, **options)


@pytest.mark.parametrize(("yes", "no"), [("O", "X"), ("〇", "×"), ("一致", "不一致"), ("일치", "불일치")])
def test_labels_in_japanese_and_korean(as_corpus, yes, no):
    assert targets(collect(as_corpus(labelled(yes, no, no), ("문장1", "문장2", "라벨")))) == labelled(1, 0, 0)


@pytest.mark.parametrize("name", ["is_different", "not_duplicate", "contradiction", "不一致"])
def test_a_column_that_marks_the_negatives_is_not_read_backwards(as_corpus, name):
    with pytest.raises(PolysimError, match="pairs that differ"):
        collect(as_corpus(labelled(0, 1, 1), ("text1", "text2", name)))


def test_a_row_of_totals_does_not_turn_labels_into_ratings(tmp_path):
    rows = [("sentence1", "sentence2", "label"), *labelled(1, 0, 1), *labelled(1, 0, 1), ("Total", "", 4)]
    with pytest.warns(PolysimWarning, match="left out, first at line 8"):
        assert set(targets(collect(write_rows(tmp_path / "a.tsv", rows)))) == set(labelled(1, 0, 1))


def test_a_list_of_texts_is_not_read_as_one_text(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"query": A[0], "pos": [A[1]], "neg": [A[2], B[2]]}))
    with pytest.raises(PolysimError, match="line 1: pos is a JSON object or list"):
        collect(tmp_path / "a.jsonl")
