import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_extraction import text as sklearn_text
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import polysim
from conftest import LANGUAGES, lines
from polysim import BowVectorizer, CooccurrenceVectorizer, PolysimError, TfidfVectorizer


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (TfidfVectorizer, sklearn_text.TfidfVectorizer, {}),
        (TfidfVectorizer, sklearn_text.TfidfVectorizer, {"sublinear_tf": True, "norm": None}),
        (BowVectorizer, sklearn_text.CountVectorizer, {}),
        (BowVectorizer, sklearn_text.CountVectorizer, {"binary": True}),
    ],
)
def test_equal_to_scikit_learn(language, ours, theirs, options):
    seen, new = lines(language)[:500], [*lines(language)[500:], ""]
    mine, peer = ours(**options), theirs(analyzer=polysim.get_tokenizer("ngram"), **options)
    rows = mine.fit_transform(seen)
    assert (rows.format, rows.dtype) == ("csr", np.float32)
    assert_allclose(rows.toarray(), peer.fit_transform(seen).toarray(), rtol=1e-5)
    assert_allclose(mine.transform(new).toarray(), peer.transform(new).toarray(), rtol=1e-5)
    assert mine.get_feature_names_out().tolist() == peer.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(),
        BowVectorizer("pieces"),
        CooccurrenceVectorizer(weighting="ppmi"),
        polysim.OneHotEncoder("icu", unknown="ignore"),
    ],
)
def test_in_a_pipeline(vectorizer):
    texts, topics = lines("ja")[:200], lines("topics")[:200]
    pipeline = make_pipeline(clone(vectorizer), LinearSVC()).fit(texts[::2], topics[::2])
    assert pickle.loads(pickle.dumps(pipeline)).score(texts[1::2], topics[1::2]) > 0.45  # chance is 0.2
    assert make_pipeline(clone(vectorizer)).fit(texts).transform(texts).shape[0] == len(texts)


def test_grid_search_sets_parameters():
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC())
    search = GridSearchCV(pipeline, {"tfidfvectorizer__tokenizer": ["whitespace", "ngram"]}, cv=2)
    search.fit(lines("ja")[:200], lines("topics")[:200])
    assert search.best_params_ == {"tfidfvectorizer__tokenizer": "ngram"}


def test_one_character_tokens_are_kept():
    assert BowVectorizer("whitespace").fit(["猫 が 水", "물 과"]).vocabulary_.keys() == set("猫が水물과")


@pytest.mark.parametrize("window", [1, 3, 50])
def test_cooccurrence_matches_a_plain_count(window, monkeypatch):
    monkeypatch.setattr("polysim.corpus.sparse_counts._CHUNK", 200)
    texts = [polysim.tokenize(line) for line in lines("en")[:60]]
    vectorizer = CooccurrenceVectorizer(window=window).fit(texts)
    expected = np.zeros(vectorizer.matrix_.shape)
    for tokens in texts:
        for i, a in enumerate(tokens):
            for j, b in enumerate(tokens):
                expected[vectorizer.vocabulary_[a], vectorizer.vocabulary_[b]] += 0 < abs(i - j) <= window
    assert_allclose(vectorizer.matrix_.toarray(), expected)
    ratio = expected * expected.sum() / np.outer(expected.sum(1), expected.sum(0))
    ppmi = CooccurrenceVectorizer(window=window, weighting="ppmi").fit(texts).matrix_
    assert_allclose(ppmi.toarray(), np.log(np.maximum(ratio, 1)), atol=1e-6)


def test_labels_are_taken_as_they_are():
    encoder = polysim.LabelEncoder(order="first-seen").fit(["New York", "new york", "?"])
    assert encoder.inverse_transform(encoder.transform(["?", "New York"])) == ["?", "New York"]
    with pytest.raises(PolysimError, match="'Seoul' was not seen"):
        encoder.transform(["Seoul"])


def test_token_ids_of_texts():
    encoder = polysim.LabelEncoder("icu", unknown="ignore").fit(["b a"])
    assert [ids.tolist() for ids in encoder.transform(["a b a", "c"])] == [[0, 1, 0], [-1]]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: BowVectorizer().fit(["!!!"]), "punctuation filter"),
        (lambda: BowVectorizer(min_count=3).fit(["a b a"]), "min_count=3 removed every word"),
        (lambda: BowVectorizer().fit("one text"), "Put it in a list"),
        (lambda: BowVectorizer().fit(["a", float("nan")]), "Text 2 is 'nan'"),
        (lambda: BowVectorizer().fit([]), "no texts"),
        (lambda: TfidfVectorizer().transform(["a"]), "not fitted"),
        (lambda: CooccurrenceVectorizer(window=0).fit(["a"]), "window must be"),
    ],
)
def test_mistakes(action, message):
    with pytest.raises(PolysimError, match=message):
        action()
