"""Stage 3: fits the scorer on rated and labelled pairs, and leaves the table as it is."""

import random
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

import polysim
from builtin.common import flips, train
from builtin.names import key, rows_of
from polysim.scoring.metrics import unit_rows
from polysim.scoring.top_k import top_k
from polysim.training.pairs.teacher import Teacher

Row: TypeAlias = tuple[str, str, float]
Item = TypeVar("Item", bound=tuple[Any, ...])

TEACHER = "hf:sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
OPTIONS = "--fit scorer --epochs 5 --held-out 0 --workers 1"
LANGUAGES = ("en", "ja", "ko")

# The teacher rates pairs among the English sentences of these files, and their translations share the rating.
_TAUGHT = (
    "tatoeba.en-ko",
    "ntrex.en-ja",
    "jhe.en-ko",
    "kedict.en-ko",
    "storybook.en-ja",
    "xpersona.en-ja",
    "mkqa.en-ja",
)
_TRANSLATED = ("tatoeba", "ntrex", "jhe", "kedict", "storybook", "xpersona", "mkqa", "massive")
_LONGEST_TAUGHT = 160  # characters
_TEACHER_COSINES, _AS_RATINGS = (0.1, 0.35, 0.55, 0.7, 0.82, 0.92, 1), (0, 0.85, 1.85, 2.75, 3.6, 4.4, 5)
_KEEPS_MEANING = ("synonym", "style", "scramble")
# Files of labelled pairs, and how many rows of each at most. PAWS is long and noisy, so it gets little weight.
_LABELLED = {"sugarcrepe.en": 8000, "cannot.en": 5000, "parakqc.ko": 5000, "janli.ja": 2000, "jnli-neg.ja": 2000}
_LABELLED |= {"paws.en": 1500, "pawsx.ja": 1000, "pawsx.ko": 1000}


def rated_pairs(folder: Path, model: polysim.SentenceModel) -> dict[str, list[Row]]:
    """Pairs with a rating from 0 to 5, by source. People's ratings are repeated, to outweigh the teacher's."""
    stsb = {language: rows_of(folder / f"scored/stsb.{language}.tsv.xz") for language in LANGUAGES}
    rows = {
        "stsb": [row for language in LANGUAGES for row in stsb[language]] * 2,
        "stsb-across": [
            [first[0], second[1], first[2]]
            for a, b in permutations(LANGUAGES, 2)
            for first, second in zip(stsb[a], stsb[b], strict=True)
        ],
        "jsts": rows_of(folder / "scored/jsts.ja.tsv.xz"),
        "klue-sts": rows_of(folder / "scored/klue-sts.ko.tsv.xz"),
    }
    rated = {name: [(a, b, float(rating)) for a, b, rating in source] * 2 for name, source in rows.items()}
    return rated | {"teacher": _sample(_rated_by_teacher(folder, model), 50_000)}


def labelled_pairs(folder: Path, flipped: Path, model: polysim.SentenceModel) -> dict[str, list[Row]]:
    """Pairs labelled 1 if they state the same thing and 0 if not, by source. `flipped` has the edits made by rule."""
    rows = {
        name: _sample(((a, b, float(label)) for a, b, label in rows_of(folder / f"flips/{name}.tsv.xz")), count)
        for name, count in _LABELLED.items()
    }
    nli = rows_of(folder / "nli/breaking-nli.en.tsv.xz")
    rows["contradictions"] = _sample(((a, b, 0.0) for a, b, label in nli if label == "contradiction"), 4000)
    rows["paraphrases"] = _sample(_paraphrases(folder), 16_000)
    for name, count in {"questionpair.ko": 2000, "stylekqc.ko": 3000, "wikisplit.en": 2000}.items():
        rows[name] = _matches(rows_of(folder / f"pairs/{name}.tsv.xz"), count)
    translated = [file for name in _TRANSLATED for file in sorted(folder.glob(f"parallel/{name}.*"))]
    rows["translations"] = [row for file in translated for row in _matches(rows_of(file), 600)]
    for language in LANGUAGES:
        edits = rows_of(flipped / f"{language}.tsv")[1:]
        rows[f"edits.{language}"] = _sample(((a, b, float(kind in _KEEPS_MEANING)) for kind, a, b, *_ in edits), 20_000)
        rows[f"edits-across.{language}"] = list(_against_partners(_sample(map(tuple, edits), 14_000)))
    words = rows_of(flipped / "words.tsv")[1:]
    rows["words"] = _sample(((a, b, float(relation == "synonym")) for relation, a, b in words), 16_000)
    return rows | _names_and_spellings(folder, model)


def _rated_by_teacher(folder: Path, model: polysim.SentenceModel) -> Iterator[Row]:
    """Pair each sentence with those that the teacher and the model find nearest, in one language and across two."""
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for file in (file for name in _TRANSLATED for file in sorted(folder.glob(f"parallel/{name}.en-*"))):
        for english, translation, *_ in rows_of(file):
            versions[english].setdefault(file.name.split(".")[1].removeprefix("en-"), translation)
    sentences = {row[0] for name in _TAUGHT for row in rows_of(folder / f"parallel/{name}.tsv.xz")}
    texts = sorted(text for text in sentences if len(text) <= _LONGEST_TAUGHT)
    taught = unit_rows(Teacher(TEACHER, "auto", None).label(texts).astype(np.float32))
    itself = np.arange(len(texts))[:, None]
    nearest = np.hstack([top_k(vectors, vectors, 2, itself)[0] for vectors in (taught, model.encode(texts))])
    chooser = random.Random(0)
    for i, j in sorted({(min(i, j), max(i, j)) for i, row in enumerate(nearest.tolist()) for j in row}):
        rating = round(float(np.interp(taught[i] @ taught[j], _TEACHER_COSINES, _AS_RATINGS)), 2)
        first, second = ({"en": texts[at], **versions[texts[at]]} for at in (i, j))
        shared = chooser.choice(sorted(first.keys() & second.keys()))
        a, b = chooser.choice([(a, b) for a in first for b in second if a != b])
        yield first[shared], second[shared], rating
        yield first[a], second[b], rating


def _paraphrases(folder: Path) -> Iterator[Row]:
    """Two translations of one sentence are paraphrases."""
    pairs = [row for file in sorted(folder.glob("parallel/tatoeba.en-*")) for row in rows_of(file)]
    for side in (0, 1):
        translations = defaultdict(list)
        for pair in pairs:
            translations[pair[side], polysim.script_runs(pair[1 - side])[0][0]].append(pair[1 - side])
        yield from ((a, b, 1.0) for texts in translations.values() for a, b in pairwise(texts) if a != b)


def _against_partners(edits: Iterable[tuple[str, ...]]) -> Iterator[Row]:
    """Set each edited sentence against a translation or paraphrase of its original, and a flip's original too."""
    for kind, text, edited, *partners in edits:
        for partner in partners:
            yield partner, edited, float(kind in _KEEPS_MEANING)
            if kind not in _KEEPS_MEANING:
                yield partner, text, 1.0


def _names_and_spellings(folder: Path, model: polysim.SentenceModel) -> dict[str, list[Row]]:
    """One name in two scripts is the same, and so are two spellings of a word. Two names that sound alike are not."""
    files = ("wikidata-people.en-ko", "wikidata-tokens.en-ja", "enamdict-people.en-ja", "enamdict-orgs.en-ja")
    rows: dict[str, list[Row]] = {"names": [], "other-names": []}
    for name in files:
        pairs = _matches(rows_of(folder / f"names/{name}.tsv.xz"), 12_000)
        rows["names"] += pairs[:1200]
        for side in (0, 1):
            names = [str(pair[side]) for pair in pairs]
            vectors = model.encode(names)
            nearest = top_k(vectors[:600], vectors, 1, np.arange(600)[:, None])[0][:, 0].tolist()
            for at, other in enumerate(nearest):
                if pairs[at][0] != pairs[other][0] and pairs[at][1] != pairs[other][1]:
                    rows["other-names"].append((names[at], names[other], 0.0))
    spellings = [row for row in rows_of(folder / "variants/sudachi.ja.tsv.xz") if row[2] == "spelling"]
    rows["spellings"] = _matches(spellings, 1500) + _matches(rows_of(folder / "variants/edict.ja.tsv.xz"), 2500)
    rows["glossary"] = [
        row
        for name in ("edict.en-ja", "kedict.en-ko")
        for row in _matches(rows_of(folder / f"dict/{name}.tsv.xz"), 1500)
    ]
    rows["slips"] = list(_slips(folder))
    return rows


def _slips(folder: Path) -> Iterator[Row]:
    """Sentences with a typo in English or a space left out in Korean, and firms without their legal form."""
    chooser = random.Random(0)
    for english, korean, _ in _matches(rows_of(folder / "parallel/tatoeba.en-ko.tsv.xz"), 2500):
        words = korean.split()
        if len(words) > 1:
            at = chooser.randrange(1, len(words))
            yield korean, " ".join(words[:at]) + " ".join(words[at:]), 1.0
        if len(word := max(english.split(), key=len)) > 5:
            at = chooser.randrange(1, len(word) - 2)
            typo = word[:at] + chooser.choice([word[at + 1] + word[at], word[at + 1], word[at] * 2 + word[at + 1]])
            yield english, english.replace(word, typo + word[at + 2 :]), 1.0
    for language, forms in {"ja": ("株式会社{}", "{}株式会社"), "ko": ("(주){}", "{} 주식회사")}.items():
        for english, name, _ in _matches(rows_of(folder / f"names/osm-brands.en-{language}.tsv.xz"), 400):
            yield name, chooser.choice(forms).format(name), 1.0
            yield english, f"{english}{chooser.choice([' Inc.', ' Co., Ltd.', ' Corp.'])}", 1.0


def _matches(rows: list[list[str]], count: int) -> list[Row]:
    return _sample(((row[0], row[1], 1.0) for row in rows), count)


def _sample(rows: Iterable[Item], count: int) -> list[Item]:
    """Choose distinct rows by their hashes, so that every run chooses the same ones."""
    return sorted(set(rows), key=lambda row: (zlib.crc32(repr(row).encode()), row))[:count]


def run(data: Path, work: Path, start: Path, output: Path) -> None:
    model, folder = polysim.load(start), work / "labelled"
    assert isinstance(model, polysim.SentenceModel)
    dev_rows = [
        row for name in ("parallel", "sts") for path in (data / "dev" / name).iterdir() for row in rows_of(path)
    ]
    dev_texts = {key(text) for row in dev_rows for text in row[:2]}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    sources = {
        "score": rated_pairs(data / "train", model),
        "label": labelled_pairs(data / "train", flips(data, work), model),
    }
    for column, by_source in sources.items():
        rows = (row for source in by_source.values() for row in source)
        lines = [f"{a}\t{b}\t{value:g}" for a, b, value in rows if dev_texts.isdisjoint((key(a), key(b)))]
        (folder / f"{column}s.tsv").write_text("\n".join([f"text1\ttext2\t{column}", *lines]), encoding="utf-8")
    train(folder, "--init", start, "-o", output, *OPTIONS.split())
