"""Subword vectors beside fastText and gensim: whole process, from a file of tokens to a saved model."""

import os
import tempfile
from pathlib import Path

import fasttext
import numpy as np
from gensim.models import FastText

import polysim
from harness import (
    POLYSIM,
    Measurement,
    flags,
    parser,
    print_header,
    print_row,
    run_process,
    run_python,
    wikipedia,
    write_tokens,
)
from quality import word_similarity

# fastText's defaults
SETTINGS = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-4, "alpha": 0.05, "min_count": 5, "epochs": 5}


def compare(language: str, method: str, text: Path, data: Path) -> None:
    saved = str(text.parent / "model")
    settings = SETTINGS | {"workers": os.cpu_count()}
    peer_seconds = []

    def report(program: str, run: Measurement, vectors_of) -> None:
        speed = f"{min(peer_seconds) / run.seconds:.1f}x" if program.startswith("polysim") else ""
        quality = word_similarity(vectors_of, data, language)
        print_row([language, method, program, f"{run.seconds:.1f}", speed, round(run.megabytes), quality])

    keywords = {"input": str(text), "model": method, "thread": os.cpu_count(), "verbose": 0}
    run = run_python(f"import fasttext; fasttext.train_unsupervised(**{keywords}).save_model({saved + '.bin'!r})")
    peer_seconds.append(run.seconds)
    native = fasttext.load_model(saved + ".bin")
    report("fastText", run, lambda words: np.array([native[word] for word in words]))

    keywords = settings | {"corpus_file": str(text), "sg": int(method == "skipgram")}
    run = run_python(f"import gensim; gensim.models.FastText(**{keywords}).save({saved + '.gensim'!r})")
    peer_seconds.append(run.seconds)
    report("gensim", run, FastText.load(saved + ".gensim").wv.__getitem__)

    for program, flag in ("polysim", "--subwords"), ("polysim, no subwords", "--no-subwords"):
        command = "train", text, "-o", saved, "-q", "-t", "whitespace", "--method", method, flag, *flags(settings)
        run = run_process(*POLYSIM, *command)
        report(program, run, lambda words: polysim.load(saved).words.embed(words).vectors)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--words", type=int, default=4_000_000)
    arguments.add_argument("--runs", nargs="+", default=["ko:skipgram", "ja:skipgram", "ko:cbow"])
    options = arguments.parse_args()
    polysim.train(["a b c"] * 999, subwords=True, workers=2)  # compiles the kernels
    print_header("Text", "Method", "Program", "Seconds", "Speed", "Peak MB", "Word similarity")
    for language, method in (run.split(":") for run in options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            text = write_tokens(wikipedia(options.data, language), Path(scratch) / "text.txt", options.words)
            compare(language, method, text, options.data)


if __name__ == "__main__":
    main()
