"""The built-in model's quality on dev/, and its speed beside a multilingual MiniLM and model2vec."""

import itertools
import sys
from functools import partial
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

import polysim
from harness import (
    POLYSIM,
    WIKIPEDIA,
    best_time,
    parser,
    print_header,
    print_row,
    read_sentences,
    run_process,
    static_peer,
)

PEER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GROUPS = {
    "Similarity in one language": ("sts", "sts/stsb.en sts/jsts.ja sts/korsts.ko"),
    "Similarity across languages": ("sts", "sts/stsb.en-ja sts/stsb.en-ko sts/stsb.ja-ko"),
    "FLORES": ("translation", "parallel/flores.en-ja parallel/flores.en-ko parallel/flores.ja-ko"),
    "Tatoeba": ("translation", "parallel/tatoeba.en-ja parallel/tatoeba.en-ko"),
    "People's names": ("translation", "names/people.en-ja names/people.en-ko"),
    "Parts of names": ("translation", "names/parts.en-ja names/parts.ja-ko"),
    "Firms": ("translation", "names/firms.en-ja names/firms.en-ko"),
}


def columns(file: Path) -> list[list[str]]:
    rows = (line.split("\t") for line in file.read_text(encoding="utf-8").rstrip("\n").split("\n"))
    return [list(column) for column in zip(*rows, strict=True)]


def flores(dev: Path) -> dict[str, list[str]]:
    english, japanese = columns(dev / "parallel/flores.en-ja.tsv")
    return {"en": english, "ja": japanese, "ko": columns(dev / "parallel/flores.en-ko.tsv")[1]}


def report_quality(model: polysim.Model, dev: Path) -> None:
    print_header("Measure", "Mean", "Each file")
    for name, (task, files) in GROUPS.items():
        results = [polysim.evaluate(task, dev / f"{file}.tsv", model).scores for file in files.split()]
        scores = [100 * result["spearman" if task == "sts" else "mean"] for result in results]
        print_row([name, f"{np.mean(scores):.1f}", ", ".join(f"{score:.1f}" for score in scores)])

    # In a pool of all three languages, how often is a sentence's nearest other one a translation of it?
    pool = list(itertools.chain(*flores(dev).values()))
    scores = polysim.similarity_matrix(pool, model=model, metric="cosine")
    size = len(pool) // 3
    np.fill_diagonal(scores, -1)
    print_row(["Mixed pool", f"{100 * np.mean(scores.argmax(1) % size == np.arange(len(pool)) % size):.1f}", ""])

    print_header(
        "File",
        "Mean if rated 4+",
        "Mean if rated under 1",
        *(f"At {at}: precision, recall, mean rating" for at in (0.5, 0.7, 0.9)),
    )
    for file in sorted(dev.glob("sts/*.tsv")):
        a, b, rated = columns(file)
        scores = polysim.similarity(a, b, model=model)
        ratings = np.array(rated, float)
        curve = {point.threshold: point for point in polysim.evaluate("threshold", file, model).curve}
        points = [
            f"{curve[at].precision or 0:.2f}, {curve[at].recall:.2f}, {ratings[abs(scores - at) < 0.05].mean():.1f}"
            for at in (0.5, 0.7, 0.9)
        ]
        print_row([file.stem, float(scores[ratings >= 4].mean()), float(scores[ratings < 1].mean()), *points])


def report_speed(data: Path) -> None:
    transformer = SentenceTransformer(PEER, device="cpu")
    static = static_peer(data)
    dev = data / "dev"
    inputs = {f"FLORES {language}": texts for language, texts in flores(dev).items()}
    inputs["All of dev/sts"] = list(
        dict.fromkeys(text for file in sorted(dev.glob("sts/*")) for side in columns(file)[:2] for text in side)
    )
    for language in WIKIPEDIA:
        inputs[f"Wikipedia {language}"] = read_sentences(data, language, 50_000)
    print_header("Input", "Texts", "polysim, a second", "model2vec", "Ratio", "MiniLM", "Ratio")
    for name, texts in inputs.items():
        # A fresh model for each input, so that a small one is timed without the compiled encoder.
        model = polysim.load("builtin")
        ours, theirs = (len(texts) / best_time(partial(which.encode, texts), 3) for which in (model, static))
        few = texts[:: len(texts) // 500]
        slow = len(few) / best_time(partial(transformer.encode, few), 1)
        print_row(
            [name, len(texts), round(ours), round(theirs), f"{ours / theirs:.2f}x", round(slow), f"{ours / slow:.0f}x"]
        )

    texts = "I like apples", "私はリンゴが好きです"
    ours = best_time(partial(polysim.similarity, *texts), 200)
    theirs = best_time(lambda: transformer.similarity(*transformer.encode(texts)), 20)
    print(f"\nOne warm similarity: {1000 * ours:.2f} ms; MiniLM's takes {1000 * theirs:.1f} ms.")
    cold = min(run_process(*POLYSIM, "compare", *texts, "나는 사과를 좋아해요") for _ in range(10))
    numpy = min(run_process(sys.executable, "-c", "import numpy") for _ in range(10))
    print(f"A cold compare: {cold.seconds:.2f} s and {cold.megabytes:.0f} MB; NumPy alone takes {numpy.seconds:.2f} s.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="builtin", help="measure another model's quality")
    arguments.add_argument("--only", choices=["quality", "speed"])
    options = arguments.parse_args()
    if options.only != "speed":
        report_quality(polysim.load(options.model), options.data / "dev")
    if options.only != "quality":
        report_speed(options.data)


if __name__ == "__main__":
    main()
