"""A transformer's tokens: how many a text has, where each stands, and where to cut a text that has too many."""

import json
import math
import unicodedata
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

from polysim.errors import PolysimError, excerpt
from polysim.languages import main_script

Span: TypeAlias = tuple[int, int]

_USUAL_LENGTH = 512  # the limit in tokens that is assumed for a model that states none
_FILL = 0.9  # parts aim at this share of the limit, since one may split into more tokens when it stands alone
_LEAST_ROOM = 4  # a single character can take this many tokens
_LONGEST_WORD = 30  # a cut is moved back by up to this many characters to reach a space


class Part(NamedTuple):
    """A text, or a stretch of one, that the model can read whole."""

    text: str
    length: int  # in tokens


class TransformerTokens:
    """The tokenizer of one input module of sentence-transformers. It is not safe to share between threads."""

    def __init__(self, module: Any) -> None:
        import tokenizers
        from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

        tokenizer = getattr(module, "tokenizer", None)
        self.is_static = isinstance(tokenizer, tokenizers.Tokenizer)
        if isinstance(tokenizer, tokenizers.Tokenizer):
            tokenizer.no_truncation()  # a static model can average any number of tokens
            self._tokenizer: Any = PreTrainedTokenizerFast(tokenizer_object=tokenizer)
            self.unknown_id: Any = _find_unknown_id(tokenizer)
        elif isinstance(tokenizer, PreTrainedTokenizerBase):
            self._tokenizer, self.unknown_id = tokenizer, tokenizer.unk_token_id
            if tokenizer.pad_token is None:  # as in GPT-2; padding is masked, so any token will do
                tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
        else:
            raise PolysimError(
                f"This model starts with a {type(module).__name__} module, which has no Hugging Face tokenizer. "
                "Choose a transformer or a static embedding model."
            )
        if len(self._tokenizer) <= len(set(self._tokenizer.all_special_ids)):
            raise PolysimError("This model's tokenizer has no vocabulary. Save the tokenizer in the model's folder.")
        self._has_offsets = bool(getattr(self._tokenizer, "is_fast", False))
        self._module = module

    def tokenize(self, text: str) -> list[str]:
        return list(self._tokenizer.tokenize(text))

    def ids(self, texts: list[str]) -> list[list[int]]:
        """Return the token ids of each text, without special tokens such as [CLS] and [SEP]."""
        return self._tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"] if texts else []

    def room_after(self, prompt: str, task: str | None) -> float:
        """How many tokens of a text the model reads after `prompt`: infinitely many if it is static.

        `task` is "query", "document" or None, since a model may have a limit for each.
        """
        length = getattr(self._module, f"{task}_length", None) or self._module.max_seq_length or _USUAL_LENGTH
        limit: float = length - self._tokenizer.num_special_tokens_to_add()
        if not prompt:
            return limit
        # The text's first word may take one more token when it follows the prompt than it does alone.
        room = limit - len(self.ids([prompt])[0]) - 1
        if room < _LEAST_ROOM:
            raise PolysimError(
                f"The prompt {excerpt(prompt)} leaves no room for a text, as this model reads {limit} tokens "
                "at a time. Shorten it."
            )
        return room

    def cut(self, texts: list[str], room: float) -> list[list[Part]]:
        """Cut each text into parts of at most `room` tokens. A text with no known token has no parts."""
        return [
            self._cut_to_fit(Part(text, len(ids)), room) if set(ids) - {self.unknown_id} else []
            for text, ids in zip(texts, self.ids(texts), strict=True)
        ]

    def spans(self, text: str) -> list[Span]:
        """Return the start and end in `text` of each token that the network is given. Special tokens' are empty."""
        if self._has_offsets:
            return self._offsets(text, special_tokens=not self.is_static)
        encoded = self._tokenizer(text, return_special_tokens_mask=True, verbose=False)
        tokens = self._tokenizer.convert_ids_to_tokens(encoded["input_ids"])
        spellings = [
            "" if is_special else self._spelling(token)
            for token, is_special in zip(tokens, encoded["special_tokens_mask"], strict=True)
        ]
        return _align(spellings, text)

    def _offsets(self, text: str, *, special_tokens: bool) -> list[Span]:
        encoded = self._tokenizer(text, add_special_tokens=special_tokens, return_offsets_mapping=True, verbose=False)
        return list(encoded["offset_mapping"])

    def _spelling(self, token: str) -> str:
        """Return the letters of a token, without the marks that show that it continues a word."""
        if token == self._tokenizer.unk_token:
            return "\N{REPLACEMENT CHARACTER}"
        return str(self._tokenizer.convert_tokens_to_string([token]).strip().removeprefix("##").removesuffix("@@"))

    def _cut_to_fit(self, whole: Part, room: float) -> list[Part]:
        if whole.length <= room or len(whole.text) == 1:
            return [whole]
        count = math.ceil(whole.length / max(1, int(_FILL * room)))
        edges = sorted({0, *self._cutting_points(whole.text, count), len(whole.text)})
        if len(edges) == 2:  # every point fell on the first character, which is several tokens long
            edges.insert(1, len(whole.text) // 2)
        texts = [whole.text[start:end] for start, end in pairwise(edges)]
        parts = []
        for text, ids in zip(texts, self.ids(texts), strict=True):
            if ids:
                parts += self._cut_to_fit(Part(text, len(ids)), room)
        return parts

    def _cutting_points(self, text: str, count: int) -> list[int]:
        """Find where to cut `text` into `count` parts with about as many tokens or, lacking offsets, characters."""
        if self._has_offsets:
            spans = self._offsets(text, special_tokens=False)
            return [spans[len(spans) * part // count][0] for part in range(1, count)]
        points = []
        for part in range(1, count):
            point = len(text) * part // count
            space = text.rfind(" ", max(1, point - _LONGEST_WORD), point + 1)
            points.append(point if space < 0 else space)
        return points


def group_into_words(text: str, spans: list[Span]) -> list[list[int]]:
    """Group the positions of tokens by the word that they spell. Japanese has no spaces, so there each is a word."""
    groups: list[list[int]] = []
    for token, (start, end) in enumerate(spans):
        if not text[start:end].strip():
            continue
        boundary = text[start - 1 : start + 1] if start else ""
        continues_word = boundary.isalnum() and main_script(boundary) != "japanese"
        # Tokens that are bytes of one character have overlapping spans.
        if groups and (continues_word or start < spans[groups[-1][-1]][1]):
            groups[-1].append(token)
        else:
            groups.append([token])
    return groups


def _find_unknown_id(tokenizer: Any) -> int | None:
    """Return the id of a static model's unknown token. A Unigram tokenizer shows it only in its JSON."""
    if hasattr(tokenizer.model, "unk_token"):
        return tokenizer.token_to_id(tokenizer.model.unk_token) if tokenizer.model.unk_token else None
    return json.loads(tokenizer.to_str())["model"].get("unk_id")  # type: ignore[no-any-return]


def _align(spellings: list[str], text: str) -> list[Span]:
    """Where each token stands in `text`, for a tokenizer that gives no offsets.

    The tokens' letters are matched with the text's. Letters that the tokenizer changed, and unknown tokens, share
    what lies between their matched neighbours.
    """
    places = [place for place, letter in enumerate(text) if not letter.isspace()]
    written = [_plain(text[place]) for place in places]
    spelled = [_plain(letter) for spelling in spellings for letter in spelling]
    # For each letter of the tokens, the letter of the text at which it starts.
    starts: list[int] = []
    opcodes = SequenceMatcher(None, spelled, written, autojunk=False).get_opcodes()
    for _, first, last, first_written, last_written in opcodes:
        stretch = range(first_written, last_written)
        word_starts = [at for at in stretch if at == first_written or places[at] > places[at - 1] + 1]
        if len(word_starts) == last - first:  # each unknown token stands for one word
            starts += word_starts
        else:
            starts += [first_written + len(stretch) * step // (last - first) for step in range(last - first)]
    starts.append(len(written))
    edges = [starts[edge] for edge in accumulate(map(len, spellings), initial=0)]
    return [(places[start], places[end - 1] + 1) if start < end else (0, 0) for start, end in pairwise(edges)]


def _plain(letter: str) -> str:
    """A letter without its case and accents, which tokenizers often remove."""
    return unicodedata.normalize("NFD", letter.lower())[0]
