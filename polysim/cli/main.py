"""Finds the command, runs it, and turns errors and notices into messages."""

import argparse
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import polysim
from polysim.errors import PolysimError, PolysimWarning, check_choice, is_out_of_space

# Only the module of the command that is run gets imported.
COMMANDS = {
    "compare": "score how alike texts are",
    "index": "make a collection of texts searchable",
    "search": "find the texts of an index that answer a query",
    "dedupe": "find near-duplicate rows, and write the file without them",
    "match": "pair the rows of two files",
    "plot": "draw a map of texts or words",
    "train": "train a model on your own text",
    "neighbors": "list the words nearest to a word",
    "evaluate": "measure models against labelled files",
    "align": "put word vectors of several languages into one space",
    "retrofit": "pull word vectors toward related words",
    "convert": "save another tool's word vectors as a model",
    "export": "write word vectors for other tools",
    "tokenize": "split texts into tokens",
    "tokenizers": "list the tokenizers and their plugins",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"polysim: {message}. See `{self.prog} --help`.\n")


def run_as_program() -> NoReturn:
    # Collecting garbage among the many objects of torch and Numba would slow both starting and exiting.
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console's own encoding may lack Japanese or Korean, and files and pipes should be UTF-8.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", PolysimWarning)
            warnings.showwarning = lambda message, *_, **__: print(f"polysim: note: {message}", file=sys.stderr)
            _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except PolysimError as error:
        print(f"polysim: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("polysim: Out of memory. Use less input or smaller options.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("polysim: Interrupted.", file=sys.stderr)
        return 130
    except OSError as error:
        _flush_or_drop_output()
        if isinstance(error, BrokenPipeError):
            return 141
        remedy = " Check the free space and where the output goes." if is_out_of_space(error) else ""
        print(f"polysim: {type(error).__name__}: {error}.{remedy}", file=sys.stderr)
        return 1
    return 0


def _flush_or_drop_output() -> None:
    """Flush standard output, or discard it if that fails. Python flushes on exit, and would print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str]) -> None:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if not arguments or arguments[0].startswith("-"):
        _overview().parse_args(arguments or ["--help"])
    name = arguments[0]
    check_choice("command", name, COMMANDS)
    command = importlib.import_module(f"polysim.cli.{name}")
    parser = _Parser(prog=f"polysim {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    # parse_intermixed_args allows options between the texts, but would drop a "--".
    parse = parser.parse_args if "--" in arguments else parser.parse_intermixed_args
    command.run(parse(arguments[1:]))


def _overview() -> argparse.ArgumentParser:
    commands = "".join(f"\n  {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        prog="polysim",
        description=f"{polysim.__doc__}\n\ncommands:{commands}",
        epilog="`polysim COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="polysim COMMAND ...",
    )
    parser.add_argument("--version", action="version", version=f"polysim {polysim.__version__}")
    return parser
