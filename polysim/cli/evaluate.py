"""Measure models against labelled files, side by side.

Each row of a file has, for sts, words and threshold, two texts and a score; for translation, two texts; for analogies,
four words.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from polysim.cli import arguments
from polysim.cli.output import print_records
from polysim.errors import PolysimError, check_choice
from polysim.evaluation.evaluate import TASKS, evaluate
from polysim.evaluation.result import Evaluation
from polysim.loading import FITTED_ON_THE_SPOT, load
from polysim.model import Model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "-m", "--model", action="append", help="builtin (the default), hf:NAME, a folder, bow or tfidf; may be repeated"
    )
    parser.add_argument("--positive", type=float, metavar="X", help="threshold: the label from which a pair is a match")
    arguments.add_tokenizer(parser, "ngram; for bow and tfidf")
    parser.add_argument(
        "--restrict-vocab",
        type=int,
        default=300_000,
        metavar="N",
        help="word tasks use only this many of the most frequent words (default: 300000)",
    )
    arguments.add_file_options(parser)
    arguments.add_device(parser)
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    check_choice("task", options.task, TASKS)
    names = options.model or ["builtin"]
    loaded = {name: load(name, device=options.device) for name in names if name not in FITTED_ON_THE_SPOT}
    if options.tokenizer and loaded.keys() == set(names):
        raise PolysimError("-t applies to bow and tfidf, and a trained model brings its own tokenizer. Leave it out.")
    results = [
        ({"file": str(file), "model": name}, _evaluate(file, loaded.get(name, name), options))
        for file in options.files
        for name in names
    ]
    records: list[dict[str, Any]] = [
        which | result.scores | {"coverage": result.coverage, "rows": result.rows} for which, result in results
    ]
    if options.task == "threshold" and options.json:
        for record, (_, result) in zip(records, results, strict=True):
            record["curve"] = [point._asdict() for point in result.curve]
    elif options.task == "threshold":
        print_records([which | point._asdict() for which, result in results for point in result.curve], False)
        print("\nBest F1:")
    print_records(records, options.json)


def _evaluate(file: Path, model: Model | str, options: Namespace) -> Evaluation:
    return evaluate(
        options.task,
        file,
        model,
        tokenizer=options.tokenizer if isinstance(model, str) else None,
        columns=options.columns,
        encoding=options.encoding,
        restrict_vocab=options.restrict_vocab,
        positive=options.positive,
    )
