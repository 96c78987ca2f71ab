"""Records a tokenizer with its model, and checks on loading that it still splits texts the same way."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from polysim.errors import PolysimError, notify
from polysim.persistence import Saved
from polysim.persistence.json_values import check_names, get, get_list
from polysim.tokenization import registry
from polysim.tokenization.factory import build, get_tokenizer
from polysim.tokenization.tokenizer import STEP_NAMES, Steps, Tokenizer, TokenizerLike

# Their tokens are saved with a model, so that loading can tell whether the tokenizer has changed.
_PROBES = (
    "She didn't pay $3.50, so we sent C# e-mails to a@b.org: 😀",
    "𠮷田さんは図書館で、ｺｰﾋｰを２杯飲みました。",
    "나는 학교에서 친구 3명을 만났습니다!",
)


@dataclass
class MissingTokenizer:
    """Stands in for a plugin that is gone, so that word vectors and token lists still work."""

    problem: str
    record: dict[str, Any]
    state: object

    def __call__(self, text: str) -> list[str]:
        raise PolysimError(self.problem)


def with_tokenizer(saved: Saved, tokenizer: Tokenizer) -> Saved:
    """Add a tokenizer's record and state to what is being saved, and return that."""
    saved.strings["tokenizer_state"] = getattr(tokenizer.plugin, "state", None)
    if isinstance(tokenizer.plugin, MissingTokenizer):
        saved.settings["tokenizer"] = tokenizer.plugin.record
        return saved
    claims = [claim for claim in registry.installed().registrations() if claim.name == tokenizer.name]
    saved.settings["tokenizer"] = {
        "name": tokenizer.name,
        "package": claims[0].package if claims else None,
        "version": tokenizer.version,
        "options": tokenizer.options,
        "steps": asdict(tokenizer.steps),
        "probes": {text: _probe(tokenizer, text) for text in _PROBES},
    }
    return saved


def restore_tokenizer(saved: Saved, replacement: TokenizerLike | None = None) -> Tokenizer:
    """Rebuild the saved tokenizer, or take the user's `replacement`. If its plugin is gone, warn and use a stand-in."""
    record, state = _checked_record(saved), get(saved.strings, "tokenizer_state")
    steps = Steps(**record["steps"])
    replacement = None if replacement == record["name"] else replacement
    if replacement is None:
        try:
            if record["name"] is None:
                raise PolysimError("It was a function without a registered name.")
            tokenizer = build(record["name"], record["options"], steps)
        except PolysimError as error:
            problem = _explain_absence(record, error)
            notify(f"{problem} Word vectors and token lists work without it.")
            return Tokenizer(MissingTokenizer(problem, record, state), record["name"], record["options"], steps)
    elif isinstance(replacement, Tokenizer | str):
        tokenizer = get_tokenizer(replacement)
    else:
        tokenizer = replace(get_tokenizer(replacement), steps=steps)
    # `hasattr` would read the state, which may make the plugin open a file or download one. `dir` does not.
    if (replacement is None and "state" in dir(tokenizer.plugin)) or (state is not None and tokenizer.needs_fit):
        _restore_state(tokenizer, state)
    _compare(tokenizer, record)
    return tokenizer


def _checked_record(saved: Saved) -> dict[str, Any]:
    """Return the saved record of a tokenizer, after checking the type of each field."""
    record: dict[str, Any] = get(saved.settings, "tokenizer", dict)
    for name in ("name", "package", "version"):
        get(record, name, str, type(None))
    for name in ("options", "steps", "probes"):
        get(record, name, dict)
    steps = {"fold_spellings": False} | record["steps"]  # 0.1.0 did not have this step
    check_names(steps, STEP_NAMES)
    for name in steps:
        if name == "stop_words":
            get_list(steps, name, str)
        else:
            get(steps, name, bool)
    return record


def _restore_state(tokenizer: Tokenizer, state: object) -> None:
    try:
        tokenizer.plugin.state = state  # type: ignore[attr-defined]
    except (PolysimError, MemoryError):
        raise
    except Exception as error:
        # Only the plugin knows what its state should be, so from here a bad state and a bad plugin look alike.
        raise PolysimError(
            f"The tokenizer {tokenizer.label!r} could not take its saved state ({type(error).__name__}: {error}). "
            "If the folder is damaged, copy it again. Otherwise the tokenizer has changed or has a fault."
        ) from error


def _probe(tokenizer: Tokenizer, text: str) -> list[str] | None:
    try:
        # The probes are about the plugin, and compiling the folding rules of every script would slow each load.
        return get_tokenizer(tokenizer, fold_spellings=False)(text)
    except PolysimError:  # a tokenizer for one format may refuse ordinary sentences
        return None


def _explain_absence(record: dict[str, Any], error: PolysimError) -> str:
    name, package = record["name"], record["package"]
    remedies = ["pass it with polysim.load(path, tokenizer=...)"]
    if name and not package:
        remedies.insert(0, f"call polysim.register_tokenizer({name!r}, function) before loading")
    elif package and package != "polysim":
        remedies.insert(0, f"install {package} (`pip install` its folder or git URL)")
    return f"This model's tokenizer is not available. {error} To mend it, {', or '.join(remedies)}."


def _compare(tokenizer: Tokenizer, record: dict[str, Any]) -> None:
    """Warn if the tokenizer splits the probes otherwise than the saved one did, or has another version."""
    if tokenizer.steps.fold_spellings != (folded := record["steps"].get("fold_spellings", False)):
        notify(f"This model was trained with fold_spellings={folded}. Give its tokenizer that option too.")
    for text, then in record["probes"].items():
        # Only polysim's own probes are run, since one that a stranger wrote could be made to take all memory.
        if text in _PROBES and (now := _probe(tokenizer, text)) != then:
            notify(
                f"The tokenizer {tokenizer.label!r} splits {text!r} as {now}, but this model was trained "
                f"with {then}. Pass the original with polysim.load(path, tokenizer=...), or train again."
            )
            return
    if tokenizer.name == record["name"] and tokenizer.version != record["version"]:
        notify(
            f"This model was trained with version {record['version']} of the tokenizer {tokenizer.label!r}, "
            f"and this is {tokenizer.version}. A few texts may split differently."
        )
