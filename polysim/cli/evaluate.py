"""Measure models against labelled files, side by side.

Each row of a file has, for sts and words, two texts and a score; for translation, two texts; for analogies,
four words.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import print_table, to_json
from polysim.errors import PolysimError, check_choice
from polysim.evaluation.evaluate import TASKS, evaluate
from polysim.loading import FITTED_ON_THE_SPOT, load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "-m",
        "--model",
        action="append",
        required=True,
        help="a model's folder, bow or tfidf; may be repeated",
    )
    arguments.add_tokenizer(parser, "ngram; for bow and tfidf")
    parser.add_argument(
        "--restrict-vocab",
        type=int,
        default=300_000,
        metavar="N",
        help="word tasks use only this many of the most frequent words (default: 300000)",
    )
    arguments.add_file_options(parser)
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    check_choice("task", options.task, TASKS)
    loaded = {name: load(name) for name in options.model if name not in FITTED_ON_THE_SPOT}
    if options.tokenizer and loaded.keys() == set(options.model):
        raise PolysimError(
            "-t applies to bow and tfidf, and a trained model brings its own tokenizer. Leave it out."
        )
    results = []
    for file in options.files:
        for name in options.model:
            result = evaluate(
                options.task,
                file,
                loaded.get(name, name),
                tokenizer=None if name in loaded else options.tokenizer,
                columns=options.columns,
                encoding=options.encoding,
                restrict_vocab=options.restrict_vocab,
            )
            results.append(
                {
                    "file": str(file),
                    "model": name,
                    **result.scores,
                    "coverage": result.coverage,
                    "rows": result.rows,
                }
            )
    if options.json:
        print(to_json(results))
    else:
        print_table(list(results[0]), [list(result.values()) for result in results])
