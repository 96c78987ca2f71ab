import io
import os
import pickle
import tarfile
import unicodedata

import numpy as np
import pytest

import polysim
from conftest import LANGUAGES, lines, run_python
from polysim import PolysimError, get_tokenizer, tokenize
from polysim.kernels.word_ids import CompiledPartNumbers
from polysim.tokenization.id_encoder import IdEncoder, batches

SHIPPED = ["whitespace", "icu", "polyglot", "ngram", "phrases", "pieces", "sudachi", "kiwi", "mixed"]
TEXTS = [line for language in LANGUAGES for line in lines(language)]
ODD = ["東京\x85タワー", "a\x7fb", "a\x00b", "", " ", "좋아\ud83d", "a\u3000b\xa0c", "x \u0301y\r\nz", "-5 - 5 -"]


@pytest.fixture(scope="module", params=SHIPPED)
def tokenizer(request):
    return get_tokenizer(request.param).fit(TEXTS)


@pytest.mark.parametrize("text", [*ODD, "I 😀 love 𠮷野家", "Привет मानक ภาษา"])
def test_no_letter_is_lost(tokenizer, text):
    def letters(string):
        return set(filter(str.isalpha, unicodedata.normalize("NFKD", string).casefold()))

    assert letters("".join(tokenizer(text))) == letters(text)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ｺｰﾋｰがｽｷ", "コーヒーがスキ"),
        (unicodedata.normalize("NFD", "학교에 갑니다"), "학교에 갑니다"),
        ("ＡＢＣ　１２", "abc 12"),
        ("in\xadvisible\ufeff", "invisible"),
    ],
)
def test_equivalent_spellings_are_equal(tokenizer, a, b):
    assert tokenizer(a) == tokenizer(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("use C# now", "use C now"),
        ("C++", "C"),
        ("it is -5", "it is 5"),
        ("気温は-5度", "気温は5度"),
        (".5", "5"),
        ("$ 5", "5"),
        ("ok 😀", "ok"),
        ("5%", "5"),
    ],
)
def test_different_words_stay_different(tokenizer, a, b):
    assert tokenizer(a) != tokenizer(b)


@pytest.mark.parametrize("name", ["icu", "polyglot"])
def test_words_after_astral_characters_are_whole(name):
    assert tokenize("I 😀 love 😀 green tea", name) == ["i", "😀", "love", "😀", "green", "tea"]
    assert "𩸽" in tokenize("𠮷野家で𩸽を食べた。", name)
    assert tokenize("pages 3-5, 😀 -5.", name) == ["pages", "3", "5", "😀", "-5"]


def spelt_by_ids(texts, tokenizer, numbering):
    encoder = IdEncoder(tokenizer, numbering)
    rows = encoder.encode(batches(texts))
    tokens = encoder.tokens()
    assert list(dict.fromkeys(rows.values.tolist())) == list(range(len(tokens)))  # in first-seen order
    return [[tokens[token] for token in rows[row]] for row in range(len(texts))]


@pytest.mark.parametrize("numbering", [None, CompiledPartNumbers])
def test_token_ids_spell_the_same_tokens(tokenizer, numbering):
    texts = [*TEXTS, *ODD, "ab" * 99, "ba" * 99, "a\0", "a", ["Ready", "made"], *TEXTS[:150]]
    expected = [tokenizer(text) if isinstance(text, str) else text for text in texts]
    assert spelt_by_ids(texts, tokenizer, numbering) == expected


@pytest.mark.parametrize("numbering", [None, CompiledPartNumbers])
def test_a_huge_line_and_a_full_cache_lose_nothing(numbering, monkeypatch):
    monkeypatch.setattr("polysim.tokenization.id_encoder._CACHE_SIZE", 150_000)
    words = [f"w{number}" for number in np.random.default_rng(0).integers(300_000, size=400_000)]
    assert spelt_by_ids(["a", " ".join(words), "b"], get_tokenizer("whitespace"), numbering) == [["a"], words, ["b"]]


def test_ngram():
    assert tokenize("学校でiPhone 물을") == ["学", "学校", "校", "校で", "で", "iphone", "물", "물을", "을"]
    assert tokenize("학교에 물", "ngram:min_n=2,max_n=2") == ["학교", "교에", "물"]
    assert tokenize("물", get_tokenizer("ngram", min_n=2, jamo=True)) == ["\u1106\u116e", "\u116e\u11af"]


def test_phrases():
    tokens = tokenize("私はコーヒーが好きです。학교에서 didn't 👨\u200d👩\u200d👧", "phrases")
    assert tokens == ["私は", "コーヒー", "が", "好きです", "학교에서", "didn't", "👨\u200d👩\u200d👧"]


def test_pieces_are_learnt_and_leave_the_original_unfitted():
    blank = get_tokenizer("pieces", jamo=False)
    assert blank.fit(["図書館 library"] * 5)("図書館 library") == ["図書館", "▁library"]
    with pytest.raises(PolysimError, match="no vocabulary"):
        blank("library")


def test_each_step_can_be_turned_off():
    text = "Ｔhe cat !"
    assert tokenize(text, "whitespace") == ["the", "cat"]
    assert tokenize(text, "whitespace:normalize=false") == ["ｔhe", "cat"]
    assert tokenize(text, "whitespace:casefold=false") == ["The", "cat"]
    assert tokenize(text, "whitespace:drop_punctuation=false") == ["the", "cat", "!"]
    assert tokenize(text, get_tokenizer("whitespace", stop_words=["THE"])) == ["cat"]


@pytest.mark.parametrize(("sees", "expected"), [("folded", "abc"), ("cased", "Abc"), ("raw", "Ａbc")])
def test_a_plugin_chooses_what_it_sees(sees, expected):
    seen = []

    def plugin(text):
        seen.append(text)
        return [text]

    plugin.sees = sees
    assert tokenize("Ａbc", plugin) == ["abc"]
    assert seen == [expected]


def test_script_helpers():
    assert polysim.script_runs("aを買う・사과") == [
        ("other", "a"),
        ("japanese", "を買う"),
        ("other", "・"),
        ("hangul", "사과"),
    ]
    assert polysim.to_jamo("가が") == "\u1100\u1161が"


def test_tokenizers_work_offline_and_leave_pickling_intact(tmp_path):
    code = """
import pickle, sys
def forbid(event, _):
    if event.startswith(("socket.connect", "socket.getaddrinfo")):
        sys.exit("network")
sys.addaudithook(forbid)
import polysim
for name in sys.argv[1:]:
    print(len(polysim.get_tokenizer(name).fit(["green tea"] * 2)("green tea !")))
pickle.dumps(polysim.get_tokenizer("polyglot").batch)
"""
    assert run_python(code, *SHIPPED, env=os.environ | {"HOME": str(tmp_path)}).split() == ["2"] * len(SHIPPED)


def test_polyglot_uses_pos_tags_when_its_models_are_on_disk(tmp_path):
    # A tiny model in polyglot's format, which tags the word "stop" and commas as PUNCT.
    words = ["<UNK>", "<S>", "</S>", "<PAD>", "stop", ","]
    vectors = np.array([[0.0]] * 4 + [[1.0]] * 2, np.float32)
    hidden, output, bias = np.zeros((5, 1)), np.zeros((1, 17)), np.zeros(17)
    hidden[2], output[0, 12], bias[7] = 5, 5, 1
    network = io.BytesIO()
    np.savez(network, W1=hidden, b1=np.zeros(1), W2=output, b2=bias)
    for part, content in ("embeddings2", pickle.dumps((words, vectors), 2)), ("pos2", network.getvalue()):
        folder = tmp_path / "polyglot_data" / part / "en"
        folder.mkdir(parents=True)
        with tarfile.open(folder / "data.tar.bz2", "w:bz2") as archive:
            member = tarfile.TarInfo("data")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    code = """
import polysim
print(*polysim.tokenize("Please come here today, stop we are 😀 waiting\\x7f for you", "polyglot"))
print(*polysim.tokenize("오늘은 여기로 와 주세요, stop", "polyglot"))
"""
    environment = os.environ | {"POLYGLOT_DATA_PATH": str(tmp_path), "PYTHONUTF8": "1"}
    assert run_python(code, env=environment).splitlines() == [
        "please come here today we are 😀 waiting for you",
        "오늘은 여기로 와 주세요 stop",
    ]


def test_an_error_in_reading_the_texts_is_not_blamed_on_the_tokenizer():
    def texts():
        yield "a text"
        raise ConnectionError("the database went away")

    with pytest.raises(ConnectionError, match="went away"):
        get_tokenizer("pieces").fit(texts())
