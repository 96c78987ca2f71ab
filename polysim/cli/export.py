"""Write a model's word vectors in a format that other tools read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import check_not_input
from polysim.formats.exporting import FORMATS, export
from polysim.loading import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-m", "--model", required=True, help="builtin, a model's folder, or a file of word vectors")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="FILE",
        help="may end in .gz, .bz2 or .xz; a folder for tensorboard",
    )
    parser.add_argument("--format", metavar="NAME", help=f"{', '.join(FORMATS)} (default: binary for a .bin file)")
    parser.add_argument("--documents", action="store_true", help="of a doc2vec model: write its documents' vectors")


def run(options: Namespace) -> None:
    check_not_input(options.output, arguments.model_file(options.model))
    model = load(options.model)
    vectors = arguments.as_doc2vec(model).documents if options.documents else arguments.words_of(model)
    export(vectors, options.output, options.format)
