"""GloVe and PPMI beside skip-gram, all with defaults; then retrofitting the Korean vectors."""

import tempfile
from pathlib import Path

import polysim
from harness import POLYSIM, parser, print_header, print_row, run_process, wikipedia, write_english


def scores(model: polysim.Model, data: Path, language: str) -> list[float | None]:
    files = data / "dev" / "words"
    cells = []
    for file in sorted(files.glob(f"sim.{language}.*")):
        cells.append(polysim.evaluate("words", file, model).scores["spearman"])
    for file in sorted(files.glob(f"analogy.{language}.*")):
        cells.append(polysim.evaluate("analogies", file, model, restrict_vocab=30_000).scores["accuracy"])
    return cells


def train(text: Path, method: str, folder: Path, *more: str) -> list[object]:
    run = run_process(*POLYSIM, "train", text, "-o", folder, "-q", "--method", method, *more)
    return [method, f"{run.seconds:.1f}", round(run.megabytes)]


def main() -> None:
    data = parser(__doc__).parse_args().data
    for method in ("skipgram", "glove"):
        polysim.train(["a b c"] * 999, method, workers=2)  # compiles the kernels
    with tempfile.TemporaryDirectory() as scratch:
        text = write_english(data, Path(scratch) / "text.txt")
        folder = Path(scratch) / "model"
        print_header("Method", "Seconds", "Peak MB", "SimLex-999", "WordSim-353", "Analogies")
        for method in ("skipgram", "glove", "ppmi"):
            print_row([*train(text, method, folder, "-t", "whitespace"), *scores(polysim.load(folder), data, "en")])

        print_header("Method", "Seconds", "Peak MB", "WS kor2vec", "WS Park", "Analogies kor2vec", "Analogies Park")
        for method in ("glove", "ppmi", "skipgram"):
            print_row([*train(wikipedia(data, "ko"), method, folder), *scores(polysim.load(folder), data, "ko")])
        relations = data / "train" / "relations" / "krdict.ko.tsv"
        run = run_process(*POLYSIM, "retrofit", relations, "-m", folder, "-o", folder)
        print_row(
            ["retrofitted", f"{run.seconds:.1f}", round(run.megabytes), *scores(polysim.load(folder), data, "ko")]
        )


if __name__ == "__main__":
    main()
