"""The option `names` teaches a model to read unseen names and typos by their letters."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import made_up_names, translations, write_rows
from polysim import PolysimError
from polysim.training.pairs.names.blend import Blend

SENTENCES = translations("en", "ja")
UNSEEN = made_up_names(100, seed=2)


def cosines(model, pairs):
    first, second = zip(*pairs, strict=True)
    return model.encode(first) @ model.encode(second).T


def found(model, pairs):
    return (cosines(model, pairs).argmax(axis=1) == np.arange(len(pairs))).mean()


def test_unseen_names_are_found_and_sentences_still_are(pairs_model, names_model):
    assert found(pairs_model, UNSEEN) < 0.2
    assert found(names_model, UNSEEN) > 0.85
    held_out = translations("en", "ja", held_out=True)
    assert found(names_model, held_out) > 0.85
    assert names_model.coverage([UNSEEN[0][1]])[0] > 0.9


def test_typos_are_read_as_their_words(pairs_model, names_model):
    words = [word for word in names_model.lexicon.words if word.isascii() and word.isalpha() and len(word) > 6][:100]
    typos = [(word, word[:2] + word[3] + word[2] + word[4:]) for word in words]
    assert cosines(names_model, typos).diagonal().mean() > 0.8 > cosines(pairs_model, typos).diagonal().mean()


def test_it_folds_spellings_and_saves_no_path(names_model, tmp_path):
    names_model.save(tmp_path / "m")
    loaded = polysim.load(tmp_path / "m")
    texts = ["Café", "cafe", *UNSEEN[0], "libary"]
    assert_array_equal(loaded.encode(texts), names_model.encode(texts))
    assert_array_equal(*loaded.encode(texts[:2]))
    assert loaded.options["names"] == "names.tsv"


@pytest.mark.parametrize("array", ["typo_keys", "votes"])
def test_damaged_letters_are_refused(names_model, array, tmp_path):
    damaged = {"typo_keys": names_model.letters.typo_keys | np.uint64(0xFFFFF), "votes": names_model.letters.votes[1:]}
    replace(names_model, letters=replace(names_model.letters, **{array: damaged[array]})).save(tmp_path / "m")
    with pytest.raises(PolysimError, match="damaged"):
        polysim.load(tmp_path / "m")


def test_adapting_keeps_the_letters(names_model):
    glossary = [("zyxqua", "図書館"), ("wobbet", "電車")]
    adapted = polysim.train(glossary, init=names_model, held_out=0, workers=1)
    assert (cosines(adapted, glossary).diagonal() > cosines(names_model, glossary).diagonal()).all()
    assert_allclose(cosines(adapted, UNSEEN), cosines(names_model, UNSEEN), atol=0.1)
    assert_array_equal(adapted.letters.typo_keys, names_model.letters.typo_keys)


def test_a_model_with_letters_learns_more_names_spellings_and_negatives(names_model, tmp_path):
    names = write_rows(tmp_path / "names.tsv", [*made_up_names(50, seed=3), ("kamiru", "ゴゲギ")])
    labelled = [("rain", "rayne", 1), ("library", "librarie", 1), ("rain", "雨", 0)]
    files = [write_rows(tmp_path / "labelled.tsv", [("a", "b", "label"), *labelled])]
    files.append(write_rows(tmp_path / "sentences.tsv", SENTENCES))
    model = polysim.train(files, init=names_model, names=names, epochs=30, held_out=0, workers=1)
    pairs = [("kamiru", "ゴゲギ"), ("rain", "rayne"), ("rain", "雨")]
    changes = cosines(model, pairs).diagonal() - cosines(names_model, pairs).diagonal()
    assert np.sign(changes).tolist() == [1, 1, -1]
    assert found(model, UNSEEN) > 0.85


def test_an_interrupted_run_resumes_to_the_same_model(pairs_model, tmp_path):
    names = write_rows(tmp_path / "names.tsv", made_up_names(100, seed=1))
    options = {"init": pairs_model, "names": names, "epochs": 2, "batch_size": 64, "held_out": 0, "workers": 1}
    rows, checkpoint, step, steps = SENTENCES[:100], tmp_path / "checkpoint", Blend.step, iter(range(5, -1, -1))

    def failing_step(*arguments):
        return step(*arguments) if next(steps) else 1 / 0

    with patch.object(Blend, "step", failing_step), pytest.raises(ZeroDivisionError):
        polysim.train(rows, checkpoint=checkpoint, checkpoint_every=0, **options)
    resumed = polysim.train(rows, checkpoint=checkpoint, resume=True, **options)
    assert_array_equal(resumed.table, polysim.train(rows, **options).table)


def test_bad_requests_say_what_to_do(pairs_model, tmp_path):
    names = write_rows(tmp_path / "names.tsv", made_up_names(20, seed=1))
    with pytest.raises(PolysimError, match="as init"):
        polysim.train(SENTENCES, "pairs", names=names)
    with pytest.raises(PolysimError, match="raise max_vocab_size"):
        polysim.train(SENTENCES, init=pairs_model, names=names, max_vocab_size=10)
    with pytest.raises(PolysimError, match="two spellings of one name"):
        polysim.train(SENTENCES, init=pairs_model, names=write_rows(tmp_path / "one.txt", [["Anna"], ["Ken"]]))
