"""The quality of training under torchrun on one machine, with gloo on loopback, beside one process."""

import os
import sys
import tempfile
from pathlib import Path

import polysim
from harness import POLYSIM, parser, print_header, print_row, run_process, write_english

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4])
    options = arguments.parse_args()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    files = options.data / "dev" / "words"
    with tempfile.TemporaryDirectory() as scratch:
        text = write_english(options.data, Path(scratch) / "text.txt")
        folder, cache = Path(scratch, "model"), Path(scratch, "cache")
        print_header("Ranks", "Seconds", "Analogies", "WordSim-353", "SimLex-999")
        for ranks in options.ranks:
            program = POLYSIM if ranks == 1 else [*TORCHRUN, f"--nproc-per-node={ranks}", "-m", "polysim"]
            run = run_process(*program, "train", text, "-o", folder, "-q", "-t", "whitespace", "--cache", cache)
            model = polysim.load(folder)
            analogies = polysim.evaluate("analogies", files / "analogy.en.google.txt", model, restrict_vocab=30_000)
            row = [ranks, f"{run.seconds:.0f}", analogies.scores["accuracy"]]
            for name in ("wordsim353", "simlex999"):
                row.append(polysim.evaluate("words", files / f"sim.en.{name}.tsv", model).scores["spearman"])
            print_row(row)


if __name__ == "__main__":
    main()
