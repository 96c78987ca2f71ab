"""Two ways to one space with no teacher: `--method pairs`, and `align` on Wikipedia word vectors."""

import subprocess
import tempfile
from pathlib import Path

from harness import POLYSIM, WIKIPEDIA, parser, run_process, wikipedia


def polysim(*arguments: object) -> None:
    subprocess.run([*POLYSIM, *map(str, arguments)], check=True)


def pairs(data: Path, scratch: Path) -> None:
    files = sorted([*data.glob("train/parallel/*"), *data.glob("train/dict/*")])
    run = run_process(*POLYSIM, "train", *files, "--method", "pairs", "-o", scratch / "pairs", "-q")
    print(f"pairs: {run.seconds:.0f} s and {run.megabytes:.0f} MB", flush=True)
    polysim("evaluate", "translation", *sorted(data.glob("dev/parallel/*")), "-m", scratch / "pairs")
    texts = "I like apples", "私はリンゴが好きです", "나는 사과를 좋아해요", "The train was late"
    polysim("compare", *texts, "-m", scratch / "pairs")


def align(data: Path, scratch: Path) -> None:
    for language, word in zip(WIKIPEDIA, ("king", "寺", "학교"), strict=True):
        polysim("train", wikipedia(data, language), "-o", scratch / language, "-q", "--no-subwords")
        polysim("neighbors", word, "-m", scratch / language, "-k", 5)
    models = [f"--model={scratch / language}" for language in WIKIPEDIA]
    polysim("align", *data.glob("train/dict/*.en-*"), *models, "-o", scratch / "aligned")
    polysim("evaluate", "translation", *sorted(data.glob("dev/parallel/flores.en-*")), "-m", scratch / "aligned")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["pairs", "align"])
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in (pairs, align):
            if options.only in (None, benchmark.__name__):
                benchmark(options.data, Path(scratch))


if __name__ == "__main__":
    main()
