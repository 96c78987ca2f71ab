"""Write the edited sentences and the word pairs: `python -m flips DATA OUT`."""

import argparse
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from flips import english, japanese, korean
from flips.edits import Edit, edit_digits, exchange_roles, replace_words
from flips.lexicon import listed_pairs, load_lexicon, noun_classes, read_rows

GRAMMARS = {"en": english, "ja": japanese, "ko": korean}
KINDS = ("negation", "opposite", "detail", "order", "synonym", "style", "scramble")
PARALLEL = ("tatoeba", "massive", "xpersona", "jhe", "kedict", "storybook", "mkqa", "ntrex", "cdda")
# The other files of pairs/ hold definitions or entailments, which do not state the same thing as their partner.
PARAPHRASES = ("pairs/stylekqc.ko", "flips/parakqc.ko", "flips/sugarcrepe.en")
LENGTHS = {"en": range(14, 120), "ja": range(7, 55), "ko": range(8, 60)}
ROWS_OF_A_KIND = 3600
USES_OF_A_WORD = 25
PUBLIC_SHARE = 0.25

Partners = dict[str, dict[str, str]]  # For each sentence, its partner in each language.


def read_sentences(train: Path, language: str, limit: int, rng: random.Random) -> Partners:
    """Return at most `limit` short sentences of a language, with their translations and paraphrases."""
    partners: Partners = defaultdict(dict)
    for source in PARALLEL:
        for path in sorted(train.glob(f"parallel/{source}.*{language}*.tsv.xz")):
            languages = path.name.split(".")[1].split("-")
            side = languages.index(language)
            for row in read_rows(path):
                # The game's file is mostly names of items, and some search questions are clipped in Korean.
                if source == "cdda" and not row[side].endswith((".", "。", "?", "!")):
                    continue
                if source != "mkqa" or "ko" not in languages or re.search("[요까]$", row[1]):
                    partners[row[side]].setdefault(languages[1 - side], row[1 - side])
    for name in PARAPHRASES:
        for a, b, *label in read_rows(train / f"{name}.tsv.xz") if name.endswith(language) else []:
            if label != ["0"]:
                partners[a].setdefault(language, b)
    texts = [text for text in partners if len(text) in LENGTHS[language] and re.match(r"\w[^<>%{(]+$", text)]
    rng.shuffle(texts)
    if language == "ko":
        examples = [row[0] for row in read_rows(train / "text/ko.krdict-examples.txt.xz") if len(row[0]) < 40]
        texts = texts[: limit * 2 // 3] + rng.sample(examples, limit // 3)
    return {text: partners[text] for text in texts[:limit]}


def choose(candidates: list[tuple[str, Edit]], partners: Partners, rows: int) -> list[tuple[str, Edit]]:
    """Return edits that fill `rows` rows, taking from each rule in turn so that no frequent word dominates."""
    uses: Counter[str] = Counter()
    ranked = []
    for text, edit in sorted(candidates, key=lambda candidate: not partners[candidate[0]]):
        uses[edit.rule] += 1
        if not edit.words or uses[edit.rule] <= (3 if edit.public else USES_OF_A_WORD):
            ranked.append((uses[edit.rule], text, edit))
    chosen: dict[str, Edit] = {}
    for _, text, edit in sorted(ranked, key=lambda item: item[0]):
        if rows > 0 and text not in chosen:
            chosen[text] = edit
            rows -= len(partners[text]) or 1
    return list(chosen.items())


def make_edits(train: Path, language: str, partners: Partners, rng: random.Random) -> list[tuple[str, Edit]]:
    """Return sentences with their edits, balanced over the kinds."""
    grammar, classes = GRAMMARS[language], noun_classes(language)
    analysed = {}
    candidates = defaultdict(list)
    for text in partners:
        words = grammar.find_words(text)
        analysed[text] = words, list(grammar.edit_sentence(text, words))
    counts = Counter(word.lemma for words, _ in analysed.values() for word in words)
    lexicon = load_lexicon(train, language, {lemma for lemma, count in counts.items() if count > 1})
    for text, (words, edits) in analysed.items():
        edits += [*replace_words(text, words, lexicon, rng), *edit_digits(text, rng)]
        if not grammar.SYMMETRIC.search(text):
            edits += exchange_roles(text, words, classes)
        for edit in edits:
            edit.edited = grammar.tidy(text, edit.edited)
            if edit.edited != grammar.tidy(text, text) and edit.edited not in partners[text].values():
                candidates[edit.kind, edit.public].append((text, edit))
    chosen = []
    for kind in KINDS:
        public = choose(candidates[kind, True], partners, int(ROWS_OF_A_KIND * PUBLIC_SHARE))
        rows_left = ROWS_OF_A_KIND - sum(len(partners[text]) or 1 for text, _ in public)
        chosen += public + choose(candidates[kind, False], partners, rows_left)
    return chosen


def write_rows(path: Path, rows: list[tuple[str, ...]]) -> None:
    """Write `rows` as a TSV file."""
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")


def main() -> None:
    """Make the files of every language."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; only its train/ is read")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--sentences", type=int, default=70_000, help="the most sentences to read in a language")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    pairs = list(listed_pairs())
    for language in GRAMMARS:
        rng = random.Random(language)
        partners = read_sentences(args.data / "train", language, args.sentences, rng)
        rows: list[tuple[str, ...]] = [("kind", "text", "edited", "partner")]
        for text, edit in make_edits(args.data / "train", language, partners, rng):
            rows += [(edit.kind, text, edit.edited, partner) for partner in partners[text].values() or [""]]
            if edit.words:
                pairs.append((edit.kind, *edit.words))
        write_rows(args.out / f"{language}.tsv", rows)
        print(language, dict(Counter(row[0] for row in rows[1:])))
    # A pair gets one relation. One that is listed both as synonyms and as different is left out.
    relations = defaultdict(set)
    for relation, a, b in pairs:
        if a.lower() != b.lower():
            relations[min(a, b), max(a, b)].add(relation)
    kept = [(max(found), *pair) for pair, found in relations.items() if len(found) == 1 or "synonym" not in found]
    write_rows(args.out / "words.tsv", [("relation", "a", "b"), *sorted(kept)])


if __name__ == "__main__":
    main()
