import os
import threading
import tracemalloc
from collections import Counter

import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import CORPORA, LANGUAGES, lines, run_python, write_rows
from polysim import PolysimError
from polysim._utils import temporary_arrays
from polysim.corpus import parallel_tokenization
from polysim.tokenization import id_encoder
from polysim.training.engine import preprocessing, vocabulary
from polysim.training.options import make_options

TEXTS = [text for language in LANGUAGES for text in ["", *lines(language)]]


@pytest.fixture
def small_pieces(monkeypatch):
    for module, name, size in (
        (id_encoder, "_BATCH_SIZE", 2000),
        (preprocessing, "_MOST_TOKENS", 300),
        (temporary_arrays, "_SMALL", 0),
        (parallel_tokenization, "_HELP_AFTER", 0),
        (vocabulary, "_CHUNK", 777),
    ):
        monkeypatch.setattr(module, name, size)


def read(texts, tokenizer, **options):
    options = make_options("skipgram", {"min_count": 1} | options)
    with preprocessing.tokenized(texts, polysim.get_tokenizer(tokenizer), options, None, False) as token_cache:
        return vocabulary.Vocabulary.of(token_cache, options)


@pytest.mark.parametrize("limits", [{}, {"min_count": 3}, {"max_vocab_size": 500}], ids=str)
def test_counts_are_exact_however_few_tokens_are_held(limits, small_pieces):
    found, tokens = read(TEXTS, "icu", workers=1, **limits), polysim.get_tokenizer("icu").batch(TEXTS)
    counts = Counter(token for text in tokens for token in text)
    best = sorted(counts, key=lambda word: (-counts[word], word))[: limits.get("max_vocab_size")]
    chosen = {word for word in best if counts[word] >= limits.get("min_count", 1)}
    assert found.words == [word for word, _ in counts.most_common() if word in chosen]  # equals as first seen
    assert found.counts.tolist() == [counts[word] for word in found.words]
    kept = set(found.words)
    assert [[found.words[id] for id in found.texts[row]] for row in range(len(TEXTS))] == [
        [token for token in text if token in kept] for text in tokens
    ]
    assert_array_equal(found.subsampled_texts(0, 1).offsets, found.texts.offsets)
    subsampled = found.subsampled_texts(1e-3, 1)
    assert all(not Counter(subsampled[row].tolist()) - Counter(found.texts[row].tolist()) for row in range(len(TEXTS)))


def test_other_processes_help_and_change_nothing(small_pieces, tmp_path):
    def split(text):
        (tmp_path / str(os.getpid())).touch()
        return text.split()

    def until_helped(given):
        while len(list(tmp_path.iterdir())) < 3:
            assert len(given) < 3_000_000
            given += TEXTS
            yield from TEXTS

    given = []
    helped, alone = read(until_helped(given), split, workers=3), read(given, "whitespace", workers=1)
    assert helped.digest() == alone.digest()


def test_a_tokenizer_that_cannot_travel_runs_here(small_pieces):
    lock = threading.Lock()
    assert read(TEXTS, lambda text: [str(lock.locked()), *text.split()], workers=3).words[0] == "False"


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import polysim, polysim.corpus.parallel_tokenization
polysim.corpus.parallel_tokenization._HELP_AFTER = 0
print("once")
polysim.train((f"a b c{n % 99}" for n in range(400_000)), tokenizer=lambda text: text.split(), workers=2, epochs=1)
""")
    assert (
        run_python("import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", tmp_path / "script.py")
        == "once\n"
    )


@pytest.mark.parametrize("method", ["skipgram", "glove"])
def test_memory_does_not_follow_the_corpus(method):
    def peak(copies):
        tracemalloc.start()
        texts = (line for _ in range(copies) for line in lines("en"))
        polysim.train(texts, method, tokenizer="whitespace", vector_size=8, window=2, epochs=1, workers=1)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)
    assert peak(1200)[0] - peak(400)[0] < 800 * 6000 * 2  # half of what the added words' ids would take


def test_a_cache_is_used_until_the_file_or_the_tokenizer_changes(cli, tmp_path):
    table = write_rows(tmp_path / "a.tsv", [("id", "text"), *((f"d{n}", text) for n, text in enumerate(lines("ja")))])
    command = "train", table, "-o", tmp_path / "m", "--cache", tmp_path / "cache", "--workers", 1, "--method", "pv-dm"
    assert cli(*command).err.startswith("read ")
    assert cli(*command, "--min-count", 2).err.startswith("reused ")
    fresh = polysim.train(table, "pv-dm", workers=1, min_count=2)
    assert polysim.load(tmp_path / "m").documents.keys == fresh.documents.keys
    assert_array_equal(polysim.load(tmp_path / "m").documents.vectors, fresh.documents.vectors)
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert "damaged" in cli(*command).err
    assert cli(*command, "-t", "icu:casefold=false").err.startswith("read ")
    table.write_bytes(table.read_bytes().replace("猫".encode(), "犬".encode()))
    assert cli(*command).err.startswith("read ")


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["a b"], {}, "ordinary files"),
        (CORPORA / "en.txt", {"tokenizer": str.split}, "installed plugin"),
        (["a b"], {"method": "lsa"}, "applies only"),
    ],
)
def test_what_cannot_be_cached(corpus, options, message, tmp_path):
    with pytest.raises(PolysimError, match=message):
        polysim.train(corpus, cache=tmp_path, **options)
