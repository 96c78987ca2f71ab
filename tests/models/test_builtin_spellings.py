"""The built-in model joins spellings of one thing and names across scripts. The examples are model-written."""

import numpy as np
import pytest

import polysim

SPELLINGS = {
    "long vowels": "プリンター/プリンタ;コンピューター/コンピュータ;エレベーター/エレベータ",
    "okurigana": "申し込み/申込;受け付け/受付;取り扱い/取扱",
    "kana and kanji": "めがね/眼鏡;りんご/林檎;たばこ/煙草",
    "old kanji": "齋藤/斎藤;廣島/広島;櫻井/桜井",
    "numerals": "二千円/2000円;오천 원/5000원;two hundred cats/200 cats",
    "Korean spacing": "오늘 날씨가 좋아요/오늘날씨가좋아요;비밀번호를 잊어버렸어요/비밀번호를잊어버렸어요",
    "accents": "jalapeño/jalapeno;São Paulo/Sao Paulo;Dvořák/Dvorak",
    "typos": "the resturant is closed/the restaurant is closed;chnage my adress/change my address",
    "legal forms": "任天堂/任天堂株式会社;한화(주)/한화 주식회사;Hitachi, Ltd./Hitachi",
}
NAMES = [
    ("Kowalski", "コワルスキー", "코왈스키"),
    ("Fernandez", "フェルナンデス", "페르난데스"),
    ("Nakamura", "中村", "나카무라"),
    ("Lindgren", "リンドグレーン", "린드그렌"),
    ("Petrovich", "ペトロヴィッチ", "페트로비치"),
    ("Hashimoto", "橋本", "하시모토"),
    ("Montalbano", "モンタルバーノ", "몬탈바노"),
    ("Brandenburg", "ブランデンブルク", "브란덴부르크"),
]


def cosines(first, second):
    model = polysim.load("builtin")
    return model.encode(first) @ model.encode(second).T


@pytest.mark.parametrize("kind", SPELLINGS)
def test_spellings_of_one_thing_are_close(kind):
    first, second = zip(*(pair.split("/") for pair in SPELLINGS[kind].split(";")), strict=True)
    assert cosines(first, second).diagonal().min() >= 0.85


@pytest.mark.parametrize(("a", "b"), [(0, 1), (0, 2), (1, 2)])
def test_names_are_found_in_another_script(a, b):
    scores = cosines([name[a] for name in NAMES], [name[b] for name in NAMES])
    assert scores.argmax(axis=1).tolist() == list(range(len(NAMES)))
    assert scores.diagonal().mean() > 0.6


def test_codes_and_numbers_that_differ_stay_apart():
    scores = cosines(["KT-5821", "70413", "1,000", "千葉"], ["KT-5822", "70414", "1.000", "1000"])
    assert np.all(scores.diagonal() < 0.6)
