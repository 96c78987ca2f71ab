import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from polysim import PolysimError, PolysimWarning

WORDS = ["big", "large", "small", "chat", "cat", "ice_cream", "猫", "ネコ", "벗", "친구", "rain"]
VECTORS = np.eye(len(WORDS), dtype=np.float32) * 2


def model_of(path, keys):
    rows = (f"{key} {' '.join(map(str, vector))}\n" for key, vector in zip(keys, VECTORS, strict=False))
    path.write_text("".join(rows), "utf-8")
    return polysim.load(path)


@pytest.fixture
def model(tmp_path):
    return model_of(tmp_path / "vectors.txt", WORDS)


def assertions(*edges):
    details = json.dumps({"surfaceText": '[[a]], "b"', "weight": 1.0})
    return "".join(
        f"/a/[/r/{kind}/,{a}/,{b}/]\t/r/{kind}\t{a}\t{b}\t{details}\n" for kind, a, b in map(str.split, edges)
    )


def moved(model):
    return {word for word, now, was in zip(WORDS, model.words.vectors, VECTORS, strict=True) if (now != was).any()}


def test_two_words_meet_where_the_paper_says(model):
    after = polysim.retrofit(model, [("big", "large")], iterations=40)
    assert_allclose(
        after.words["big"][:2], 2 * np.array([2, 1]) / 5**0.5, rtol=1e-5
    )  # (2 big + large) / 3, as long as before
    assert moved(after) == {"big", "large"}
    assert_array_equal(model.words.vectors, VECTORS)
    stronger = polysim.retrofit(model, {"big": ["large"]}, strength=3)
    assert stronger.words.similarity("big", "large") > after.words.similarity("big", "large")


def test_conceptnet(model, cli, tmp_path):
    text = assertions(
        "Synonym /c/en/big/a/wn /c/en/large",
        "Antonym /c/en/big /c/en/small",
        "RelatedTo /c/en/small /c/en/big",  # ConceptNet says this of most antonyms too
        "NotDesires /c/en/cat /c/en/rain",
        "DistinctFrom /c/en/ice_cream /c/en/rain",
        "Synonym /c/fr/chat /c/en/cat",
        "Synonym /c/ja/猫 /c/en/cat",  # the model has no one space for two languages
        "FormOf /c/ja/ネコ/n /c/ja/猫",
        "ExternalURL /c/en/cat http://example.org/cat",
    )
    (tmp_path / "assertions.csv.gz").write_bytes(gzip.compress(text.encode()))
    result = cli("retrofit", tmp_path / "assertions.csv.gz", "-m", tmp_path / "vectors.txt", "-o", tmp_path / "m")
    assert "moved 4 of 11 words along 2 relations" in result.err
    assert moved(polysim.load(tmp_path / "m")) == {"big", "large", "猫", "ネコ"}


def test_translations_pull_in_a_multilingual_model(tmp_path):
    model = model_of(tmp_path / "v.txt", ["/c/en/cat", "/c/en/dog", "/c/ja/猫", "/c/ko/개"])
    (tmp_path / "a.csv").write_text(assertions("Synonym /c/ja/猫 /c/en/cat"), "utf-8")
    after = polysim.retrofit(polysim.retrofit(model, tmp_path / "a.csv"), [("개", "dog")])
    assert_allclose(polysim.similarity_matrix(["cat", "dog"], ["猫", "개"], model=after), 0.8 * np.eye(2), atol=0.01)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "big large xyzzy\n\n벗 친구\n"),
        ("a.txt", "Synonym Big large\nAntonym big small\nSynonym 벗 친구\n"),
        ("a.tsv", "Synonym\tbig\tlarge\nAntonym\tbig\tsmall\nRelatedTo\t벗\t친구\nCategory\t벗\t인간 > 관계\n"),
        ("a.tsv", "big\t/r/Synonym\tlarge\nbig\tantonyms\tsmall\n벗\t유의어\t친구\n"),
        ("a.csv", "\ufeffword1,word2,Relation\r\nbig,large,synonym\r\nbig,small,opposite\r\n벗,친구,similar to\r\n"),
        ("a.csv", "big;large;0,9\nbig;small;-1\n벗;친구;1\n"),
    ],
)
def test_plain_lists(model, name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert moved(polysim.retrofit(model, tmp_path / name)) == {"big", "large", "벗", "친구"}


def test_an_unknown_relation_is_left_out_by_name(model):
    with pytest.warns(PolysimWarning, match="1 rows were left out, because 'contrary'"):
        after = polysim.retrofit(
            model, [("Synonym", "big", "large"), ("Synonym", "벗", "친구"), ("Contrary", "cat", "rain")]
        )
    assert moved(after) == {"big", "large", "벗", "친구"}


def test_mistakes(model, tmp_path):
    with pytest.raises(PolysimError, match="None of the 1 relations"):
        polysim.retrofit(model, [("Antonym", "big", "small")])
    with pytest.raises(PolysimError, match="takes word vectors"):
        polysim.retrofit("builtin", [("big", "large")])
    (tmp_path / "a.csv").write_text(assertions("Synonym /c/en/big /c/en/large") + "/a/[/r/Syn")
    with pytest.raises(PolysimError, match="line 2 is not a ConceptNet assertion"):
        polysim.retrofit(model, tmp_path / "a.csv")
