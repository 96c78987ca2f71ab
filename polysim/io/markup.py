"""Recognises text files whose lines are markup, so that tags and times are never taken for texts."""

import re
from pathlib import Path

from polysim.errors import PolysimError
from polysim.io.files import format_suffix

_SUFFIXES = {
    "SubRip subtitles": (".srt",),
    "WebVTT subtitles": (".vtt",),
    "a file of subtitles": (".ass", ".ssa", ".sbv", ".smi", ".sub", ".lrc", ".ttml"),
    "a TMX translation memory": (".tmx",),
    "an XLIFF file of translations": (".xlf", ".xliff", ".sdlxliff", ".mxliff"),
    "a gettext catalogue": (".po", ".pot"),
    "XML": (".xml", ".tbx", ".resx", ".rss", ".fods"),
    "HTML": (".html", ".htm", ".xhtml", ".mht", ".mhtml"),
    "Rich Text Format": (".rtf",),
    "YAML": (".yaml", ".yml"),
    "a Jupyter notebook": (".ipynb",),
    "CoNLL annotation": (".conll", ".conllu"),
    "an e-mail with its headers": (".eml", ".mbox"),
}
# A pipe has no suffix and XML has hundreds, so a format is also told from how it starts.
_STARTS = {
    "SubRip subtitles": r"\d+\n\d\d:\d\d:\d\d,\d{3} --> ",
    "WebVTT subtitles": r"WEBVTT\b",
    "XML": r"<\?xml\b",
    "HTML": r"(?i:<!doctype html|<html\b)",
    "Rich Text Format": r"\{\\rtf",
}


def check_not_markup(path: Path, start: str) -> None:
    """Refuse a file that its suffix or the `start` of its text shows to be markup."""
    found = [name for name, suffixes in _SUFFIXES.items() if format_suffix(path) in suffixes]
    if format_suffix(path) not in (".txt", ".text", ".md"):
        found += [name for name, pattern in _STARTS.items() if re.match(pattern, start.lstrip())]
    if found:
        raise PolysimError(
            f"{path} is {found[0]}, which polysim does not read. Save its texts as .txt, .csv, .jsonl or .xlsx. To "
            "read each of its lines as a text, markup and all, name the file .txt."
        )
