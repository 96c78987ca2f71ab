"""Pull word vectors toward related words, from ConceptNet's assertions or from rows of related words."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim import persistence
from polysim.cli import arguments
from polysim.training.retrofit import retrofit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="RELATIONS")
    parser.add_argument("-m", "--model", required=True, help="a model's folder, or a file of word vectors")
    arguments.add_model_output(parser)
    parser.add_argument(
        "--strength",
        type=float,
        default=1.0,
        metavar="X",
        help="weight of a word's neighbours against its own (default: 1)",
    )
    parser.add_argument("--iterations", type=int, default=10, metavar="N", help="rounds of averaging (default: 10)")
    parser.add_argument(
        "--languages",
        type=arguments.comma_list,
        default=(),
        metavar="A,B",
        help="to take from ConceptNet (default: en,ja,ko)",
    )
    arguments.add_read_options(parser)
    arguments.add_quiet(parser)


def run(options: Namespace) -> None:
    persistence.check_destination(options.output)
    chosen = {name: getattr(options, name) for name in ("strength", "iterations", "languages", "encoding", "header")}
    retrofit(options.model, options.files, progress=not options.quiet, **chosen).save(options.output)
