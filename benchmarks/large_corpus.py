"""Memory that is not file-backed, on English Wikipedia once and ten times over; and tokenizing on all cores."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from harness import POLYSIM, parser, print_header, print_row, run_process, wikipedia, write_english


def anonymous_megabytes(pid: int) -> float:
    """Return the memory of a process and its children that is not file-backed, as Linux counts it."""
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(pid), *psutil.Process(pid).children(recursive=True)
        return sum(used.rss - used.shared for used in map(psutil.Process.memory_info, family)) / 1e6
    return 0


def watch(*arguments: object) -> list[object]:
    """Run `polysim train`, and return its seconds and its peak of `anonymous_megabytes`."""
    start, peak = time.perf_counter(), 0.0
    process = subprocess.Popen([*POLYSIM, "train", "-q", *map(str, arguments)])
    while process.poll() is None:
        peak = max(peak, anonymous_megabytes(process.pid))
        time.sleep(0.05)
    assert process.returncode == 0
    return [f"{time.perf_counter() - start:.1f}", round(peak)]


def main() -> None:
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        once = write_english(data, Path(scratch, "1.txt"))
        tenfold, model, cache = Path(scratch, "10.txt"), Path(scratch, "model"), Path(scratch, "cache")
        text = once.read_text("utf-8")
        # Long words get another ending in each copy, so that new words keep coming, as in a real corpus.
        with tenfold.open("w", encoding="utf-8") as file:
            file.writelines(re.sub(r"(?<=\w{7})\b", "x" * copy, text) + "\n" for copy in range(10))
        print_header("Method", "Text", "Seconds", "Peak MB, not file-backed")
        common = "-o", model, "-t", "whitespace", "--max-vocab-size", 50_000, "--epochs", 1
        for method, name, file, more in (
            ("skipgram", "1x", once, ()),
            ("skipgram", "10x", tenfold, ("--cache", cache)),
            ("skipgram", "10x, from the cache", tenfold, ("--cache", cache)),
            ("glove", "1x", once, ()),
            ("glove", "10x", tenfold, ("--cache", cache)),
        ):
            print_row([method, name, *watch(file, "--method", method, *common, *more)])

        print_header("Text", "1 worker, s", f"{os.cpu_count()} workers, s")
        for language in ("ja", "ko"):
            # With one epoch and 99 words, nearly all the time goes on reading and tokenizing.
            command = *POLYSIM, "train", wikipedia(data, language), "-o", model, "--epochs=1", "--max-vocab-size=99"
            runs = [run_process(*command, "-q", "--workers", workers) for workers in (1, os.cpu_count())]
            print_row([language, *(f"{run.seconds:.1f}" for run in runs)])


if __name__ == "__main__":
    main()
