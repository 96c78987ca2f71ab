import csv
import json

import numpy as np
import pytest

import polysim
from conftest import SMALL_TRANSFORMER, lines, write_rows
from polysim import PolysimError
from polysim.linkage import dedupe
from polysim.linkage.spelling import spelling_of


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
        ("I ordered two shirts", "I ordered 2 shirts", "wording"),
        ("I cannot log in", "I can't log in.", "wording"),
        ("Please turn on the heater", "Please turn off the heater", "wording"),
        ("京都府京都市左京区岡崎", "京都府京都市左京区吉田", "wording"),
        ("Blood type B+ donors wanted", "Blood type B- donors wanted", "sign"),
        ("Orders > 40 ship free", "Orders < 40 ship free", "sign"),
        ("The parcel came today 😀", "The parcel came today 😡", "sign"),
        ("I like apples 😀", "私はリンゴが好きです😡", "sign"),
        ("ｺｰﾋｰを２杯ください", "コーヒーを2杯ください。", "dropped"),
        ("비밀번호를 잊어버렸어요", "비밀 번호를 잊어 버렸어요", "dropped"),
        ("I like apples", "私はリンゴが好きです", "dropped"),
    ],
)
def test_details_keep_a_row_for_review(a, b, expected):
    assert verdict(a, b) == verdict(b, a) == expected
    assert verdict(a, b, review=False) == "dropped"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("grade A-", "grade A"),
        ("grade A- today", "grade A today"),
        ("血液型はB-です", "血液型はBです"),
        ("C# course", "C course"),
        ("C++", "C+"),
        (".NET jobs", "NET jobs"),
        ("x != y", "x = y"),
        ("1.5 l", "15 l"),
        ("1,5 l", "15 l"),
        ("0,125", "0125"),
        (".5", "5"),
        ("size 2 .5", "size 2 5"),
        ("1-23", "12-3"),
        ("1 23", "12 3"),
        ("1, 234", "1,234"),
        ("1/2", "1:2"),
        ("10²", "102"),
        ("気温-5度", "気温5度"),
        ("a 6' pole", 'a 6" pole'),
        ("net (500)", "net 500"),
        ("(a+b)*c", "a+b*c"),
        ("thanks :)", "thanks :("),
        ("thanks :)", "thanks ;)"),
        ("50%", "50"),
        ("★★★", "★★"),
        ("👍🏻", "👍🏿"),
        ("はし", "ばし"),
        ("ビル", "ビール"),
        ("की", "कि"),
        ("ann.lee@example.org", "annlee@example.org"),
        ("https://example.org/a-b", "https://example.org/ab"),
        ("!!!", "???"),
    ],
)
def test_signs_and_the_grouping_of_digits_count(a, b):
    assert spelling_of(a) != spelling_of(b)
    assert polysim.dedupe([a, b], 0.01).kept == [0, 1]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Hello, world!", "ＨＥＬＬＯ　ＷＯＲＬＤ"),
        ("“Don’t send e-mail” — she said…", "don't send email, she said"),
        ("Green tea (loose leaf)", "Green tea: loose leaf."),
        ("Room No. 5.", "room no 5"),
        ("May 3, 2021", "May 3 2021"),
        ("pages 3–5", "pages 3-5"),
        ("1,200,000 won", "1200000 won"),
        ("「ｱｲｽ・ｺｰﾋｰ」、ください！", "アイスコーヒー ください。"),
        ("문이 안 열려요", "문이 안열려요?"),
        ("Write to ann@example.org.", "write to ann@example.org"),
    ],
)
def test_case_width_spacing_and_punctuation_do_not_count(a, b):
    assert verdict(a, b, threshold=0.1) == "dropped"


@pytest.mark.filterwarnings("ignore::polysim.PolysimWarning")
@pytest.mark.parametrize("model", ["builtin", "tfidf", f"hf:{SMALL_TRANSFORMER}"])
def test_no_model_drops_a_row_that_says_something_else(model):
    greeting = "Dear support team, I hope that this message finds you well. {} Thank you, and kind regards."
    texts = [greeting.format(ticket) for ticket in ("My kettle leaks.", "My toaster smokes.", "I moved house.")]
    texts += [
        "부산광역시 해운대구 우동",
        "부산광역시 해운대구 좌동",
        "값이 올랐다",
        "값이 내렸다",
        "Pixel 8",
        "Pixel 8 Pro",
    ]
    texts += ["Blue scarf for men", "Red scarf for men", "Blue scarf for women", "月曜日に来ます", "金曜日に来ます"]
    # In these only the main script differs.
    company = "Northgate Harbour Trading Company"
    texts += [company, f"{company} 大阪中央営業所第二倉庫", f"{company} 부산해운대지점물류센터", f"{company} 本社"]
    result = polysim.dedupe([*texts, texts[0].upper()], 0.7, model=model)
    assert result.texts == texts
    assert sum(len(group.review) for group in result.groups) >= 5


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("I bought a new Zorblax", "新しいZorblaxを買った", "dropped"),
        ("I bought a new Zorblax", "新しいQuuxelを買った", "wording"),
        ("Zorblax Quuxel Holdings 東京本社", "Zorblax Quuxel Holdings 札幌工場資材倉庫", "wording"),
        ("Zorblax Quuxel 横浜倉庫", "Zorblax Quuxel 대전 연구소", "wording"),
    ],
)
def test_what_two_scripts_share_does_not_make_a_translation(a, b, expected):
    assert verdict(a, b, threshold=0.6) == verdict(b, a, threshold=0.6) == expected


def test_a_row_has_one_translation_in_each_language():
    texts = ["I like apples", "私はリンゴが好きです", "私はリンゴが大好きです", "私はリンゴが好きです。"]
    assert verdict(texts[0], texts[2], threshold=0.6) == "dropped"
    assert polysim.dedupe(texts, 0.6).kept == [0, 2]


def test_a_model_that_scores_everything_high_finds_no_translations():
    model = polysim.load("builtin")
    encode = model.encode
    model.encode = lambda texts: encode(texts) + 0.2  # as with e5, all vectors lean one way
    assert polysim.similarity("The soup is cold", "자전거를 샀다", model=model, metric="cosine") > 0.9
    assert verdict("The soup is cold", "자전거를 샀다", model=model, threshold=0.9) == "wording"


def test_a_word_that_the_model_ignores_keeps_a_row(english_model):
    assert verdict("the cat of zorblax", "the cat of quuxel", model=english_model) == "unknown word"


@pytest.mark.parametrize("model", ["builtin", "tfidf"])
def test_blocks_give_what_the_whole_matrix_gives(model, monkeypatch):
    monkeypatch.setattr(dedupe, "_BLOCK", 97)
    texts = lines("en") + (lines("ja")[:200] if model == "builtin" else []) + lines("en")[:50]
    scores, kept, expected = polysim.similarity_matrix(texts, model=model, metric="cosine"), [], {}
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
    result = polysim.dedupe([*texts, texts[7].upper().replace(" has", ", has"), texts[2999]], 0.8)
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
    expected = "".join([*rows[:3], *rows[4:]])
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
