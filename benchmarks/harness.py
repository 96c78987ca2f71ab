"""What the benchmarks share: the data folder, timing and tables."""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import polysim

POLYSIM = [sys.executable, "-m", "polysim"]
WIKIPEDIA = {"en": "en.wikipedia", "ja": "ja.wikipedia-kyoto", "ko": "ko.wikipedia"}
STS = {"en": "stsb.en.tsv", "ja": "jsts.ja.tsv", "ko": "korsts.ko.tsv"}
RETRIEVAL = {"en": "xquad-en", "ja": "jsquad-ja", "ko": "korquad-ko"}


class Measurement(NamedTuple):
    """The wall time and peak memory of a process."""

    seconds: float
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder with train/ and dev/; see docs/benchmarks.md")
    return arguments


def wikipedia(data: Path, language: str) -> Path:
    return data / "train" / "text" / f"{WIKIPEDIA[language]}.txt.xz"


def retrieval_files(data: Path, language: str) -> tuple[Path, Path]:
    folder = data / "dev" / "retrieval"
    return folder / f"{RETRIEVAL[language]}.corpus.tsv", folder / f"{RETRIEVAL[language]}.queries.tsv"


def read_texts(path: Path) -> list[str]:
    return [record.text for record in polysim.read_records(path)]


def read_sentences(data: Path, language: str, count: int) -> list[str]:
    """The last sentences of a language's Wikipedia, or all that it has."""
    return split_sentences(read_texts(wikipedia(data, language))[-count:])[-count:]


def split_sentences(texts: list[str]) -> list[str]:
    return [part.strip() for text in texts for part in re.split(r"(?<=[.!?]) |(?<=。)", text) if part.strip()]


def static_peer(data: Path) -> Any:
    """A model2vec model of the built-in model's size. Random vectors are as fast as trained ones."""
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    rows, dimensions = polysim.load("builtin").table.shape
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    files = [wikipedia(data, language) for language in WIKIPEDIA]
    texts = (record.text for file in files for record in islice(polysim.read_records(file), 4000))
    tokenizer.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=rows, special_tokens=["[UNK]"], show_progress=False)
    )
    vectors = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), dimensions), np.float32)
    return StaticModel(vectors, tokenizer, normalize=True)


def write_english(data: Path, file: Path) -> Path:
    """Write English Wikipedia to `file` as 16.4 million lower-cased words."""
    lines = (" ".join(re.findall(r"\w+", line.lower())) for line in read_texts(wikipedia(data, "en")))
    file.write_text("\n".join(filter(None, lines)), encoding="utf-8")
    return file


def write_tokens(source: Path, file: Path, words: int) -> Path:
    """Write the first words of a corpus as `icu` splits them, so that every program gets the same tokens."""
    tokenizer = polysim.get_tokenizer("icu")
    with file.open("w", encoding="utf-8") as output:
        for tokens in filter(None, map(tokenizer, read_texts(source))):
            print(*tokens, file=output)
            if (words := words - len(tokens)) <= 0:
                break
    return file


def flags(settings: Mapping[str, object]) -> list[str]:
    """Spell keyword options as the command line takes them."""
    spelt = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            spelt.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            spelt.append(f"--{flag}={value}")
    return spelt


def run_python(code: str) -> Measurement:
    return run_process(sys.executable, "-c", code)


def run_process(*command: object) -> Measurement:
    """Run a command, and return its wall time and peak memory."""
    # A child inherits the peak memory of the process that forks it, so a small process starts the command.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", measure, *map(str, command)]).split())
    return Measurement(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def best_time(action: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def print_header(*names: str) -> None:
    print(f"\n{os.cpu_count()} cores\n")
    print_row(names)
    print_row(["---"] * len(names))


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
