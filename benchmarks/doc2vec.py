"""Doc2vec beside gensim. Training is the whole process, on English Wikipedia; inference is on dev/classes."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec

import polysim
from harness import POLYSIM, best_time, flags, parser, print_header, print_row, run_process, run_python, write_english
from quality import class_accuracy, read_classes

# gensim's defaults
SETTINGS = {
    "vector_size": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-3,
    "alpha": 0.025,
    "min_count": 5,
    "epochs": 10,
}
CLASSES = ("kyoto-en", "sib200-en")


def compare(method: str, text: Path, data: Path) -> None:
    saved = str(text.parent / method)
    settings = SETTINGS | {"workers": os.cpu_count()}
    keywords = settings | {"corpus_file": str(text), "dm": int(method == "pv-dm")}
    theirs = run_python(f"import gensim; gensim.models.Doc2Vec(**{keywords}).save({saved + '.gensim'!r})")
    command = "train", text, "-o", saved, "-q", "-t", "whitespace", "--method", method, *flags(settings)
    ours = run_process(*POLYSIM, *command)

    sets = [read_classes(data, name) for name in CLASSES]
    sets = [(labels, [re.findall(r"\w+", text.lower()) for text in texts]) for labels, texts in sets]
    everything = [tokens for _, texts in sets for tokens in texts]
    peer = Doc2Vec.load(saved + ".gensim")
    encoders = lambda texts: np.array(list(map(peer.infer_vector, texts))), polysim.load(saved).encode
    times = [best_time(partial(encode, everything), 2) for encode in encoders]
    for program, run, encode, seconds in zip(("gensim", "polysim"), (theirs, ours), encoders, times, strict=True):
        speeds = [f"{theirs.seconds / run.seconds:.1f}x", f"{times[0] / seconds:.1f}x"] if run is ours else ["", ""]
        accuracy = [class_accuracy(encode(texts), labels) for labels, texts in sets]
        print_row([method, program, f"{run.seconds:.1f}", speeds[0], f"{seconds:.2f}", speeds[1], *accuracy])


def main() -> None:
    data = parser(__doc__).parse_args().data
    polysim.train(["a b c"] * 99, "pv-dm", workers=2, epochs=999, sample=0).encode(["a"])  # compiles the kernels
    with tempfile.TemporaryDirectory() as scratch:
        text = write_english(data, Path(scratch) / "text.txt")
        print_header("Method", "Program", "Training, s", "Speed", "Inference, s", "Speed", *CLASSES)
        for method in ("pv-dbow", "pv-dm"):
            compare(method, text, data)


if __name__ == "__main__":
    main()
