"""List the words nearest to a word, or to a sum of words: `neighbors king woman --minus man`."""

from argparse import ArgumentParser, Namespace

from polysim.cli import arguments
from polysim.cli.output import print_records
from polysim.embeddings.words import WordVectors
from polysim.errors import check_count
from polysim.loading import load
from polysim.metrics import unit_rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("--minus", action="append", default=[], metavar="WORD", help="subtract a word; may be repeated")
    parser.add_argument("-m", "--model", default="builtin", help="a model's folder (default: builtin)")
    parser.add_argument("-k", "--topn", type=int, default=10, metavar="N", help="how many to list (default: 10)")
    parser.add_argument("--language", metavar="NAME", help="of an aligned model: the space that the words are in")
    parser.add_argument("--to", metavar="NAME", help="of an aligned model: list only this space's words")
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    check_count("-k", options.topn)
    model = load(options.model)
    asked, listed = (arguments.words_of(model, language) for language in (options.language, options.to))
    terms = [
        [word if _is_same(word, asked, listed) else unit_rows(asked[word][None])[0] for word in words]
        for words in (options.words, options.minus)
    ]
    found = listed.most_similar(terms[0], terms[1], options.topn)
    print_records([{"word": word, "score": score} for word, score in found], options.json)


def _is_same(word: str, asked: WordVectors, listed: WordVectors) -> bool:
    """Whether a word is one of those listed, and so to be left out of them."""
    return asked is listed or (word in listed and bool((asked[word] == listed[word]).all()))
