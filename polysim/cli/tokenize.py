"""Print the tokens of a text, or of each text of a file, separated by spaces."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import printable, to_json
from polysim.errors import PolysimError
from polysim.io.records import read_records
from polysim.loading import load
from polysim.tokenization.factory import get_tokenizer

_TEXTS_AT_A_TIME = 4096


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT")
    parser.add_argument("--file", type=Path, metavar="FILE", help="print a line for each text of a file")
    arguments.add_tokenizer(parser, "ngram")
    parser.add_argument("-m", "--model", help="split the text as this model does")
    arguments.add_column(parser)
    arguments.add_read_options(parser)
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    if (options.text is None) == (options.file is None):
        raise PolysimError('Give a text, as in `polysim tokenize "a text"`, or else --file FILE.')
    if options.model:
        tokenizer = load(options.model, tokenizer=options.tokenizer).fitted_tokenizer()
    else:
        tokenizer = get_tokenizer(options.tokenizer or "ngram")
    texts: Iterable[str] = iter([options.text])
    if options.file:
        records = read_records(options.file, column=options.column, encoding=options.encoding, header=options.header)
        texts = (record.text for record in records)
    while rows := tokenizer.batch(islice(texts, _TEXTS_AT_A_TIME)):
        print("\n".join(map(to_json, rows) if options.json else map(printable, map(" ".join, rows))))
