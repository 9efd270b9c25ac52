import os
from itertools import count

import pytest

import bundlekit as bk

ALL_DAYS = ("2025-01-01", "2026-12-31")
ADS = {"date": "Day", "campaign_name": "Campaign", "cost": "Cost"}
PAYMENTS = {
    "transactionid": "Id",
    "timestamp": "At",
    "amount": "=TO_MINOR_UNITS(Sum, Currency)",
    "currency": "Currency",
}


class Routine:
    """A datastream in a bundle, and a person who downloads files into it and answers its questions."""

    def __init__(self, project, csv, settings):
        self.stream, self._csv, self._hours = project.add("files", **settings), csv, count()
        self.bundle = project.add("all", bundle={"datastreams": ["files"]})

    def download(self, *lines, name=None):
        """Each file is saved an hour after the last."""
        path = self._csv(*lines, name=name)
        os.utime(path, (1.78e9 + 3600 * next(self._hours),) * 2)
        return path

    def collect(self, *lines, name=None, **options):
        return self.stream.collect(self.download(*lines, name=name), **options)

    def question(self):
        """Both the fetch and the table must stop."""
        with pytest.raises(bk.Question):
            self.bundle.fetch(*ALL_DAYS)
        with pytest.raises(bk.Question) as raised:
            self.stream.process()
        return raised.value

    def answer(self, kind):
        question = self.question()
        self.stream.answer(next(answer for answer in question.answers if answer.kind == kind))
        return question

    def values(self, field):
        """The fetch, its bundle's table and the datastream's table must agree."""
        self.stream.process()
        frames = self.stream.scan(), self.bundle.fetch(*ALL_DAYS).scan(), self.bundle.scan()
        table, *others = (sorted(rows.collect()[field]) for rows in frames)
        assert others == [table, table]
        return table

    def total(self, field="cost"):
        return sum(self.values(field))


@pytest.fixture
def routine(project, csv):
    return lambda **settings: Routine(project, csv, settings)


@pytest.fixture
def ads(routine):
    return routine(mapping=ADS)


@pytest.fixture
def payments(routine):
    return routine(mapping=PAYMENTS)


@pytest.fixture
def report():
    """Return the lines of an ad report for days of March. Keywords give each campaign's cost on every day."""

    def lines(first, last, *, more=None, **costs):
        header, cells = ("".join(f",{text}" for text in texts) for texts in (more or {}, (more or {}).values()))
        days = (f"2026-03-{day:02}" for day in range(first, last + 1))
        return [f"Day,Campaign,Cost{header}", *(f"{day},{name},{costs[name]}{cells}" for day in days for name in costs)]

    return lines
