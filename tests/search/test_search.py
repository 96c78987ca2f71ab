import json
import sys

import bm25s
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polysim
from conftest import CORPORA, LANGUAGES, ROOT, lines, run_python, write_rows
from polysim import Index, PolysimError, PolysimWarning
from polysim.search import approximate, inverted_index

MODELS = ["hybrid", "bm25", "tfidf", "bow", "builtin"]
MIXED = [*lines("en")[:240], *lines("ja")[240:480], *lines("ko")[480:]]
QUERIES = [*MIXED[::40], "cat cat cat xyzzy", "図書館 AB-12"]


def index_of(texts, model="hybrid", **options):
    index = Index(model, **options)
    index.add(texts)
    return index


def as_matrix(index, queries):
    scores = np.zeros((len(queries), len(index)))
    for row, hits in enumerate(index.search_each(queries, k=len(index))):
        scores[row, [hit.id for hit in hits]] = [hit.score for hit in hits]
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    return scores


def test_bm25_scores_are_bm25s(monkeypatch):
    monkeypatch.setattr(inverted_index, "_POSTINGS_AT_A_TIME", 300)
    peer = bm25s.BM25()
    peer.index(list(map(polysim.tokenize, MIXED)), show_progress=False)
    expected = [peer.get_scores(polysim.tokenize(query)) for query in QUERIES]
    assert_allclose(as_matrix(index_of(MIXED, "bm25"), QUERIES), expected, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::polysim.PolysimWarning")
@pytest.mark.parametrize("name", ["tfidf", "bow", "builtin", "fitted", "words"])
def test_other_scores_are_cosines(name, english_model):
    given = {"fitted": polysim.train(MIXED[:99], "tfidf"), "words": english_model}.get(name, name)
    model = polysim.train(MIXED, name) if name in ("tfidf", "bow") else given
    expected = polysim.similarity_matrix(QUERIES, MIXED, model=model, metric="cosine")
    assert_allclose(as_matrix(index_of(MIXED, given), QUERIES), expected, atol=1e-5)


@pytest.mark.parametrize("model", ["hybrid", "bm25", "tfidf"])
def test_words_without_spaces_or_with_particles(model):
    assert [hit.id for hit in index_of(["駅前の図書館で読む", "雨が降る"], model).search("図書館")] == [0]
    korean = index_of(["학교에서 놀았다", "과학 교실", "물을 마신다"], model)
    assert (korean.search("학교")[0].id, korean.search("물")[0].id) == (0, 2)


@pytest.mark.parametrize("asked", LANGUAGES)
def test_by_default_a_query_finds_its_text_in_any_language(asked):
    found = index_of(MIXED).search_each(lines(asked), k=3)
    assert np.mean([row in [hit.id for hit in hits] for row, hits in enumerate(found)]) > 0.9


@pytest.mark.parametrize(
    "query", ["XK-{}-B", "xk{}b", "ＸＫ－{}－Ｂ", "XK-{}-B 재고 있나요", "is the XK-{}-B cable in stock?"]
)
def test_by_default_a_code_finds_its_row(query):
    texts = [f"{text * (1 + row % 5)} XK-{4000 + row}-B" for row, text in enumerate(MIXED)]
    found = index_of([*texts, "XK B 4007 cable in stock", "재고 있나요"]).search_each(
        [query.format(4000 + row) for row in range(720)], 1
    )
    assert [hits[0].id for hits in found] == list(range(720))


@pytest.mark.parametrize("model", MODELS)
def test_changes_give_the_scores_of_a_rebuild(model, tmp_path):
    index, texts = Index(model), dict(enumerate(MIXED))
    index.add(MIXED[:500])
    index.add(["a secret zorblax"], ids=["gone"])
    index.save(tmp_path)
    index = Index.open(tmp_path)
    index.remove(["gone", *range(0, 500, 3)])
    index.search("cat")
    index.add(MIXED[500:], ids=range(500, 720))
    index.add(["A cat in the library AB-12", "new"], ids=[1, 3], replace=True)
    index.remove("719")
    texts = {id: text for id, text in texts.items() if (id % 3 or id >= 500) and id not in (1, 719)}
    texts |= {1: "A cat in the library AB-12", 3: "new"}
    fresh = Index(model)
    fresh.add(texts.values(), ids=texts)
    index.save(tmp_path)
    for changed in (index, Index.open(tmp_path)):
        assert list(changed) == list(texts)
        for ours, theirs in zip(changed.search_each(QUERIES), fresh.search_each(QUERIES), strict=True):
            assert [hit._replace(score=0) for hit in ours] == [hit._replace(score=0) for hit in theirs]
            assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], rel=1e-5)
    assert not any(b"zorblax" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("model", MODELS)
def test_edge_cases(model, tmp_path):
    index = Index(model)
    index.save(tmp_path)
    index = Index.open(tmp_path)
    with pytest.warns(PolysimWarning, match="index is empty"):
        assert index.search("cat") == []
    index.add(["", "!!!"])
    assert index.search("cat") == []
    index.add(["a cat", "a dog", "\ud83d\0"], columns=[{"n": 1}, {}, {}])
    assert index.search("a cat", k=10**9)[0] == (2, pytest.approx(1, abs=2), "a cat", {"n": 1})
    with pytest.warns(PolysimWarning, match="query is empty"):
        assert index.search(" ") == []
    assert all(hit.score < 0.3 for hit in index.search("qxzv ωμέγα"))
    assert index.search_each([]) == []
    index.remove(list(index))
    index.save(tmp_path)
    index.add(["a cat"])
    assert [hit.id for hit in index.search("cat")] == [5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.add(["x", "y"], ids=["c", "c"]), "'c' is given twice"),
        (lambda index: index.add(["x", "y"], ids=["c", "0"]), "already has the id '0'"),
        (lambda index: index.add(["x", "y"], ids=["c"]), "2 texts and 1 ids"),
        (lambda index: index.add(["x", None]), "must be a string"),
        (lambda index: index.add("x"), "Put it in a list"),
        (lambda index: index.add(["x"], columns=[{"a": object()}]), "fit in JSON"),
        (lambda index: index.remove([0, "c"]), "no id 'c', so nothing was removed"),
        (lambda index: index.search("x", k=0), "at least 1"),
        (lambda index: index.search(["x"]), "search_each"),
        (lambda index: Index("bm25", tokenizer="pieces"), "fit it first"),
        (lambda index: Index("bm25", approximate=True), "for embeddings"),
    ],
)
def test_a_mistake_changes_nothing(change, message):
    index = index_of(["a cat", "a dog"])
    with pytest.raises(PolysimError, match=message):
        change(index)
    assert list(index) == [0, 1]
    assert "c" not in index


def test_an_index_keeps_its_own_model_and_is_mapped(pairs_model, tmp_path):
    pairs_model.save(tmp_path / "model")
    index = index_of(MIXED, f"hybrid:{tmp_path / 'model'}")
    index.save(tmp_path / "index")
    polysim.train(MIXED, "bow").save(tmp_path / "model")
    opened = Index.open(tmp_path / "index")
    assert opened.search_each(QUERIES) == index.search_each(QUERIES)
    parts = opened._snapshot()
    assert not parts["vectors"].rows.flags.writeable
    assert not parts["words"].counts.indices.flags.writeable
    for attempt, message in (
        (lambda: index.save(tmp_path / "model"), "holds a model"),
        (lambda: pairs_model.save(tmp_path / "index"), "holds an index"),
        (lambda: Index.open(tmp_path / "model"), "not an index"),
        (lambda: polysim.load(tmp_path / "index"), "not a model"),
    ):
        with pytest.raises(PolysimError, match=message):
            attempt()


@pytest.mark.parametrize("array", ["words/indices", "words/indptr", "vectors/scripts"])
def test_an_index_out_of_range_is_damage(array, tmp_path):
    index_of(MIXED[:9]).save(tmp_path)
    saved = polysim.persistence.load(tmp_path)
    saved.arrays[array] = saved.arrays[array].copy()
    saved.arrays[array][3] = 250
    polysim.persistence.save(tmp_path, saved)
    with pytest.raises(PolysimError, match="damaged"):
        Index.open(tmp_path)


@pytest.mark.parametrize("model", ["builtin", "hybrid"])
def test_approximate_search(model, monkeypatch, tmp_path):
    monkeypatch.setattr(approximate, "_FEWEST", 100)
    texts = [text for language in LANGUAGES for text in lines(language)]
    exact, rough = index_of(texts, model), index_of(texts[:1500], model, approximate=True)
    rough.save(tmp_path)
    rough = Index.open(tmp_path)
    rough.add(["gone", *texts[1500:]], ids=["gone", *range(1500, len(texts))])
    rough.remove("gone")

    def recall(probes):
        found = zip(rough.search_each(texts[::9], 5, probes=probes), exact.search_each(texts[::9], 5), strict=True)
        return np.mean(
            [len({hit.id for hit in ours} & {hit.id for hit in theirs}) / len(theirs) for ours, theirs in found]
        )

    assert recall(1) < recall(None) <= recall(10**6)
    assert recall(None) > 0.9
    assert recall(10**6) > 0.99
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(PolysimError, match=r"\[approximate\]"):
        Index(model, approximate=True)


def test_the_commands(cli, tmp_path):
    rows = [("SKU", "Text", "score"), *((f"A{row}", text, row) for row, text in enumerate(lines("ja")))]
    faq, folder = write_rows(tmp_path / "faq.tsv", rows), tmp_path / "faq"
    assert "720 texts" in cli("index", faq, "-o", folder).err
    hit = json.loads(cli("search", folder, lines("ko")[5], "--json").out)[0]
    assert hit | {"score": 0} == {"id": "A5", "score": 0, "text": lines("ja")[5], "columns": {"score": "5"}}
    assert cli("search", folder, "猫", "-k", 1).out.split()[:4] == ["id", "score", "text", "own_score"]

    assert "already has the id 'A0'" in cli("index", faq, "-o", folder, "--add").err
    assert "1,439 texts" in cli("index", CORPORA / "en.txt", "-o", folder, "--remove", "A5").err
    (tmp_path / "q.txt").write_text(f"\n{lines('en')[5]}\n", "utf-8")
    assert cli("search", folder, "--queries", tmp_path / "q.txt", "-o", tmp_path / "hits.jsonl").code == 0
    hit = json.loads((tmp_path / "hits.jsonl").read_text("utf-8").splitlines()[0])
    assert (hit["query_id"], hit["id"]) == ("2", f"{CORPORA / 'en.txt'}:6")

    write_rows(faq, [("id", "text"), (1, "a cat"), (1, "a dog")])
    assert "lines 2 and 3 have the same id" in cli("index", faq, "-o", folder).err
    assert cli("index", faq, "-o", folder, "--id", "line", "-m", "bm25").code == 0
    assert "Nothing was found" in cli("search", folder, "rain").err


def test_a_key_that_json_lines_gain_late_is_kept(cli, tmp_path):
    rows = [*({"text": text} for text in lines("en")), {"text": "zorblax", "note": "late"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("index", tmp_path / "a.jsonl", "-o", tmp_path / "i", "-m", "bm25")
    assert Index.open(tmp_path / "i").search("zorblax")[0].columns == {"note": "late"}


def test_searching_loads_neither_torch_nor_numba(tmp_path):
    index_of(MIXED).save(tmp_path)
    code = (
        "import sys, polysim; polysim.Index.open(sys.argv[1]).search('cat'); print({'torch', 'numba'} & {*sys.modules})"
    )
    assert run_python(code, tmp_path) == "set()\n"


def test_evaluating_retrieval(cli, tmp_path):
    corpus = write_rows(tmp_path / "corpus.tsv", [("d1", "red apple"), ("d2", "red red car"), ("d3", "green pear")])
    queries = write_rows(
        tmp_path / "queries.tsv",
        [("d1", "the red"), ("d1", "some fruit"), ("d3", "green apple"), ("d2", "green apple")],
    )
    result = polysim.evaluate("retrieval", (corpus, queries), "bm25")
    second = 1 / np.log2(3)  # "the red" finds d1 second; "green apple" finds d3 second, and never d2
    assert result.scores == pytest.approx({"ndcg@10": (second + second / (1 + second)) / 3, "recall@10": 0.5})
    assert result.coverage == pytest.approx(2 / 3)
    records = json.loads(cli("evaluate", "retrieval", corpus, queries, "-m", "bm25", "-m", "hybrid", "--json").out)
    assert records[1]["recall@10"] > records[0]["recall@10"]
    assert "corpus first" in cli("evaluate", "retrieval", queries, corpus).err


@pytest.mark.filterwarnings("ignore:.*do not share a space")
@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests" / "formats").glob("[0-9]*/index-*")), ids=lambda path: path.name
)
def test_every_format_version_opens_with_the_same_hits(folder):
    expected, index = json.loads((folder / "expected.json").read_bytes()), Index.open(folder)
    for hits, then in zip(index.search_each(list(expected), 3), expected.values(), strict=True):
        assert [list(hit) for hit in hits] == [[id, pytest.approx(score, abs=1e-5), *rest] for id, score, *rest in then]
    index.add(["one more"])
    assert index.search("one more")[0].text == "one more"
