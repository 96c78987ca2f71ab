"""Finds the formulas of an .xlsx sheet that have no stored result, which calamine reads as empty cells."""

import re
import zipfile
from xml.etree import ElementTree

# A cell with a formula and no value. One of the type "str" was calculated, and gave an empty string.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_SHEET_LIST, _SHEET_FILES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def uncalculated_cells(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Return the addresses, like B2, of formulas without a result. Programs that write workbooks often store none."""
    if not {_SHEET_LIST, _SHEET_FILES} <= set(archive.namelist()):  # .ods and .xlsb are laid out differently
        return []
    sheets = ElementTree.fromstring(archive.read(_SHEET_LIST)).findall(".//{*}sheet")
    attributes = next((entry.attrib for entry in sheets if entry.get("name") == sheet), {})
    link_ids = [value for name, value in attributes.items() if name.endswith("}id")]
    for link in ElementTree.fromstring(archive.read(_SHEET_FILES)):
        member = "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/")
        if link.get("Id") in link_ids and member in archive.namelist():
            xml = archive.read(member)
            return [address.decode() for address in _UNCALCULATED.findall(xml)] if b"<f" in xml else []
    return []
