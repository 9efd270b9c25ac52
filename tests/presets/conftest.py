from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from bundlekit.mapping import Mapper, Rules
from bundlekit.presets import recognise, with_preset
from bundlekit.reading import Shape, Spellings, read_file
from bundlekit.settings.models import DatastreamSettings, ProjectSettings, ReadSettings
from bundlekit.values.frames import FILE


@dataclass
class Export:
    """A file that has been read, in a project folder."""

    shape: Shape
    rows: pl.DataFrame
    folder: Path

    @property
    def preset(self):
        return recognise(self.shape, self.folder)

    def map(self, legacy=False, **settings):
        """Map the rows by these settings; without a mapping, by the preset that is recognised."""
        stream = DatastreamSettings(**({} if "mapping" in settings else {"preset": self.preset}) | settings)
        stream = with_preset(stream, self.folder, self.shape, legacy=legacy)
        rules = Rules.of("feed", stream, ProjectSettings(datastreams={}), legacy=legacy)
        mapper = Mapper(rules, self.shape, Spellings.settle(self.shape, [], stream.read), "export")
        return mapper.apply(self.rows)

    def values(self, *fields, **settings):
        """Return these fields of each mapped row, none of which may fail."""
        mapped = self.map(**settings)
        assert mapped.errors.rows() == []
        return mapped.rows.select(fields).rows()

    def sums(self, *fields, **settings):
        return tuple(sum(filter(None, column)) for column in zip(*self.values(*fields, **settings), strict=True))


@pytest.fixture
def export(tmp_path):
    """Read a path, or the lines of a file."""

    def read(*lines):
        source = lines[0] if isinstance(lines[0], Path) else "\n".join([*lines, ""]).encode()
        tables = []
        shape, _ = read_file(source, "export", ReadSettings(), tables.append)
        rows = pl.concat(map(pl.from_arrow, tables)) if tables else pl.DataFrame()
        return Export(shape, rows.with_columns(pl.lit(1, pl.Int32).alias(FILE)), tmp_path)

    return read
