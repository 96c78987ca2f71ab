import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import CORPORA, LANGUAGES, ROOT, lines, run_python

APPLES = ["I like apples", "私はリンゴが好きです", "나는 사과를 좋아해요"]
UNSEEN = [
    "Привет",
    "Спасибо",
    "ขอบคุณ",
    "مرحبا",
    "🦩",
    "🦥",
    "𩸽",
    "鱻",
    "48213",
    "48231",
    "-48213",
    "Xqzwyk",
    "Xqzwyj",
    "2024-01-02",
    "2024-02-01",
    "10:30",
    "30:10",
]


def test_the_first_command(cli):
    result = cli("compare", *APPLES, "The train was late", "--json")
    scores = np.array(json.loads(result.out)["scores"])
    assert scores[:3, :3].min() > 0.75 > 0.25 > scores[3, :3].max()
    assert result.err == ""


def test_it_needs_no_network_and_no_heavy_library(tmp_path):
    code = """
import sys
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("network"))
import polysim
polysim.similarity("cat", "猫")
print({"torch", "numba", "scipy", "transformers"} & set(sys.modules))
"""
    assert run_python(code).strip() == "set()"


def test_it_fits_its_budget():
    assert sum(file.stat().st_size for file in (ROOT / "polysim" / "builtin").iterdir()) <= 30_000_000


def test_in_a_mixed_pool_the_nearest_text_is_a_translation():
    scores = polysim.similarity_matrix([line for language in LANGUAGES for line in lines(language)])
    np.fill_diagonal(scores, -1)
    size = len(lines("en"))
    assert (scores.argmax(axis=1) % size == np.arange(3 * size) % size).mean() > 0.95


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_ranks_the_scored_pairs(language):
    assert polysim.evaluate("sts", CORPORA / f"scored.{language}.tsv").scores["spearman"] > 0.8


@pytest.mark.parametrize("frame", ["{}", "Please call {} tomorrow"])
def test_unseen_text_does_not_vanish(frame):
    texts = [frame.format(text) for text in UNSEEN]
    scores = polysim.similarity_matrix(texts, texts)
    assert scores.diagonal() == pytest.approx(1)
    assert scores[~np.eye(len(texts), dtype=bool)].max() < 0.98


def test_a_vector_is_the_same_alone_in_a_batch_and_after_saving(tmp_path, monkeypatch):
    model = polysim.load("builtin")
    texts = [*lines("en")[::9], *lines("ja")[::9], *lines("ko")[::9], *UNSEEN, "", " ".join(lines("ko")), ""]
    together = model.encode(texts)
    assert_array_equal(np.vstack([model.encode([text]) for text in texts]), together)
    model.save(tmp_path)
    monkeypatch.setattr("polysim.models.sentence.model._BATCH_TOKENS", 100)
    assert_array_equal(polysim.load(tmp_path).encode(texts[::-1]), together[::-1])
    assert model.encode([]).shape == (0, together.shape[1])


def test_coverage_shows_what_it_does_not_know():
    assert polysim.load("builtin").coverage(["the cat", "ขอบคุณ", "cat ขอบคุณ", ""]).tolist() == [1, 0, 0.5, 0]


def test_neighbors_cross_languages(cli):
    words = [row["word"] for row in json.loads(cli("neighbors", "cat", "-k", 20, "--json").out)]
    assert any(word.startswith("猫") for word in words)
    assert any(word.startswith("고양이") for word in words)
    assert polysim.load("builtin").words.most_similar("도서관에서부터라도")[0][0].startswith("도서관")
