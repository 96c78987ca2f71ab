"""Put separately trained word vectors into one space: `align en-ja.tsv -m english -m japanese -o both`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim import persistence
from polysim.cli import arguments
from polysim.cli.output import print_records
from polysim.corpus.labels import LABEL_KINDS
from polysim.errors import PolysimError
from polysim.training.align import align


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "dictionaries",
        nargs="+",
        type=Path,
        metavar="DICTIONARY",
        help="a word and its translation in each row; or a folder",
    )
    parser.add_argument(
        "-m",
        "--model",
        action="append",
        required=True,
        help="a model's folder; the others are turned to face the first",
    )
    arguments.add_model_output(parser)
    parser.add_argument("--languages", metavar="A,B", help="a name for each model (default: en, ja or ko, by script)")
    parser.add_argument("--refine", type=int, default=2, metavar="N", help="rounds of refinement to try (default: 2)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="chooses the held-out words (default: 1)")
    parser.add_argument(
        "--labels", metavar="|".join(LABEL_KINDS), help="what a row has besides two words (default: told from the rows)"
    )
    arguments.add_file_options(parser)
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    persistence.check_destination(options.output)
    models = options.model
    if options.languages:
        names = options.languages.split(",")
        if not len(names) == len(set(filter(None, names))) == len(models):
            raise PolysimError(f"--languages must give {len(models)} different names, one for each -m.")
        models = dict(zip(names, models, strict=True))
    chosen = {name: getattr(options, name) for name in ("refine", "seed", "columns", "labels", "encoding", "header")}
    model = align(models, options.dictionaries, **chosen)
    model.save(options.output)
    print_records([{"language": name, **report} for name, report in model.reports.items()], options.json)
