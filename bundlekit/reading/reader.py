"""The one reader behind `bk.read` and `collect`."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from bundlekit.reading.delimited import read_delimited
from bundlekit.reading.evidence import Witnesses
from bundlekit.reading.shape import Notes, Shape
from bundlekit.reading.source import Source, Text, named, unpacked
from bundlekit.reading.titles import range_in_title
from bundlekit.settings.models import ReadSettings


def read_file(
    source: Path | bytes, name: str, settings: ReadSettings, take: Callable[[pa.Table], None]
) -> tuple[Shape, Notes]:
    """Stream a file's data rows to `take`, as tables of ROW and the text columns c0 to cN."""
    with named(name):
        table = read_delimited(Text(unpacked(Source.of(source, name)), settings.encoding), settings)
        witnesses = Witnesses(table.columns, table.typed)
        for batch in table.batches:
            witnesses.see(batch.columns[1:])
            take(pa.Table.from_batches([batch]))
    title = table.notes.get("title", "")
    shape = witnesses.shape(name, title)
    return shape, Notes(**table.notes, title_range=range_in_title(title, shape.order))


def read(path, **read_settings):
    import pandas as pd

    tables = []
    shape, _ = read_file(Path(path), Path(path).name, ReadSettings(**read_settings), tables.append)
    return pa.concat_tables(tables).remove_column(0).rename_columns(shape.columns).to_pandas(types_mapper=pd.ArrowDtype)
