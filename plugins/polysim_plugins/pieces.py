"""Subword pieces, learnt from the user's corpus by byte-pair encoding."""

import json
from collections.abc import Iterable
from typing import Any

import polysim
from polysim_plugins._words import SURROGATE, split_by_script

_WORD_START = "▁"
_UNKNOWN = "<unknown piece>"  # has a space, so no text can contain it
# Symbols in place of the punctuation in C#, -5 and .5, which the filter would drop once it stands alone.
_SIGNS = str.maketrans("#-.", "♯−⋅")


class Pieces:
    """Subword pieces learnt from the corpus, and saved with the model."""

    splits_on_whitespace = True

    def __init__(self, vocab_size: int = 40_000, jamo: bool = True) -> None:
        if type(vocab_size) is not int or vocab_size < 1:
            raise polysim.PolysimError(f"pieces needs a vocab_size of at least 1, not {vocab_size!r}.")
        if not isinstance(jamo, bool):
            raise polysim.PolysimError(f"pieces' option jamo is true or false, not {jamo!r}.")
        self._vocab_size, self._jamo = vocab_size, jamo
        self._state: dict[str, list[str]] | None = None
        self._encoder: Any = None

    @property
    def state(self) -> dict[str, list[str]] | None:
        return self._state

    @state.setter
    def state(self, state: dict[str, list[str]]) -> None:
        from tokenizers import Tokenizer, models, pre_tokenizers

        numbers = {piece: number for number, piece in enumerate(state["pieces"])}
        merges = [tuple(merge.split(" ")) for merge in state["merges"]]
        if not all(len(merge) == 2 and {*merge, "".join(merge)} <= numbers.keys() for merge in merges):
            raise ValueError("a merge names a piece that is not in the vocabulary")
        self._encoder = Tokenizer(models.BPE(numbers, merges, unk_token=_UNKNOWN))
        self._encoder.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        self._state = state

    def fit(self, texts: Iterable[str]) -> None:
        from tokenizers import Tokenizer, models, pre_tokenizers, trainers

        learner = Tokenizer(models.BPE())
        learner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        trainer = trainers.BpeTrainer(
            vocab_size=self._vocab_size, min_frequency=2, special_tokens=[_UNKNOWN], show_progress=False
        )
        learner.train_from_iterator(map(self._mark_words, texts), trainer)
        learnt = json.loads(learner.to_str())["model"]
        self.state = {
            "pieces": sorted(learnt["vocab"], key=learnt["vocab"].get),
            "merges": [" ".join(merge) for merge in learnt["merges"]],
        }

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[list[str]]:
        if self._state is None:
            raise polysim.PolysimError(
                "The pieces tokenizer has no vocabulary until it has seen a corpus. Train a model with it and "
                'use that model, or call polysim.get_tokenizer("pieces").fit(texts).'
            )
        marked = list(map(self._mark_words, texts))
        piece_of = self._state["pieces"].__getitem__
        rows = [list(map(piece_of, encoding.ids)) for encoding in self._encoder.encode_batch_fast(marked)]
        return [
            self._spell_out(text) if _UNKNOWN in row else [piece for piece in row if piece != _WORD_START]
            for text, row in zip(marked, rows, strict=True)
        ]

    def _spell_out(self, marked: str) -> list[str]:
        """Return the pieces of a text with characters that the corpus never had, each of which becomes a token."""
        pieces = (marked[start:end] for start, end in self._encoder.encode(marked).offsets)
        return [piece for piece in pieces if piece != _WORD_START]

    def _mark_words(self, text: str) -> str:
        """Put spaces between the words of a text, and a mark at the start of each."""
        # Japanese has no spaces, so a mark would only set apart the first word of a sentence.
        marked = " ".join(
            run if japanese or polysim.is_punctuation(run) else _WORD_START + run.translate(_SIGNS)
            for run, japanese, _ in split_by_script(SURROGATE.sub("\ufffd", text))
        )
        return polysim.to_jamo(marked) if self._jamo else marked


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("pieces", Pieces)
