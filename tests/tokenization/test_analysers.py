import json
import os

import pytest
from numpy.testing import assert_array_equal
from tokenizers import Tokenizer, models, pre_tokenizers

import polysim
from conftest import SMALL_TRANSFORMER, lines, run_python
from polysim import PolysimError, get_tokenizer, tokenize


@pytest.mark.parametrize(
    ("tokenizer", "text", "tokens"),
    [
        ("sudachi", "猫が魚を食べた。", "猫 が 魚 を 食べ た"),
        ("sudachi:lemmas=true", "魚を食べた", "魚 を 食べる た"),
        ("sudachi:lemmas=true,pos=content", "猫が𠮷を3回😀食べた C#", "猫 𠮷 3 回 😀 食べる c#"),
        ("sudachi:pos=動詞+助動詞", "猫が走った", "走っ た"),
        ("sudachi:pos=名詞-固有名詞", "東京の猫", "東京"),
        ("sudachi:mode=C", "選挙管理委員会", "選挙管理委員会"),
        ("kiwi", "학교에서 친구를 만났다.", "학교 에서 친구 를 만났 다"),
        ("kiwi:lemmas=true,pos=content", "학교에서 친구를 만났다 😀 -5", "학교 친구 만나다 😀 -5"),
        ("kiwi:pos=NN", "학교에서 친구를 만났다", "학교 친구"),
        ("mixed:ja=sudachi,ja.lemmas=true,ko=kiwi", "魚を食べた and 학교에서", "魚 を 食べる た and 학교 에서"),
        ("mixed:ko=ngram,ko.min_n=2,stop_words=en", "The 학교에서 猫が", "학교 교에 에서 猫 が"),
    ],
)
def test_tokens(tokenizer, text, tokens):
    assert tokenize(text, tokenizer) == tokens.split()


@pytest.mark.parametrize("name", ["sudachi", "kiwi"])
@pytest.mark.parametrize(
    "text", ["猫が走る。" * 4000, "あ" * 20000, "㍿" * 6000, "あ" + "ﷺ" * 6000, "간다" * 9000], ids=len
)
def test_long_texts_are_analysed_whole(name, text):
    assert "".join(tokenize(text, f"{name}:normalize=false,drop_punctuation=false")) == text


@pytest.mark.parametrize(
    ("tokenizer", "message"),
    [
        ("sudachi:pos=noun", "Choose from: all, content, 名詞"),
        ("kiwi:lemmas=yes", "true or false"),
        ("sudachi:dictionary=full", "SudachiDict-full"),
        ("hf", "as in hf:NAME"),
        ("mixed:fr=icu", "Choose from: ja, ko, other"),
        ("mixed:ja=pieces", "fitted first"),
        ("icu:stop_words=missing.txt", "There is no file"),
    ],
)
def test_bad_options(tokenizer, message):
    with pytest.raises(PolysimError, match=message):
        get_tokenizer(tokenizer)


def test_mixed_gives_an_analyser_whole_sentences():
    seen = []
    tokenizer = get_tokenizer("mixed", ko=lambda text: seen.append(text) or text.split())
    tokenizer("사과 3개, 배 and 물")
    assert seen == ["사과 3개, 배", "물"]


def test_stop_words(tmp_path):
    assert tokenize("The cat is not 私 の 猫 그리고 물", "whitespace:stop_words=true") == [
        "cat",
        "not",
        "私",
        "猫",
        "물",
    ]
    assert tokenize("the english cat", get_tokenizer("icu", stop_words="english cat")) == ["english"]
    assert tokenize("the english cat", get_tokenizer("icu", stop_words=["english"])) == ["the", "cat"]
    (tmp_path / "stop.txt").write_text("Cat\r\n猫\r\n", "utf-16")
    assert tokenize("the cat 猫", f"icu:stop_words={tmp_path / 'stop.txt'}") == ["the"]


def test_hf_cuts_where_the_library_does():
    text = "Unbelievably quick tokenizers"
    pieces = Tokenizer.from_pretrained(SMALL_TRANSFORMER).encode(text, add_special_tokens=False).tokens
    assert len(pieces) > 3
    assert tokenize(text, f"hf:{SMALL_TRANSFORMER}") == [
        piece.removeprefix("##") for piece in pieces if piece != "[PAD]"
    ]


def test_a_model_keeps_its_hf_tokenizer_and_not_its_path(tmp_path):
    engine = Tokenizer(models.WordPiece({"[UNK]": 0, "ca": 1, "##t": 2}))
    engine.pre_tokenizer = pre_tokenizers.Whitespace()
    engine.save(str(file := tmp_path / "tokenizer.json"))
    for spec in (f"hf:{file}", f"mixed:other=hf,other.name={tmp_path}"):
        model = polysim.train(["cat dog 猫"], "bow", tokenizer=spec)
        model.save(tmp_path / spec[:2])
    file.unlink()
    for folder in (tmp_path / "hf", tmp_path / "mi"):
        assert polysim.load(folder).tokens("cat dog") == ["ca", "t", "dog"]
        assert not any(str(tmp_path) in saved.read_text("utf-8") for saved in folder.glob("*.json"))
    with pytest.raises(PolysimError, match="Could not load the tokenizer"):
        tokenize("cat", f"hf:{file}")


def test_analysers_train_in_worker_processes(monkeypatch):
    texts, spec = (lines("ja") + lines("ko")) * 3, "mixed:ja=sudachi,ko=kiwi"
    alone = polysim.train(texts, tokenizer=spec, workers=1, epochs=1)
    monkeypatch.setattr("polysim.corpus.parallel_tokenization._HELP_AFTER", 0)
    monkeypatch.setattr("polysim.tokenization.id_encoder._BATCH_SIZE", 1000)
    helped = polysim.train(texts, tokenizer=spec, workers=2, epochs=1)
    assert helped.words.keys == alone.words.keys
    assert_array_equal(helped.words.counts, alone.words.counts)


def test_defaults_load_no_extra():
    code = """
import json, sys, polysim
texts = ["猫が走る", "학교에 간다", "cats run"]
polysim.similarity_matrix(texts), polysim.Index().add(texts), polysim.train(texts, "tfidf"), polysim.train(texts)
print(json.dumps([name for name in ("sudachipy", "kiwipiepy", "polyglot", "transformers") if name in sys.modules]))
"""
    assert json.loads(run_python(code, env=os.environ | {"PYTHONUTF8": "1"})) == []
