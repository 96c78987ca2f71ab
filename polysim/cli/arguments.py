"""Arguments that several commands share."""

from argparse import ArgumentParser

from polysim.embeddings.words import WordVectors
from polysim.errors import PolysimError
from polysim.loading import load


def add_tokenizer(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-t",
        "--tokenizer",
        metavar="NAME",
        help=f"with options if need be, as ngram:max_n=3 (default: {default})",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def add_file_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        "--column",
        type=lambda names: names.split(","),
        default=(),
        metavar="A,B",
        help="the columns of a table to read, by name or by number from 1",
    )
    parser.add_argument("--encoding", metavar="NAME", help="of the files, such as cp932 (default: detected)")


def load_words(name: str) -> WordVectors:
    model = load(name)
    if not hasattr(model, "words"):
        raise PolysimError(
            f"{name} is a {model.kind} model, which has no word vectors. Train one with skipgram."
        )
    return model.words  # type: ignore[no-any-return]
