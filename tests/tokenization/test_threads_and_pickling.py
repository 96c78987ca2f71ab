"""Tokenizers and models give the same results from many threads, in other processes, and after pickling."""

import copy
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import polysim
from conftest import LANGUAGES, SMALL_TRANSFORMER, lines, run_python, translations
from polysim import PolysimError
from polysim.tokenization import registry

pytestmark = pytest.mark.usefixtures("fresh_registry")

TEXTS = [line for language in LANGUAGES for line in lines(language)[:80]]
TOKENIZERS = ["whitespace", "icu", "polyglot", "ngram", "phrases", "pieces", "sudachi", "kiwi", "mixed"]
TOKENIZERS += ["mixed:ja=sudachi,ko=kiwi", f"hf:{SMALL_TRANSFORMER}"]
METHODS = ["bow", "tfidf", "lsa", "skipgram", "pv-dm", "pairs"]
THREADS = 8


def dense(rows):
    return rows.toarray() if issparse(rows) else rows


def trained(method, tokenizer):
    options = {} if method in ("bow", "tfidf") else {"vector_size": 8}
    options |= {"epochs": 2, "workers": 1} if method in ("skipgram", "pv-dm", "pairs") else {}
    return polysim.train(
        translations("en", "ko")[:60] if method == "pairs" else TEXTS, method, tokenizer=tokenizer, **options
    )


def at_once(function):
    """Call `function(number)` in each of several threads, which start together and are switched very often."""
    start, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def run(number):
        start.wait()
        return function(number)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def check_threads_agree(model):
    """Each thread has texts of its own, in small batches and in a large one. The model's caches start empty."""

    def encode(number):
        own = TEXTS[number::THREADS]
        return [dense(model.encode(batch)) for batch in (*([text] for text in own[::3]), own * 5)]

    for number, results in enumerate(at_once(encode)):
        for found, expected in zip(results, encode(number), strict=True):
            assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_threads_share_a_tokenizer(tokenizer, tmp_path):
    trained("tfidf", tokenizer).save(tmp_path)
    check_threads_agree(polysim.load(tmp_path))


@pytest.mark.parametrize("method", [*METHODS, "builtin"])
def test_threads_share_a_model(method):
    check_threads_agree(polysim.load(method) if method == "builtin" else trained(method, "icu"))


def test_threads_that_register_at_once_lose_nothing():
    at_once(lambda number: polysim.register_tokenizer(f"thread{number}", lambda text: [str(number)]))
    assert [polysim.tokenize("a", f"thread{number}") for number in range(THREADS)] == [[str(n)] for n in range(THREADS)]


def prefixes(length=5):
    """The factory of the plugin in docs/plugins.md."""
    return lambda text: [word[:length] for word in re.findall(r"\w+", text)]


def test_models_with_a_lambda_open_in_a_process_that_lacks_it(tmp_path):
    registry.installed().replace("short", prefixes)
    models = [trained(method, "short:length=3") for method in METHODS]
    models += [polysim.TfidfVectorizer(prefixes(4)).fit(TEXTS), polysim.BowVectorizer("mixed:other=short").fit(TEXTS)]
    models.append(polysim.load("builtin"))
    expected = [dense(model.encode(TEXTS)) for model in models]
    joblib.dump((models, TEXTS), tmp_path / "models")
    code = "import sys, joblib; models, texts = joblib.load(sys.argv[1]); "
    run_python(code + "joblib.dump([model.encode(texts) for model in models], sys.argv[1])", tmp_path / "models")
    for found, wanted in zip(joblib.load(tmp_path / "models"), expected, strict=True):
        assert_allclose(dense(found), wanted, atol=1e-6)


def test_a_grid_search_finds_registered_functions_in_its_workers():
    lock = threading.Lock()
    polysim.register_tokenizer("unrelated", lambda text: [str(lock)])  # it cannot be pickled, and need not be
    texts, labels = ["red,x y", "blue,x z", "red,y z", "blue,z z"] * 3, [0, 1] * 6
    pipeline = make_pipeline(polysim.BowVectorizer(), LogisticRegression())
    grid = {"bowvectorizer__tokenizer": ["mine", "mixed:other=mine"]}
    # The workers are used again, and must not remember the first function.
    for function, accuracy in ((lambda text: text.split(","), 1), (lambda text: ["same"], 0.5)):
        polysim.register_tokenizer("mine", function)
        search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(texts, labels)
        assert search.cv_results_["mean_test_score"].tolist() == [accuracy] * 2


def test_unpickling_registers_nothing():
    polysim.register_tokenizer("mine", lambda text: text.split(","))
    pickled = pickle.dumps(polysim.BowVectorizer("mine"))
    registry.installed.cache_clear()
    assert list(clone(pickle.loads(pickled)).fit(["a b,c"]).vocabulary_) == ["a b", "c"]
    with pytest.raises(PolysimError, match="Unknown tokenizer"):
        polysim.tokenize("a", "mine")


def test_a_function_that_cannot_be_pickled_can_be_copied_and_is_named_elsewhere():
    lock = threading.Lock()
    polysim.register_tokenizer("locked", lambda text: [text] if lock else [])
    fitted = polysim.BowVectorizer(polysim.get_tokenizer("locked")).fit(["a b"])
    for make_copy in (copy.copy, copy.deepcopy, clone):
        assert make_copy(fitted).fit(["c d"]).vocabulary_ == {"c d": 0}
    pickled = pickle.dumps(polysim.BowVectorizer("locked"))
    registry.installed.cache_clear()
    with pytest.raises(PolysimError, match="registered in another process, and cannot be pickled"):
        pickle.loads(pickled).fit(["a"])
