"""Transformers with prompts, unusual tokenizers or faulty weights. All are tiny, and built here with the libraries."""

import copy
import json
import pickle
import shutil
import string
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Router, StaticEmbedding, Transformer
from transformers import BertConfig, BertJapaneseTokenizer, BertModel, BertTokenizer

import polysim
from conftest import SMALL_TRANSFORMER
from polysim import PolysimError, PolysimWarning, persistence

LIMIT = 32  # tokens that the tiny models read
WORDS = [
    "the",
    "cat",
    "dog",
    "sleeps",
    "runs",
    "query",
    "passage",
    "cafe",
    "猫",
    "犬",
    "が",
    "寝",
    "##る",
    "##s",
    ":",
    ".",
]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *string.ascii_lowercase]
PROMPTS = {"query": "query: ", "document": "the passage: "}
TEXTS = ["the cat sleeps", "the dog runs.", "cats"]


def save_bert(folder, tokenizer_class=BertTokenizer, **tokenizer_options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(vocab_size=len(VOCABULARY), max_position_embeddings=LIMIT, initializer_range=0.5, **sizes)
    BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY), encoding="utf-8")
    tokenizer_class.from_pretrained(folder, **tokenizer_options).save_pretrained(folder)
    return folder


def save_with_prompts(folder, bert, include_prompt=True, **options):
    modules = [Transformer(str(bert)), Pooling(16, include_prompt=include_prompt), Normalize()]
    peer = SentenceTransformer(modules=modules, device="cpu", **options)
    peer.save(str(folder), create_model_card=False)
    return peer


def static_module(bert):
    torch.manual_seed(1)
    return StaticEmbedding(BertTokenizer.from_pretrained(bert), embedding_dim=16)


def load(folder, **options):
    return polysim.load(f"hf:{folder}", device="cpu", **options)


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text(encoding="utf-8")) | changes), encoding="utf-8")


def scores(index, query):
    return [hit.score for hit in sorted(index.search(query))]


def cosines(query, documents):
    return documents @ query / np.linalg.norm(documents, axis=1) / np.linalg.norm(query)


def assert_explains(model, text, words):
    found, rows = model.word_parts(text)
    assert found == words
    assert_allclose(rows.sum(axis=0), model.encode([text])[0], atol=1e-4)


def assert_every_word_counts(encode, word, other, count, joint=" "):
    texts = [joint.join([word] * place + [other] + [word] * (count - place - 1)) for place in range(count)]
    with pytest.warns(PolysimWarning, match="averaged over parts"):
        plain, *changed = encode([joint.join([word] * count), *texts])
    assert np.abs(np.array(changed) - plain).max(axis=1).min() > 1e-4


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def japanese_bert(tmp_path_factory):
    options = {"word_tokenizer_type": "basic", "do_lower_case": True}
    return save_bert(tmp_path_factory.mktemp("japanese"), BertJapaneseTokenizer, **options)


def test_a_tokenizer_without_offsets(japanese_bert):
    model, peer = load(japanese_bert), SentenceTransformer(str(japanese_bert), device="cpu")
    assert isinstance(peer.tokenizer, BertJapaneseTokenizer)
    texts = ["猫 が 寝る", *TEXTS]
    assert_allclose(model.encode(texts), peer.encode(texts), atol=1e-5)
    assert model.coverage(["猫 鯨", ""]).tolist() == [0.5, 0]
    assert_explains(model, "The  Cats 鯨 zebra Café yak 猫.", ["The", "Cats", "鯨", "zebra", "Café", "yak", "猫", "."])
    assert_every_word_counts(model.encode, "cat", "dog", 100)
    assert_every_word_counts(model.encode, ".", ":", 100, joint="")


def test_a_missing_analyser_is_named(japanese_bert, tmp_path, monkeypatch):
    shutil.copytree(japanese_bert, tmp_path, dirs_exist_ok=True)
    edit_json(tmp_path / "tokenizer_config.json", word_tokenizer_type="mecab")
    monkeypatch.setitem(sys.modules, "fugashi", None)
    with pytest.raises(PolysimError, match=r"fugashi.*Install the package"):
        load(tmp_path)


def test_a_tokenizer_without_a_padding_token(bert, tmp_path):
    shutil.copytree(bert, tmp_path, dirs_exist_ok=True)
    edit_json(tmp_path / "tokenizer_config.json", pad_token=None)
    assert BertTokenizer.from_pretrained(tmp_path).pad_token is None
    assert_allclose(load(tmp_path).encode(TEXTS), load(bert).encode(TEXTS), atol=1e-5)


def test_a_static_model(bert, tmp_path):
    peer = SentenceTransformer(modules=[static_module(bert), Normalize()], device="cpu")
    texts = [*TEXTS, "cat " * 600 + "dog " * 600]
    expected = peer.encode(texts)
    peer.tokenizer.enable_truncation(512)  # as some published ones are saved
    peer.save(str(tmp_path), create_model_card=False)
    model = load(tmp_path)
    assert_allclose(model.encode(texts), expected, atol=1e-5)
    assert not model.encode(["", "鯨"]).any()
    assert model.tokens("Cats") == ["cat", "##s"]
    assert_explains(model, "The cats runs", ["The", "cats", "runs"])


def test_a_search_uses_the_models_prompts_and_a_comparison_does_not(bert, tmp_path):
    peer = save_with_prompts(tmp_path, bert, prompts=PROMPTS)
    model = load(tmp_path)
    for method in ("encode", "encode_query", "encode_document"):
        assert_allclose(getattr(model, method)(TEXTS), getattr(peer, method)(TEXTS), atol=1e-5)
    index = polysim.Index(model)
    index.add(TEXTS)
    assert_allclose(scores(index, "cat"), cosines(peer.encode_query("cat"), peer.encode_document(TEXTS)), atol=1e-5)
    assert polysim.similarity("cat", "dog", model=model) == pytest.approx(
        peer.encode("cat") @ peer.encode("dog"), abs=1e-5
    )
    assert not model.encode_query([" "]).any()


@pytest.mark.parametrize(
    ("name", "stored", "given", "expected"),
    [
        ("model", {}, {}, ("", "")),
        ("model", {"query": "a ", "passage": "b "}, {}, ("a ", "b ")),
        ("model", PROMPTS, {"query_prompt": ""}, ("", "the passage: ")),
        ("multilingual-e5-base", {}, {}, ("query: ", "passage: ")),
        ("e5-small-v2", {}, {"document_prompt": "b "}, ("query: ", "b ")),
        ("e5-small-v2", {"query": "a "}, {}, ("a ", "")),
        ("multilingual-e5-large-instruct", {}, {}, ("", "")),
    ],
)
def test_which_prompts_apply(name, stored, given, expected, bert, tmp_path):
    peer = save_with_prompts(tmp_path / name, bert, prompts=stored)
    model = load(tmp_path / name, **given)
    assert_allclose(model.encode_query(["cat"])[0], peer.encode(expected[0] + "cat"), atol=1e-5)
    assert_allclose(model.encode_document(["cat"])[0], peer.encode(expected[1] + "cat"), atol=1e-5)


def test_queries_and_documents_with_layers_of_their_own(bert, tmp_path):
    router = Router.for_query_document([static_module(bert)], [Transformer(str(bert)), Pooling(16)])
    peer = SentenceTransformer(modules=[router], device="cpu")
    peer.save(str(tmp_path), create_model_card=False)
    model = load(tmp_path)
    for method in ("encode", "encode_query", "encode_document"):
        assert_allclose(getattr(model, method)(TEXTS), getattr(peer, method)(TEXTS), atol=1e-5)
    assert_every_word_counts(model.encode_document, "cat", "dog", 50)


@pytest.mark.parametrize("count", [LIMIT - 2, 80])
def test_parts_leave_room_for_the_prompt(count, bert):
    assert_every_word_counts(load(bert, document_prompt="the " * 12).encode_document, "cat", "dog", count)


def test_mistaken_prompts(bert):
    with pytest.raises(PolysimError, match="leaves no room"):
        load(bert, query_prompt="the " * LIMIT).encode_query(["cat"])
    with pytest.raises(PolysimError, match="query_prompt is a string"):
        load(bert, query_prompt=1)
    with pytest.raises(PolysimError, match="builtin is not one"):
        polysim.load("builtin", query_prompt="query: ")


@pytest.mark.parametrize("kind", ["hf:", "hybrid:hf:"])
def test_evaluating_with_prompts(kind, bert, cli, tmp_path):
    """The prompts that are given must score as the same prompts do when the model stores them."""
    save_with_prompts(tmp_path / "stored", bert, prompts=PROMPTS)
    files = tmp_path / "corpus.tsv", tmp_path / "queries.tsv"
    for file, word in zip(files, ["cat", "dog"], strict=True):
        rows = [f"{number}\t{word} {letter}\n" for number, letter in enumerate(string.ascii_lowercase)]
        file.write_text("id\ttext\n" + "".join(rows if word == "cat" else [f"{n}\tdog {WORDS[n]}\n" for n in range(7)]))

    def ndcg(folder, *flags):
        printed = cli(
            "evaluate", "retrieval", *files, "-m", f"{kind}{folder}", "-m", "bm25", "-k", 26, "--json", *flags
        )
        return json.loads(printed.out)[0]["ndcg@26"]

    given = ndcg(bert, "--query-prompt", PROMPTS["query"], "--document-prompt", PROMPTS["document"])
    assert given == pytest.approx(ndcg(tmp_path / "stored"))
    assert given != pytest.approx(ndcg(bert))


def test_an_index_keeps_its_prompts(bert, tmp_path):
    index = polysim.Index(load(bert, query_prompt="query: ", document_prompt="passage: "))
    index.add(TEXTS[:2])
    index.save(tmp_path)
    plain = load(bert)
    reopened = polysim.Index.open(tmp_path, model=plain)
    for each in (index, reopened):
        each.add(TEXTS[2:])
    assert_allclose(scores(reopened, "cat"), scores(index, "cat"), atol=1e-5)
    assert_allclose(plain.encode_query(TEXTS), plain.encode(TEXTS))
    with pytest.raises(PolysimError, match="made with the query prompt 'query: '"):
        polysim.Index.open(tmp_path, model=load(bert, query_prompt="the "))


@pytest.mark.parametrize("kind", ["hf:", "hybrid:hf:"])
def test_indexing_with_prompts_on_the_command_line(kind, bert, cli, tmp_path):
    save_with_prompts(tmp_path / "stored", bert, prompts=PROMPTS)
    (file := tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    flags = "--query-prompt", PROMPTS["query"], "--document-prompt", PROMPTS["document"]

    def search(folder, *flags):
        cli("index", file, "-o", tmp_path / "index", "-m", f"{kind}{folder}", *flags)
        hits = json.loads(cli("search", tmp_path / "index", "cat", "-m", f"hf:{folder}", "--json").out)
        return [hit["score"] for hit in hits]

    given = search(bert, *flags)
    assert given == pytest.approx(search(tmp_path / "stored"), abs=1e-5)
    assert given != pytest.approx(search(bert), abs=1e-5)
    with pytest.raises(PolysimError, match="bm25 is not one"):
        polysim.Index("bm25", query_prompt="query: ")


def test_an_index_of_the_first_release_keeps_encoding_without_search_prompts(bert, tmp_path):
    peer = save_with_prompts(tmp_path / "model", bert, prompts=PROMPTS, default_prompt_name="query")
    model = load(tmp_path / "model")
    index = polysim.Index(model.with_prompts(None))
    index.add(TEXTS[:1])
    index.save(tmp_path / "index")
    saved = persistence.load(tmp_path / "index", persistence.INDEX)
    assert list(saved.part("retriever").part("model").settings) == ["name"]  # all that the first release wrote
    for text in TEXTS[1:]:
        index = polysim.Index.open(tmp_path / "index", model=model)
        index.add([text])
        index.save(tmp_path / "index")
    assert_allclose(scores(index, "cat"), cosines(peer.encode("cat"), peer.encode(TEXTS)), atol=1e-5)


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("base", ["bert", "japanese_bert"])
def test_explaining_with_a_default_prompt(base, include_prompt, request, tmp_path):
    folder = request.getfixturevalue(base)
    peer = save_with_prompts(tmp_path, folder, include_prompt, prompts=PROMPTS, default_prompt_name="document")
    model = load(tmp_path)
    assert_explains(model, "cat sleeps dogs", ["cat", "sleeps", "dogs"])
    tokens = peer.encode("cat sleeps dogs", output_value="token_embeddings").numpy()
    _, rows = model.word_parts("cat sleeps dogs")
    # [CLS] and the prompt's three tokens come first. What the words share cancels in a difference.
    assert cosines(rows[0] - rows[1], tokens[4:5] - tokens[5:6]) == pytest.approx(1, abs=1e-4)
    with pytest.warns(PolysimWarning, match="averaged over parts"):
        assert_explains(model, "cat " * 30 + "dog " * 31, ["cat"] * 30 + ["dog"] * 31)


@pytest.mark.parametrize(
    "change", [{"num_hidden_layers": 2}, {"intermediate_size": 24}, {"model_type": "distilbert", "n_heads": 2}], ids=str
)
def test_a_configuration_that_is_not_the_weights(change, bert, tmp_path):
    shutil.copytree(bert, tmp_path, dirs_exist_ok=True)
    edit_json(tmp_path / "config.json", **change)
    with pytest.raises(PolysimError, match="do not match its architecture"):
        load(tmp_path)


@pytest.mark.parametrize("lost", ["pooler", "encoder.layer.0.output.dense.bias", ""])
def test_missing_weights_matter_only_if_they_are_used(lost, bert, tmp_path):
    shutil.copytree(bert, tmp_path, dirs_exist_ok=True)
    weights = load_file(bert / "model.safetensors")
    renamed = {f"other{number}" if key.startswith(lost) else key: weights[key] for number, key in enumerate(weights)}
    save_file(renamed, tmp_path / "model.safetensors", {"format": "pt"})
    if lost == "pooler":
        assert_allclose(load(tmp_path).encode(TEXTS), load(bert).encode(TEXTS))
    else:
        with pytest.raises(PolysimError, match=f"do not match its architecture.*{lost}"):
            load(tmp_path)


def test_a_folder_without_its_tokenizer(bert, tmp_path):
    for file in ("config.json", "model.safetensors"):
        shutil.copy(bert / file, tmp_path)
    with pytest.raises(PolysimError, match=r"no vocabulary|Could not load"):
        load(tmp_path)


def test_the_tokenizer_plugin_without_a_tokenizer_json(bert, japanese_bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / SMALL_TRANSFORMER  # the folder wins over the Hub's model of the same name
    shutil.copytree(bert, folder, ignore=shutil.ignore_patterns("tokenizer.json"))
    polysim.train(["the cats"], "bow", tokenizer=f"hf:{SMALL_TRANSFORMER}").save("model")
    assert polysim.load("model").tokens("the cats") == ["the", "cat", "s"]
    (folder / "vocab.txt").unlink()
    with pytest.raises(PolysimError, match=r"no vocabulary|Could not load"):
        polysim.tokenize("cats", f"hf:{folder}")
    with pytest.raises(PolysimError, match="BertJapaneseTokenizer, which runs in Python"):
        polysim.tokenize("猫", f"hf:{japanese_bert}")


@pytest.mark.filterwarnings("ignore:This model reads")
def test_threads_share_a_model(bert):
    model = load(bert, query_prompt="query: ")
    texts = [*TEXTS, "cat " * 40 + "dog " * 40] * 5
    calls = [model.encode, model.encode_query, copy.copy(model).encode_document, model.coverage]
    calls.append(lambda texts: model.word_parts(texts[3])[1])
    expected = [call(texts) for call in calls]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda call: call(texts), calls * 12))
    for result, wanted in zip(results, expected * 12, strict=True):
        assert_allclose(result, wanted, atol=1e-5)


def test_a_model_can_be_sent_to_another_process(bert):
    model = load(bert, query_prompt="query: ")
    assert_allclose(pickle.loads(pickle.dumps(model)).encode_query(TEXTS), model.encode_query(TEXTS))
