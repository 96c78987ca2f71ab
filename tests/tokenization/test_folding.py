"""The option `fold_spellings` joins the spellings of one thing, and nothing else."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import polysim
from polysim import PolysimWarning
from polysim.kernels.word_ids import CompiledPartNumbers
from polysim.tokenization.id_encoder import IdEncoder

FOLDING = polysim.get_tokenizer("phrases", fold_spellings=True)
SAME = """
    Gödel's café = Godel's cafe; Łódź = Lodz; don’t = don't; 3–4 = 3-4
    廣瀨 = 広瀬; 髙島屋 = 高島屋; プリンター = プリンタ; ヴァイオリン = バイオリン; 申し込み = 申込み; めがね = 眼鏡
    Acme Co., Ltd. = Acme Inc.; Acme Corporation = Acme Corp; (株)山田 = 株式会社山田; 한빛(주) = 한빛 주식회사
    12,500 = 12500; seven = 7; forty-two = 42; two hundred = 200; a thousand and five = 1005; 1.5 million = 1500000
    二千五百円 = 2500円; 3万人 = 30000人; 二〇一九年 = 2019年; 칠천 원 = 7000 원; 4만5천원 = 45000원; 열두 명 = 12 명
"""
DIFFERENT = """
    1,000 = 1.000; 0,500 = 0500; two hundred and three hundred = 500; 二三日 = 23日; カバー = カバ; ガス = カス
    佑介 = 祐介; 速い = 早い; 물 = 불; 山田株式会社 = 山田有限会社
"""


def pairs(table):
    return [tuple(pair.strip().split(" = ")) for line in table.strip().splitlines() for pair in line.split(";")]


@pytest.mark.parametrize(("a", "b"), pairs(SAME))
def test_spellings_of_one_thing_are_joined_only_on_request(a, b):
    assert FOLDING(a) == FOLDING(b)
    assert polysim.tokenize(a, "whitespace") != polysim.tokenize(b, "whitespace")


@pytest.mark.parametrize(("a", "b"), pairs(DIFFERENT))
def test_different_things_stay_apart(a, b):
    assert FOLDING(a) != FOLDING(b)


@pytest.mark.parametrize(
    "text",
    [
        *["万年筆", "千葉", "三田", "四日市", "六本木", "三ノ宮", "千歳", "十分です", "数十人", "一緒に"],
        *["이사", "사원", "오일", "만개", "구분", "no one", "party one", "a big corporation pays", "taco inc"],
    ],
)
def test_words_that_look_like_numbers_or_legal_forms_are_kept(text):
    assert FOLDING(text) == polysim.tokenize(text, "phrases")


@pytest.mark.parametrize("sees", ["folded", "cased", "raw"])
def test_every_kind_of_plugin_gets_folded_tokens(sees):
    def split(text):
        return text.split("|")

    split.sees = sees
    tokens = polysim.get_tokenizer(split, fold_spellings=True)("Éclair|Two Hundred|Nine|渡邊")
    assert tokens == ["eclair", "200", "9", "渡辺"]


def test_stop_words_are_folded_too():
    assert polysim.get_tokenizer(FOLDING, stop_words=["Café", "three"])("3 cafe tables") == ["tables"]


pieces = (
    "two|hundred|twenty|five|co|ltd|corporation|the|1|,000|三|百|円|株式会社|澤|っ|引|越|두|명|주식|회사|é|\n|\0|\n\0\n"
)
texts = st.lists(st.sampled_from([*pieces.split("|"), " ", " ", " "]), max_size=10).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(batch=st.lists(texts, min_size=1, max_size=5))
@example(batch=["two hundred cats", "acme corporation", "고양이 두 명", "two", "hundred", ""])
def test_tokens_do_not_depend_on_the_batch(batch):
    alone = [FOLDING(text) for text in batch]
    assert FOLDING.batch(batch) == alone
    assert FOLDING.batch([*batch, "filler " * 500])[:-1] == alone
    encoder = IdEncoder(FOLDING, CompiledPartNumbers)
    rows = encoder.encode([batch])
    assert [[encoder.tokens()[at] for at in rows[row]] for row in range(len(batch))] == alone


def test_a_huge_text_is_folded_before_it_is_sliced():
    assert set(FOLDING("two hundred cats " * 50_000)) == {"200", "cats"}


def test_a_saved_model_keeps_the_option(tmp_path):
    polysim.train(["two hundred cafés"], "bow", tokenizer=FOLDING).save(tmp_path / "m")
    assert polysim.load(tmp_path / "m").tokenizer("Café") == ["cafe"]
    with pytest.warns(PolysimWarning, match="fold_spellings"):
        polysim.load(tmp_path / "m", tokenizer=polysim.get_tokenizer("phrases"))
