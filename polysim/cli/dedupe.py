"""List the groups of near-duplicate rows in a file, and with -o write the file without the later ones.

A row is dropped only if it has the same letters, digits and signs as an earlier one, or is its translation. Any other
near row is listed for review, and stays.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import check_not_input, check_output, emit, say
from polysim.errors import PolysimError
from polysim.io.collection import read_collection
from polysim.io.writers import check_cleaned_name, write_without
from polysim.linkage.dedupe import THRESHOLD, Duplicate, dedupe

_NAMES = ("group", "id", "action", "score", "differs", "text")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=arguments.READABLE)
    parser.add_argument("-o", "--output", dest="cleaned", type=Path, metavar="FILE", help="write the rows that remain")
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="X",
        help=f"similarity from which two rows are near (default: {THRESHOLD})",
    )
    parser.add_argument("--no-review", action="store_true", help="drop every near row, whatever it differs in")
    arguments.add_model(parser)
    arguments.add_collection_options(parser)
    arguments.add_results(parser, "--report")
    arguments.add_quiet(parser)


def run(options: Namespace) -> None:
    check_output(options, [options.file])
    if options.cleaned:
        check_not_input(options.cleaned, [options.file])
        if options.output and options.output.resolve() == options.cleaned.resolve():
            raise PolysimError("-o and --report name the same file. Give each its own.")
    collection = read_collection(options.file, options.column, options.id, arguments.read_options(options))
    if options.cleaned:
        check_cleaned_name(collection, options.cleaned)
    chosen = {"model": options.model, "tokenizer": options.tokenizer, "review": not options.no_review}
    result = dedupe(collection.texts, options.threshold, progress=not options.quiet, **chosen)
    dropped = {duplicate.row for group in result.groups for duplicate in group.dropped}
    if options.cleaned:
        write_without(collection, dropped, options.cleaned)

    def describe(number: int, action: str, duplicate: Duplicate) -> dict[str, object]:
        record = collection.records[duplicate.row]
        score = None if action == "keep" else duplicate.score
        return dict(zip(_NAMES, (number, record.id, action, score, duplicate.differs, record.text), strict=True))

    rows = []
    for number, group in enumerate(result.groups, 1):
        rows.append(describe(number, "keep", Duplicate(group.kept, 1)))
        rows += [describe(number, "drop", duplicate) for duplicate in group.dropped]
        rows += [describe(number, "review", duplicate) for duplicate in group.review]
    emit(rows, options, _NAMES)
    to_review = sum(len(group.review) for group in result.groups)
    where = f"wrote {options.cleaned}" if options.cleaned else "-o FILE would write them"
    say(
        options,
        f"{len(dropped):,} duplicates; {len(result.kept):,} rows remain, {to_review:,} of them to review; {where}",
    )
