"""Finds installed fonts for the characters that a picture has to draw."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from polysim.errors import PolysimError, notify
from polysim.languages import CJK_SCRIPTS, main_script

_DEFAULT = "DejaVu Sans"  # comes with matplotlib
_CJK_FONT_NAMES = (
    "notosanscjk",
    "sourcehansans",
    "hiragino",
    "ヒラギノ",
    "yugoth",
    "meiryo",
    "applesdgothic",
    "malgun",
    "nanum",
    "ipa",
)
# An SVG names these fonts, because its text is drawn by the program that shows it.
VIEWERS_FONTS = ["Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Apple SD Gothic Neo", "Malgun Gothic"]


def families_for(texts: Iterable[str], must_draw: bool) -> list[str]:
    """Return font families that together have as many of the texts' characters as the installed fonts do.

    If `must_draw`, a missing Japanese or Korean character is an error, and any other gets a warning.
    """
    missing = {ord(character) for text in texts for character in text if not character.isspace()}
    missing -= FT2Font(font_manager.findfont(_DEFAULT)).get_charmap().keys()
    families = [_DEFAULT]
    if not missing:
        return families
    # matplotlib's own list of fonts is cached, and would miss one that was installed just now.
    for file in sorted(font_manager.findSystemFonts(), key=_preference):
        try:
            font = FT2Font(file)
            if font.scalable and (found := missing & font.get_charmap().keys()):
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                missing -= found
        except (OSError, RuntimeError, ValueError):  # a font that matplotlib cannot use
            continue
        if not missing:
            break
    if missing and must_draw:
        _report_missing(list(map(chr, sorted(missing))))
    return families


def _preference(file: str) -> tuple[bool, bool, str]:
    """Return a sort key that puts well-known CJK fonts first, and their regular weights before the others."""
    name = Path(file).name.casefold().replace(" ", "")
    return not any(likely in name for likely in _CJK_FONT_NAMES), "regular" not in name and "w3" not in name, name


def _report_missing(characters: list[str]) -> None:
    common = [character for character in characters if character <= "\uffff"]  # few fonts have the rarer kanji
    if cjk := [character for character in common if main_script(character) in CJK_SCRIPTS]:
        raise PolysimError(
            f"No installed font has {' '.join(cjk[:3])}, so a PNG would show boxes. Install Noto Sans CJK "
            "(on Debian or Ubuntu, `apt install fonts-noto-cjk`), or write .html or .svg, which use the viewer's fonts."
        )
    notify(
        f"No installed font has {' '.join(characters[:3])}, so the PNG shows boxes. An .html or .svg file would not."
    )
