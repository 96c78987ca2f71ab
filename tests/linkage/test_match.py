import json

import numpy as np
import pytest

import polysim
from conftest import lines, write_rows
from polysim import PolysimError
from polysim.scoring import top_k


def pairs_of(result):
    return [(one.a, one.b) for one in result.matches]


@pytest.mark.parametrize("one_to_one", [False, True])
@pytest.mark.parametrize("languages", [("en", "ja"), ("ko", "ja"), ("ko", "en")])
def test_orphans_are_left_unmatched(languages, one_to_one):
    order = np.random.default_rng(0).permutation(720).tolist()
    left, right = order[:550], order[165:715]  # 30% of each side has no partner
    a, b = ([lines(language)[row] for row in rows] for language, rows in zip(languages, (left, right), strict=True))
    result = polysim.match(a, b, one_to_one=one_to_one)
    right_ones = sum(left[one.a] == right[one.b] for one in result.matches)
    assert right_ones > 0.9 * len(result.matches)
    assert right_ones > 0.88 * 385
    assert sorted([one.a for one in result.matches] + result.unmatched_a) == list(range(550))
    assert {one.b for one in result.matches} == set(range(550)) - set(result.unmatched_b)


def test_the_margin_is_the_papers(monkeypatch):
    monkeypatch.setattr(top_k, "_BLOCK_SCORES", 5000)
    monkeypatch.setattr(top_k, "_THREADS_FROM", 5000)
    a, b = lines("en")[:300], lines("ja")[100:500]
    scores = polysim.similarity_matrix(a, b, metric="cosine")
    crowding = (np.sort(scores, axis=1)[:, -4:].mean(axis=1)[:, None] + np.sort(scores, axis=0)[-4:].mean(axis=0)) / 2
    matches = polysim.match(a, b, k=3, threshold=0).matches
    assert len(matches) > 800
    for one in matches:
        assert (one.score, one.margin) == pytest.approx(
            (scores[one.a, one.b], (scores / crowding)[one.a, one.b]), abs=1e-4
        )


def test_a_catalogues_variants_are_told_apart():
    sizes = [1, 2, 5, 10, 20, 25, 50, 100]
    a = [f"Premium white rice from Niigata, {size} kg bag" for size in sizes]
    b = [f"premium white rice from Niigata ({size}kg bag)" for size in [*sizes[1:], 30]]
    result = polysim.match(a, b)
    assert pairs_of(result) == [(row, row - 1) for row in range(1, 8)]
    assert (result.unmatched_a, result.unmatched_b) == ([0], [7])
    assert pairs_of(polysim.match(["東京から大阪まで"], ["大阪から東京まで", "東京から大阪まで。"])) == [(0, 1)]
    assert polysim.match(["The shop is open"], ["The shop is not open"]).matches[0].differs == "negation"


def test_copies():
    a, b = ["a cat", "rain", "a cat", "a cat"], ["猫"] * 2 + ["雨"] * 9
    assert pairs_of(polysim.match(a, b)) == [(0, 0), (1, 2), (2, 0), (3, 0)]
    assert pairs_of(polysim.match(a, b, k=2))[:4] == [(0, 0), (0, 1), (1, 2), (1, 3)]
    result = polysim.match(a, b, one_to_one=True)
    assert (pairs_of(result), result.unmatched_a) == ([(0, 0), (1, 2), (2, 1)], [3])


def test_edge_cases():
    assert polysim.match([], ["a"]).unmatched_b == [0]
    assert polysim.match(["", "a cat"], ["", "the invoice"]).matches == []
    assert pairs_of(polysim.match(["red car"], ["blue bus", "car, red"], model="tfidf")) == [(0, 1)]
    with pytest.raises(PolysimError, match="one partner"):
        polysim.match(["a"], ["a"], 2, one_to_one=True)


def test_the_command(cli, tmp_path):
    a = write_rows(tmp_path / "a.tsv", [("id", "name", "price"), ("e1", "green tea", 3), ("e2", "a bicycle", 90)])
    b = write_rows(tmp_path / "b.tsv", [("code", "品名"), ("j1", "冷蔵庫"), ("j2", "緑茶")])
    rows = json.loads(cli("match", a, b, "--column", "name,品名", "--json").out)
    assert [(row["status"], row["a_id"], row["b_id"], row.get("a_price")) for row in rows] == [
        ("matched", "e1", "j2", "3"),
        ("unmatched", "e2", None, "90"),
        ("unmatched", None, "j1", None),
    ]
    assert "1 matches; 1 rows of" in cli("match", a, b, "--column", "name,品名").err
