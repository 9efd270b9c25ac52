"""A download as the made-up world knows it, the file that it becomes, and the truth that some downloads hold."""

import csv
import os
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

import xlsxwriter


@dataclass(eq=False)
class Download:
    name: str
    taken: datetime
    """When it was exported. A later one knows better."""
    accounts: frozenset
    last: object
    """The last day that has rows."""
    header: list
    covers: object
    """Tells whether it would have a row for a fact, if there were one."""
    is_filtered: bool = False
    title: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    facts: dict = field(default_factory=dict)
    """What its rows are about, each with the row that a result must then have."""
    names: dict = field(default_factory=dict)
    """What it calls each campaign, or the time that it gives each payment."""
    saved_as: str = "csv"

    def save(self, folder, modified):
        folder.mkdir()
        path = folder / f"{self.name}.{'xlsx' if self.saved_as == 'xlsx' else 'csv'}"
        rows = [*([line] for line in self.title), self.header, *self.lines]
        if self.saved_as == "xlsx":
            with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
                book.set_properties({"created": self.taken.replace(tzinfo=None)})
                sheet = book.add_worksheet()
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, list(map(_in_a_sheet, row)))
        else:
            spell, delimiter = (_in_german, ";") if self.saved_as == "german" else (str, ",")
            with path.open("w", newline="") as out:
                csv.writer(out, delimiter=delimiter).writerows(map(spell, row) for row in rows)
        os.utime(path, (modified.timestamp(),) * 2)
        return path


def _in_a_sheet(value):
    """A spreadsheet makes numbers of ids, drops the seconds, and takes a time with an offset for text."""
    if isinstance(value, datetime):
        return str(value) if value.tzinfo else value.replace(second=0)
    return int(value) if isinstance(value, str) and value.isdigit() else value


def _in_german(value):
    value = _in_a_sheet(value)
    if isinstance(value, Decimal):
        return str(value.normalize() + 0).replace(".", ",")
    if isinstance(value, datetime):
        return f"{value:%d.%m.%Y %H:%M}"
    return str(value) if isinstance(value, str | int) else f"{value:%d.%m.%Y}"


def truth(downloads):
    """Each fact is as the latest export that covers it has it."""
    rows = {}
    for download in sorted(downloads, key=lambda one: one.taken):
        rows = {fact: row for fact, row in rows.items() if not download.covers(fact)} | download.facts
    return sorted(rows.values())
