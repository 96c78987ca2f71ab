"""Reads and writes one sheet of a workbook. Excel's formats and OpenDocument's are read, and .xlsx is written."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from polysim import persistence
from polysim.errors import PolysimError, excerpt, notify, unknown_name
from polysim.io.delimited import Row
from polysim.io.files import open_binary, split_sheet
from polysim.io.formulas import uncalculated_cells

MOST_WORKBOOK_BYTES = 2_000_000_000  # decompressed

# zipfile raises NotImplementedError for an unknown compression, and ElementTree's ParseError is a SyntaxError.
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, OSError, ValueError, NotImplementedError, SyntaxError)
_LARGEST_EXACT = 10**15  # a spreadsheet keeps 15 digits of a number
_MOST_ROWS = 1_048_576  # Excel's limit
_LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 code units
_MOST_NOTES = 20  # rows of a one-column sheet that is taken for a cover or remarks
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def workbook_rows(path: Path) -> Iterator[Row]:
    for number, values in read_sheet(path)[1]:
        yield Row(number, list(map(as_text, values)), list(map(_as_value, values)))


def read_sheet(path: Path) -> tuple[str, Iterator[tuple[int, list[Any]]]]:
    """Return a sheet's name, and each row's number and values from column A on. A formula gives its stored result."""
    import python_calamine as calamine

    file, wanted = split_sheet(path)
    with open_binary(file) as opened:
        data = io.BytesIO(opened.read(MOST_WORKBOOK_BYTES))
    try:
        archive = zipfile.ZipFile(data) if zipfile.is_zipfile(data) else None  # all but .xls are zip files
        _check_size(file, archive)
        data.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(data)
        if wanted is None:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        else:
            names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
            if not names:
                raise unknown_name(f"sheet of {file}:", wanted, book.sheet_names)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        if not (sheets := [sheet for sheet in sheets if sheet.start]):
            return "", iter(())
        sheet = _only_table(file, sheets)
        uncalculated = uncalculated_cells(archive, sheet.name) if archive else []
    except (calamine.CalamineError, *_BAD_ARCHIVE) as error:
        raise PolysimError(
            f"Cannot read the workbook {file} ({error}). Save it again as .xlsx, without a password and without "
            "stray cells far from the table, or as .csv."
        ) from error
    if uncalculated:
        others = f" and {len(uncalculated) - 1:,} more" if len(uncalculated) > 1 else ""
        notify(
            f"{file}, cell {uncalculated[0]}{others}: a formula has no stored result, and was read as blank. Open the "
            "workbook in a spreadsheet program and save it, so that its formulas are calculated."
        )
    rows = enumerate(sheet.iter_rows(preserve_errors=True), 1)
    return sheet.name, ((number, [""] * sheet.start[1] + values) for number, values in rows)


def write_sheet(path: Path, rows: Iterable[Iterable[Any]], name: str | None = None) -> None:
    """Write the rows as a workbook of one sheet. A string is written as text, even if it looks like a formula."""
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(name)
        formats = {kind: book.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
        for row, values in enumerate(rows):
            if row == _MOST_ROWS:
                raise PolysimError(f"A sheet holds {_MOST_ROWS:,} rows, so {path} was not written. Name a .csv file.")
            for column, value in enumerate(values):
                is_long_number = isinstance(value, int) and abs(value) >= _LARGEST_EXACT
                if (isinstance(value, int | float | None) and not is_long_number) or type(value) in formats:
                    sheet.write(row, column, value, formats.get(type(value)))
                elif value != "":
                    _write_text(sheet, row, column, value if isinstance(value, str) else as_text(value))
    with persistence.replacing(path) as partial:
        partial.write_bytes(packed.getbuffer())


def _only_table(file: Path, sheets: list[Any]) -> Any:
    """Return the largest sheet, provided that the others are too small to be tables."""
    largest, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    names = ", ".join(sheet.name for sheet in others)
    if any(sheet.width > 1 or sheet.height > min(_MOST_NOTES, largest.height // 2) for sheet in others):
        raise PolysimError(
            f'{file} has several sheets ({largest.name}, {names}). Choose one, as in "{file}#{largest.name}".'
        )
    if others:
        notify(f'Only the sheet {largest.name} was read, not {names}. To choose, write "{file}#{others[0].name}".')
    return largest


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    text = text.encode(errors="backslashreplace").decode()
    if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise PolysimError(f"{excerpt(text)} is over the {_LONGEST_CELL:,} characters of a cell. Name a .csv file.")
    if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _check_size(file: Path, archive: zipfile.ZipFile | None) -> None:
    members = archive.infolist() if archive else []
    size = sum(member.file_size for member in members if "/media/" not in member.filename)
    if size > MOST_WORKBOOK_BYTES:
        raise PolysimError(
            f"{file} unpacks to {size / 1e9:,.1f} GB, and the limit is {MOST_WORKBOOK_BYTES / 1e9:g}. Save it as .csv."
        )


def _as_value(value: Any) -> Any:
    """Turn a whole number, which a workbook stores as a float, into an int, and an error such as #N/A into its text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return int(value)
    return getattr(value, "value", value)


def as_text(value: Any) -> str:
    """Return a value as Excel would save it in CSV, but with ISO dates and without the formats of numbers."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
    return str(value).upper() if isinstance(value, bool) else str(getattr(value, "value", value))
