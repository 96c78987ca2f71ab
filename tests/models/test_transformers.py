"""With real models, which are downloaded once from the Hugging Face Hub."""

import json
import re
import shutil
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel

import polysim
from conftest import CORPORA, SMALL_TRANSFORMER, lines, translations
from polysim import PolysimError, PolysimWarning


@pytest.fixture(scope="module")
def model():
    return polysim.load(f"hf:{SMALL_TRANSFORMER}", device="cpu")


@pytest.fixture(scope="module")
def peer():
    return SentenceTransformer(SMALL_TRANSFORMER, device="cpu")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYSIM_CACHE", str(tmp_path / "cache"))


def save_plain_bert(folder, peer):
    shutil.rmtree(folder, ignore_errors=True)
    BertModel(
        BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    ).save_pretrained(folder)
    peer.tokenizer.save_pretrained(folder)
    return f"hf:{folder}"


def test_vectors_are_the_librarys(model, peer):
    texts = lines("en")[:150]
    vectors = model.encode([*texts, " "])
    assert_allclose(vectors[:-1], peer.encode(texts), atol=1e-5)
    assert not vectors[-1].any()
    assert model.tokens("Cats") == ["cats"]


def test_the_end_of_a_long_text_counts(model):
    with pytest.warns(PolysimWarning, match="averaged over parts"):
        a, b = model.encode(["word " * 600 + "The cat sleeps.", "word " * 600 + "Stocks fell sharply."])
    assert np.abs(a - b).max() > 1e-3


def test_on_the_command_line(cli):
    result = cli(
        "compare",
        "An unbelievable kitten sleeps",
        "A cat is napping",
        "-m",
        f"hf:{SMALL_TRANSFORMER}",
        "--explain",
        "--json",
    )
    printed = json.loads(result.out)
    words = printed["explanations"][0]["a_words"]
    assert {word["word"] for word in words} == {"An", "unbelievable", "kitten", "sleeps"}
    assert sum(word["contribution"] for word in words) == pytest.approx(printed["scores"][0][1], abs=1e-4)
    assert result.err == ""


def test_an_english_model_is_not_multilingual(model):
    with pytest.warns(PolysimWarning, match="do not share a space"):
        polysim.similarity("I like apples", "나는 사과를 좋아해요", model=model)


def test_a_teacher_works_where_no_cache_can_be_written(tmp_path, model):
    from polysim.training.pairs.teacher import Teacher

    (tmp_path / "cache").touch()  # a file in the folder's place stops even root
    with pytest.warns(polysim.PolysimWarning, match="POLYSIM_CACHE"):
        teacher = Teacher(f"hf:{SMALL_TRANSFORMER}", "cpu", False)
    assert np.allclose(teacher.label(["a cat"]), model.encode(["a cat"]), atol=1e-3)


def test_distilling_from_plain_text_and_the_cache(cli, tmp_path, model):
    command = [
        "train",
        CORPORA / "en.txt",
        "-o",
        tmp_path / "student",
        "--method",
        "pairs",
        "--teacher",
        f"hf:{SMALL_TRANSFORMER}",
    ]
    assert "has 0 of" not in cli(*command, "--epochs", 1).err
    assert cli(*command).err.count("has 0 of") == 2
    texts = [line.split("\t")[0] for line in (CORPORA / "scored.en.tsv").read_text(encoding="utf-8").splitlines()]
    upper = np.triu_indices(len(texts), 1)
    models = tmp_path / "student", "tfidf", model
    student, tfidf, teacher = (polysim.similarity_matrix(texts, model=which)[upper] for which in models)
    assert np.corrcoef(student, teacher)[0, 1] > np.corrcoef(tfidf, teacher)[0, 1] + 0.1


@pytest.mark.parametrize("init", [None, "builtin"])
def test_distilling_from_pairs_and_text(init):
    corpus = [
        *translations("en", "ja"),
        *(f"{a} {b}".replace(".", ",", 1) for a, b in zip(lines("en")[:200:2], lines("en")[2::2], strict=False)),
        *(line.upper() for line in lines("en")[::8]),
    ]
    student = polysim.train(corpus, "pairs", teacher=f"hf:{SMALL_TRANSFORMER}", init=init, epochs=10)
    scores = polysim.similarity_matrix(*zip(*translations("en", "ja", held_out=True), strict=True), model=student)
    assert (scores.argmax(axis=1) == np.arange(len(scores))).mean() > 0.7


def test_a_plain_bert_folder_whose_weights_change(tmp_path, peer, capsys):
    for _ in range(2):
        name = save_plain_bert(tmp_path / "bert", peer)
        assert polysim.load(name).encode(["a cat"]).shape == (1, 32)
        polysim.train(lines("en")[:20], "pairs", teacher=name, epochs=1, progress=True)
        assert "has 0 of" not in capsys.readouterr().err


def test_an_index_names_its_transformer(model, tmp_path):
    index = polysim.Index(model)
    index.add(["a cat sleeps", "the invoice is late"])
    index.save(tmp_path)
    assert polysim.Index.open(tmp_path).search("kitten")[0].id == 0
    manifest = tmp_path / "polysim.json"
    for foreign in (str(CORPORA), "nobody/not-in-the-cache"):
        manifest.write_text(re.sub('"name": ".*"', f'"name": "{foreign}"', manifest.read_text()))
        with pytest.raises(PolysimError, match="If you trust it, name it"):
            polysim.Index.open(tmp_path)
    assert polysim.Index.open(tmp_path, model=model).search("bill")[0].id == 1
    with pytest.raises(PolysimError, match="other vectors"):
        polysim.Index.open(tmp_path, model="builtin")


def test_mistakes(model, tmp_path, monkeypatch):
    with pytest.raises(PolysimError, match="Could not load"):
        polysim.load(f"hf:{tmp_path}")
    with pytest.raises(PolysimError, match="finds no device"):
        polysim.load(f"hf:{SMALL_TRANSFORMER}", device="cuda:99")
    with pytest.raises(PolysimError, match="Load it again"):
        model.save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(PolysimError, match=r'pip install "\.\[transformers\]"'):
        polysim.load(f"hf:{SMALL_TRANSFORMER}")
