"""A table in a CSV file, as people and spreadsheets write them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from .errors import VectorError, reason
from .language import tr

NUMBER = r"\d+(?:[.,]\d+)?"

_PLAIN_SIGNS = str.maketrans("−－．，٫º", "--.,.°")
_FOOTERS = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"}
_BLANKS = {"", "-", "na", "n/a", "null", "none", "nan"}


@dataclass(frozen=True)
class CsvTable:
    name: str
    header: list[str]
    records: list[tuple[int, list[str]]]

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each row's place for a message, and one cell for each column. Totals and repeated headers are passed over."""
        for line, cells in self.records:
            if not any(cells) or cells == self.header or cells[0].lower().rstrip(":") in _FOOTERS:
                continue
            where = f"{self.name}, line {line}"
            if any(cells[len(self.header) :]):
                raise VectorError(
                    tr("{where} has more cells than the header; quote any value that holds the separator.", where=where)
                )
            yield where, cells + [""] * (len(self.header) - len(cells))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise VectorError(
            tr("{name} cannot be read ({reason}); save it as UTF-8.", name=path.name, reason=reason(error))
        ) from error


def read_table(path: Path, is_header: Callable[[list[str]], object]) -> CsvTable | None:
    """The header is the first row, under any separator, that `is_header` takes."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            records = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise VectorError(
                tr("{name} cannot be read ({reason}); save it as CSV UTF-8.", name=path.name, reason=reason(error))
            ) from error
        for number, (_, cells) in enumerate(records[:50]):
            if is_header(cells):
                return CsvTable(path.name, cells, records[number + 1 :])
    return None


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def compact(cell: str, decimals: int) -> str:
    """An exponent is written out only if it keeps `decimals`: in 4.00E+05 a spreadsheet has rounded the rest."""
    text = re.sub(r"\s", "", cell).translate(_PLAIN_SIGNS)
    if re.fullmatch(r"[+-]?\d\.\d+[eE][+-]?\d\d?", text):
        number = Decimal(text)
        return f"{number:f}" if number.as_tuple().exponent in range(-99, 1 - decimals) else text
    return text


def coordinate(cell: str, where: str) -> float:
    text = re.sub("['’]", "", compact(cell, 0))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
        raise VectorError(
            tr(
                "{where}: '{cell}' may hold a decimal mark or a thousands mark; write it without grouping.",
                where=where,
                cell=cell,
            )
        )
    grouped = re.fullmatch(r"([+-]?\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?", text)
    if grouped:
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not re.fullmatch(rf"[+-]?{NUMBER}", text):
        raise VectorError(
            tr("{where}: '{cell}' is not a coordinate; write it in full, such as 400395.5.", where=where, cell=cell)
        )
    return float(text.replace(",", "."))
