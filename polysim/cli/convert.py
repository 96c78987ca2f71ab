"""Save a word2vec, GloVe, fastText or Numberbatch file as a model's folder, which opens at once."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim import persistence
from polysim.cli import arguments
from polysim.io.files import check_file
from polysim.loading import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    arguments.add_model_output(parser)
    arguments.add_tokenizer(parser, "icu")
    parser.add_argument("--limit", type=int, metavar="N", help="read only the first words (default: all)")
    parser.add_argument(
        "--languages", type=arguments.comma_list, metavar="A,B", help="to take from Numberbatch (default: en,ja,ko)"
    )
    parser.add_argument("--encoding", metavar="NAME", help="of the words, such as euc-jp (default: utf-8)")


def run(options: Namespace) -> None:
    check_file(options.file)
    persistence.check_destination(options.output)
    chosen = {name: getattr(options, name) for name in ("tokenizer", "limit", "languages", "encoding")}
    load(options.file, **chosen).save(options.output)
