"""A tokenizer made of others, one for each script. It is in the core because it saves and restores them."""

from itertools import chain
from typing import Any

from polysim.errors import PolysimError, check_choice
from polysim.languages import SCRIPTS, Script, script_runs
from polysim.persistence import Saved
from polysim.tokenization.factory import build, get_tokenizer
from polysim.tokenization.hooks import Register, hookimpl
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Steps, Tokenizer, TokenizerLike

# The Tokenizer around `Mixed` takes these steps, so its parts must not take them again.
_NO_STEPS: dict[str, Any] = {"normalize": False, "casefold": False, "drop_punctuation": False}


class Mixed:
    """Another tokenizer for each script, as in mixed:ja=sudachi,ja.lemmas=true,ko=kiwi."""

    def __init__(
        self, ja: TokenizerLike = "icu", ko: TokenizerLike = "icu", other: TokenizerLike = "icu", **dotted: Any
    ) -> None:
        given = {"ja": ja, "ko": ko, "other": other}
        options: dict[str, dict[str, Any]] = {name: {} for name in given}
        for key, value in dotted.items():
            name, _, option = key.partition(".")
            check_choice("option of tokenizer 'mixed':", name, options)
            options[name][option] = value
        self._parts = {name: _part(given[name], options[name]) for name in given}
        self.saved_options: dict[str, Any] = {}  # the parts and their options are saved in `state`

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
        runs: dict[Script, list[str]] = {script: [] for script in SCRIPTS}
        for script, run in chain.from_iterable(stretches):
            runs[script].append(run)
        # Each part splits all its runs in one batch. A script without a part of its own goes to "other".
        tokens = {}
        for script, info in SCRIPTS.items():
            tokens[script] = iter(self._parts.get(info.code, self._parts["other"]).batch(runs[script]))
        return [list(chain.from_iterable(next(tokens[script]) for script, _ in text)) for text in stretches]


def _part(given: TokenizerLike, options: dict[str, Any]) -> Tokenizer:
    if isinstance(given, str):
        part = build(given, options, Steps(**_NO_STEPS))
    else:
        part = get_tokenizer(given, **_NO_STEPS, **options)
    if part.needs_fit:
        raise PolysimError(f"In mixed, {part.label!r} must be fitted first, with get_tokenizer(name).fit(texts).")
    return part


def _stretches(text: str) -> list[tuple[Script, str]]:
    """Cut a text where its script changes, but not at spaces, digits or marks, since an analyser needs the context."""
    found: list[tuple[Script, list[str]]] = []
    for script, run in script_runs(text):
        resumes_script = script != "other" and len(found) > 1 and found[-2][0] == script
        if resumes_script and found[-1][0] == "other" and not any(map(str.isalpha, found[-1][1][0])):
            _, between = found.pop()
            found[-1][1].extend([*between, run])
        else:
            found.append((script, [run]))
    return [(script, "".join(runs)) for script, runs in found]


@hookimpl
def polysim_register_tokenizers(register: Register) -> None:
    register("mixed", Mixed)
