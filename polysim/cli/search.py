"""Find the texts of an index that best answer each query."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from polysim.cli import arguments
from polysim.cli.output import check_output, emit, with_columns
from polysim.errors import PolysimError, excerpt, notify
from polysim.io.collection import read_collection
from polysim.search.index import Index


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="what `polysim index` made")
    parser.add_argument("texts", nargs="*", metavar="QUERY")
    parser.add_argument("--queries", type=Path, metavar="FILE", help="search for each text of a file")
    parser.add_argument("-k", type=int, default=10, metavar="N", help="the most hits for a query (default: 10)")
    parser.add_argument(
        "--probes", type=int, metavar="N", help="clusters that an approximate index looks in (default: 1 in 16)"
    )
    parser.add_argument("-m", "--model", metavar="hf:NAME", help="the index's transformer, if it is not in the cache")
    arguments.add_collection_options(parser, " in --queries")
    arguments.add_results(parser)


def run(options: Namespace) -> None:
    if bool(options.texts) == bool(options.queries):
        raise PolysimError('Give a query, as in `polysim search FOLDER "opening hours"`, or else --queries FILE.')
    check_output(options, [options.queries] if options.queries else [])
    asked: list[dict[str, Any]] = [{"query": text} for text in options.texts]
    if options.queries:
        records = read_collection(options.queries, options.column, options.id, arguments.read_options(options)).records
        asked = [{"query_id": record.id, "query": record.text} for record in records]
    queries = [query["query"] for query in asked]
    results = Index.open(options.folder, model=options.model).search_each(queries, options.k, probes=options.probes)
    if unanswered := [query for query, hits in zip(queries, results, strict=True) if not hits and query.strip()]:
        others = f" and {len(unanswered) - 1:,} other queries" if len(unanswered) > 1 else ""
        notify(f"Nothing was found for {excerpt(unanswered[0])}{others}.")
    shows_query = options.queries or len(asked) > 1
    rows = []
    for query, hits in zip(asked, results, strict=True):
        for hit in hits:
            row = (query if shows_query else {}) | {"id": hit.id, "score": hit.score, "text": hit.text}
            rows.append(row | {"columns": hit.columns} if options.json else with_columns(row, hit.columns))
    emit(rows, options, ["id", "score", "text"])
