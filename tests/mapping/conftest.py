from dataclasses import dataclass

import polars as pl
import pytest

from bundlekit.mapping import Mapper, Rules
from bundlekit.reading import Spellings, read_file
from bundlekit.settings.models import DatastreamSettings, ProjectSettings
from bundlekit.values.frames import FILE, ROW


@dataclass
class Job:
    """A file's text rows, and the mapper for them."""

    mapper: Mapper
    text: pl.DataFrame

    def mapped(self):
        return self.mapper.apply(self.text.select(FILE, ROW, *self.mapper.needs()))

    def days(self):
        return self.mapper.days(self.text.select(FILE, *self.mapper.day_needs()))

    def rows(self):
        """Return the fields of the output rows, where none may fail."""
        mapped = self.mapped()
        assert mapped.errors.rows() == []
        return mapped.rows.select(list(self.mapper.schema)).rows()


def _rules(project=None, **settings):
    stream = DatastreamSettings(**settings)
    return Rules.of("shop", stream, ProjectSettings(datastreams={"shop": stream}, **project or {}))


def _job(*lines, name="march.csv", project=None, **settings):
    read, tables = DatastreamSettings(**settings).read, []
    shape, _ = read_file("\n".join([*lines, ""]).encode(), name, read, tables.append)
    text = pl.concat(map(pl.DataFrame, tables)).with_columns(pl.lit(7, pl.Int32).alias(FILE))
    return Job(Mapper(_rules(project, **settings), shape, Spellings.settle(shape, [shape], read), name), text)


@pytest.fixture(scope="session")
def rules():
    """Make the rules of a datastream from its settings."""
    return _rules


@pytest.fixture(scope="session")
def job():
    """Read lines as a file of a datastream with the given settings."""
    return _job
