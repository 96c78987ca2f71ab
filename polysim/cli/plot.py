"""Draw the texts of a file, or a model's words, in two dimensions: as a page to explore, or as a picture."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import check_not_input, say
from polysim.errors import PolysimError, check_count
from polysim.io.collection import Collection, read_collection
from polysim.loading import load
from polysim.plotting.maps import METHODS, plot

_LABEL_NAMES = ("label", "category", "class", "topic", "ラベル", "カテゴリ", "分類", "라벨", "분류", "카테고리")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=arguments.READABLE)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="an .html, .svg or .png file")
    parser.add_argument("--words", type=int, metavar="N", help="in place of a file, the model's most frequent words")
    parser.add_argument(
        "--label", metavar="NAME", help="the column to colour by (default: one named label, or else the script)"
    )
    parser.add_argument("--method", default="tsne", metavar="NAME", help=f"{' or '.join(METHODS)} (default: tsne)")
    parser.add_argument("--title", help="(default: the file's name)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the random numbers (default: 1)")
    arguments.add_model(parser)
    arguments.add_collection_options(parser)
    arguments.add_quiet(parser)


def run(options: Namespace) -> None:
    if (options.file is None) == (options.words is None) or (options.label and not options.file):
        raise PolysimError("Give a file of texts, or else --words N. Only a file has a --label.")
    chosen = {"method": options.method, "seed": options.seed, "progress": not options.quiet}
    if options.file is None:
        check_count("--words", options.words)
        words = arguments.words_of(load(options.model or "builtin", tokenizer=options.tokenizer))
        texts = words.keys[: options.words]
        title = options.title or f"Words of {Path(options.model or 'builtin').name}"
        plot(texts, options.output, vectors=words.vectors[: options.words], title=title, **chosen)
    else:
        check_not_input(options.output, [options.file])
        others = (options.label,) if options.label else ()
        collection = read_collection(
            options.file, options.column, options.id, arguments.read_options(options), other_columns=others
        )
        texts = collection.texts
        title = options.title or options.file.name
        chosen |= {"labels": _labels(collection, options.label), "ids": [record.id for record in collection.records]}
        plot(texts, options.output, model=options.model, tokenizer=options.tokenizer, title=title, **chosen)
    say(options, f"drew {len(texts):,} points in {options.output}")


def _labels(collection: Collection, name: str | None) -> list[str] | None:
    """Return the column to colour by: the named one, or else one that is named like a label, or None."""
    name = name or next((name for name in collection.records[0].columns if name.casefold() in _LABEL_NAMES), None)
    return None if name is None else collection.column(name)
