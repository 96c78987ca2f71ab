"""A table given as texts stands for its one column, or is refused. Its column names are never the texts."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer

import polysim
from conftest import run_python
from polysim import PolysimError

TEXTS = ["the cat sleeps", "The cat sleeps!", "the rain falls", "the dog barks"]
TABLES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "dict": dict,
    "array": lambda columns: np.array(list(columns.values())).T,
}


def indexed(texts):
    index = polysim.Index()
    index.add(texts)
    return [hit.text for hit in index.search("cat")]


USES = {
    "dedupe": lambda texts: polysim.dedupe(texts).texts,
    "match": lambda texts: polysim.match(texts, texts).matches,
    "similarity": lambda texts: polysim.similarity(texts, texts).tolist(),
    "similarity_matrix": lambda texts: polysim.similarity_matrix(texts).tolist(),
    "plot": lambda texts: polysim.plot(texts, "map.html", method="pca").tolist(),
    "tfidf": lambda texts: polysim.TfidfVectorizer().fit(texts).transform(texts).toarray().tolist(),
    "pieces": lambda texts: polysim.BowVectorizer("pieces").fit(texts).vocabulary_,
    "labels": lambda texts: polysim.LabelEncoder().fit_transform(texts).tolist(),
    "one-hot": lambda texts: polysim.OneHotEncoder().fit(texts).vocabulary_,
    "tokenizer": lambda texts: polysim.get_tokenizer("pieces").fit(texts).batch(texts),
    "encode": lambda texts: polysim.load("builtin").encode(texts).tolist(),
    "index": indexed,
    "train": lambda texts: polysim.train(texts, "lsa", vector_size=2).words.keys,
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("use", USES)
def test_one_column_stands_for_its_rows(use):
    expected = USES[use](TEXTS)
    for make in TABLES.values():
        assert USES[use](make({"text": TEXTS})) == expected
    assert USES[use](pa.chunked_array([TEXTS])) == expected


@pytest.mark.parametrize("use", USES)
def test_a_series_is_its_texts_and_two_columns_are_refused(use):
    run = USES[use]
    assert run(pd.Series(TEXTS, index=["shape", "columns", "to_pylist", 7])) == run(pl.Series(TEXTS)) == run(TEXTS)
    for table in [*(make({"text": TEXTS, "note": TEXTS}) for make in TABLES.values()), {"id": "a text"}]:
        with pytest.raises(PolysimError, match=r"Expected a list of texts.*Pass the"):
            run(table)


def test_a_table_of_numbers_is_vectors():
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    for table in (pd.DataFrame(vectors), pl.DataFrame(vectors), pa.table(dict(zip("xyz", vectors.T, strict=True)))):
        assert_allclose(polysim.similarity_matrix(table), polysim.similarity_matrix(vectors))


def test_column_transformer():
    table = pd.DataFrame({"text": TEXTS, "kind": list("abab")})
    steps = [("text", polysim.TfidfVectorizer(), ["text"]), ("kind", polysim.OneHotEncoder(), "kind")]
    rows = ColumnTransformer(steps, sparse_threshold=0).fit(table).transform(table)
    assert_array_equal(rows[:, :-2], polysim.TfidfVectorizer().fit_transform(TEXTS).toarray())
    assert rows[:, -2:].tolist() == [[1, 0], [0, 1]] * 2
    with pytest.raises(PolysimError, match="its columns are 'text', 'kind'"):
        ColumnTransformer([("both", polysim.TfidfVectorizer(), ["text", "kind"])]).fit(table)


def test_no_library_of_tables_is_imported():
    code = (
        "import sys, polysim; polysim.dedupe({'text': ['a']}); print({'pandas', 'polars', 'pyarrow'} & {*sys.modules})"
    )
    assert run_python(code).strip() == "set()"
