"""List the tokenizers: which package each is from, and what is missing or broken."""

import inspect
from argparse import ArgumentParser, Namespace

from polysim.cli import arguments
from polysim.cli.output import print_records
from polysim.errors import PolysimError
from polysim.tokenization import registry
from polysim.tokenization.factory import get_tokenizer, required_options


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    installed = registry.installed()
    rows = [_describe(registration) for registration in installed.registrations()]
    rows += [[plugin.name, plugin.package or "", "broken", plugin.error] for plugin in installed.broken]
    header = ["name", "package", "status", "about"]
    print_records([dict(zip(header, row, strict=True)) for row in rows], options.json)


def _describe(registration: registry.Registration) -> list[str]:
    try:
        if not required_options(registration.factory):
            get_tokenizer(registration.name)
        status, about = "ready", (inspect.getdoc(registration.factory) or "").partition("\n")[0]
    except PolysimError as error:
        status, about = "unavailable", str(error)
    return [registration.name, registration.package or "", status, about]
