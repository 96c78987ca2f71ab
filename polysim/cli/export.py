"""Write a model's word vectors in a format that other tools read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim.cli import arguments
from polysim.embeddings.exporting import FORMATS, export
from polysim.loading import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-m", "--model", required=True, help="builtin, or a model's folder")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="may end in .gz, .bz2 or .xz")
    parser.add_argument("--format", metavar="NAME", help=f"{', '.join(FORMATS)} (default: binary for a .bin file)")


def run(options: Namespace) -> None:
    export(arguments.words_of(load(options.model)), options.output, options.format)
