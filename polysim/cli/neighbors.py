"""List the words nearest to a word, or to a sum of words: `neighbors king woman --minus man`."""

from argparse import ArgumentParser, Namespace

from polysim.cli import arguments
from polysim.cli.output import print_table, to_json
from polysim.errors import check_count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument(
        "--minus", action="append", default=[], metavar="WORD", help="subtract a word; may be repeated"
    )
    parser.add_argument("-m", "--model", required=True, help="a model's folder")
    parser.add_argument(
        "-k", "--topn", type=int, default=10, metavar="N", help="how many to list (default: 10)"
    )
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    check_count("-k", options.topn)
    found = arguments.load_words(options.model).most_similar(options.words, options.minus, options.topn)
    if options.json:
        print(to_json([{"word": word, "score": score} for word, score in found]))
    else:
        print_table(["word", "cosine"], found)
