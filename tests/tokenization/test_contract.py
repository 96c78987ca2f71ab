"""Every shipped tokenizer keeps the contract, and the contract catches those that do not."""

import threading
import time

import pytest

import polysim
from conftest import SMALL_TRANSFORMER
from polysim.tokenization import registry

WHOLE = ["icu", "kiwi", "ngram", "phrases", "pieces", "polyglot", "sudachi", "whitespace", f"hf:{SMALL_TRANSFORMER}"]
WHOLE += ["mixed", "mixed:ja=sudachi,ko=kiwi"]
FILTERING = ["kiwi:lemmas=true,pos=content", "sudachi:lemmas=true,pos=content"]
CHECKS = [name for name in dir(polysim.TokenizerContract) if name.startswith("test_")]


def run(check, tokenizer, keeps_letters=True):
    contract = type("Contract", (polysim.TokenizerContract,), {"tokenizer": tokenizer, "keeps_letters": keeps_letters})
    getattr(contract(), check)()


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("tokenizer", WHOLE + FILTERING)
def test_shipped_tokenizers(tokenizer, check):
    run(check, tokenizer, tokenizer in WHOLE)


@pytest.mark.usefixtures("fresh_registry")
def test_none_is_left_out():
    shipped = {one.name for one in registry.installed().registrations() if one.package == "polysim"}
    assert shipped == {spec.partition(":")[0] for spec in WHOLE}


class Plugin:
    def __init__(self, split=str.split, **attributes):
        vars(self).update(attributes, split=split)

    def __call__(self, text):
        return self.split(text)


class SharesItsText:
    def __call__(self, text):
        self.text = text
        time.sleep(0.001)
        return self.text.split()


@pytest.mark.parametrize(
    ("check", "plugin"),
    [
        ("test_a_batch_equals_its_texts_one_by_one", None),
        ("test_words_give_tokens_and_blanks_give_none", Plugin(lambda text: ["<s>", *text.split()])),
        ("test_no_letter_is_lost", Plugin(lambda text: text.partition("\0")[0].split())),
        ("test_the_end_of_a_long_text_counts", Plugin(lambda text: text.split()[:512])),
        ("test_equivalent_spellings_are_equal", Plugin(list, sees="raw")),
        ("test_splits_on_whitespace_is_true_if_claimed", Plugin(lambda text: [text], splits_on_whitespace=True)),
        ("test_threads_agree", SharesItsText()),
        ("test_a_used_tokenizer_can_go_to_another_process", Plugin(lock=threading.Lock())),
        ("test_a_saved_model_gets_it_back", Plugin(state={1, 2})),
    ],
)
def test_a_faulty_tokenizer_fails(check, plugin):
    plugin = plugin or Plugin(batch=lambda texts: [text.split() for text in sorted(texts)])
    with pytest.raises((AssertionError, TypeError, polysim.PolysimError)):
        run(check, plugin)
