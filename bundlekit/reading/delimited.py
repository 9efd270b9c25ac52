import csv, io
from bundlekit.reading.cells import batch_of
from bundlekit.reading.shape import column_names
from bundlekit.reading.table import Table


def read_delimited(text, settings):
    content = text.read()
    first = content.partition("\n")[0]
    rows = list(
        csv.reader(io.StringIO(content, newline=""), delimiter=settings.separator or max(",;\t", key=first.count))
    )
    width = len(rows[0])
    body = [(row + [""] * width)[:width] for row in rows[1:]]
    batches = [batch_of(range(2, len(rows) + 1), zip(*body))] if body else []
    return Table(column_names(rows[0]), batches, {"format": "csv"})
