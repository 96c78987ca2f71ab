"""Makes the built-in model. Run it in recipes/, as `python -m builtin DATA WORK`.

Each stage samples its data into the folder WORK, runs `polysim train`, and leaves its model in WORK/STAGE, from which
the next stage starts. DATA is the folder that docs/benchmarks.md describes. Only DATA/train is trained on; DATA/dev is
read only to leave its rows out.
"""

import argparse
from pathlib import Path

from builtin import distil, names, scorer

STAGES = {1: distil.run, 2: names.run, 3: scorer.run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--from-stage", type=int, choices=STAGES, default=1, help="keep the earlier stages in WORK")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for number, run in STAGES.items():
        if number >= arguments.from_stage:
            run(arguments.data, arguments.work, arguments.work / str(number - 1), arguments.work / str(number))


if __name__ == "__main__":
    main()
