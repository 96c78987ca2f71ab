"""Turns the `stop_words` option into a list of words."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from polysim.errors import PolysimError
from polysim.io.decoding import read_lines
from polysim.io.files import check_file
from polysim.languages import LANGUAGE_CODES, SCRIPTS
from polysim.tokenization.inputs import list_texts

_LISTS = {name: info.stop_words for info in SCRIPTS.values() for name in (info.code, info.language)}
_FILE_NAME = re.compile(r".+\.(?:txt|csv|tsv)|\S*[/\\]\S*\w", re.IGNORECASE)


def list_stop_words(given: object) -> list[str]:
    """Return the stop words that the option asks for, sorted.

    True stands for the lists of all languages. A string is a file's name, or else words and names of languages
    between spaces. A list holds words and nothing else.
    """
    if isinstance(given, bool | None):
        given = " ".join(_LISTS) if given else ""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _FILE_NAME.fullmatch(given)):
        check_file(Path(given))
        words = " ".join(read_lines(Path(given))).replace(",", " ").split()
    elif isinstance(given, str):
        words = [word for name in given.split() for word in _LISTS.get(name, name).split()]
    elif isinstance(given, Iterable):
        words = list_texts(given)
    else:
        raise PolysimError(
            f"stop_words is true, {', '.join(LANGUAGE_CODES)}, a file or a list of words, not {given!r}."
        )
    return sorted(set(words))
