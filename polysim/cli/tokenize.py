"""Print the tokens of a text, separated by spaces."""

from argparse import ArgumentParser, Namespace

from polysim.cli import arguments
from polysim.cli.output import printable, to_json
from polysim.loading import load
from polysim.tokenization.building import tokenize


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT")
    arguments.add_tokenizer(parser, "ngram")
    parser.add_argument("-m", "--model", help="split the text as this model does")
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    if options.model:
        tokens = load(options.model, tokenizer=options.tokenizer).tokens(options.text)
    else:
        tokens = tokenize(options.text, options.tokenizer or "ngram")
    print(to_json(tokens) if options.json else printable(" ".join(tokens)))
