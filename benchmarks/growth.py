"""Each command on its usual input and on ten times that, in all three languages mixed."""

import os
import random
import tempfile
from pathlib import Path

from everything import prepare, run_commands
from features import FEATURES
from harness import POLYSIM, WIKIPEDIA, parser, print_header, print_row, read_sentences, run_process

USUAL = {"plot": 1000, "pairs": 2000, "dedupe": 5000, "match": 5000}  # sentences; the others take 20,000


def main() -> None:
    data = parser(__doc__).parse_args().data.resolve()
    sentences = [text for language in WIKIPEDIA for text in read_sentences(data, language, 70_000)]
    random.Random(0).shuffle(sentences)
    usual = {name: USUAL.get(name, 20_000) for name, feature in FEATURES.items() if feature.command}
    runs: dict[str, list[object]] = {name: [] for name in usual}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for size in sorted({size * times for size in usual.values() for times in (1, 10)}):
            words = prepare(sentences, size)
            for name in usual:
                if size in (usual[name], 10 * usual[name]):
                    run = run_commands(FEATURES[name], words)
                    runs[name] += [f"{run.seconds:.1f}", round(run.megabytes)]
        print_header("Feature", "Sentences", "Seconds", "Peak MB", "At 10x: seconds", "Peak MB")
        for name, cells in runs.items():
            print_row([name, f"{usual[name]:,}", *cells])

        print_header("Rows of compare --pairs", "Seconds", "Peak MB")
        for rows in (100_000, 1_000_000):
            with Path("pairs.tsv").open("w", encoding="utf-8") as file:
                file.writelines("\t".join(random.sample(sentences, 2)) + "\n" for _ in range(rows))
            run = run_process(*POLYSIM, "compare", "--pairs", "pairs.tsv")
            print_row([f"{rows:,}", f"{run.seconds:.1f}", round(run.megabytes)])


if __name__ == "__main__":
    main()
