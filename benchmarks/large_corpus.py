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
    """Of a process and its children, as Linux counts it."""
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(pid), *psutil.Process(pid).children(recursive=True)
        return sum(used.rss - used.shared for used in map(psutil.Process.memory_info, family)) / 1e6
    return 0


def watch(*arguments: object) -> list[object]:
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
        once, tenfold, model = (
            write_english(data, Path(scratch) / "1.txt"),
            Path(scratch) / "10.txt",
            Path(scratch) / "model",
        )
        text = once.read_text("utf-8")
        with tenfold.open(
            "w", encoding="utf-8"
        ) as file:  # long words differ in each copy, so that new ones keep coming
            file.writelines(re.sub(r"(?<=\w{7})\b", "x" * copy, text) + "\n" for copy in range(10))
        print_header("Method", "Text", "Seconds", "Peak MB, not file-backed")
        common = "-o", model, "-t", "whitespace", "--max-vocab-size", 50_000, "--epochs", 1
        for method, name, file, more in (
            ("skipgram", "1x", once, ()),
            ("skipgram", "10x", tenfold, ("--cache", Path(scratch) / "cache")),
            ("skipgram", "10x, from the cache", tenfold, ("--cache", Path(scratch) / "cache")),
            ("glove", "1x", once, ()),
            ("glove", "10x", tenfold, ("--cache", Path(scratch) / "cache")),
        ):
            print_row([method, name, *watch(file, "--method", method, *common, *more)])

        print_header("Text", "1 worker, s", f"{os.cpu_count()} workers, s")
        for language in ("ja", "ko"):
            command = (
                *POLYSIM,
                "train",
                wikipedia(data, language),
                "-o",
                model,
                "-q",
                "--epochs=1",
                "--max-vocab-size=99",
            )
            print_row(
                [language, *(f"{run_process(*command, '--workers', n).seconds:.1f}" for n in (1, os.cpu_count()))]
            )


if __name__ == "__main__":
    main()
