"""A sentence-transformers or BERT-family model, as a polysim model."""

import copy
import threading
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from polysim._utils.cores import limited_threads
from polysim._utils.types import Floats
from polysim._utils.unicode import normalize_all
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, excerpt, notify
from polysim.languages import SCRIPTS, Script
from polysim.models.base import Model
from polysim.models.transformer.loading import PREFIX, load_network
from polysim.models.transformer.prompts import NO_PROMPTS_GIVEN, Prompts, default_prompts
from polysim.models.transformer.tokens import Part, TransformerTokens, group_into_words
from polysim.persistence import Saved
from polysim.tokenization.factory import get_tokenizer
from polysim.tokenization.inputs import as_many, list_texts
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

__all__ = ["PREFIX", "TransformerModel"]

_CPU_BATCH_TOKENS = 1024  # small batches stay in a CPU's cache
_LARGE_BATCH_TOKENS = 16_384


class TransformerModel(Model):
    """A model that sentence-transformers runs. Any number of threads may share one, and take turns by the batch.

    Args:
        name: A model on the Hugging Face Hub, or a folder. A plain BERT model gets mean pooling.
        device: Where it runs: "auto", "cpu", "cuda", "cuda:N" or "mps".
        offline: Whether to look only in the local cache.
        prompts: What `encode_query` and `encode_document` put before each text, in place of the model's own.

    Attributes:
        prompts: The prompts in use, or None if queries and documents are encoded like any other text.
        given_prompts: The prompts as the user gave them, with None where the model's own is used.
    """

    kind: ClassVar[str] = "transformer"

    def __init__(
        self, name: str, device: str = "auto", *, offline: bool = False, prompts: Prompts = NO_PROMPTS_GIVEN
    ) -> None:
        prompts.check()
        self.name = name
        self._network = load_network(name, device, offline)
        # Each call to a Hugging Face tokenizer changes its settings for padding and truncation.
        self._lock = threading.RLock()
        modules = {task: _input_module(self._network, task) for task in (None, "query", "document")}
        tokens_of_module = {module: TransformerTokens(module) for module in set(modules.values())}
        self._tokens = {task: tokens_of_module[module] for task, module in modules.items()}
        self._default_prompt: str = self._network.prompts.get(self._network.default_prompt_name) or ""
        self.given_prompts = prompts
        self.prompts: Prompts | None = prompts.filled_from(default_prompts(name, self._network.prompts))

    def __repr__(self) -> str:
        return f"<TransformerModel {self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}  # a lock cannot be pickled

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def __copy__(self) -> Self:
        """A shallow copy shares the network, so it must share the lock too."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def with_prompts(self, prompts: Prompts | None) -> Self:
        """Return a model that shares this one's network but has other prompts. This model stays as it is.

        Args:
            prompts: The prompts to change, or None to encode queries and documents like any other text.
        """
        other = copy.copy(self)
        if prompts is not None:
            prompts.check()
            prompts = prompts.filled_from(self.prompts or default_prompts(self.name, self._network.prompts))
        other.prompts = prompts
        return other

    def encode(self, texts: Iterable[Text]) -> Floats:
        """Compute a vector for each text. One that is too long is averaged over parts, and an unknown one is zero."""
        return self._encode(texts, None, self._default_prompt)

    def encode_query(self, texts: Iterable[Text]) -> Floats:
        if self.prompts is None:
            return self.encode(texts)
        return self._encode(texts, "query", self.prompts.query or "")

    def encode_document(self, texts: Iterable[Text]) -> Floats:
        if self.prompts is None:
            return self.encode(texts)
        return self._encode(texts, "document", self.prompts.document or "")

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        """Break a text's vector into words. The vectors of the prompt and special tokens are shared out among them."""
        tokens, prompt = self._tokens[None], self._default_prompt
        words, vectors = [], []
        with self._lock:
            (parts,) = tokens.cut(_as_strings([text]), tokens.room_after(prompt, None))
        for part in parts:
            with self._lock:
                token_vectors, spans = self._token_vectors(part.text), tokens.spans(prompt + part.text)
            if len(spans) != len(token_vectors):
                raise PolysimError(
                    f"{self.name} wraps texts in a template, so it cannot explain a score. Leave out --explain."
                )
            spans = [(max(0, start - len(prompt)), max(0, end - len(prompt))) for start, end in spans]
            groups = group_into_words(part.text, spans)
            sums = [token_vectors[group].sum(axis=0) for group in groups]
            rest = token_vectors.sum(axis=0) - sum(sums)
            words += [part.text[spans[group[0]][0] : spans[group[-1]][1]].strip() for group in groups]
            vectors += [part.length * (word + rest / len(groups)) for word in sums]
        rows = np.array(vectors, np.float32).reshape(len(words), self._network.get_embedding_dimension())
        return words, rows / max(1, sum(part.length for part in parts))

    def coverage(self, texts: Iterable[Text]) -> Floats:
        listed, tokens = _as_strings(texts), self._tokens[None]
        with self._lock:
            return np.array([1 - ids.count(tokens.unknown_id) / len(ids) if ids else 0.0 for ids in tokens.ids(listed)])

    def shares_space(self, a: Script, b: Script) -> bool:
        """Guess this from the vocabulary: a model that was trained on a language has whole pieces for it."""
        samples = [SCRIPTS[script].sample_phrase for script in (a, b)]
        short = all(len(self._tokenize(sample)) <= len(sample) for sample in samples)
        return a == b or bool(short and self.coverage(samples).min() == 1)

    def fitted_tokenizer(self) -> Tokenizer:
        return get_tokenizer(self._tokenize, casefold=False)

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        raise ValueError("a transformer is never saved by polysim")

    def to_saved(self) -> Saved:
        raise PolysimError(f"A transformer stays in its own library's cache. Load it again as {PREFIX}{self.name}.")

    def _tokenize(self, text: str) -> list[str]:
        with self._lock:
            return self._tokens[None].tokenize(text)

    def _encode(self, texts: Iterable[Text], task: str | None, prompt: str) -> Floats:
        listed, tokens = _as_strings(texts), self._tokens[task]
        with self._lock:
            room = tokens.room_after(prompt, task)
            parts_of_texts = tokens.cut(listed, room)
        was_cut = [text for text, parts in zip(listed, parts_of_texts, strict=True) if len(parts) > 1]
        if was_cut:
            notify(
                f"This model reads {room} tokens at a time, so texts such as {excerpt(max(was_cut, key=len))} were "
                "averaged over parts."
            )
        is_small = self._network.device.type == "cpu" and not tokens.is_static
        batch_tokens = _CPU_BATCH_TOKENS if is_small else _LARGE_BATCH_TOKENS

        # Parts of similar length go together, so that a batch needs little padding. Each gains two special tokens.
        queue = [(row, part) for row, parts in enumerate(parts_of_texts) for part in parts]
        queue.sort(key=lambda item: -item[1].length)
        totals = [sum(part.length for part in parts) for parts in parts_of_texts]
        vectors = np.zeros((len(listed), self._network.get_embedding_dimension()), np.float32)
        start = 0
        while start < len(queue):
            batch = queue[start : start + max(4, batch_tokens // (queue[start][1].length + 2))]
            encoded = self._run([part for _, part in batch], task, prompt)
            weights = np.array([part.length / totals[row] for row, part in batch])
            np.add.at(vectors, [row for row, _ in batch], encoded * weights[:, None])
            start += len(batch)
        return vectors

    @limited_threads()
    def _run(self, parts: list[Part], task: str | None, prompt: str) -> Floats:
        """Encode one batch with the network."""
        network = self._network
        encode = {None: network.encode, "query": network.encode_query, "document": network.encode_document}[task]
        with self._lock:
            vectors: Floats = encode(
                [part.text for part in parts], prompt=prompt, batch_size=len(parts), show_progress_bar=False
            )
        if not np.isfinite(vectors).all():
            raise PolysimError(
                f"{PREFIX}{self.name} gave a vector that is not finite, so its weights are damaged or overflow. "
                "Download it again, or choose another model."
            )
        return vectors

    @limited_threads()
    def _token_vectors(self, text: str) -> Floats:
        """A row for each token that the network is given, scaled so that the rows add up to the text's vector."""
        tokens, prompt = self._tokens[None], self._default_prompt
        if tokens.is_static:
            whole = self._network.encode(text, show_progress_bar=False)
            table = _input_module(self._network, None).embedding.weight
            rows = table[tokens.ids([prompt + text])[0]].detach().float().cpu().numpy()
        else:
            output = self._network.encode(text, output_value=None, show_progress_bar=False)
            whole = output["sentence_embedding"].float().cpu().numpy()
            rows = output["token_embeddings"][output["attention_mask"].bool()].float().cpu().numpy()
            if not all(getattr(module, "include_prompt", True) for module in self._network.modules()):
                rows[: int(output.get("prompt_length", 0))] = 0
        total = rows.sum(axis=0)
        if total.shape != whole.shape or total @ whole < 0.999 * np.linalg.norm(total) * np.linalg.norm(whole):
            raise PolysimError(
                f"{self.name} does not average its tokens, so it cannot explain a score. Leave out --explain."
            )
        return rows * (np.linalg.norm(whole) / (np.linalg.norm(total) or 1))  # type: ignore[no-any-return]


def _input_module(network: Any, task: str | None) -> Any:
    """The module that tokenizes texts for `task`. A router has one for queries and another for documents."""
    first = network[0]
    routes = getattr(first, "sub_modules", None)
    if routes is None:
        return first
    route = next(name for name in (task, first.default_route, *routes) if name in routes)
    return routes[route][0]


def _as_strings(texts: Iterable[Text]) -> list[str]:
    """Normalise texts, joining any token list with spaces, since a transformer has its own tokenizer."""
    joined: Iterable[Any] = (" ".join(text) if isinstance(text, list | tuple) else text for text in as_many(texts))
    return normalize_all(list_texts(joined))
