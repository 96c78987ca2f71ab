"""`train --method pairs` fits a scorer to the user's own labels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import lines, translations
from polysim import PolysimError


def reorderings(texts):
    """A filler word keeps the meaning, and reversing the words does not. No sum of word vectors can learn that."""
    return [
        row
        for words in map(str.split, texts)
        for row in [(" ".join(words), " ".join(["well", *words]), 1), (" ".join(words), " ".join(words[::-1]), 0)]
    ]


def accuracy(model, rows):
    a, b, labels = zip(*rows, strict=True)
    return np.mean((polysim.similarity(a, b, model=model, metric="same") > 0.5) == labels)


def test_a_new_model_gets_a_scorer_that_is_saved_with_it(tmp_path):
    model = polysim.train(reorderings(lines("en")[::2]), "pairs", vector_size=32, epochs=10, workers=1)
    unseen = reorderings(lines("en")[1::6])
    assert accuracy(model, unseen) > 0.9
    model.save(tmp_path)
    a, b, _ = zip(*unseen, strict=True)
    assert_array_equal(polysim.similarity(a, b, model=tmp_path), polysim.similarity(a, b, model=model))
    assert not np.allclose(
        polysim.similarity(a, b, model=model), polysim.similarity(a, b, model=model, metric="cosine")
    )


def test_the_built_in_scorer_learns_the_users_own_rule():
    def rows(texts):  # to this user, a bag of the same words is a match, and an added word is not
        return [(a, b, 1 - label) for a, b, label in reorderings(texts)]

    builtin, unseen = polysim.load("builtin"), rows(lines("en")[1::6])
    model = polysim.train(rows(lines("en")[::2]), "pairs", init="builtin", fit="scorer", epochs=40, workers=1)
    assert accuracy(builtin, unseen) < 0.5 < 0.9 < accuracy(model, unseen)
    assert model.options["scores"]["after"]["auc"] > model.options["scores"]["before"]["auc"]
    assert_array_equal(model.encode(lines("ja")[:9]), builtin.encode(lines("ja")[:9]))


def test_without_labels_a_model_keeps_the_scorer_that_it_had(pairs_model):
    adapted = polysim.train(translations("en", "ja")[:9], "pairs", init="builtin", epochs=1, held_out=0)
    assert polysim.similarity("It is open", "It is not open", model=adapted, metric="same") < 0.5
    assert pairs_model.scorer is None


@pytest.mark.parametrize(
    ("options", "message"), [({}, "Give init"), ({"init": "builtin"}, "at least 20 labelled or rated pairs")]
)
def test_a_scorer_alone_needs_a_model_and_enough_rows(options, message):
    with pytest.raises(PolysimError, match=message):
        polysim.train(reorderings(lines("en")[:3]), "pairs", fit="scorer", **options)
