import numpy as np
import pytest
from numpy.testing import assert_allclose

import polysim
from conftest import CORPORA, lines, translations, write_rows
from polysim import PolysimError, PolysimWarning
from polysim.models.pooling import gather
from polysim.models.quantization import PackedTable
from polysim.models.sentence.lexicon import spell
from polysim.training.pairs.lexicon import folding, token_rows


def found(model, pairs):
    scores = polysim.similarity_matrix(*zip(*pairs, strict=True), model=model)
    return (scores.argmax(axis=1) == np.arange(len(pairs))).mean()


@pytest.mark.parametrize("languages", [("en", "ja"), ("en", "ko"), ("ja", "ko")])
def test_unseen_translations_are_found(pairs_model, languages):
    assert found(pairs_model, translations(*languages, held_out=True)) > 0.7
    assert pairs_model.losses[-1] < pairs_model.losses[0] / 2


@pytest.mark.parametrize("tokenizer", ["pieces", "icu", "ngram"])
def test_any_tokenizer(tokenizer):
    model = polysim.train(translations("en", "ja"), "pairs", tokenizer=tokenizer, epochs=15, precision="int4")
    assert found(model, translations("en", "ja", held_out=True)) > 0.6


def test_it_knows_which_languages_it_joined(tmp_path):
    paraphrases = write_rows(tmp_path / "ko.tsv", zip(lines("ko")[:50], lines("ko")[1:], strict=False))
    model = polysim.train([write_rows(tmp_path / "a.tsv", translations("en", "ja")), paraphrases], "pairs", epochs=5)
    assert polysim.similarity(lines("en")[0], lines("ja")[0], model=model) > 0.5
    with pytest.warns(PolysimWarning, match="Korean.*do not share a space"):
        polysim.similarity(lines("en")[0], lines("ko")[0], model=model)


def test_three_columns_and_mappings_give_every_pair(tmp_path):
    rows = list(zip(lines("en"), lines("ja"), lines("ko"), strict=True))[:100]
    write_rows(tmp_path / "a.tsv", rows)
    mappings = [dict(zip(("en", "ja", "ko"), row, strict=True)) for row in rows]
    for corpus in (tmp_path.glob("*.tsv"), mappings):
        assert found(polysim.train(corpus, "pairs"), [row[1:] for row in rows]) > 0.95


def test_a_column_of_labels_is_not_taken_for_a_third_language(tmp_path):
    file = write_rows(tmp_path / "a.tsv", zip(lines("ja"), lines("ko"), lines("topics"), strict=True))
    with pytest.raises(PolysimError, match="--columns"):
        polysim.train(file, "pairs")


def test_scores_across_languages_are_calibrated_on_unseen_pairs():
    random, pairs = np.random.default_rng(0), translations("en", "ja")
    joined = [
        (f"{pairs[i][0]} {pairs[j][0]}", pairs[i][1] + pairs[j][1]) for i, j in random.integers(600, size=(6000, 2))
    ]
    model = polysim.train(joined, "pairs", epochs=1, vector_size=32)
    usual = model.translation_cosine("other", "japanese")
    assert 0.5 < usual < 1 == model.translation_cosine("other", "hangul")
    a, b = zip(*translations("en", "ja", held_out=True), strict=True)
    cosines, scores = (polysim.similarity(a, b, model=model, metric=metric) for metric in ("dot", "cosine"))
    ordinary = (cosines > 0) & (cosines < 0.85 * usual)
    assert_allclose(scores[ordinary], cosines[ordinary] / usual, rtol=1e-5)
    assert (np.argsort(scores) == np.argsort(cosines)).all()
    assert_allclose(
        *(polysim.similarity(a, a[::-1], model=model, metric=metric) for metric in ("dot", "cosine")), atol=1e-6
    )


def test_the_longest_match_stands_for_every_ngram(pairs_model):
    lexicon = pairs_model.lexicon
    ngrams = spell(lexicon.ngrams)
    tokens = ["図書館", "도서관에서만", "libraries", "𠮷野家", "two words", lexicon.words[50]]
    for token, row in zip(tokens, (token_rows(lexicon, tokens) @ folding(lexicon)).toarray(), strict=True):
        marked = f" {token.replace(' ', '_')} "
        expected = [sum(marked.startswith(ngram, at) for at in range(len(marked))) for ngram in ngrams]
        assert row[len(lexicon.words) :].tolist() == expected
        assert row[: len(lexicon.words)].sum() == (token in lexicon.words)


def test_four_bits_keep_the_direction():
    table = np.random.default_rng(0).normal(size=(50, 256)).astype(np.float32) * np.arange(50)[:, None]
    restored = gather(PackedTable.pack(table), np.arange(50))
    assert not restored[0].any()
    assert polysim.similarity(table[1:], restored[1:]).min() > 0.98
    assert_allclose(np.linalg.norm(restored, axis=1), np.linalg.norm(table, axis=1), rtol=0.06)


def test_adapting_the_builtin_model_learns_and_forgets_little(tmp_path):
    jargon = [
        ("zorblax", "請求書"),
        ("the zorblax is late", "請求書が遅れている"),
        ("quuxel", "회의실"),
        ("book a quuxel", "회의실을 예약해"),
    ]
    polysim.train(jargon, "pairs", init="builtin").save(tmp_path)
    before, after = (
        polysim.similarity("send the zorblax", "請求書を送る", model=model) for model in ("builtin", tmp_path)
    )
    assert after > before + 0.1
    general = translations("en", "ko", held_out=True)
    assert found(tmp_path, general) >= found("builtin", general) - 0.02


def test_a_glossary_is_learnt_from_one_mention():
    glossary = [("zorblax", "請求書"), ("квикс", "회의실"), ("fnord", "締め切り")]
    model = polysim.train(glossary, "pairs", init="builtin")
    assert polysim.similarity(*zip(*glossary, strict=True), model=model).min() > 0.5


def test_adapting_starts_from_the_same_vectors(pairs_model, tmp_path):
    pairs_model.save(tmp_path)
    held_out = translations("en", "ja", held_out=True)
    adapted = polysim.train(held_out, "pairs", init=tmp_path, alpha=1e-9, min_count=1, epochs=1)
    assert len(adapted.lexicon) > len(pairs_model.lexicon)
    texts = [text for pair in held_out for text in pair]
    assert_allclose(adapted.encode(texts), pairs_model.encode(texts), atol=1e-4)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([("a", "b")], {}, "at least two"),
        (CORPORA / "en.txt", {}, "--teacher"),
        ([("a", "b"), ("c", None)], {}, "string or a list"),
        ([("!", "?"), (".", ",")], {}, "no tokens"),
        ([("a", "b"), ("c", "d")], {"teacher": "bert"}, "hf:NAME"),
        ([("a", "b"), ("c", "d")], {"init": "builtin", "vector_size": 8}, "vector_size of"),
        ([("a", "b"), ("c", "d")], {"precision": "int4", "vector_size": 7}, "even"),
    ],
)
def test_mistakes(corpus, options, message):
    with pytest.raises(PolysimError, match=message):
        polysim.train(corpus, "pairs", **options)
