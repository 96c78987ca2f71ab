"""Saves a small model and index of each kind in the current format: run it once, when a format version is new."""

import json
import tempfile
from pathlib import Path

import polysim
from polysim.persistence import FORMAT_VERSION

CORPORA = Path(__file__).parents[2] / "corpora"
EN, JA, KO = ((CORPORA / f"{name}.txt").read_text("utf-8").splitlines()[:12] for name in ("en", "ja", "ko"))
TEXTS = [EN[0], JA[0], KO[0], "unseen words 4711 未知語 낯선말", ""]

SCORED = [(text, f"{word} {text}") for text in (EN[1], JA[1], KO[1]) for word in ("never", "三百円 café")]


def models():
    english, korean = (polysim.train(texts, tokenizer="whitespace", vector_size=4) for texts in (EN, KO))
    dictionary = list(zip(english.words, korean.words, strict=False))
    pairs = list(zip(EN + JA, KO + KO, strict=True))
    yield "words", polysim.train(EN + JA + KO, tokenizer="pieces", vector_size=4, subwords=False)
    yield "words-subwords", polysim.train(EN[:3] + JA + KO, tokenizer="whitespace", vector_size=4)
    yield "documents-dm", polysim.train(EN + KO, "pv-dm", tokenizer="whitespace", vector_size=4, hs=True, epochs=20)
    yield "documents-dbow", polysim.train(EN + JA, "pv-dbow", vector_size=4, epochs=20)
    yield "lsa", polysim.train(JA + KO, "lsa", vector_size=4)
    yield "sentences", polysim.train(pairs, "pairs", vector_size=4, min_count=2)
    yield "sentences-int4", polysim.train(pairs, "pairs", vector_size=32, min_count=2, precision="int4")
    plain = polysim.train(pairs, "pairs", vector_size=32, min_count=2)
    with tempfile.TemporaryDirectory() as folder:
        names = Path(folder, "names.tsv")
        names.write_text("Marina\tマリーナ\nTomas\tトマス\nMarina\t마리나\nTomas\t토마스\n" * 5, "utf-8")
        with_names = polysim.train(pairs, "pairs", init=plain, names=names, precision="int4", held_out=0)
    rated = [(text, other, rating) for text in EN for other, rating in ((f"{text} Yes.", 5), (f"Not {text}", 1))]
    yield "sentences-scorer", polysim.train(rated, "pairs", init=with_names, fit="scorer", held_out=0)
    yield "aligned", polysim.align([english, korean], dictionary)
    yield "bow", polysim.train(EN, "bow")
    yield "bow-mixed", polysim.train(EN + JA + KO, "bow", tokenizer="mixed:ja=ngram,ko=phrases,stop_words=en")
    yield "tfidf", polysim.train(JA + KO, "tfidf")
    yield "cooccurrence", polysim.CooccurrenceVectorizer().fit(EN)


def indexes(model):
    for name, index in {
        "index-bm25": polysim.Index("bm25"),
        "index-hybrid": polysim.Index(f"hybrid:{model}"),
        "index-sparse": polysim.Index(polysim.train([*EN, *JA, *KO, "one more"], "tfidf")),
    }.items():
        index.add([*EN, *JA, *KO, "AB-1234"], columns=[{"row": row} for row in range(37)])
        yield name, index


if __name__ == "__main__":
    folder = Path(__file__).parent / str(FORMAT_VERSION)
    folder.mkdir()  # fails if this version has its models already
    for name, model in models():
        model.save(folder / name)
        rows = model.encode(TEXTS)
        vectors = (rows.toarray() if hasattr(rows, "toarray") else rows).astype(float).round(6).tolist()
        expected = json.dumps(dict(zip(TEXTS, vectors, strict=True)), ensure_ascii=False)
        (folder / name / "expected.json").write_text(expected, "utf-8")
        if getattr(model, "scorer", None):
            scores = [
                [a, b, metric, polysim.similarity(a, b, model=model, metric=metric)]
                for a, b in SCORED
                for metric in ("meaning", "same")
            ]
            (folder / name / "scores.json").write_text(json.dumps(scores, ensure_ascii=False), "utf-8")
    for name, index in indexes(folder / "sentences-int4"):
        index.save(folder / name)
        queries = [*TEXTS[:3], "ab1234"]
        expected = json.dumps(dict(zip(queries, index.search_each(queries, 3), strict=True)), ensure_ascii=False)
        (folder / name / "expected.json").write_text(expected, "utf-8")
