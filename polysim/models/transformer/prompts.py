"""The prompts that a transformer expects before a query and before a document."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from polysim.errors import PolysimError

_DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")  # in the order that sentence-transformers tries them
_E5_NAME = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)


class Prompts(NamedTuple):
    """What is put before each query and each document in a search. None leaves the choice to the model."""

    query: str | None = None
    document: str | None = None

    def check(self) -> None:
        for role, prompt in self._asdict().items():
            if prompt is not None and not isinstance(prompt, str):
                raise PolysimError(f'{role}_prompt is a string such as "{role}: ", not {type(prompt).__name__}.')

    def filled_from(self, defaults: "Prompts") -> "Prompts":
        """Return these prompts, with `defaults` wherever one is None. An empty prompt is a choice, and stays."""
        return Prompts(
            defaults.query if self.query is None else self.query,
            defaults.document if self.document is None else self.document,
        )


NO_PROMPTS_GIVEN = Prompts()


def default_prompts(name: str, stored: Mapping[str, str]) -> Prompts:
    """Choose the query and document prompts from those `stored` in the configuration of the model called `name`.

    The E5 models store none, though they were trained with two and their model cards ask for them.
    """
    if not any(stored.values()) and _E5_NAME.fullmatch(PurePath(name).name):
        return Prompts("query: ", "passage: ")
    # The library adds an empty "document" prompt to every model, which must not hide one called "passage".
    document = next((stored[key] for key in _DOCUMENT_PROMPT_NAMES if stored.get(key)), "")
    return Prompts(stored.get("query") or "", document)


def takes_no_prompts(model: object) -> PolysimError:
    """Make the error for giving prompts to a model that is not a transformer."""
    return PolysimError(f"Prompts are for a transformer (hf:NAME), and {model} is not one. Leave them out.")
