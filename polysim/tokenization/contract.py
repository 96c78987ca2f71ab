"""What polysim expects of every tokenizer, as tests that a plugin's author inherits."""

import pickle
import tempfile
import unicodedata
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import ClassVar

from polysim import persistence
from polysim.errors import PolysimWarning
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.id_encoder import LARGE_BATCH
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_TEXTS = [
    "The ferry left at 9:15, so we took the next one.",
    "I 😀 love 😀 green tea",
    "駅前の図書館で本を読みました。",
    "𠮷野家で𩸽を食べた。",
    "猫 が 水 を 飲む",
    "학교에서 친구 3명을 만났습니다!",
    "물 과 불",
    "iPhoneを買った\u3000어제 Seoul에서",
]
_ODD_TEXTS = ["", " ", "\n", "!!!", "a\x7fb", "a\x00b", "one\r\ntwo"]
_ODD_TEXTS += ["東京\x85タワー", "東京\x00大阪", "좋아\ud83d 싫어"]
_LONG_TEXTS = ["猫が走る。" * 4000, "あ" * 20_000, "㍿" * 6000, "학교에 간다 " * 3000, "word " * 20_000]
_SPELLINGS = {"ｶﾞｲﾄﾞﾌﾞｯｸ": "ガイドブック", unicodedata.normalize("NFD", "학교에서"): "학교에서", "ＴＥＡ": "tea"}


class TokenizerContract:
    """The tests that every tokenizer should pass. Subclass it in a test file, set `tokenizer`, and run pytest.

    Attributes:
        tokenizer: The tokenizer to test, as `get_tokenizer` takes it.
        keeps_letters: Set it to False for a tokenizer that stems, lemmatises or filters.

    Example:
        >>> class TestMine(polysim.TokenizerContract):
        ...     tokenizer = "ngram:max_n=3"
        >>> TestMine().test_no_letter_is_lost()  # pytest would call each test
    """

    tokenizer: ClassVar[TokenizerLike]
    keeps_letters: ClassVar[bool] = True

    def test_a_batch_equals_its_texts_one_by_one(self) -> None:
        """Check that `batch` gives each text the tokens that a single call gives it.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_a_batch_equals_its_texts_one_by_one()
        """
        texts = (_TEXTS + _ODD_TEXTS) * 20  # a small batch does not use `spans`
        _expect(self._subject.batch(texts), list(map(self._subject, texts)), "A batch differs from single calls")
        _expect(self._subject.batch([]), [], "An empty batch has tokens")

    def test_words_give_tokens_and_blanks_give_none(self) -> None:
        """Check that ordinary sentences have tokens, and that blank texts have none.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_words_give_tokens_and_blanks_give_none()
        """
        assert any(self._subject.batch(_TEXTS)), "No ordinary sentence has tokens"
        _expect(self._subject.batch(["", " ", "\n"]), [[], [], []], "A blank text has tokens")

    def test_no_letter_is_lost(self) -> None:
        """Check that every letter and digit is in some token, even after an emoji or a control character.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_no_letter_is_lost()
        """
        for text, tokens in zip(_TEXTS + _ODD_TEXTS, self._subject.batch(_TEXTS + _ODD_TEXTS), strict=True):
            lost = _letters([self._subject._fold(text)]) - _letters(tokens)
            assert not (lost and self.keeps_letters), f"{text!r} became {tokens}, which lacks {sorted(lost)}"

    def test_the_end_of_a_long_text_counts(self) -> None:
        """Check that the end of a very long text is not cut off.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_the_end_of_a_long_text_counts()
        """
        for text in _LONG_TEXTS:
            endings = self._subject.batch([f"{text} tea 猫 사과", f"{text} rain 雨 기차"])
            assert endings[0] != endings[1], f"The end of a text of {len(text):,} characters was lost"

    def test_equivalent_spellings_are_equal(self) -> None:
        """Check that half-width kana, decomposed Hangul and full-width letters split as their usual forms do.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_equivalent_spellings_are_equal()
        """
        if not (self._subject.steps.normalize and self._subject.steps.casefold):
            return
        for unusual, usual in _SPELLINGS.items():
            _expect(self._subject(unusual), self._subject(usual), f"{unusual!r} differs from {usual!r}")

    def test_splits_on_whitespace_is_true_if_claimed(self) -> None:
        """Check that a plugin with `splits_on_whitespace` splits each word the same way when it stands alone.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_splits_on_whitespace_is_true_if_claimed()
        """
        if not self._subject.splits_on_whitespace:
            return
        for text in _TEXTS:
            apart = [token for tokens in self._subject.batch(text.split()) for token in tokens]
            _expect(apart, self._subject(text), "It claims splits_on_whitespace, but the parts alone differ")

    def test_threads_agree(self) -> None:
        """Check that calls from several threads at once give the same tokens as calls from one.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_threads_agree()
        """
        with ThreadPoolExecutor(8) as pool:
            _expect(list(pool.map(self._subject, _TEXTS * 40)), self._subject.batch(_TEXTS) * 40, "Threads disagree")
            # A large batch takes another path, through `spans`. Each is different, so that a mix-up shows.
            batches = [[text] * (LARGE_BATCH // len(text) + 1) for text in _TEXTS]
            expected = [[self._subject(batch[0])] * len(batch) for batch in batches]
            _expect(list(pool.map(self._subject.batch, batches)), expected, "Threads disagree on large batches")

    def test_a_used_tokenizer_can_go_to_another_process(self) -> None:
        """Check that the tokenizer can still be pickled after it has been used.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_a_used_tokenizer_can_go_to_another_process()
        """
        import cloudpickle

        tokens = self._subject.batch(_TEXTS)
        _expect(pickle.loads(cloudpickle.dumps(self._subject)).batch(_TEXTS), tokens, "A pickled copy differs")

    def test_a_saved_model_gets_it_back(self) -> None:
        """Check that the tokenizer gives the same tokens after it has been saved with a model and loaded.

        Example:
            >>> class TestMine(polysim.TokenizerContract):
            ...     tokenizer = "whitespace"
            >>> TestMine().test_a_saved_model_gets_it_back()
        """
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("error", PolysimWarning)
            persistence.save(folder, with_tokenizer(persistence.Saved("tokenizer"), self._subject))
            restored = restore_tokenizer(persistence.load(folder), None if self._subject.name else self._subject)
        _expect(restored.batch(_TEXTS), self._subject.batch(_TEXTS), "After saving and loading it differs")

    @cached_property
    def _subject(self) -> Tokenizer:
        made = get_tokenizer(type(self).tokenizer)
        return made.fit(_TEXTS * 2) if made.needs_fit else made


def _letters(texts: Iterable[str]) -> set[str]:
    return set(filter(str.isalnum, unicodedata.normalize("NFD", "".join(texts))))


def _expect(found: object, wanted: object, problem: str) -> None:
    assert found == wanted, f"{problem}: {found!r:.300} is not {wanted!r:.300}"
