"""For each row of one file, find its partners in another: translations, or the same item in two catalogues.

Rows without a partner are listed too, with the status unmatched.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from polysim.cli import arguments
from polysim.cli.output import check_output, emit, say, with_columns
from polysim.errors import PolysimError
from polysim.io.collection import read_collection
from polysim.io.records import Record
from polysim.linkage.match import MARGIN, THRESHOLD, Match, match


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs=2, type=Path, metavar="FILE", help=arguments.READABLE)
    parser.add_argument("-k", type=int, default=1, metavar="N", help="the most partners for a row (default: 1)")
    parser.add_argument("--one-to-one", action="store_true", help="use no row of the second file twice")
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="X",
        help=f"least similarity of partners (default: {THRESHOLD})",
    )
    parser.add_argument(
        "--margin",
        type=float,
        metavar="X",
        help=f"least ratio of that to their neighbours' (default: {MARGIN}; 0 if k is over 1)",
    )
    parser.add_argument("--no-review", action="store_true", help="pair rows whose numbers or codes contradict too")
    arguments.add_model(parser)
    arguments.add_collection_options(parser, " (A,B if the files differ)")
    arguments.add_results(parser)
    arguments.add_quiet(parser)


def run(options: Namespace) -> None:
    check_output(options, options.files)
    a, b = (
        read_collection(path, column, id_column, arguments.read_options(options))
        for path, column, id_column in zip(
            options.files, _one_for_each_file(options.column), _one_for_each_file(options.id), strict=True
        )
    )
    chosen = {name: getattr(options, name) for name in ("one_to_one", "threshold", "margin", "model", "tokenizer")}
    result = match(a.texts, b.texts, options.k, review=not options.no_review, progress=not options.quiet, **chosen)
    all_columns = bool(options.output or options.json)  # a table on the screen has no room for the other columns
    left, right = a.typed_records(), b.typed_records()
    rows = [(pair.a, _describe(left[pair.a], right[pair.b], pair, all_columns)) for pair in result.matches]
    rows += [(row, _describe(left[row], None, None, all_columns)) for row in result.unmatched_a]
    rows.sort(key=lambda row: row[0])
    emit(
        [row for _, row in rows] + [_describe(None, right[row], None, all_columns) for row in result.unmatched_b],
        options,
    )
    unmatched = f"{len(result.unmatched_a):,} rows of {a.path} and {len(result.unmatched_b):,} of {b.path}"
    say(options, f"{len(result.matches):,} matches; {unmatched} are unmatched")


def _one_for_each_file(names: str | None) -> list[str | None]:
    """Split an option such as A,B into a name for each file. A single name, or None, serves for both."""
    listed: list[str | None] = [None] if names is None else [name or None for name in names.split(",")]
    if len(listed) > 2:
        raise PolysimError(f"Name one column for both files, or one for each as A,B, not {names}.")
    return [listed[0], listed[-1]]


def _describe(a: Record | None, b: Record | None, pair: Match | None, all_columns: bool) -> dict[str, Any]:
    row = {
        "status": "matched" if pair else "unmatched",
        "a_id": a and a.id,
        "b_id": b and b.id,
        "score": pair and pair.score,
        "margin": pair and pair.margin,
        "differs": pair and pair.differs,
        "a": a and a.text,
        "b": b and b.text,
    }
    for prefix, record in (("a_", a), ("b_", b)):
        if all_columns and record:
            row = with_columns(row, record.columns, prefix)
    return row
