import json

import numpy as np
import pytest
from gensim.models import KeyedVectors
from pytest import approx
from scipy import stats
from sklearn.metrics import f1_score, precision_recall_fscore_support

import polysim
from conftest import CORPORA, lines, translations, write_rows
from polysim.io.records import read_pairs


@pytest.fixture(scope="module")
def peer(english_model):
    vectors = KeyedVectors(english_model.words.vectors.shape[1])
    vectors.add_vectors(english_model.words.keys, english_model.words.vectors)
    return vectors


def test_sts_agrees_with_scipy(english_model):
    file = CORPORA / "scored.en.tsv"
    a, b, *_, expected = zip(*read_pairs(file, scored=True), strict=True)
    for model in (english_model, "tfidf"):
        predicted, result = polysim.similarity(a, b, model=model), polysim.evaluate("sts", file, model)
        assert result.scores["spearman"] == approx(stats.spearmanr(predicted, expected)[0])
        assert result.scores["pearson"] == approx(stats.pearsonr(predicted, expected)[0])
        assert result.scores["spearman"] > 0.5
    assert 0.5 < polysim.evaluate("sts", file, english_model).coverage < 1


def test_translation_counts_each_direction(tmp_path):
    rows = [
        ("red fox", "red fox"),
        ("red fox tail", "red dog tail end of it"),
        ("sun", "moon"),
        ("cat", "cat"),
        ("cat", "a cat"),
    ]
    result = polysim.evaluate("translation", write_rows(tmp_path / "a.tsv", rows), "bow")
    assert result.scores == approx({"forward": 0.6, "backward": 0.8, "mean": 0.7})


def test_word_similarity_agrees_with_gensim(english_model, peer, tmp_path):
    random, words = np.random.default_rng(0), [*english_model.words.keys[:60], "Cat", "xyzzy", "plugh"]
    file = write_rows(tmp_path / "a.tsv", [(*random.choice(words, 2, False), random.integers(10)) for _ in range(300)])
    pearson, spearman, unknown_percent = peer.evaluate_word_pairs(str(file))
    result = polysim.evaluate("words", file, english_model)
    assert result.scores == approx({"spearman": spearman[0], "pearson": pearson[0]}, abs=1e-4)
    assert result.coverage == approx(1 - unknown_percent / 100)


@pytest.mark.parametrize("restrict_vocab", [300_000, 400])
def test_analogies_agree_with_gensim(english_model, peer, tmp_path, restrict_vocab):
    random, questions = np.random.default_rng(0), [": section", "xyzzy cat dog rain"]
    for _ in range(300):
        a, b, c = random.choice(english_model.words.keys[:450], 3, False).tolist()
        answer = peer.most_similar([b, c], [a])[random.integers(2)][0]
        questions.append(f"{a.title()} {b} {c} {answer}")
    file = tmp_path / "a.txt"
    file.write_text("\n".join(questions), encoding="utf-8")
    accuracy, sections = peer.evaluate_word_analogies(str(file), restrict_vocab)
    result = polysim.evaluate("analogies", file, english_model, restrict_vocab=restrict_vocab)
    assert 0.2 < result.scores["accuracy"] == approx(accuracy)
    assert result.coverage == approx((len(sections[-1]["correct"]) + len(sections[-1]["incorrect"])) / 301)


@pytest.mark.filterwarnings("error::polysim.PolysimWarning")
@pytest.mark.parametrize("method", ["lsa", "pairs"])
def test_word_tasks_use_any_table_of_words(method, tmp_path):
    if method == "lsa":
        model = polysim.train(lines("en"), method, vector_size=16)
    else:
        model = polysim.train(translations("en", "ko")[:200], method, vector_size=16, epochs=2, workers=1)
    keys = [word for word in model.words.keys if word.isascii() and word.isalpha()]
    random, questions = np.random.default_rng(0), []
    for number in range(40):
        a, b, c = random.choice(keys, 3, False).tolist()
        found = model.words.most_similar([b, c], [a], topn=len(model.words))
        # The runner-up would win among the file's words alone, unless the best happened to be there.
        questions.append([a, b, c, [word for word, _ in found if word in keys][number % 2]])
    result = polysim.evaluate("analogies", write_rows(tmp_path / "a.txt", [[" ".join(q)] for q in questions]), model)
    assert result.scores["accuracy"] == approx(0.5, abs=0.05)

    rows = [(a, b, model.words.similarity(a, b)) for a, b, *_ in questions]
    assert polysim.evaluate("words", write_rows(tmp_path / "b.tsv", rows), model).scores["pearson"] == approx(1)


def test_word_tasks_on_a_model_without_a_word_list(tmp_path):
    (tmp_path / "a.txt").write_text("男子 男性 女子 女性\n", encoding="utf-8")
    with pytest.warns(polysim.PolysimWarning, match="file's 4 words only"):
        assert polysim.evaluate("analogies", tmp_path / "a.txt", "bow").scores == {"accuracy": 1}
    file = write_rows(tmp_path / "a.tsv", [("学校", "学生", 7), ("学校", "果物", 1), ("学校", "学校", 10)])
    assert polysim.evaluate("words", file, "tfidf").scores["spearman"] == approx(1)


def test_nothing_known_gives_no_score(english_model, tmp_path):
    result = polysim.evaluate("words", write_rows(tmp_path / "a.tsv", [("xyzzy", "plugh", 1)]), english_model)
    assert (result.scores["spearman"], result.coverage) == (None, 0)


@pytest.mark.parametrize("language", ["en", "ko"])
def test_thresholds_agree_with_scikit_learn(cli, language):
    file = CORPORA / f"scored.{language}.tsv"
    a, b, *_, labels = zip(*read_pairs(file, scored=True), strict=True)
    scores, matches = polysim.similarity(a, b, model="tfidf"), np.array(labels) >= 4
    (result,) = json.loads(cli("evaluate", "threshold", file, "-m", "tfidf", "--json").out)
    for point in result["curve"]:
        expected = precision_recall_fscore_support(
            matches, scores >= point["threshold"], average="binary", zero_division=0
        )
        assert (point["precision"] or 0, point["recall"], point["f1"]) == approx(expected[:3])
    assert result["f1"] == approx(max(f1_score(matches, scores >= threshold) for threshold in scores))
    assert "Best F1" in cli("evaluate", "threshold", file, "-m", "tfidf").out


def test_threshold_labels(tmp_path):
    file = write_rows(tmp_path / "a.tsv", [("x y", "x y", 1), ("x y", "x z", 0)])
    assert polysim.evaluate("threshold", file, "bow").scores == approx(
        {"threshold": 1, "precision": 1, "recall": 1, "f1": 1}
    )
    with pytest.raises(polysim.PolysimError, match="No pair counts as a match"):
        polysim.evaluate("threshold", file, "bow", positive=2)
    with pytest.raises(polysim.PolysimError, match="--positive"):
        polysim.evaluate("threshold", write_rows(file, [("x", "y", label) for label in (1, 5, 10)]), "bow")
