"""What holds for any input. Hypothesis is seeded, so every run tries the same ones; POLYSIM_FUZZ sets how many."""

import contextlib
import functools
import os
import unicodedata

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import LANGUAGES, lines
from polysim.io.collection import read_collection
from polysim.io.read_options import AUTOMATIC
from polysim.io.records import read_pairs
from polysim.io.relations import read_relations
from polysim.io.writers import write_records
from polysim.kernels.word_ids import CompiledPartNumbers
from polysim.scoring.metrics import METRICS
from polysim.tokenization.id_encoder import IdEncoder

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("POLYSIM_FUZZ", 40))
)
settings.load_profile("seeded")
pytestmark = pytest.mark.filterwarnings("ignore::polysim.PolysimWarning")

LATIN, HANGUL = "abcxyzABC0159", "가각나눈물학교에서"
HALF_WIDTH = {"ｶ": "カ", "ｶﾞ": "ガ", "ﾊﾟ": "パ", "ﾝ": "ン", "ｯ": "ッ", "ﾄ": "ト"}
LETTERS = f"{LATIN}{HANGUL}猫𠮷のがカー"
texts = st.text(st.sampled_from(f"{LETTERS} .,-#'。\n\t\0😀") | st.characters(), max_size=30)
words = st.text(LETTERS, min_size=1, max_size=8)
TOKENIZERS = ["whitespace", "icu", "polyglot", "ngram", "phrases", "pieces", "sudachi", "kiwi", "mixed:ja=sudachi"]
PLAIN = ["whitespace", "icu", "ngram", "phrases"]
MIXES = [f"mixed:ja={own},ko={own},other={other}" for own in PLAIN for other in PLAIN]
MIXES += ["mixed:ja=sudachi,ko=kiwi,other=whitespace"]


@functools.cache
def fitted(name):
    return polysim.get_tokenizer(name).fit([line for language in LANGUAGES for line in lines(language)[:99]])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("name", TOKENIZERS)
@given(text=texts)
def test_tokenizers_lose_no_letters(name, text):
    def letters(string):
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", string).casefold()))

    found = iter(letters("".join(fitted(name)(text))))
    assert all(letter in found for letter in letters(fitted(name)._fold(text)))  # in order; n-grams repeat some


@pytest.mark.parametrize("name", [*TOKENIZERS, "ngram:min_n=2,max_n=4", "ngram:jamo=true", *MIXES])
@pytest.mark.parametrize("normalize", [True, False])
@given(
    several=st.lists(
        texts | st.lists(st.sampled_from("猫のーカ물a5._-()#\u200d\u3099\u0301\ud800 ")).map("".join), max_size=20
    )
)
def test_a_large_batch_gives_the_tokens_of_single_texts(name, normalize, several):
    tokenizer = polysim.get_tokenizer(fitted(name), normalize=normalize, drop_punctuation=False)
    several = ["猫 (5) 犬", "물 -5, 불", *several]
    assert tokenizer.batch([*several, "x " * 2000])[:-1] == list(map(tokenizer, several))


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("part_numbering", [None, CompiledPartNumbers])
@given(batches=st.lists(st.lists(texts, max_size=10), min_size=1, max_size=3))
def test_spans_and_the_kernel_give_the_ids_of_a_plain_dict(name, part_numbering, batches):
    # The added words make each batch large, and are new in each, so that spans are cut after the kernel too.
    batches = [[*batch, " ".join(f"w{at}x{n}" for n in range(600))] for at, batch in enumerate(batches)]
    ids = {}
    expected = [
        [ids.setdefault(token, len(ids)) for token in fitted(name)._finish(row) if token]
        for batch in batches
        for row in fitted(name)._split(batch)
    ]
    encoder = IdEncoder(fitted(name), part_numbering)
    rows = encoder.encode(batches)
    assert [rows[at].tolist() for at in range(len(rows))] == expected
    assert encoder.tokens() == list(ids)


@pytest.mark.parametrize("name", TOKENIZERS)
@given(parts=st.lists(st.sampled_from([*LATIN, *HANGUL, *HALF_WIDTH, " "]), max_size=12))
def test_equivalent_spellings_give_equal_tokens(name, parts):
    usual = "".join(HALF_WIDTH.get(part, part) for part in parts)
    unusual = "".join(
        chr(ord(part) + 0xFEE0) if part in LATIN else unicodedata.normalize("NFD", part) for part in parts
    )
    assert fitted(name)(unusual) == fitted(name)(usual)
    if name == "phrases":
        assert_array_equal(*polysim.load("builtin").encode([usual, unusual]))


@pytest.mark.parametrize("name", TOKENIZERS)
@given(a=words, b=words)
def test_different_words_give_different_tokens(name, a, b):
    assume(a.casefold() != b.casefold())
    assert fitted(name)(a) != fitted(name)(b)


@pytest.mark.parametrize(
    ("model", "metric"),
    [("builtin", name) for name in METRICS] + [("tfidf", name) for name in METRICS if not METRICS[name].needs_scorer],
)
@given(several=st.lists(texts, min_size=2, max_size=4))
def test_metrics_keep_their_bounds_and_symmetry(metric, model, several):
    is_distance = METRICS[metric].is_distance
    scores = (polysim.distance_matrix if is_distance else polysim.similarity_matrix)(
        several, model=model, metric=metric
    )
    assert_allclose(scores, scores.T, atol=1e-6)
    if is_distance:
        assert_allclose(scores.diagonal(), 0, atol=1e-6)
        assert ((scores >= 0) & (scores <= (scores[:, :, None] + scores).min(axis=1) + 1e-5)).all()
    else:
        assert ((scores >= (0 if METRICS[metric].on_tokens else -1 - 1e-5)) & (scores <= 1 + 1e-5)).all()
        assert set(scores.diagonal().round(5)) <= {0, 1}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx", ".csv.gz"])
@given(cells=st.lists(st.text(f'{LETTERS} ,;"\t\n', max_size=12), min_size=1, max_size=6))
def test_tables_round_trip(folder, suffix, cells):
    rows = [{"id": f"r{number}", "text": cell.strip(), "note": cell[::-1].strip()} for number, cell in enumerate(cells)]
    write_records(folder / f"table{suffix}", list(rows[0]), rows)
    read = polysim.read_records(folder / f"table{suffix}")
    assert [{"id": record.id, "text": record.text, **record.columns} for record in read] == rows


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
@given(keys=st.lists(words, min_size=2, max_size=5, unique=True), data=st.data())
def test_word_vectors_round_trip(folder, format, keys, data):
    numbers = st.floats(-1e6, 1e6, width=32)
    vectors = data.draw(arrays(np.float32, (len(keys), data.draw(st.integers(2, 9))), elements=numbers))
    polysim.export(polysim.NamedVectors(keys, vectors), folder / "vectors", format)
    read = polysim.load(folder / "vectors").words
    assert read.keys == keys
    assert_array_equal(read.vectors, vectors)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.txt", "a"])
@given(
    parts=st.lists(st.sampled_from([*'\t\n",;{}[]: 1x\0', "text", "id", '"text"', "猫", "sep=", "/a/["]), max_size=30)
)
def test_any_file_is_read_or_refused_clearly(folder, name, parts):
    (file := folder / name).write_text("".join(parts), "utf-8")
    with contextlib.suppress(polysim.PolysimError):
        assert all(1 <= record.line <= parts.count("\n") + 1 for record in read_collection(file).records)
    for rows in (lambda: read_pairs(file, scored=True), lambda: read_relations(file, AUTOMATIC, ["en"])):
        with contextlib.suppress(polysim.PolysimError):
            list(rows())
