"""Train a model on your own text: `train corpus.txt -o model`, then `neighbors WORD -m model`."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from polysim import persistence
from polysim._utils.cores import is_first_rank
from polysim.cli import arguments
from polysim.cli.output import say
from polysim.errors import PolysimError
from polysim.training.method_table import METHODS
from polysim.training.options import Options, declared, every_option
from polysim.training.train import train

_PASSED_ON = ("method", "tokenizer", "columns", "encoding", "header", "tags", "cache", "checkpoint_every", "resume")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=arguments.READABLE)
    arguments.add_model_output(parser)
    parser.add_argument("--method", metavar="NAME", help=f"{', '.join(METHODS)} (default: skipgram, or as --init)")
    arguments.add_tokenizer(parser, _by_method({name: row.tokenizer for name, row in METHODS.items()}))
    arguments.add_file_options(parser)
    parser.add_argument(
        "--tags",
        type=arguments.comma_list,
        metavar="A,B",
        help="doc2vec: the columns that name a row (default: its id)",
    )
    arguments.add_quiet(parser)
    long_runs = parser.add_argument_group("long runs")
    long_runs.add_argument(
        "--cache", type=Path, metavar="FOLDER", help="keep the tokenized corpus there for later runs"
    )
    long_runs.add_argument("--resume", action=BooleanOptionalAction, help="go on from the checkpoint, or discard it")
    long_runs.add_argument(
        "--checkpoint-every", type=float, default=600, metavar="SECONDS", help="and on Ctrl-C or SIGTERM (default: 600)"
    )
    group = parser.add_argument_group("options of the methods")
    for name, option in every_option().items():
        defaults = {method: _default(method, name) for method in METHODS if name in declared(method)}
        only = f"{', '.join(defaults)}: " if 2 * len(defaults) <= len(METHODS) else ""
        flag = f"--{name.replace('_', '-')}"
        about = f"{only}{option.help} (default: {_by_method(defaults)})"
        if option.type is bool:
            group.add_argument(flag, action=BooleanOptionalAction, help=about)
        else:
            metavar = {int: "N", float: "X"}.get(option.type, "|".join(option.choices) or "NAME")
            group.add_argument(flag, type=option.type, metavar=metavar, help=about)


def run(options: Namespace) -> None:
    distributed = int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ  # as torchrun sets them
    saves = not distributed or is_first_rank()
    checkpoint = options.output / persistence.CHECKPOINT
    if saves:
        persistence.check_destination(options.output)  # A bad folder is reported before hours of training.
    if options.cache and options.cache.resolve().is_relative_to(options.output.resolve()):
        raise PolysimError("The cache holds all of your text, and a model's folder gets passed on. Put it elsewhere.")
    chosen = {name: getattr(options, name) for name in _PASSED_ON}
    chosen |= {name: getattr(options, name) for name in every_option() if getattr(options, name) is not None}
    model = train(options.files, checkpoint=checkpoint, distributed=distributed, progress=not options.quiet, **chosen)
    if saves:
        model.save(options.output)
        persistence.discard_checkpoint(checkpoint)
        say(options, f"saved the model to {options.output}")


def _default(method: str, name: str) -> object:
    """Return what the help shows as the default of a method's option."""
    value = METHODS[method].defaults.get(name, getattr(Options, name))
    if isinstance(value, bool):
        value = "on" if value else "off"
    return declared(method)[name].when_unset or value


def _by_method(defaults: dict[str, object]) -> str:
    """Describe a default that differs between methods, the commonest first, as in "5; for glove, 15"."""
    methods: dict[object, list[str]] = {}
    for method, value in defaults.items():
        methods.setdefault(value, []).append(method)
    usual, *others = sorted(methods, key=lambda value: -len(methods[value]))
    return "; ".join([str(usual), *(f"for {', '.join(methods[value])}, {value}" for value in others)])
