"""What each second way of doing a job gains: how many times as long a large call takes once it is switched off."""

import lzma
import math
import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import polysim
from harness import WIKIPEDIA, parser, print_header, print_row, split_sentences, wikipedia
from polysim.models.sentence import model as sentence_model
from polysim.tokenization import id_encoder
from polysim.training.engine import preprocessing

CALL_BYTES = 3_000_000
TRAINING_BYTES = 40_000_000

Call = Callable[[], object]
Switch = AbstractContextManager  # within it, a second path is off


def read_paragraphs(data: Path, language: str, size: int) -> list[str]:
    with lzma.open(wikipedia(data, language)) as file:
        return [line.decode() for line in file.readlines(size)]


def seconds(call: Call) -> np.ndarray:
    """The CPU time and the wall time of a call."""
    start = np.array([time.process_time(), time.perf_counter()])
    call()
    return np.array([time.process_time(), time.perf_counter()]) - start


def gain(call: Call, switched_off: Switch, repeats: int) -> str:
    """The ratios of CPU time and of wall time. The ways take turns, so that a change in load falls on both."""
    on, off = [], []
    for _ in range(repeats):
        on.append(seconds(call))
        with switched_off:
            off.append(seconds(call))
    cpu, wall = np.min(off, axis=0) / np.min(on, axis=0)
    return f"{cpu:.2f}x ({wall:.2f}x)"


def report(path: str, call_name: str, call: Callable, corpora: list, switched_off: Switch, repeats: int = 2) -> None:
    call(corpora[0][:999])  # imports what the call needs, and loads its kernels
    print_row([path, call_name, *(gain(partial(call, texts), switched_off, repeats) for texts in corpora)])


def main() -> None:
    data = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", polysim.PolysimWarning)
    paragraphs = [read_paragraphs(data, language, TRAINING_BYTES) for language in WIKIPEDIA]
    sentences = [split_sentences(read_paragraphs(data, language, CALL_BYTES)) for language in WIKIPEDIA]
    print_header("Second path", "Call", *(f"{language}: CPU (wall)" for language in WIKIPEDIA))

    tfidf = polysim.TfidfVectorizer(tokenizer="ngram").fit_transform
    report("NumPy spans", "TF-IDF with `ngram`", tfidf, sentences, patch.object(id_encoder, "LARGE_BATCH", math.inf))

    for name in ("ngram", "icu", "phrases"):
        tokenizer = polysim.get_tokenizer(name)
        tfidf = polysim.TfidfVectorizer(tokenizer=tokenizer).fit_transform
        without_spans = patch.object(tokenizer.plugin, "spans", None)
        report(f"`spans` of `{name}`", f"TF-IDF with `{name}`", tfidf, sentences, without_spans)

    text_by_text = patch("polysim.tokenization.tokenizer.LARGE_BATCH", math.inf)
    report("`batch` through ids", "`batch` of `ngram`", polysim.get_tokenizer("ngram").batch, sentences, text_by_text)

    train = partial(polysim.train, method="cbow", epochs=1, workers=1, subwords=False)
    without_kernel = patch.object(preprocessing, "CompiledPartNumbers", None)
    report("Numba numbering", "An epoch of `cbow`", train, paragraphs, without_kernel, repeats=1)

    with patch.object(sentence_model, "_COMPILE_AFTER", 0):
        in_numpy = patch.object(sentence_model, "_COMPILE_AFTER", math.inf)
        report("Compiled encoder", "`encode` of `builtin`", polysim.load("builtin").encode, sentences, in_numpy)


if __name__ == "__main__":
    main()
