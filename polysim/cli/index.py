"""Make the texts of some files searchable, or change an index: `index faq.csv -o faq`, then `search faq QUERY`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim import persistence
from polysim.cli import arguments
from polysim.cli.output import say
from polysim.errors import PolysimError
from polysim.io.collection import read_collection
from polysim.search.index import Index


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help=arguments.READABLE)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the index is kept")
    parser.add_argument(
        "-m",
        "--model",
        help="hybrid (the default: BM25 and builtin), bm25, tfidf, builtin, hf:NAME, a folder or hybrid:MODEL",
    )
    arguments.add_tokenizer(parser, "ngram; for BM25 and TF-IDF")
    parser.add_argument(
        "--approximate", action="store_true", help="search faster and miss a little; for millions of rows"
    )
    arguments.add_prompts(parser)
    parser.add_argument("--add", action="store_true", help="add to the index in FOLDER, in place of making it anew")
    parser.add_argument("--replace", action="store_true", help="like --add, and update the rows whose ids it has")
    parser.add_argument("--remove", nargs="+", default=[], metavar="ID", help="take rows out of the index in FOLDER")
    arguments.add_collection_options(parser)
    arguments.add_quiet(parser)


def run(options: Namespace) -> None:
    if not options.files and not options.remove:
        raise PolysimError("Give the files to index, or --remove and some ids.")
    persistence.check_destination(options.output, persistence.INDEX)
    prompts = {"query_prompt": options.query_prompt, "document_prompt": options.document_prompt}
    if not (options.add or options.replace or options.remove):
        index = Index(
            options.model or "hybrid", tokenizer=options.tokenizer, approximate=options.approximate, **prompts
        )
        # A line number is unique only within its file, so with several files such ids are FILE:LINE.
        _add_files(index, options, name_file=len(options.files) > 1)
        index.save(options.output)
    elif any(prompt is not None for prompt in prompts.values()):
        raise PolysimError("An index keeps the prompts that it was made with. Leave them out, or make it anew.")
    elif options.approximate:
        raise PolysimError("An index is approximate or not from its start. Leave out --approximate, or make it anew.")
    else:
        with Index.edit(options.output, tokenizer=options.tokenizer, model=options.model) as index:
            if options.remove:
                index.remove(options.remove)
            _add_files(index, options, name_file=True)
    say(options, f"saved an index of {len(index):,} texts to {options.output}")


def _add_files(index: Index, options: Namespace, *, name_file: bool) -> None:
    for path in options.files:
        collection = read_collection(
            path, options.column, options.id, arguments.read_options(options), name_file=name_file
        )
        collection.check_ids()
        first = collection.records[0]
        if options.replace and first.id not in index and first.id.endswith(f":{first.line}") and first.line in index:
            raise PolysimError(
                f"{path} has no ids, so --replace cannot tell which rows it updates. Make the index anew, or use --add."
            )
        index.add(collection.typed_records(dates_as_text=True), replace=options.replace, progress=not options.quiet)
