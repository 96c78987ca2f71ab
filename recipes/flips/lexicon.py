"""The word lists: model-written ones beside this file, and the reliable part of the public ones."""

import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

LANGUAGES = ("en", "ja", "ko")
LISTS = {"opposite": "opposites.tsv", "detail": "classes.tsv", "synonym": "synonyms.tsv"}
OTHER_PEOPLE = (
    "僕 君 俺 わたし 私達 私たち 我々 人 警察 少年 母親 父親 저 당신 그대 그들 사람 경찰 동생 언니 오빠 부모님 사장"
)
HERE = Path(__file__).parent


class Link(NamedTuple):
    """A word that may replace another."""

    word: str
    pos: str
    public: bool = False


Lexicon = dict[tuple[str, str], list[Link]]  # Keyed by the relation and the lemma.


def read_rows(path: Path) -> list[list[str]]:
    """Return the rows of a TSV file, which may be compressed, without its comments."""
    content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    return [line.split("\t") for line in content.decode().split("\n") if line and not line.startswith("# ")]


def word_sets(relation: str, language: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the part of speech and the words of each row of a model-written list."""
    for pos, *cells in read_rows(HERE / LISTS[relation]):
        yield pos, [word for word in cells[LANGUAGES.index(language)].split("/") if word not in ("", "-")]


def noun_classes(language: str) -> dict[str, str]:
    """Return the class of each listed word. People and animals are one class, since all of them can act."""
    sets = word_sets("detail", language)
    classes = {word.lstrip("*"): pos if pos == "person" else words[0] for pos, words in sets for word in words}
    return classes | dict.fromkeys(OTHER_PEOPLE.split(), "person")


def public_pairs(train: Path, language: str) -> Iterator[tuple[str, str, str]]:
    """Yield a relation, a word and its replacement from the public lists, where the word's sense is clear."""
    if language == "en":
        # WordNet's pairs have no part of speech here, so only those that look like adjectives or adverbs are used.
        for pair in read_rows(train / "antonyms/wordnet.en.tsv.xz"):
            if all(re.search(r"...(ful|less|ble|ous|ive|al|ly|ent|ic)$", word) for word in pair):
                yield from (("opposite", a, b) for a, b in permutations(pair))
    elif language == "ja":
        for pair in read_rows(train / "antonyms/edict-derived.ja.tsv.xz"):
            if max(pair, key=len) in [prefix + min(pair, key=len) for prefix in "不非未"]:
                yield from (("opposite", a, b) for a, b in permutations(pair))
        rows = read_rows(train / "variants/sudachi-synonyms.ja.tsv.xz")
        partners = Counter(word for row in rows for word in row)
        for pair in rows:
            yield from (("synonym", a, b) for a, b in permutations(pair) if partners[a] == 1 and len(a) > 1)
    else:
        senses = Counter(row[0] for row in read_rows(train / "pairs/krdict-def.ko.tsv.xz"))
        for relation, a, b in read_rows(train / "relations/krdict.ko.tsv"):
            if relation in ("Antonym", "Synonym") and senses[a] == 1 and senses[b] <= 2 and min(len(a), len(b)) > 1:
                yield "opposite" if relation == "Antonym" else "synonym", a, b


def load_lexicon(train: Path, language: str, seen: set[str]) -> Lexicon:
    """Return the replacements of each lemma. A public pair is used only if its replacement is in `seen`."""
    lexicon: Lexicon = defaultdict(list)
    for relation in LISTS:
        for pos, words in word_sets(relation, language):
            for a, b in permutations(words, 2):
                lexicon[relation, a].append(Link(b.lstrip("*"), pos))
    listed = {(relation, word.lstrip("*")) for relation, word in lexicon}
    for relation, a, b in public_pairs(train, language):
        if b in seen and (relation, a) not in listed:
            lexicon[relation, a].append(Link(b, "other", public=True))
    return lexicon


def listed_pairs() -> Iterator[tuple[str, str, str]]:
    """Yield a relation and two words for the model-written lists, in and across the languages."""
    for relation, name in LISTS.items():
        for _, *cells in read_rows(HERE / name):
            # Across languages a starred word would be read in its other sense.
            words = [(i, word, cell) for cell in cells for i, word in enumerate(cell.split("/"))]
            for (i, a, cell_a), (j, b, cell_b) in product(words, words):
                if {a, b} & {"", "-"} or (cell_a != cell_b and "*" in a + b):
                    continue
                if relation == "synonym" or 0 < j - i <= 4:
                    yield relation, a.lstrip("*"), b.lstrip("*")
