"""What the morphological analysers share: their options, their engines' limits, and text in other scripts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from importlib import metadata
from itertools import chain, islice
from typing import ClassVar, NamedTuple

import polysim
from polysim_plugins._words import split_into_words

# A long text is analysed in pieces, which end at a sentence or a space if they can. Sudachi takes 65,535 bytes after
# its own normalising, in which one character can become 33 bytes.
_LONGEST = 1900
_PIECE = re.compile(
    rf".{{1,{_LONGEST}}}\Z|.{{1,{_LONGEST - 1}}}[。\n]|.{{1,{_LONGEST - 1}}}[\s、]|.{{{_LONGEST}}}", re.DOTALL
)
_NOT_FOR_ENGINES = re.compile("[\x00\ud800-\udfff]")


class Morpheme(NamedTuple):
    """A morpheme and its place in the text. Two may overlap, where they have fused into one syllable."""

    start: int
    end: int
    lemma: str
    tag: str


class Analyser(ABC):
    """The base of a tokenizer that runs a morphological analyser, its engine.

    Only morphemes with letters of the engine's own `script` are taken from it. The rest of a text is split into plain
    words. `tags` are the parts of speech that the option `pos` may name, and `content_tags` those of `pos=content`.
    """

    script: ClassVar[re.Pattern[str]]
    tags: ClassVar[Sequence[str]]
    content_tags: ClassVar[tuple[str, ...]]
    symbol_tags: ClassVar[tuple[str, ...]]  # given to letters that the engine does not know, which are always kept

    def __init__(self, extra: str, packages: Sequence[str], lemmas: bool, pos: str | Sequence[str]) -> None:
        try:
            self.version = ", ".join(f"{package} {metadata.version(package)}" for package in packages)
        except metadata.PackageNotFoundError as error:
            raise polysim.PolysimError(
                f'The {extra} tokenizer needs {error.name}. In your checkout of polysim, run: pip install ".[{extra}]"'
            ) from error
        if not isinstance(lemmas, bool):
            raise polysim.PolysimError(f"{extra}'s option lemmas is true or false, not {lemmas!r}.")
        names = pos.replace("+", " ").split() if isinstance(pos, str) else list(pos)
        for name in names:
            if name not in ("all", "content") and not any(tag.startswith(name.split("-")[0]) for tag in self.tags):
                raise polysim.PolysimError(
                    f"{extra} has no part of speech {name!r}. Choose from: all, content, {', '.join(self.tags)}."
                )
        groups = {"all": ("",), "content": self.content_tags}  # tags are matched by prefix, so "" matches all
        self._lemmas = lemmas
        self._kept_tags = self.symbol_tags
        for name in names or ["all"]:
            self._kept_tags += groups.get(name, (name,))

    def __call__(self, text: str) -> list[str]:
        return self.batch([text])[0]

    def batch(self, texts: list[str]) -> list[list[str]]:
        pieces = [_PIECE.findall(text) if self.script.search(text) else [] for text in texts]
        flat = list(chain.from_iterable(pieces))
        tokens = map(self._tokens, flat, self.analyse([_NOT_FOR_ENGINES.sub(" ", piece) for piece in flat]))
        return [
            list(chain.from_iterable(islice(tokens, len(its_pieces)))) if its_pieces else split_into_words(text)
            for text, its_pieces in zip(texts, pieces, strict=True)
        ]

    @abstractmethod
    def analyse(self, pieces: list[str]) -> Iterable[Iterable[Morpheme]]:
        """Return the morphemes of each piece of text."""

    def _tokens(self, text: str, morphemes: Iterable[Morpheme]) -> list[str]:
        """Return the morphemes that are kept, with plain words for the text between them."""
        tokens: list[str] = []
        done = 0
        for start, end, lemma, tag in morphemes:
            if not self.script.search(text, start, end):
                continue
            if start > done and text[done:start] != " ":
                tokens += split_into_words(text[done:start])
            if tag.startswith(self._kept_tags):
                tokens += (lemma if self._lemmas else text[max(start, done) : end]).split()
            done = max(done, end)
        return tokens + split_into_words(text[done:])
