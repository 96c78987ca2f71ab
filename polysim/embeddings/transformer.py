"""A sentence-transformers or BERT-family model, as a polysim model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt, notify
from polysim.metrics import Rows
from polysim.model import Model
from polysim.ragged import Floats
from polysim.store import Saved
from polysim.text import Script, main_script, normalize_all
from polysim.tokenization.building import get_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike, check_many, list_texts

PREFIX = "hf:"

_BATCH_TOKENS = {"cpu": 1024}  # small batches stay in a CPU's cache
_GPU_BATCH_TOKENS = 16_384
_SCRIPT_SAMPLES: dict[Script, str] = {"other": "library", "japanese": "図書館で読む", "hangul": "도서관에서 읽다"}


class TransformerModel(Model):
    """`name` is a model on the Hugging Face Hub or a folder. A plain BERT model gets mean pooling."""

    kind: ClassVar[str] = "transformer"

    def __init__(self, name: str, device: str = "auto", *, offline: bool = False) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise PolysimError(
                f"{PREFIX} models need an extra ({error}). In your checkout of polysim, run: "
                'pip install ".[transformers]"'
            ) from error
        from polysim.devices import choose_device

        self.name = name
        if not name:
            raise PolysimError(f"Put a model's name after {PREFIX}, as in {PREFIX}sentence-transformers/LaBSE.")
        chosen = choose_device(device)
        try:
            with _quietly():
                self._network = SentenceTransformer(name, device=str(chosen), local_files_only=offline)
        except Exception as error:  # the hub and its libraries raise many kinds
            cause = str(error).strip().partition("\n")[0]
            raise PolysimError(
                f"Could not load {PREFIX}{name} ({cause}). Check the name and the network, or give a folder."
            ) from error
        self._pieces = self._network.tokenizer
        self._longest = int(self._network.max_seq_length or 512) - self._pieces.num_special_tokens_to_add()
        self._batch_tokens = _BATCH_TOKENS.get(chosen.type, _GPU_BATCH_TOKENS)

    def __repr__(self) -> str:
        return f"<TransformerModel {self.name}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        """A text longer than the model reads is averaged over parts. One with no known token is zero."""
        listed = _as_strings(texts)
        parts = [(row, *part) for row, text_parts in enumerate(self._cut(listed)) for part in text_parts]
        if len(parts) > len({row for row, _, _ in parts}):
            longest = max(listed, key=len)
            notify(
                f"This model reads {self._longest} tokens at a time, so texts such as {excerpt(longest)} were "
                "averaged over parts."
            )
        parts.sort(key=lambda part: -part[2])
        totals = np.bincount([row for row, _, _ in parts], [length for _, _, length in parts], len(listed))
        vectors = np.zeros((len(listed), self._network.get_embedding_dimension()), np.float32)
        start = 0
        while start < len(parts):
            rows, batch, lengths = zip(
                *parts[start : start + max(4, self._batch_tokens // (parts[start][2] + 2))], strict=True
            )
            encoded = self._network.encode(list(batch), batch_size=len(batch), show_progress_bar=False)
            np.add.at(vectors, list(rows), encoded * (lengths / totals[list(rows)])[:, None])
            start += len(batch)
        return vectors

    def word_parts(self, text: str) -> tuple[list[str], Rows]:
        """Pieces are joined into words. The model's own start and end marks are shared out among them."""
        words, vectors = [], []
        for part, _ in self._cut(_as_strings([text]))[0]:
            pieces = self._network.encode(part, output_value="token_embeddings", show_progress_bar=False)
            pieces, whole = pieces.float().cpu().numpy(), self._network.encode(part, show_progress_bar=False)
            total = pieces.sum(axis=0)
            if total.shape != whole.shape or total @ whole < 0.999 * np.linalg.norm(total) * np.linalg.norm(whole):
                raise PolysimError(
                    f"{self.name} does not average its tokens, so it cannot explain a score. Leave out --explain."
                )
            spans = self._pieces(part, return_offsets_mapping=True)["offset_mapping"]
            groups = _group_into_words(part, spans)
            marks = total - sum(pieces[group].sum(axis=0) for group in groups)
            words += [part[spans[group[0]][0] : spans[group[-1]][1]].strip() for group in groups]
            vectors += [pieces[group].sum(axis=0) + marks / len(groups) for group in groups]
        return words, np.array(vectors, np.float32).reshape(len(words), self._network.get_embedding_dimension())

    def coverage(self, texts: Iterable[Text]) -> Floats:
        rows = self._tokenize(_as_strings(texts))["input_ids"]
        return np.array([1 - ids.count(self._pieces.unk_token_id) / len(ids) if ids else 0.0 for ids in rows])

    def shares_space(self, a: Script, b: Script) -> bool:
        """A guess from the vocabulary: a model that was trained on a language has whole pieces for it."""
        samples = [_SCRIPT_SAMPLES[script] for script in (a, b)]
        short = all(len(self._pieces.tokenize(sample)) <= len(sample) for sample in samples)
        return a == b or bool(short and self.coverage(samples).min() == 1)

    def fitted_tokenizer(self) -> Tokenizer:
        return get_tokenizer(self._pieces.tokenize, casefold=False)

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        raise ValueError("a transformer is never saved by polysim")

    def to_saved(self) -> Saved:
        raise PolysimError(f"A transformer stays in its own library's cache. Load it again as {PREFIX}{self.name}.")

    def _tokenize(self, texts: list[str]) -> Any:
        if not texts:
            return {"input_ids": [], "offset_mapping": []}
        return self._pieces(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)

    def _cut(self, texts: list[str]) -> list[list[tuple[str, int]]]:
        """Each text as parts that the model can read whole, with their lengths in tokens."""
        cut = []
        pieces = self._tokenize(texts)
        for text, ids, spans in zip(texts, pieces["input_ids"], pieces["offset_mapping"], strict=True):
            if len(spans) <= self._longest:
                cut.append([(text, len(spans))] if set(ids) - {self._pieces.unk_token_id} else [])
                continue
            count = -(-len(spans) // int(0.9 * self._longest))  # a part may split into a few more tokens alone
            edges = [0, *(spans[len(spans) * part // count][0] for part in range(1, count)), len(text)]
            cut.append([(text[start:end], len(spans) // count) for start, end in pairwise(edges)])
        return cut


def _as_strings(texts: Iterable[Text]) -> list[str]:
    check_many(texts)
    joined: Iterable[Any] = (" ".join(text) if isinstance(text, list | tuple) else text for text in texts)
    return normalize_all(list_texts(joined))


def _group_into_words(text: str, spans: list[tuple[int, int]]) -> list[list[int]]:
    """The pieces of each word. Japanese has no spaces, so there each piece is a word."""
    groups: list[list[int]] = []
    for piece, (start, end) in enumerate(spans):
        if not text[start:end].strip():
            continue
        joint = text[start - 1 : start + 1] if start else ""
        if groups and joint.isalnum() and main_script(joint) != "japanese":
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return groups


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the loader's own progress bar and report, which would bury the result."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
