import numpy as np
import pytest
from gensim.models.fasttext import ft_hash_bytes, ft_ngram_hashes
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import CORPORA, lines
from polysim.models.word.subwords import Ngrams

WORDS = ["odyssey", "a", "", "北海道", "札幌", "日本", "한국", "𠮷野家", "naïve", "x<y>", "학교에서는"]


@pytest.fixture(scope="module")
def korean():
    return polysim.train(CORPORA / "ko.txt", workers=1)


@pytest.mark.parametrize(("min_n", "max_n"), [(3, 6), (1, 2), (5, 5), (2, 30)])
def test_buckets_are_fasttexts(min_n, max_n):
    keys = Ngrams(min_n, max_n, 2_000_000).keys(WORDS)
    for row, word in enumerate(WORDS):
        assert sorted(keys[row]) == sorted(ft_ngram_hashes(word, min_n, max_n, 2_000_000))


@pytest.mark.parametrize(
    ("word", "ngrams"),
    [
        ("cat", "<ca <cat <cat> cat cat> at>"),
        ("図書館", "<図 図 図書 書 書館 館 館>"),
        ("食べた", "<食 <食べ 食 食べ べた べた> た>"),
        ("개가", "<개 <개ᄀ <개가 <개가> 개ᄀ 개가 개가> ᅢ가 ᅢ가> 가>"),
    ],
)
def test_kanji_are_cut_short_and_hangul_into_jamo(word, ngrams):
    expected = [ft_hash_bytes(polysim.to_jamo(ngram).encode()) for ngram in ngrams.split()]
    assert Ngrams(3, 6).keys([word])[0].tolist() == expected


def test_subwords_are_the_default_for_korean_and_japanese_only(korean, english_model):
    assert korean.options["subwords"]
    assert polysim.train(lines("en") + lines("ja"), epochs=1).options["subwords"]
    assert not english_model.options["subwords"]
    assert not polysim.train(lines("en") + lines("ja")[:5], epochs=1).options["subwords"]


@pytest.mark.parametrize("stem", ["학교", "고양이", "병원"])
def test_an_unseen_form_is_near_its_stem(korean, stem):
    form = stem + "에서는요"
    assert form not in korean.words
    assert any(stem in word for word, _ in korean.words.most_similar(form, topn=3))
    assert 0 < korean.coverage([form])[0] < 1


def test_an_unseen_compound_is_near_its_kanji():
    words = polysim.train(CORPORA / "ja.txt", workers=1).words
    assert "黒猫達" not in words
    assert any("猫" in word for word, _ in words.most_similar("黒猫達", topn=3))


def test_a_word_with_nothing_known_has_no_vector(korean):
    with pytest.raises(polysim.UnknownWordError):
        korean.words["ωμέγα"]
    assert not korean.encode(["ωμέγα"]).any()
    texts = ["학교에서는요 ωμέγα", *lines("ko")[:9]]
    assert_array_equal(korean.encode(texts), np.vstack([korean.encode([text]) for text in texts]))


def test_without_subwords_a_korean_token_counts_as_its_stem():
    model = polysim.train([["학교", "물", "친구"]] * 9, subwords=False, pooling="mean", epochs=1)
    assert_allclose(model.encode(["학교에서는", "물을"]), model.words[["학교", "물"]])
    assert model.coverage(["학교에서", "물리학자"]).tolist() == [1, 0]


def test_aligning_turns_the_subwords_too(korean, english_model):
    with pytest.warns(polysim.PolysimWarning, match="near chance"):  # any turn will do
        aligned = polysim.align([english_model, korean], list(zip(english_model.words, korean.words, strict=False)))
    assert any("고양이" in word for word, _ in aligned.space("ko").words.most_similar("고양이에서는요", topn=3))
    assert_array_equal(aligned.words["고양이에서는요"], aligned.space("ko").words["고양이에서는요"])
