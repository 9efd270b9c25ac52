from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pytest

from bundlekit.reading import Notes, Shape, Spellings, read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.values.frames import ROW


@dataclass
class Loaded:
    shape: Shape
    notes: Notes
    frame: pl.DataFrame
    settings: ReadSettings

    @property
    def rows(self):
        return self.frame.drop(ROW).rows()

    @property
    def numbers(self):
        return self.frame[ROW].to_list()

    @property
    def left_out(self):
        return [(line.row, line.reason) for line in self.notes.left_out]

    def text(self, name):
        return self.frame[:, self.shape.find(name) + 1].to_list()

    def typed(self, kind, name, *arguments, others=()):
        spellings = Spellings.settle(self.shape, [self.shape, *(other.shape for other in others)], self.settings)
        return self.frame.select(getattr(spellings, kind)(self.shape.find(name), *arguments)).to_series().to_list()


@pytest.fixture(scope="session")
def load():
    """Read text, bytes or a path as collect does."""

    def load(content, name="export.csv", **given):
        settings, tables = ReadSettings(**given), []
        shape, notes = read_file(
            content.encode() if isinstance(content, str) else content, name, settings, tables.append
        )
        assert all(len(table) and table.schema == tables[0].schema for table in tables)
        schema = {ROW: pl.Int64} | {f"c{at}": pl.String for at in range(len(shape.columns))}
        frame = pl.DataFrame(pa.concat_tables(tables)) if tables else pl.DataFrame(schema=schema)
        assert frame.schema == schema
        return Loaded(shape, notes, frame, settings)

    return load


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a file of some kilobytes stream in several parts, as a large one does."""
    monkeypatch.setattr("bundlekit.reading.source.CHUNK_BYTES", 2048)
