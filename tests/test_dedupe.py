import csv
import json

import numpy as np
import pytest

import polysim
from conftest import lines, write_rows
from polysim import PolysimError
from polysim.search import deduplicating


def verdict(a, b, **options):
    """What becomes of `b`, with a threshold low enough that any two related texts are near."""
    (group,) = polysim.dedupe([a, b], **{"threshold": 0.3} | options).groups
    return "dropped" if group.dropped else group.review[0].differs


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("東京から大阪まで", "大阪から東京まで", "order"),
        ("서울에서 부산까지 가는 기차", "부산에서 서울까지 가는 기차", "order"),
        ("The dog bit the man", "The man bit the dog", "order"),
        ("犬が猫を追う", "犬を猫が追う", "order"),
        ("Ship 2 boxes of 12 pens", "Ship 12 boxes of 2 pens", "order"),
        ("A train from Tokyo to Osaka", "大阪から東京までの電車", "order"),
        ("Rice, 5 kg bag", "Rice, 50 kg bag", "number"),
        ("Rice, 5 kg bag", "Rice, 5 g bag", "number"),
        ("It is 5 degrees outside", "It is -5 degrees outside", "number"),
        ("Milk 1.5 l", "Milk 15 l", "number"),
        ("The price is $30", "The price is €30", "number"),
        ("I ordered two shirts", "I ordered three shirts", "number"),
        ("I ordered one shirt", "I ordered eleven shirts", "number"),
        ("りんごを三個買った", "りんごを五個買った", "number"),
        ("りんごを一個買った", "りんごを二個買った", "number"),
        ("사과 두 개 주세요", "사과 세 개 주세요", "number"),
        ("가격은 오만 원입니다", "가격은 삼만 원입니다", "number"),
        ("가격은 5만 원입니다", "가격은 5천 원입니다", "number"),
        ("쌀 5kg", "米 50kg", "number"),
        ("Cable AB-1234 is in stock", "Cable AC-1234 is in stock", "code"),
        ("型番X200Aの在庫", "型番X200Bの在庫", "code"),
        ("Cotton shirt 48213BK", "Cotton shirt 48213RD", "code"),
        ("Meet me in room 12A", "Meet me in room 12B", "code"),
        ("Cotton shirt, size M", "Cotton shirt, size L", "code"),
        ("ビタミンCの錠剤", "ビタミンDの錠剤", "code"),
        ("I can log in to my account", "I can’t log in to my account", "negation"),
        ("The item is available", "The item is unavailable", "negation"),
        ("商品が届きました", "商品が届きませんでした", "negation"),
        ("支払いは完了です", "支払いは未完了です", "negation"),
        ("로그인이 됩니다", "로그인이 안 됩니다", "negation"),
        ("재고가 있습니다", "재고가 없습니다", "negation"),
        ("I like apples", "リンゴは好きではない", "negation"),
        ("Rice, 5 kg bag", "RICE 5kg bag!", "dropped"),
        ("It costs 1,000 yen", "It costs 1000 yen", "dropped"),
        ("I ordered two shirts", "I ordered 2 shirts", "dropped"),
        ("I cannot log in", "I can't log in.", "dropped"),
        ("ｺｰﾋｰを２杯ください", "コーヒーを2杯ください。", "dropped"),
        ("비밀번호를 잊어버렸어요", "비밀 번호를 잊어 버렸어요", "dropped"),
        ("I like apples", "私はリンゴが好きです", "dropped"),
    ],
)
def test_details_keep_a_row_for_review(a, b, expected):
    assert verdict(a, b) == verdict(b, a) == expected
    assert verdict(a, b, review=False) == "dropped"


def test_a_word_that_the_model_ignores_keeps_a_row(english_model):
    assert verdict("the cat of zorblax", "the cat of quuxel", model=english_model) == "unknown word"


@pytest.mark.parametrize("model", ["builtin", "tfidf"])
def test_blocks_give_what_the_whole_matrix_gives(model, monkeypatch):
    monkeypatch.setattr(deduplicating, "_BLOCK", 97)
    texts = lines("en") + (lines("ja")[:200] if model == "builtin" else []) + lines("en")[:50]
    scores, kept, expected = polysim.similarity_matrix(texts, model=model), [], {}
    for row in range(len(texts)):
        if kept and scores[row, kept].max() >= 0.5:
            expected[row] = kept[scores[row, kept].argmax()]
        else:
            kept.append(row)
    result = polysim.dedupe(texts, 0.5, model=model, review=False)
    assert result.kept == kept
    assert result.texts == [texts[row] for row in kept]
    found = {one.row: (group.kept, one.score) for group in result.groups for one in group.dropped}
    assert found.keys() == expected.keys()
    for row, (leader, score) in found.items():
        assert score == pytest.approx(scores[row, leader], abs=1e-5)
        assert leader == expected[row] or texts.index(texts[row]) < row  # a copy follows its original


def test_near_misses_do_not_hide_a_duplicate():
    texts = [f"Your order number {number} has been shipped and will arrive soon" for number in range(3000)]
    result = polysim.dedupe([*texts, texts[7].replace("soon", "shortly"), texts[2999]], 0.8)
    assert result.kept == list(range(3000))
    assert {(group.kept, one.row) for group in result.groups for one in group.dropped} == {(7, 3000), (2999, 3001)}


def test_edge_cases():
    assert polysim.dedupe([]).kept == []
    assert polysim.dedupe(["", " ", "!!!", "???", "!!!", ""]).kept == [0, 1, 2, 3, 5]
    assert polysim.dedupe(iter(["a cat", "A cat!"]), 1).kept == [0]
    with pytest.raises(PolysimError, match="threshold must be"):
        polysim.dedupe(["a"], 90)


def test_the_cleaned_file_is_the_input_without_the_duplicates(cli, tmp_path):
    rows = [
        "Tickets, March;;\n",
        "id;text;price\n",
        't1;"I forgot my\npassword";1,50\n',
        't2;"i forgot my\npassword!";2,50\n',
        "t3;  米 5 kg ;3\n",
        "t4;米 50 kg;4\n",
        "t5;;5\n",
        "t6;;6\n",
        "t7;=1+1 is shown as my name;-7\n",
    ]
    source = tmp_path / "tickets.csv"
    source.write_bytes(original := "".join(rows).replace("\n", "\r\n").encode("cp932"))
    result = cli("dedupe", source, "-o", tmp_path / "clean.csv", "--threshold", 0.6, "--encoding", "cp932", "--json")
    assert [(row["group"], row["id"], row["action"], row["differs"]) for row in json.loads(result.out)] == [
        (1, "t1", "keep", None),
        (1, "t2", "drop", None),
        (2, "t3", "keep", None),
        (2, "t4", "review", "number"),
    ]
    expected = "".join([*rows[:3], *rows[4:-1], '"t7";"\'=1+1 is shown as my name";"-7"\n'])
    assert (tmp_path / "clean.csv").read_text("utf-8") == "\ufeff" + expected

    (tmp_path / "link.csv").symlink_to(source)
    for flag in ("-o", "--report"):
        assert "would be lost" in cli("dedupe", source, flag, tmp_path / "link.csv").err
    assert source.read_bytes() == original


def test_other_formats(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a cat", "n": [1]}\n{"text": "A cat."}\n{"text":"rain","n":2.50}\n')
    cli("dedupe", tmp_path / "a.jsonl", "-o", tmp_path / "b.jsonl", "--report", tmp_path / "report.tsv")
    assert (tmp_path / "b.jsonl").read_text() == '{"text": "a cat", "n": [1]}\n{"text":"rain","n":2.50}\n'
    assert (tmp_path / "report.tsv").read_text().splitlines()[2] == "1\t2\tdrop\t1.0\t\tA cat."
    cli("dedupe", write_rows(tmp_path / "a.txt", [["a cat"], [], ["A cat."], ["rain"]]), "-o", tmp_path / "b.csv")
    with (tmp_path / "b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["text"], ["a cat"], ["rain"]]


def test_translations_are_grouped():
    result = polysim.dedupe(lines("en")[::8] + lines("ko")[::8], 0.8)
    partners = [(group.kept, one.row - 90) for group in result.groups for one in group.dropped + group.review]
    assert len(partners) > 60
    assert np.mean([a == b for a, b in partners]) > 0.95
