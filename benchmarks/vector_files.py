"""Loading word2vec files beside gensim, in one process. The words are the built-in model's."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

import polysim
from harness import best_time, print_header, print_row


def compare(path: Path, words: polysim.NamedVectors) -> None:
    polysim.export(words, path)
    theirs = best_time(lambda: KeyedVectors.load_word2vec_format(str(path), binary=path.suffix == ".bin"), 2)
    ours = best_time(lambda: polysim.load(path).words[words.keys[-1]], 2)  # a look-up builds the index
    print_row([path.suffix, "{:,} x {}".format(*words.vectors.shape), theirs, ours, f"{theirs / ours:.1f}x"])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    known = polysim.load("builtin").words.keys
    keys = [f"{word}{n or ''}" for n in range(9) for word in known if word.isalpha()]
    print_header("File", "Size", "gensim, s", "polysim, s", "Speed")
    with tempfile.TemporaryDirectory() as scratch:
        for size in ((10_000, 100), (200_000, 100), (100_000, 300)):
            words = polysim.NamedVectors(keys[: size[0]], np.random.default_rng(0).normal(size=size).astype(np.float32))
            for name in ("vectors.bin", "vectors.txt"):
                compare(Path(scratch) / name, words)


if __name__ == "__main__":
    main()
