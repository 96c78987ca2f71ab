import gzip
import struct
from pathlib import Path

import fasttext
import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model
from gensim.test.utils import datapath
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import CORPORA, lines, run_python, write_rows
from polysim import PolysimError, PolysimWarning
from polysim.formats import binary, word2vec

KEYS = ["the", "猫", "고양이", "\u3000", "a\xa0b", "Paris", "1", "0.5", "#", "𠮷", "New_York", "ＡＢＣ", "x\x85"]
VECTORS = np.random.default_rng(0).normal(size=(len(KEYS), 7)).astype(np.float32)
UNKNOWN = ["고양이에서는요", "黒猫達", "𠮷野家", "Zorblax", "뿅"]
FORMS = {"v.txt": {}, "v.bin": {"binary": True}, "glove.txt": {"write_header": False}, "v.bin.gz": {"binary": True}}


def saved_by_gensim(path, keys=KEYS, vectors=VECTORS, **options):
    peer = KeyedVectors(vectors.shape[1])
    peer.add_vectors(keys, vectors)
    peer.save_word2vec_format(str(path), **options)
    return path


def train_fasttext(path, **options):
    """With ten threads or fewer, fastText leaves part of its table unset."""
    options = {"dim": 12, "minCount": 1, "epoch": 2, "bucket": 5000, "thread": 11, "verbose": 0} | options
    text = path.with_suffix(".txt")
    text.write_text(
        "\n".join([*lines("en"), *lines("ko"), *(" ".join(polysim.tokenize(line, "icu")) for line in lines("ja"))]),
        "utf-8",
    )
    run_python(
        f"import fasttext, sys; fasttext.train_unsupervised(sys.argv[1], **{options}).save_model(sys.argv[2])",
        text,
        path,
    )
    return fasttext.load_model(str(path))


@pytest.fixture(scope="module")
def fasttext_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fasttext") / "model.bin"
    train_fasttext(path)
    return path


@pytest.mark.parametrize("chunk", [5, 1 << 21])
@pytest.mark.parametrize("name", FORMS)
def test_gensims_files_load(name, chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "_CHUNK", chunk)
    monkeypatch.setattr(word2vec, "_TEXT_CHUNK", chunk)
    path = saved_by_gensim(tmp_path / name, **FORMS[name])
    words = polysim.load(path).words
    assert words.keys == KEYS
    assert_array_equal(words.vectors, VECTORS)
    assert polysim.load(path, limit=3).words.keys == KEYS[:3]
    assert polysim.load(path, limit=99).words.keys == KEYS


@pytest.mark.parametrize(("name", "format"), [("v.txt", None), ("v.bin", None), ("v.txt.gz", None), ("v.txt", "glove")])
def test_gensim_and_polysim_read_an_export(name, format, tmp_path):
    words = polysim.train([["猫", "고양이", "new york", "new_york", "a\nb", "\u3000"]] * 9, epochs=1).words
    with pytest.warns(PolysimWarning, match="2 words were renamed"):
        polysim.export(words, tmp_path / name, format)
    read = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=name == "v.bin", no_header=format == "glove")
    again = polysim.load(tmp_path / name).words
    assert read.index_to_key == again.keys == ["猫", "고양이", "new_york_", "new_york", "a_b", "\u3000"]
    assert_array_equal(read.vectors, words.vectors)
    assert_array_equal(again.vectors, words.vectors)


def test_fasttext_reads_an_export(tmp_path):
    words = polysim.train(lines("ja")[:50] + lines("ko")[:50], vector_size=12, epochs=2).words
    polysim.export(words, tmp_path / "v.vec")
    (tmp_path / "labelled.txt").write_text("__label__a x\n__label__b y\n")
    options = {"pretrainedVectors": str(tmp_path / "v.vec"), "dim": 12, "epoch": 1, "lr": 0, "thread": 11, "verbose": 0}
    peer = fasttext.train_supervised(str(tmp_path / "labelled.txt"), **options)
    assert_array_equal([peer[word] for word in words], words.vectors)
    peer.save_model(str(tmp_path / "classifier.bin"))
    assert_array_equal(polysim.load(tmp_path / "classifier.bin").words[words.keys], words.vectors)


def test_an_export_spares_the_model_and_follows_links(english_model, cli, tmp_path):
    english_model.save(tmp_path)
    with pytest.raises(PolysimError, match="part of a model"):
        polysim.export(english_model, tmp_path / "polysim.json")
    (tmp_path / "link").symlink_to(tmp_path / "vectors")
    polysim.export(english_model, tmp_path / "link")
    assert len((tmp_path / "vectors").read_bytes().splitlines()) == 1 + len(english_model.words)
    assert "would be lost" in cli("export", "-m", tmp_path / "link", "-o", tmp_path / "vectors").err


def test_the_projector_gets_a_label_for_each_row(tmp_path):
    words = polysim.train([["猫", "new york", "a\tb", "\u3000"]] * 9, epochs=1).words
    for _ in range(2):
        with pytest.warns(PolysimWarning, match="renamed"):
            polysim.export(words, tmp_path, "tensorboard")
    assert (tmp_path / "metadata.tsv").read_text("utf-8").split("\n") == ["猫", "new york", "a_b", "_", ""]
    assert_array_equal(np.loadtxt(tmp_path / "vectors.tsv", np.float32, delimiter="\t"), words.vectors)
    (tmp_path / "projector_config.pbtxt").write_text("mine")
    with pytest.raises(PolysimError, match="another projector's files"):
        polysim.export(words, tmp_path, "tensorboard")


@pytest.mark.parametrize(
    "data",
    [
        "2 3\n猫 1 2 3 \nb 4 5 6 \n".encode(),
        "\ufeff2 3\r\n猫 1 2 3\r\n\r\nb 4 5 6".encode(),
        "猫\t1\t2\t3\nb\t4.0 5e0  +6\n\n".encode(),
        b"2 3\n" + "猫 ".encode() + struct.pack("<3f", 1, 2, 3) + b"\nb " + struct.pack("<3f", 4, 5, 6) + b"\n",
    ],
)
def test_files_as_other_programs_write_them(data, tmp_path):
    (tmp_path / "v").write_bytes(data)
    assert polysim.load(tmp_path / "v").words[["猫", "b"]].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_odd_keys(tmp_path):
    path = tmp_path / "v"
    path.write_bytes(b"a 1 2\n. . . 3 4\nat b@c.d 5 6\n")
    assert polysim.load(path).words.keys == ["a", ". . .", "at b@c.d"]
    path.write_bytes(b"a 1 2\nb 3 4\na 5 6\n")
    with pytest.warns(PolysimWarning, match="repeat a word, the first being 'a'"):
        assert polysim.load(path).words.vectors.tolist() == [[1, 2], [3, 4]]
    path.write_bytes(b"a 1 2\n" + "東京".encode()[:-1] + b" 3 4\n")
    with pytest.warns(PolysimWarning, match="number 2, 東"):
        assert len(polysim.load(path).words) == 2
    path.write_bytes("東京 1 2\n大阪 3 4\n".encode("euc-jp"))
    with pytest.raises(PolysimError, match="--encoding"):
        polysim.load(path)
    assert polysim.load(path, encoding="euc-jp").words.keys == ["東京", "大阪"]


def test_a_cased_file_stays_reachable(cli, tmp_path):
    path = saved_by_gensim(tmp_path / "v.txt", ["the", "Paris", "US", "us", "New_York", "ＡＢＣ"], VECTORS[:6])
    assert cli("convert", path, "-o", tmp_path / "m").code == 0
    for model in (polysim.load(path), polysim.load(tmp_path / "m")):
        assert list(map(model.words.find, ["Paris", "paris", "US", "us", "Us", "The", "new york", "abc"])) == [
            1,
            1,
            2,
            3,
            3,
            0,
            4,
            5,
        ]
        assert polysim.similarity("PARIS", "Paris", model=model) == pytest.approx(1)
        assert polysim.similarity("US", "us", model=model) < 0.99
    assert cli("neighbors", "paris", "-m", path).code == 0


@pytest.mark.parametrize("options", [{}, {"minn": 1, "maxn": 3, "model": "cbow", "loss": "hs"}, {"maxn": 0}], ids=str)
def test_a_fasttext_model_gives_fasttexts_vectors(options, tmp_path):
    peer = train_fasttext(tmp_path / "model.bin", **options)
    polysim.load(tmp_path / "model.bin").save(tmp_path / "m")
    asked = peer.words + UNKNOWN * (options != {"maxn": 0})
    for words in (polysim.load(tmp_path / "model.bin").words, polysim.load(tmp_path / "m").words):
        assert words.keys == peer.words
        assert_allclose(words[asked], [peer[word] for word in asked], atol=1e-6)
        assert_array_equal(words.counts, peer.get_words(include_freq=True)[1])


@pytest.mark.parametrize("name", ["lee_fasttext.bin", "non_ascii_fasttext.bin"])
def test_fasttexts_first_layout(name, tmp_path):
    """gensim ships models that were written before the format had a signature."""
    data = Path(datapath(name)).read_bytes()
    assert not data.startswith(struct.pack("<i", 793712314))
    peer, words = load_facebook_vectors(datapath(name)), polysim.load(datapath(name)).words
    assert words.keys == peer.index_to_key
    # fastText gives its end-of-line token no n-grams, whereas gensim does.
    asked = [word for word in [*words.keys, "zorblax", "黒猫達"] if word != "</s>"]
    assert_allclose(words[asked], peer[asked], atol=1e-6)
    (tmp_path / "cut.bin").write_bytes(data[:-9])
    with pytest.raises(PolysimError, match="cut short"):
        polysim.load(tmp_path / "cut.bin")


@pytest.mark.parametrize("dtype", ["float64", "float16", ">f4", ">f8", "int8", "object"])
@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove", "tensorboard"])
def test_any_type_of_number_is_exported_as_float32(dtype, format, tmp_path):
    table = np.asfortranarray(np.random.default_rng(0).normal(0, 9, (3, 5)).astype(dtype))
    polysim.export(polysim.NamedVectors(["a", "猫", "물"], table), tmp_path / "v", format)
    if format == "tensorboard":
        read = np.loadtxt(tmp_path / "v" / "vectors.tsv", np.float32)
    else:
        options = {"binary": format == "word2vec-binary", "no_header": format == "glove"}
        read = KeyedVectors.load_word2vec_format(str(tmp_path / "v"), **options).vectors
    assert_array_equal(read, table.astype(np.float32))


@pytest.mark.parametrize("dtype", ["float64", "float16", ">f4", "int16"])
def test_any_type_of_number_can_be_queried(dtype):
    vectors = polysim.NamedVectors(["a", "b", "c"], np.array([[300, 0], [300, 400], [0, 400]], dtype))
    assert vectors.most_similar("a") == [("b", pytest.approx(0.6)), ("c", 0)]


@pytest.mark.parametrize("table", [[[1e300, 1]], [[1j, 1]], [[1, 2], [3, 4]], [1]])
def test_vectors_that_no_file_can_hold_are_refused(table, tmp_path):
    with pytest.raises(PolysimError, match=r"too large|one row of real numbers"):
        polysim.export(polysim.NamedVectors(["a"], np.array(table)), tmp_path / "v.bin")
    assert not list(tmp_path.iterdir())


def test_gensims_fasttext_model(tmp_path):
    peer = FastText([line.split() for line in lines("ko")], vector_size=8, min_count=1, bucket=999, epochs=1)
    save_facebook_model(peer, str(tmp_path / "m.bin"))
    asked = [*peer.wv.index_to_key[:99], *UNKNOWN]
    assert_allclose(polysim.load(tmp_path / "m.bin").words[asked], peer.wv[asked], atol=1e-6)


def test_training_goes_on_from_a_fasttext_model(fasttext_file):
    start = polysim.load(fasttext_file)
    model = polysim.train(["zorblax 고양이가 quux"] * 9, init=fasttext_file, alpha=1e-9)
    asked = [*start.words.keys, "黒猫達"]
    assert_allclose(model.words[asked], start.words[asked], atol=1e-5)
    assert "zorblax" in model.words


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz", "fasttext"])
def test_a_file_cut_anywhere_is_refused(name, fasttext_file, tmp_path):
    whole = fasttext_file if name == "fasttext" else saved_by_gensim(tmp_path / name, **FORMS[name])
    data, cut = whole.read_bytes(), tmp_path / f"cut-{name}"
    # A text file that lacks only its last few digits looks whole.
    for size in {*range(4, 120, 3), *np.linspace(0, len(data) - (13 if name == "v.txt" else 1), 60).astype(int)}:
        cut.write_bytes(data[:size])
        with pytest.raises(PolysimError, match=r"cut short|whole|not a file of word vectors"):
            polysim.load(cut)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"999999999999 300\na " + bytes(1200), "claims 999,999,999,999 words"),
        (gzip.compress(b"999999999999 300\na " + bytes(1200)), "1 of the 999,999,999,999"),
        (b"1 999999999999\na 1 2\n", "not a table"),
        (b"1 2\na 1 2\nb 3 4\n", "has 2 words, and its header claims 1"),
        (b"1 1\na \0\0\0\0b \0\0\0\0", "goes on after"),
        (b"a 1 2\nb 1.0 2.0 3.0\n", "the row of 'b' does not have 2 numbers"),
        (b"a 1 2\nb nan 2\n", "NaN.*'b'"),
        ("a 1 2\n".encode("utf-16"), "UTF-16"),
        (b"", "not a file of word vectors"),
        ((CORPORA / "en.txt").read_bytes(), "not a file of word vectors"),
    ],
    ids=range(10),
)
def test_bad_files(data, message, tmp_path):
    path = tmp_path / ("v.gz" if data.startswith(b"\x1f\x8b") else "v")
    path.write_bytes(data)
    with pytest.raises(PolysimError, match=message):
        polysim.load(path)


@pytest.mark.parametrize("offset", range(4, 92, 4))
def test_any_fasttext_header_gives_a_model_or_an_error(offset, fasttext_file, tmp_path):
    data = bytearray(fasttext_file.read_bytes())
    for number in (-1, 0, 2**31 - 1):
        struct.pack_into("<i", data, offset, number)
        (tmp_path / "m.bin").write_bytes(data)
        try:
            assert np.isfinite(polysim.load(tmp_path / "m.bin").encode(UNKNOWN)).all()
        except PolysimError as error:
            assert "m.bin" in str(error)


def test_a_pickle_is_never_opened(tmp_path):
    Word2Vec([["a", "b"]], min_count=1).save(str(tmp_path / "gensim.model"))
    with pytest.raises(PolysimError, match=r"pickle.*save_word2vec_format"):
        polysim.load(tmp_path / "gensim.model")


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_numberbatch_is_one_space(name, cli, tmp_path):
    concepts = {
        "en": "cat chat ice_cream school",
        "fr": "chat causerie glace école",
        "ja": "猫 雑談 アイス 学校",
        "ko": "고양이 수다 아이스크림 학교",
    }
    keys = [f"/c/{language}/{word}" for language, words in concepts.items() for word in words.split()]
    vectors = np.tile(np.eye(4, dtype=np.float32), (4, 1)) + np.arange(16, dtype=np.float32)[:, None] / 999
    path = saved_by_gensim(tmp_path / name, keys, vectors, **FORMS[name])
    with pytest.warns(PolysimWarning, match="4 words that are not English"):
        model = polysim.load(path)
    scores = polysim.similarity_matrix(["Cat", "school"], ["猫", "학교에서"], model=model)
    assert_allclose(scores, np.eye(2), atol=0.05)
    assert set(dict(model.words.most_similar("/c/ja/猫", topn=2))) == {"cat", "고양이"}
    assert_array_equal(model.words[["ice cream", "/c/en/chat", "chat"]], vectors[[2, 1, 1]])
    pairs = write_rows(tmp_path / "sim.tsv", [("cat", "猫", 9), ("school", "고양이", 1), ("school", "학교", 8)])
    assert polysim.evaluate("words", pairs, model, restrict_vocab=1).coverage == 1

    assert cli("convert", path, "-o", tmp_path / "m", "--languages", "en,fr").code == 0
    both = polysim.load(tmp_path / "m")
    assert_array_equal(both.words[["/c/fr/chat", "/c/en/chat"]], vectors[[4, 1]])
    assert_array_equal(both.encode(["chat"], language="fr"), vectors[[4]])
