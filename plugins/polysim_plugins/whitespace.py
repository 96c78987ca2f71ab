"""Splits at spaces, for text that is already tokenized."""

import polysim


class Whitespace:
    """Split at whitespace only."""

    splits_on_whitespace = True

    def __call__(self, text: str) -> list[str]:
        return text.split()


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("whitespace", Whitespace)
