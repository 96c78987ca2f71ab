"""Reads, samples and writes the files of the stages, and runs `polysim train`."""

import lzma
import subprocess
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path


def read(path: Path) -> list[str]:
    opener = lzma.open if path.suffix == ".xz" else open
    with opener(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.strip() for line in file]


def sample(lines: Iterable[str], count: int | None) -> list[str]:
    """Choose lines by hash, so that a larger sample includes a smaller one and the teacher's cache still serves."""
    return sorted(set(lines), key=lambda line: (zlib.crc32(line.encode()), line))[:count]


def flips(data: Path, work: Path) -> Path:
    """Return the folder of the edited sentences and word pairs that recipes/flips makes, running it if need be."""
    folder = work / "flips"
    if not (folder / "words.tsv").exists():
        command = [sys.executable, "-m", "flips", data.resolve(), folder.resolve()]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[1])
    return folder


def train(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "polysim", "train", "--method", "pairs", *arguments], check=True)
