"""List the words nearest to a word, or to a sum of words: `neighbors king woman --minus man`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from polysim.cli import arguments
from polysim.cli.output import check_output, emit, printable, to_json
from polysim.errors import PolysimError, check_count, excerpt, notify
from polysim.loading import load
from polysim.models.word.named_vectors import NamedVectors, Neighbors, Term
from polysim.scoring.metrics import unit_rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("--minus", action="append", default=[], metavar="WORD", help="subtract a word; may be repeated")
    parser.add_argument(
        "-m", "--model", default="builtin", help="a folder, or a file of word vectors (default: builtin)"
    )
    parser.add_argument("-k", "--topn", type=int, default=10, metavar="N", help="how many to list (default: 10)")
    parser.add_argument("--each", action="store_true", help="list the neighbours of each word, not of their sum")
    parser.add_argument("--odd-one-out", action="store_true", help="print the word that fits the others least")
    parser.add_argument(
        "--documents", action="store_true", help="of a doc2vec model: ask for and list ids of documents"
    )
    parser.add_argument(
        "--texts", action="store_true", help="of a doc2vec model: list the documents nearest to new texts"
    )
    parser.add_argument("--language", metavar="NAME", help="of an aligned model: the space that the words are in")
    parser.add_argument("--to", metavar="NAME", help="of an aligned model: list only this space's words")
    arguments.add_results(parser)


def run(options: Namespace) -> None:
    check_count("-k", options.topn)
    if options.minus and (options.odd_one_out or options.texts):
        raise PolysimError("--minus does not go with --odd-one-out or --texts. Leave it out.")
    check_output(options, arguments.model_file(options.model))
    model = load(options.model)
    if options.texts:
        found = arguments.as_doc2vec(model).nearest(options.words, options.topn)
        for text, neighbors in zip(options.words, found, strict=True):
            if not neighbors:
                notify(f"{excerpt(text)} has no words that the model knows, so nothing is near it.")
        _print(found, "id", options, len(found) > 1)
        return
    source, target = (
        arguments.as_doc2vec(model).documents if options.documents else arguments.words_of(model, language)
        for language in (options.language, options.to)
    )
    if options.odd_one_out:
        odd = source.odd_one_out(options.words)
        if options.output:
            emit([{"word": odd}], options)
        else:
            print(to_json(odd) if options.json else printable(odd))
        return
    plus, minus = ([_term(word, source, target) for word in words] for words in (options.words, options.minus))
    queries = [[term] for term in plus] if options.each else [plus]
    found = target.most_similar_each(queries, [minus] * len(queries), options.topn)
    _print(found, "id" if options.documents else "word", options, options.each)


def _term(word: str, source: NamedVectors, target: NamedVectors) -> Term:
    """Return a word of `source` as a query for `target`.

    That is the word itself if `target` has it with the same vector, so that it is left out of the results, and
    otherwise its unit vector.
    """
    is_in_target = source is target or (word in target and bool((source[word] == target[word]).all()))
    return word if is_in_target else unit_rows(source[word][None])[0]


def _print(found: list[Neighbors], name: str, options: Namespace, with_query: bool) -> None:
    records: list[dict[str, Any]] = [
        ({"query": query} if with_query else {}) | {name: key, "score": score}
        for query, neighbors in zip(options.words, found, strict=False)
        for key, score in neighbors
    ]
    emit(records, options)
