"""Finds installed fonts for the characters that a picture has to draw."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from polysim.errors import PolysimError, notify
from polysim.languages import main_script

_DEFAULT = "DejaVu Sans"  # comes with matplotlib
_LIKELY = (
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
# For an SVG, whose text is drawn by whatever shows it.
VIEWERS_FONTS = ["Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Apple SD Gothic Neo", "Malgun Gothic"]


def families_for(texts: Iterable[str], must_draw: bool) -> list[str]:
    """Fonts that together have every character. If `must_draw`, Japanese or Korean that none has is an error."""
    missing = {ord(character) for text in texts for character in text if not character.isspace()}
    missing -= FT2Font(font_manager.findfont(_DEFAULT)).get_charmap().keys()
    families = [_DEFAULT]
    # matplotlib's own list of fonts is cached, and would miss one that was installed just now.
    for file in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        try:
            font = FT2Font(file)
            if missing and font.scalable and (found := missing & font.get_charmap().keys()):
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                missing -= found
        except (OSError, RuntimeError, ValueError):  # a font that matplotlib cannot use
            continue
        if not missing:
            break
    if missing and must_draw:
        _tell_of(list(map(chr, sorted(missing))))
    return families


def _preference(file: str) -> tuple[bool, bool, str]:
    name = Path(file).name.casefold().replace(" ", "")
    return not any(likely in name for likely in _LIKELY), "regular" not in name and "w3" not in name, name


def _tell_of(characters: list[str]) -> None:
    if cjk := [
        character
        for character in characters
        if main_script(character) in ("japanese", "hangul") and character <= "\uffff"
    ]:
        raise PolysimError(
            f"No installed font has {' '.join(cjk[:3])}, so a PNG would show boxes. Install Noto Sans CJK "
            "(on Debian or Ubuntu, `apt install fonts-noto-cjk`), or write .html or .svg, which use the viewer's fonts."
        )
    notify(
        f"No installed font has {' '.join(characters[:3])}, so the PNG shows boxes. An .html or .svg file would not."
    )
