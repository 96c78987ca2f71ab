"""Stage 2: teaches the table names, spellings, opposites and more translations."""

import random
import re
import shutil
from pathlib import Path

from builtin.common import flips, read, sample, train
from polysim._utils.unicode import normalize
from polysim.training.pairs.examples import split_sentences

Rows = list[list[str]]

OPTIONS = "--fit table --precision int4 --epochs 1 --held-out 0 --workers 1"

# Files of pairs, and how many rows of each at most.
NAMES = {
    "names/*": None,
    "names/enamdict-places.*": 70_000,
    "names/wikititles.en-ja.*": 50_000,
    "loanwords/*": None,
    "dict/krdict-loan.*": None,
}
ORGANISATIONS = ("osm-brands.en-ja", "osm-brands.en-ko", "sudachi.en-ja", "enamdict-orgs.en-ja")
PAIRS = {
    **{f"parallel/{name}.*": None for name in ("tanaka", "tatoeba", "massive", "ntrex", "pawsx", "storybook", "jhe")},
    **{f"parallel/{name}.*": None for name in ("kedict", "krdict-def", "mintaka", "parknews")},
    **{f"parallel/{name}.*": None for name in ("mkqa", "xc-translate", "xpersona")},
    "parallel/cdda.en-*": 9000,
    "parallel/kyoto.*": 6000,
    "dict/*": None,
    **{f"pairs/{name}.*": None for name in ("snli-cad", "jnli", "klue-nli")},
}
# Files of plain text: how many sentences, and their least and greatest length in characters.
SENTENCES = {
    "ko.krdict-examples": (40_000, 8, 60),
    "ko.wikipedia": (8000, 15, 60),
    "ja.wikipedia-general": (12_000, 10, 50),
    "ja.realpersonachat": (12_000, 12, 40),
    "en.wikipedia": (16_000, 30, 120),
}
# A file that is given several times is drawn that much more often.
COPIES = {
    "names-pivot.ja-ko": 4,
    "names-wikidata-tokens.en-ja": 2,
    "names-wikidata-tokens.en-ko": 2,
    "parallel-tatoeba.en-ko": 3,
    "parallel-tatoeba.en-ja": 2,
    "parallel-tanaka.en-ja": 2,
    "spacing.ko": 2,
}


def rows_of(path: Path, count: int | None = None) -> Rows:
    lines = read(path) if count is None else sample(read(path), count)
    return [line.split("\t") for line in lines if line]


def read_files(folder: Path, patterns: dict[str, int | None]) -> dict[str, Rows]:
    """Return the first two columns of each file, by name. Of two patterns that match a file, the later one counts."""
    counts = {path: count for pattern, count in patterns.items() for path in sorted(folder.glob(pattern))}
    return {
        f"{path.parent.name}-{path.name.removesuffix('.tsv.xz')}": [row[:2] for row in rows_of(path, count)]
        for path, count in counts.items()
    }


def name_files(folder: Path, rng: random.Random) -> dict[str, Rows]:
    files = read_files(folder, NAMES)
    # A short acronym does not sound like what it stands for.
    files["names-sudachi.en-ja"] = [[a, b] for a, b in files["names-sudachi.en-ja"] if not a.isupper() or len(a) > 4]
    files["organisations"] = [row for name in ORGANISATIONS for row in files.pop(f"names-{name}")]
    # A legal form is often written on only one side, so it must weigh little.
    files["firms"] = [
        [a + rng.choice([" Inc.", " LLC", ""]), b + rng.choice(["株式会社", "", ""])]
        for a, b in files["organisations"][::2]
    ]
    return files


def spelling_files(folder: Path, pairs: dict[str, Rows], rng: random.Random) -> dict[str, Rows]:
    """Return pairs of two spellings of one text, the usual one first, with the label 1."""
    files = {}
    # A sentence that is paired with itself holds the table in place where no translation does.
    for name, (count, shortest, longest) in SENTENCES.items():
        sentences = (part for line in read(folder / "text" / f"{name}.txt.xz") for part in split_sentences(line))
        texts = sample((text for text in sentences if shortest <= len(text) <= longest), count)
        kept_spaces = 0.3 if name.startswith("ko") else 1
        files[name] = [[text, drop_spaces(text, kept_spaces, rng)] for text in texts]
    korean = [row[1] for name in ("massive", "mkqa", "xpersona", "tatoeba") for row in pairs[f"parallel-{name}.en-ko"]]
    korean += [row[0] for row in rows_of(folder / "pairs/stylekqc.ko.tsv.xz")[::2]]
    files["spacing.ko"] = [[text, drop_spaces(text, 0, rng)] for text in korean if len(text) < 40]

    readings = [row[:2] for row in rows_of(folder / "readings/edict.ja.tsv.xz") if row[2] == "1"]
    common = {word for word, _ in readings}
    variants = [[a, b] if a in common else [b, a] for a, b, *_ in rows_of(folder / "variants/edict.ja.tsv.xz")]
    sudachi = [row[:2] for row in rows_of(folder / "variants/sudachi.ja.tsv.xz") if row[2] == "spelling"]
    files["variants.ja"] = variants
    files["common-variants.ja"] = [row for row in variants if row[0] in common] + sudachi
    files["readings.ja"] = [row for row in readings if len(row[1]) > 2]
    return {name: [[*row, "1"] for row in rows] for name, rows in files.items()}


def drop_spaces(text: str, kept: float, rng: random.Random) -> str:
    return re.sub("(?<=[가-힣]) (?=[가-힣])", lambda _: " " if rng.random() < kept else "", text)


def word_files(folder: Path, flipped_words: Path) -> dict[str, Rows]:
    """Return synonyms, and with the label 0 opposites and other words that must not be taken for each other."""
    relations = rows_of(flipped_words) + rows_of(folder / "relations/krdict.ko.tsv")
    synonyms = [row[1:3] for row in relations if row[0] in ("synonym", "Synonym")]
    synonyms += [row[:2] for row in rows_of(folder / "variants/sudachi-synonyms.ja.tsv.xz")]
    negatives = [row[1:3] for row in relations if row[0] in ("opposite", "detail", "Antonym")]
    negatives += rows_of(folder / "antonyms/wordnet.en.tsv.xz")
    return {"synonyms": synonyms, "negatives": [[*row[:2], "0"] for row in negatives]}


def key(text: str) -> str:
    return re.sub(r"\W", "", normalize(text).casefold())


def write(files: dict[str, Rows], folder: Path, dev: Path) -> None:
    """Write the files into a new folder, without the sentences and the pairs of names that are in `dev`."""
    dev_rows = [row for name in ("parallel", "sts") for path in (dev / name).iterdir() for row in rows_of(path)]
    dev_texts = {key(text) for row in dev_rows for text in row[:2]}
    dev_names = {frozenset(map(key, row)) for path in (dev / "names").iterdir() for row in rows_of(path)}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, rows in files.items():
        lines = ["\t".join(["text1", "text2", "label"][: len(rows[0])])]
        for row in rows:
            keys = frozenset(map(key, row[:2]))
            if keys.isdisjoint(dev_texts) and keys not in dev_names:
                lines.append("\t".join(row))
        for copy in range(COPIES.get(name, 1)):
            (folder / f"{name}.{copy}.tsv").write_text("\n".join(lines), encoding="utf-8")


def run(data: Path, work: Path, start: Path, output: Path) -> None:
    folder, rng = data / "train", random.Random(1)
    pairs = read_files(folder, PAIRS)
    del pairs["dict-krdict-loan.en-ko"]  # These are among the names.
    pairs |= spelling_files(folder, pairs, rng) | word_files(folder, flips(data, work) / "words.tsv")
    write(pairs, work / "pairs", data / "dev")
    write(name_files(folder, rng), work / "names", data / "dev")
    train(work / "pairs", "--names", work / "names", "--init", start, "-o", output, *OPTIONS.split())
