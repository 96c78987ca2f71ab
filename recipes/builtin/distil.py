"""Stage 1: trains a table on translations and paraphrases, and on a teacher's vectors."""

from pathlib import Path

from builtin.common import read, sample, train
from polysim.training.pairs.examples import split_sentences

TEACHER = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
OPTIONS = "--max-vocab-size 165000 --precision int4 --epochs 5 --workers 1"

# Files of pairs, and how many rows of each at most. The software manuals and the articles on Kyoto's history
# are left out or thinned, because they pull everyday words towards their own subjects.
PAIRS = {
    **{f"parallel/{name}.*": None for name in ("tanaka", "tatoeba", "massive", "ntrex", "pawsx", "storybook")},
    **{f"parallel/{name}.*": None for name in ("jhe", "kedict", "krdict-def", "mintaka", "parknews")},
    "parallel/loui.en-*": 5000,
    "dict/*": None,
    **{f"pairs/{name}.*": None for name in ("snli-cad", "jnli", "klue-nli", "questionpair")},
    "pairs/krdict-def.*": 20_000,
    "pairs/wordnet-def.*": 20_000,
}
# Files of plain text: how many sentences, and their least and greatest length in characters.
SENTENCES = {
    "ko.krdict-examples": (120_000, 8, 60),
    "ko.wikipedia": (32_000, 15, 60),
    "ja.wikipedia-general": (36_000, 10, 50),
    "ja.realpersonachat": (36_000, 12, 40),
    "ja.wikinews": (8_000, 10, 60),
    "en.wikipedia": (36_000, 30, 120),
}


def prepare(folder: Path, scratch: Path) -> list[Path]:
    files = {}
    for pattern, count in PAIRS.items():
        for path in sorted(folder.glob(pattern)):
            rows = [line.split("\t") for line in sample(read(path), count)]
            # Some rows have a contradiction as a third text, which this stage does not use.
            files[f"{path.parent.name}-{path.stem}"] = ["\t".join(row[:2]) for row in rows]
    for name, (count, shortest, longest) in SENTENCES.items():
        paragraphs = read(folder / "text" / f"{name}.txt.xz")
        sentences = (part for line in paragraphs for part in split_sentences(line))
        files[f"{name}.txt"] = sample((text for text in sentences if shortest <= len(text) <= longest), count)
    for name, lines in files.items():
        (scratch / name).write_text("\n".join(lines), encoding="utf-8")
    # Files with English first come first, so that Japanese-Korean pairs find their labels already there.
    return [scratch / name for name in sorted(files, key=lambda name: ".en-" not in name)]


def run(data: Path, work: Path, start: Path, output: Path) -> None:
    scratch = work / "distil"
    scratch.mkdir(exist_ok=True)
    train(*prepare(data / "train", scratch), "-o", output, "--teacher", TEACHER, *OPTIONS.split())
