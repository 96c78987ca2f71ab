"""Train a model on text files (one text a line; also .gz, .bz2, .xz) or on tables (.tsv, .csv, .jsonl)."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from polysim import store
from polysim.cli import arguments
from polysim.training.options import METHODS, declared, every_option
from polysim.training.train import train


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    arguments.add_model_output(parser)
    parser.add_argument(
        "--method", default="skipgram", metavar="NAME", help=f"{', '.join(METHODS)} (default: skipgram)"
    )
    arguments.add_tokenizer(parser, _by_method({name: kind.default_tokenizer for name, kind in METHODS.items()}))
    arguments.add_file_options(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="do not report progress")
    group = parser.add_argument_group("options of the methods")
    for name, option in every_option().items():
        shown = _by_method({method: _default(method, name) for method in METHODS if name in declared(method)})
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=option.type,
            metavar={int: "N", float: "X"}.get(option.type, "|".join(option.choices) or "NAME"),
            help=f"{option.help} (default: {shown})",
        )


def run(options: Namespace) -> None:
    store.check_destination(options.output)  # before the work, not after
    model = train(
        options.files,
        options.method,
        tokenizer=options.tokenizer,
        columns=options.columns,
        encoding=options.encoding,
        progress=not options.quiet,
        **{name: getattr(options, name) for name in every_option()},
    )
    model.save(options.output)
    if not options.quiet:
        print(f"saved the model to {options.output}", file=sys.stderr)


def _default(method: str, name: str) -> object:
    value = getattr(METHODS[method], name)
    return declared(method)[name].when_unset if value is None else value


def _by_method(defaults: dict[str, object]) -> str:
    methods: dict[object, list[str]] = {}
    for method, value in defaults.items():
        methods.setdefault(value, []).append(method)
    if len(methods) == 1 and len(defaults) == len(METHODS):
        return str(next(iter(methods)))
    return "; ".join(f"{value} for {', '.join(names)}" for value, names in methods.items())
