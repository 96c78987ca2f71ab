import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import write_rows
from polysim import PolysimError, PolysimWarning
from polysim.training import procrustes


def korean(row):
    return chr(0xAC00 + row) + "다"


def disguise(model, spell, seed=0, noise=0.3):
    """The same words in another language: new spellings, in a space that is turned and blurred."""
    random, vectors = np.random.default_rng(seed), model.words.vectors
    turn, _ = np.linalg.qr(random.normal(size=(vectors.shape[1],) * 2))
    blurred = vectors @ turn + noise * vectors.std() * random.normal(size=vectors.shape)
    tokenizer = polysim.get_tokenizer("whitespace")
    keys = [spell(row) for row in range(len(vectors))]
    words = polysim.WordVectors(keys, blurred.astype(np.float32), model.words.counts, tokenizer)
    return replace(model, words=words, tokenizer=tokenizer)


@pytest.fixture
def dictionary(english_model):
    return [(word, korean(row)) for row, word in enumerate(english_model.words.keys) if row % 2 and word != "cat"]


def test_align_then_compare_and_neighbors(cli, english_model, english_folder, dictionary, tmp_path):
    disguise(english_model, korean).save(tmp_path / "ko")
    file, both = write_rows(tmp_path / "words.tsv", dictionary), tmp_path / "both"
    (report,) = json.loads(cli("align", file, "-m", english_folder, "-m", tmp_path / "ko", "-o", both, "--json").out)
    assert report["language"] == "ko"
    assert report["held_out"] > 100
    assert report["precision_at_1"] > 0.8

    cat, rain, bank = (korean(english_model.words.index[word]) for word in ("cat", "rain", "bank"))
    result = cli("compare", "cat rain", f"{cat} {rain}", bank, "-m", both, "--json", "--explain")
    _, translation, unrelated = json.loads(result.out)["scores"][0]
    assert translation > 0.85 > 0.4 > unrelated
    assert result.err == ""
    for options in ([], ["--language", "en", "--to", "ko"]):
        assert json.loads(cli("neighbors", "cat", "-m", both, *options, "--json").out)[0]["word"] == cat


def test_three_spaces_of_which_two_share_spellings(english_model, dictionary, tmp_path):
    keys = english_model.words.keys
    backwards = disguise(english_model, lambda row: "gift" if keys[row] == "cat" else f"{keys[row]}ü", seed=1)
    models = {"en": english_model, "ko": disguise(english_model, korean), "xx": backwards}
    model = polysim.align(models, [dictionary, [(f"{word}ü", word) for word in keys[::2]]])
    assert polysim.similarity("dogü", korean(english_model.words.index["dog"]), model=model) > 0.8
    assert polysim.similarity(model.encode(["gift"], language="xx")[0], model.encode(["cat"])[0]) > 0.8
    model.save(tmp_path)
    texts = ["the cat", "dogü", korean(5), ""]
    assert_array_equal(polysim.load(tmp_path).encode(texts), model.encode(texts))


def test_unrelated_spaces_are_called_out(english_model, dictionary):
    with pytest.warns(PolysimWarning, match="near chance"):
        model = polysim.align([english_model, disguise(english_model, korean, noise=1000)], dictionary)
    assert model.reports["ko"]["precision_at_10"] < 0.05


def test_refinement_mends_a_small_dictionary():
    random = np.random.default_rng(0)
    target = procrustes.standardize(random.normal(size=(1000, 20)))
    turn, _ = np.linalg.qr(random.normal(size=(20, 20)))
    source = procrustes.standardize(target @ turn.T + random.normal(size=target.shape) * 0.08)
    pairs = np.arange(25)[:, None].repeat(2, axis=1)
    first = procrustes.rotation(source, target, pairs)
    assert np.abs(procrustes.refined(source, target, pairs, first) - turn).mean() < np.abs(first - turn).mean() / 2
    assert_allclose(first @ first.T, np.eye(20), atol=1e-5)


def test_csls_follows_its_formula():
    source, target = map(procrustes.standardize, np.random.default_rng(0).normal(size=(2, 200, 8)))
    cosines = source @ target.T
    expected = (2 * cosines - np.sort(cosines, axis=0)[-10:].mean(axis=0)).argmax(axis=1)
    assert_array_equal(procrustes.translations(source, source, target, 1)[:, 0], expected)


def test_mistakes(english_model, dictionary):
    with pytest.raises(PolysimError, match="two or more"):
        polysim.align([english_model], dictionary)
    with pytest.raises(PolysimError, match="Only 3 of the 3"):
        polysim.align([english_model, disguise(english_model, korean)], dictionary[:3])
    with pytest.raises(PolysimError, match="one vector_size"):
        polysim.align([english_model, polysim.train(["가 나 다"], vector_size=5)], dictionary)
    with pytest.raises(PolysimError, match="takes word vectors"):
        polysim.align([english_model, polysim.train(["가"], "bow")], dictionary)


def test_every_file_of_a_folder_is_read(english_model, dictionary, tmp_path):
    models = [english_model, disguise(english_model, korean)]
    write_rows(tmp_path / "a.tsv", dictionary[:100])
    write_rows(tmp_path / "b.tsv", dictionary[100:])
    assert polysim.align(models, tmp_path, header=False).reports == polysim.align(models, dictionary).reports


def test_columns_choose_the_words(cli, english_model, english_folder, dictionary, tmp_path):
    disguise(english_model, korean).save(tmp_path / "ko")
    rows = [(word, "noun", translation) for word, translation in dictionary]
    file = write_rows(tmp_path / "words.tsv", rows)
    command = "align", file, "-m", english_folder, "-m", tmp_path / "ko", "-o", tmp_path / "both", "--json"
    assert "--columns" in cli(*command).err
    assert json.loads(cli(*command, "--columns", "1,3").out)[0]["precision_at_1"] > 0.8


def test_pairs_labelled_as_wrong_are_left_out(english_model, dictionary, tmp_path):
    models = [english_model, disguise(english_model, korean)]
    wrong = [(word, other, 0) for (word, _), (_, other) in pairwise(dictionary)]
    rows = [(*pair, 1) for pair in dictionary] + wrong
    for given in (rows, write_rows(tmp_path / "words.tsv", rows)):
        with pytest.warns(PolysimWarning, match=f"{len(wrong):,} dictionary pairs were left out"):
            assert polysim.align(models, given).reports == polysim.align(models, dictionary).reports
