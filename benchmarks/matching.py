"""The precision and recall of `match`, and the time and memory of `dedupe` and `match` beside semhash."""

import tempfile
from pathlib import Path

import numpy as np

import polysim
from harness import POLYSIM, parser, print_header, print_row, read_sentences, run_process, run_python

SEMHASH = """
import numpy, polysim, semhash
from pathlib import Path
class Encoder:
    model = polysim.load("builtin")
    def encode(self, inputs, **_): return self.model.encode([inputs] if isinstance(inputs, str) else inputs)
a, *b = (Path(file).read_text("utf-8").splitlines() for file in {files})
index = semhash.SemHash.from_records(a, model=Encoder())
index.deduplicate(b[0], threshold=0.9) if b else index.self_deduplicate(threshold=0.9)
"""


def report_accuracy(file: Path) -> None:
    """Print the precision and recall of `match` on translations, where 30% of each side's rows have no partner."""
    pairs = [tuple(line.split("\t")) for line in file.read_text("utf-8").splitlines()]
    order = np.random.default_rng(0).permutation(len(pairs))
    size = int(len(pairs) / 1.3)
    a = [pairs[row][0] for row in order[:size]]
    b = [pairs[row][1] for row in order[-size:]]
    translations, in_b = set(pairs), set(b)
    findable = {source for source, target in translations if target in in_b}.intersection(a)
    cells = []
    for one_to_one in (False, True):
        found = [(a[match.a], b[match.b]) for match in polysim.match(a, b, one_to_one=one_to_one).matches]
        correct = [pair for pair in found if pair in translations]
        cells += [len(correct) / len(found), len({source for source, _ in correct}) / len(findable)]
    print_row([file.stem, size, *cells])


def race(command: str, files: list[Path]) -> None:
    ours = run_process(*POLYSIM, command, *files, "-q", "-o", files[0].with_name("out.jsonl"))
    theirs = run_python(SEMHASH.format(files=list(map(str, files))))
    print_row([command, f"{ours.seconds:.0f}", round(ours.megabytes), f"{theirs.seconds:.0f}", round(theirs.megabytes)])


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Pairs", "Rows a side", "Precision", "Recall", "One to one: precision", "Recall")
    for file in sorted((data / "dev" / "parallel").glob("*.tsv")):
        report_accuracy(file)

    sentences = [read_sentences(data, language, 70_000) for language in ("en", "ja", "ko")]
    mixed = [text for row in zip(*sentences, strict=True) for text in row][:200_000]
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch) / name for name in ("all.txt", "a.txt", "b.txt")]
        for file, texts in zip(files, (mixed, mixed[::2], mixed[1::2]), strict=True):
            file.write_text("\n".join(texts), "utf-8")
        print_header("Command", "polysim, s", "Peak MB", "semhash, s", "Peak MB")
        race("dedupe", files[:1])
        race("match", files[1:])


if __name__ == "__main__":
    main()
