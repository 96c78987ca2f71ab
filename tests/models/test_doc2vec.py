import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from numpy.testing import assert_array_equal

import polysim
from conftest import CORPORA, LANGUAGES, lines, same_topic, topic_agreement, write_rows
from polysim import PolysimError, PolysimWarning

VARIANTS = [("pv-dbow", {}), ("pv-dm", {}), ("pv-dbow", {"hs": True}), ("pv-dm", {"hs": True})]


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def model(request):
    method, options = request.param
    return polysim.train(lines("en"), method, workers=1, **options)


def test_documents_of_a_topic_are_near(model):
    assert same_topic(model.documents.vectors) > 0.25
    assert same_topic(model.encode(lines("en"))) > 0.25
    assert np.mean([found[0][0] == str(row) for row, found in enumerate(model.nearest(lines("en"), 1))]) > 0.9


@pytest.mark.parametrize("language", LANGUAGES)
def test_dbow_is_right_by_default_in_each_language(language):
    assert same_topic(polysim.train(CORPORA / f"{language}.txt", "pv-dbow").documents.vectors) > 0.48


def test_inference_depends_on_the_text_alone(model, tmp_path):
    texts, weights = [*lines("en")[:300], "", " ".join(lines("en"))], model.output_weights.copy()
    together = model.encode(texts)
    assert_array_equal(model.encode(texts[::-1])[::-1], together)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(np.vstack(list(pool.map(lambda text: model.encode([text]), texts))), together)
    model.save(tmp_path)
    assert_array_equal(polysim.load(tmp_path).encode(texts[:2]), together[:2])
    assert_array_equal(pickle.loads(pickle.dumps(model)).encode(texts[:2]), together[:2])
    assert_array_equal(model.output_weights, weights)
    assert (together.any(axis=1) == list(map(bool, texts))).all()
    assert model.encode([]).shape == (0, 100)
    assert model.nearest(["ωμέγα"]) == [[]]


@pytest.mark.parametrize("method", ["pv-dbow", "pv-dm"])
def test_the_end_of_a_long_document_counts(method):
    random = np.random.default_rng(0)
    filler, cats, trains = ([f"{kind}{n}" for n in random.integers(50, size=12_000)] for kind in "fct")
    texts = [filler + cats[:3000], filler + trains[:3000], cats[3000:6000], trains[3000:6000]]
    model = polysim.train(texts, method, sample=0, epochs=5, workers=1)
    for vectors in (model.documents.vectors, model.encode(texts)):
        scores = polysim.similarity_matrix(vectors)
        assert scores[0, 2] > scores[1, 2]
        assert scores[1, 3] > scores[0, 3]


def test_a_very_common_word_alone_gets_a_vector():
    assert polysim.train(lines("en"), "pv-dbow", epochs=30).encode(["the", "a", "is"], epochs=1).any(axis=1).all()


def test_dbow_has_word_vectors_only_if_asked():
    with pytest.raises(PolysimError, match="dbow_words"):
        polysim.train(lines("en"), "pv-dbow", epochs=1, sample=0).words  # noqa: B018
    assert topic_agreement(polysim.train(lines("en"), "pv-dbow", dbow_words=True), "en") > 0.6


def test_ids_and_shared_tags():
    tags = [[1000 + row, topic] for row, topic in enumerate(lines("topics"))]
    model = polysim.train(iter(lines("en")), "pv-dbow", tags=iter(tags), workers=1)
    assert len(model.documents) == 720 + 18
    assert 1000 in model.documents
    topics = sorted(set(lines("topics")))
    guesses = polysim.similarity_matrix(model.encode(lines("en")), model.documents[topics]).argmax(axis=1)
    assert np.mean(np.array(topics)[guesses] == lines("topics")) > 0.9
    tagged = [TaggedDocument(model.tokens(text), own) for text, own in zip(lines("en"), tags, strict=True)]
    assert_array_equal(polysim.train(tagged, "pv-dbow", workers=1).documents.vectors, model.documents.vectors)


def test_files_name_their_documents(cli, tmp_path):
    rows = [(f"faq-{row}", *cells) for row, cells in enumerate(zip(lines("topics"), lines("ja"), strict=True))]
    table = write_rows(tmp_path / "faq.tsv", [("ID", "label", "text"), *rows])
    assert cli("train", table, "-o", tmp_path / "m", "--method", "pv-dbow", "-q").code == 0
    near = json.loads(cli("neighbors", lines("ja")[7], "--texts", "-m", tmp_path / "m", "--json").out)
    assert near[0]["id"] == "faq-7"
    near = json.loads(cli("neighbors", "faq-7", "--documents", "-m", tmp_path / "m", "--json").out)
    assert "faq-7" not in [row["id"] for row in near]
    assert cli("export", "-m", tmp_path / "m", "--documents", "-o", tmp_path / "v.txt").code == 0
    assert polysim.load(tmp_path / "v.txt").words.keys[:2] == ["faq-0", "faq-1"]

    quick = {"epochs": 3, "sample": 0}
    assert set(polysim.train(table, "pv-dm", tags="Label", **quick).documents) == set(lines("topics"))
    files = [CORPORA / "en.txt", CORPORA / "ko.txt"]
    assert polysim.train(files, "pv-dm", **quick).documents.keys[719:721] == [f"{files[0]}:720", f"{files[1]}:1"]


def test_a_blank_document_has_no_vector():
    with pytest.warns(PolysimWarning, match="1 of 3 documents, the first 'b'"):
        model = polysim.train(["a cat sleeps", "!!!", "a dog"], "pv-dm", tags=["a", "b", "c"])
    assert model.documents.vectors.any(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (["x"], "tags ran out after 1"),
        ("xy", "only for a file"),
        ([1.5, 2], "An id is"),
        ([[], []], "No text has a tag"),
    ],
)
def test_wrong_tags(tags, message):
    with pytest.raises(PolysimError, match=message):
        polysim.train(["a b", "b c"], "pv-dm", tags=tags)


@pytest.mark.parametrize(
    "change", [{"negative": -1}, {"hs": True, "negative": 9}, {"window": 10**9}, {"dbow_words": False}]
)
def test_damaged_options_never_reach_the_kernel(change, tmp_path):
    polysim.train(["a b", "b c"], "pv-dm").save(tmp_path)
    manifest = json.loads((tmp_path / "polysim.json").read_bytes())
    manifest["settings"]["options"] |= change
    (tmp_path / "polysim.json").write_text(json.dumps(manifest))
    with pytest.raises(PolysimError, match="damaged"):
        polysim.load(tmp_path)


def test_a_cache_from_another_method_keeps_each_text_with_its_id(tmp_path):
    rows = [("a", "b"), *zip(lines("en")[:15], lines("en")[100:], strict=False)]
    (tmp_path / "t.tsv").write_text("\n".join(map("\t".join, rows)), encoding="utf-8")
    options = {"columns": ["a", "b"], "workers": 1, "epochs": 2}
    polysim.train(tmp_path / "t.tsv", cache=tmp_path / "cache", **options)
    cached = polysim.train(tmp_path / "t.tsv", "pv-dm", cache=tmp_path / "cache", **options)
    assert np.array_equal(
        cached.documents.vectors, polysim.train(tmp_path / "t.tsv", "pv-dm", **options).documents.vectors
    )
