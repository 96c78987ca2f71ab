"""A tokenizer made of others, one for each script. It is in the core because it saves and restores them."""

from typing import Any

from polysim.errors import PolysimError, check_choice
from polysim.languages import Script, script_runs
from polysim.persistence import Saved
from polysim.tokenization.factory import build, get_tokenizer
from polysim.tokenization.hooks import Register, hookimpl
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Steps, Tokenizer, TokenizerLike

_OPTION_OF: dict[Script, str] = {"japanese": "ja", "hangul": "ko", "other": "other"}
# The whole takes these steps, once.
_NO_STEPS: dict[str, Any] = {
    "normalize": False,
    "casefold": False,
    "drop_punctuation": False,
}


class Mixed:
    """Another tokenizer for each script, as in mixed:ja=sudachi,ja.lemmas=true,ko=kiwi."""

    def __init__(
        self, ja: TokenizerLike = "icu", ko: TokenizerLike = "icu", other: TokenizerLike = "icu", **dotted: Any
    ) -> None:
        options: dict[str, dict[str, Any]] = {name: {} for name in _OPTION_OF.values()}
        for key, value in dotted.items():
            name, _, option = key.partition(".")
            check_choice("option of tokenizer 'mixed':", name, options)
            options[name][option] = value
        self._parts = {name: _part(given, options[name]) for name, given in zip(options, (ja, ko, other), strict=True)}
        self.saved_options: dict[str, Any] = {}  # `state` has it all

    @property
    def splits_on_whitespace(self) -> bool:
        return all(part.splits_on_whitespace for part in self._parts.values())

    @property
    def state(self) -> dict[str, Any]:
        saved = {name: with_tokenizer(Saved(""), part) for name, part in self._parts.items()}
        return {name: [part.settings, part.strings] for name, part in saved.items()}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        self._parts = {name: restore_tokenizer(Saved("", *state[name])) for name in self._parts}

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[list[str]]:
        if self.splits_on_whitespace:
            # A large batch is tokenized word by word, so a stretch must not reach across a space in a small one.
            stretches = [[stretch for word in text.split() for stretch in _stretches(word)] for text in texts]
        else:
            stretches = list(map(_stretches, texts))
        tokens = {
            script: iter(self._parts[name].batch([run for own in stretches for its, run in own if its == script]))
            for script, name in _OPTION_OF.items()
        }
        return [[token for script, _ in own for token in next(tokens[script])] for own in stretches]


def _part(given: TokenizerLike, options: dict[str, Any]) -> Tokenizer:
    if isinstance(given, str):
        part = build(given, options, Steps(**_NO_STEPS))
    else:
        part = get_tokenizer(given, **_NO_STEPS, **options)
    if part.needs_fit:
        raise PolysimError(f"In mixed, {part.label!r} must be fitted first, with get_tokenizer(name).fit(texts).")
    return part


def _stretches(text: str) -> list[tuple[Script, str]]:
    """Runs of one script stay together across spaces, digits and marks, since an analyser needs the context."""
    found: list[tuple[Script, list[str]]] = []
    for script, run in script_runs(text):
        if len(found) > 1 and found[-2][0] == script != "other" == found[-1][0] and not _has_letters(found[-1][1][0]):
            between = found.pop()[1]
            found[-1][1].extend([*between, run])
        else:
            found.append((script, [run]))
    return [(script, "".join(runs)) for script, runs in found]


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


@hookimpl
def polysim_register_tokenizers(register: Register) -> None:
    register("mixed", Mixed)
