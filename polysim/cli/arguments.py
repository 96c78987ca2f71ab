"""Arguments that several commands share."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from polysim.errors import PolysimError
from polysim.io.read_options import ReadOptions

if TYPE_CHECKING:  # so that each command imports only the models that it uses
    from polysim.models.base import Model
    from polysim.models.doc2vec.model import DocumentModel
    from polysim.models.word.word_vectors import WordVectors


READABLE = "a text on each line, or a .csv, .tsv, .jsonl or .xlsx table; a folder of those; or - for standard input"


def comma_list(names: str) -> list[str]:
    return names.split(",")


def add_tokenizer(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-t", "--tokenizer", metavar="NAME", help=f"with options if need be, as ngram:max_n=3 (default: {default})"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def add_results(parser: ArgumentParser, *flags: str) -> None:
    """Add --json and the option for an output file, which `output.emit` obeys. `flags` replace -o and --output."""
    add_json(parser)
    about = "write the results to a .csv, .tsv, .jsonl or .xlsx file"
    parser.add_argument(*flags or ("-o", "--output"), dest="output", type=Path, metavar="FILE", help=about)


def add_column(parser: ArgumentParser, of: str = "") -> None:
    about = f"the column of texts{of}, by name or by number from 1 (default: the obvious one)"
    parser.add_argument("--column", metavar="NAME", help=about)


def add_collection_options(parser: ArgumentParser, of: str = "") -> None:
    add_column(parser, of)
    about = f"the column of ids{of}, or `line` for line numbers (default: the obvious one, if any)"
    parser.add_argument("--id", metavar="NAME", help=about)
    add_read_options(parser)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-m", "--model", help="builtin (the default), hf:NAME, a folder, a file of word vectors, bow or tfidf"
    )
    add_tokenizer(parser, "the model's own")


def add_file_options(parser: ArgumentParser) -> None:
    about = "the columns of a table to read, by name or by number from 1"
    parser.add_argument("--columns", "--column", type=comma_list, default=(), metavar="A,B", help=about)
    add_read_options(parser)


def add_read_options(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="of the files, such as cp932 (default: detected)")
    header = parser.add_mutually_exclusive_group()
    header.add_argument(
        "--header", action=BooleanOptionalAction, help="whether a table names its columns (default: detected)"
    )
    header.add_argument(
        "--header-line", dest="header", type=int, metavar="N", help="the line of the header, below a title"
    )


def read_options(options: Namespace) -> ReadOptions:
    """Collect what the user gave for the arguments of `add_read_options`."""
    return ReadOptions(options.encoding, options.header)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", metavar="NAME", help="for hf: models: cpu, cuda or mps (default: auto)"
    )


def add_prompts(parser: ArgumentParser) -> None:
    for role, example in (("query", "query: "), ("document", "passage: ")):
        parser.add_argument(
            f"--{role}-prompt",
            metavar="TEXT",
            help=f"for hf: models: what a search puts before each {role}, as '{example}' (default: the model's own)",
        )


def add_model_output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where to save the model")


def add_quiet(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="do not report progress")


def model_file(model: str) -> list[str]:
    """Return the model's path in a list if it is a file, which an output could overwrite, and otherwise []."""
    return [model] if os.path.isfile(model) else []


def as_doc2vec(model: "Model") -> "DocumentModel":
    if model.kind != "documents":
        raise PolysimError(f"A {model.kind} model has no documents. Train one with the method pv-dbow or pv-dm.")
    return cast("DocumentModel", model)


def words_of(model: "Model", language: str | None = None) -> "WordVectors":
    """Return a model's word vectors or, for an aligned model, those of one language."""
    if language is not None:
        if not hasattr(model, "space"):
            raise PolysimError("Only a model made by `polysim align` has languages to choose from. Leave it out.")
        model = model.space(language)
    if not hasattr(model, "words"):
        raise PolysimError(f"A {model.kind} model has no word vectors. Use builtin, or train one with skipgram.")
    return model.words
