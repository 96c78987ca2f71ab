"""The edits that work alike in every language: replacing one word and exchanging two."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

from flips.lexicon import Lexicon


@dataclass
class Word:
    """A word of a sentence. `inflect` gives another lemma in this word's form, or None if it has no such form."""

    start: int
    end: int
    lemma: str
    inflect: Callable[[str], str | None]
    parts_of_speech: tuple[str, ...] = ("adjective", "verb", "noun", "person", "other")
    role: str = ""  # The particle or preposition of a noun that may be exchanged with another.


@dataclass
class Edit:
    """An edited sentence. `rule` names the rule or word pair whose uses are capped."""

    kind: str
    rule: str
    edited: str
    words: tuple[str, str] | None = None
    public: bool = False


def splice(text: str, start: int, end: int, new: str) -> str:
    """Return `text` with `new` in the place of the characters from `start` to `end`."""
    return text[:start] + new + text[end:]


def exchange(text: str, first: Word, second: Word) -> str | None:
    """Return `text` with two words exchanged, each in the other's form, or None if a form is missing."""
    new_first, new_second = first.inflect(second.lemma), second.inflect(first.lemma)
    if not new_first or not new_second or first.lemma == second.lemma:
        return None
    return splice(splice(text, second.start, second.end, new_second), first.start, first.end, new_first)


def replace_words(text: str, words: list[Word], lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    """Yield `text` with one word replaced by an opposite, a synonym or another of its class."""
    for word in words:
        for kind in ("opposite", "detail", "synonym"):
            links = [link for link in lexicon.get((kind, word.lemma), []) if link.pos in word.parts_of_speech]
            if not links:
                continue
            link = rng.choice(links)
            old, new = text[word.start : word.end], word.inflect(link.word)
            # If the new word is there already, the result is "cats and cats", or means what it meant before.
            if new and new not in text and all(other.lemma != link.word for other in words):
                rule = word.lemma if kind == "detail" else "/".join(sorted((word.lemma, link.word)))
                yield Edit(kind, rule, splice(text, word.start, word.end, new), (old, new), link.public)


def edit_digits(text: str, rng: random.Random) -> Iterator[Edit]:
    """Yield `text` with a number changed, and with two numbers exchanged."""
    numbers = list(re.finditer(r"(?<![\d.,:A-Za-z-])[1-9][0-9]{0,3}(?![\dA-Za-z]|[.,:]\d)", text))
    numbers = [number for number in numbers if number[0] != "1"]  # One would need a singular noun.
    for number in numbers[:1]:
        value = int(number[0])
        nearby = range(2, 13) if value <= 12 else range(max(13, value - 10), value + 3)
        new = str(rng.choice([other for other in nearby if other != value]))
        yield Edit("detail", f"digits {value % 50}", splice(text, *number.span(), new), (number[0], new))
    if len(numbers) == 2 and not re.search(r"\b(and|or|plus|times)\b|[+×*とやか]|足|[와과나] |더하|곱하", text):
        first, second = numbers
        yield Edit("order", "numbers", splice(splice(text, *second.span(), first[0]), *first.span(), second[0]))


def exchange_roles(text: str, words: list[Word], classes: dict[str, str]) -> Iterator[Edit]:
    """Yield `text` with two nouns of different roles exchanged."""
    for first, second in combinations([word for word in words if word.role], 2):
        in_one_clause = not re.search("[.,?!。、？！]", text[first.end : second.start])
        if in_one_clause and first.role != second.role and (edited := exchange(text, first, second)):
            alike = first.lemma in classes and classes[first.lemma] == classes.get(second.lemma)
            # Nouns of one class give a plausible sentence, so each pair of their roles has a share of its own.
            if alike or second.start - first.end < len(text) / 2:
                yield Edit("order", f"{first.role} {second.role}" if alike else "any nouns", edited)
