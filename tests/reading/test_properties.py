"""Seeded random files: sound ones come back as they were written, and damaged ones raise only our own errors."""

import csv
import gzip
import io
import os
import random
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from bundlekit.errors import BundlekitError, Question
from bundlekit.reading import range_in_name
from bundlekit.values.date_columns import DateSpelling

ROUNDS = int(os.environ.get("BUNDLEKIT_ROUNDS", "150"))
NAMES = [
    "Brand",
    "Total Care",
    "Total",
    "#1001",
    "a, b",
    'the "best"',
    "x;y|z",
    "two\nlines",
    "Café",
    "NA",
    "007",
    "a\tb",
]
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%Y%m%d",
    "%b %d, %Y",
    "%a, %d %B %Y",
    "%m-%d-%Y %H:%M",
]
MARKS = [("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]
TITLES = [[], [["Campaign report"]], [["Report, final"], []], [["Account:", "Acme"], ["Currency:", "EUR"], []]]


def spelled(value, marks, form):
    digits = f"{abs(value):,}".translate({ord(","): marks[0], ord("."): marks[1]})
    return form[value < 0].format(digits)


def random_export(chance):
    """Return a file's bytes, and its values by column."""
    count, places = chance.choice([1, 2, 3, 9, 60]), chance.choice([0, 2, 3])
    start = date(2026, 1, 1) + timedelta(chance.randrange(700))
    values = {
        "Day": [start + timedelta(chance.randrange(20)) for _ in range(count)],
        "Campaign": chance.choices(NAMES, k=count),
        "Cost": [Decimal(chance.randrange(-(10**5), 10 ** chance.randint(1, 8))).scaleb(-places) for _ in range(count)],
        "Clicks": [chance.randrange(1, 5000) for _ in range(count)],
    }
    marks, date_format = chance.choice(MARKS), chance.choice(DATES)
    money = chance.choice([("{}", "-{}"), ("${}", "(${})"), ("{} €", "-{} €"), ("{}", "{}-")])
    spell = {
        "Day": lambda day: day.strftime(date_format),
        "Campaign": str,
        "Cost": lambda cost: spelled(cost, marks, money),
        "Clicks": lambda clicks: spelled(clicks, marks, ("{}",)),
    }
    header = chance.sample(list(values), 4)
    rows = [[spell[name](values[name][at]) for name in header] for at in range(count)]
    if chance.random() < 0.5:
        total = {name: spell[name](sum(values[name])) for name in ("Cost", "Clicks")}
        total[chance.choice(["Day", "Campaign"])] = chance.choice(["Total", "Gesamt", "Total: Account", ""])
        rows.insert(chance.choice([0, count]), [total.get(name, "") for name in header])
    rows = [*chance.choice(TITLES), header, *rows, *chance.choice([[], [[]], [[], ["© Acme Inc."]]])]
    ending, quoting = chance.choice(["\n", "\r\n"]), chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    trailing = chance.choice([[], [], [""]])
    writer = csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t|"), lineterminator=ending, quoting=quoting)
    writer.writerows(row + trailing for row in rows)
    return text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), values


def test_random_tables_in_random_dialects_come_back_or_ask(load):
    answered = 0
    for seed in range(ROUNDS * 2):
        content, values = random_export(random.Random(seed))

        loaded = load(content, f"seed {seed}")

        assert loaded.text("Campaign") == values["Campaign"], seed
        assert loaded.notes.total_matches is not False, seed
        for kind, name in (("date", "Day"), ("number", "Cost"), ("integer", "Clicks")):
            with suppress(Question):
                assert loaded.typed(kind, name) == values[name], seed
                answered += 1
    assert answered > ROUNDS * 5


def test_a_value_means_the_same_day_whichever_value_stands_before_it():
    chance, spelling = random.Random(0), DateSpelling("DMY")
    for form in (*(form for form in DATES if "%H" not in form), "%d%m%Y", "%d %B %Y"):
        first = date(2026, 11, 12).strftime(form)
        cuts = [(chance.randrange(len(first)), chance.randrange(3)) for _ in range(ROUNDS)]
        texts = [first[:at] + chance.choice(["", "", *"0123456789"]) + first[at + length :] for at, length in cuts]

        in_bulk = spelling.dates(pl.Series([first, *texts])).to_list()[1:]
        alone = spelling.dates(pl.Series([None] * 20 + texts)).to_list()[20:]

        assert [(text, a, b) for text, a, b in zip(texts, in_bulk, alone, strict=True) if a != b] == [], form


def other_formats():
    book = openpyxl.Workbook()
    for row in (["Day", "Cost"], [date(2026, 4, 3), 1.5], ["Total", 1.5]):
        book.active.append(row)
    book.save(xlsx := io.BytesIO())
    pl.DataFrame({"a": [1.5], "b": [[1]], "c": ["x"]}).write_parquet(
        parquet := io.BytesIO(), compression="uncompressed"
    )
    return [
        xlsx.getvalue(),
        parquet.getvalue(),
        gzip.compress(b"a,b\n1,2\n", mtime=0),
        b'{"data": [{"a": 1.5, "b": {"c": [1, {"d": null}]}}, {"a": "2026-04-03", "e": "\\ud83d\\ude00"}]}',
        b'{"a": 1}\n{"a": [2], "b": true}\n',
        b'[["a", "b"], [1, 2], [3]]',
        b'<?xml version="1.0" encoding="UTF-8"?><r><row a="1"><b>2</b><b>3</b></row><row><c d="4">5</c></row></r>',
    ]


PIECES = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\n\n",
    b"\0",
    b"\xff",
    b"\xc3",
    b"Total",
    b"=",
    b"1e999",
    b"9" * 45,
    b"[",
    b"{",
    b"<",
]
PIECES += [
    b" ",
    b"-",
    b"99/99/9999",
    b"0001-01-01",
    b"9999-12-31 23:59",
    b"sep=",
    "٣²".encode(),
    b"%",
    b"\\ud800",
    b"(",
    b":",
]
SETTINGS = [{"header_row": 2}, {"header_row": 1}, {"separator": ";"}, {"encoding": "utf-16"}, {"records": "data.b"}]
SETTINGS += [
    {"date_format": "%Q %"},
    {"date_format": "%d%z%s"},
    {"decimal": ","},
    {"sheet": "0"},
    {"records": "."},
    *[{}] * 12,
]


def damaged(content, chance):
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(content) + 1)
        content = (
            content[:start] + chance.choice([b"", *PIECES]) + content[start + chance.choice([0, 0, 1, 1, 5, 30, 900]) :]
        )
    return content


@pytest.mark.filterwarnings("error")
def test_damaged_files_raise_only_bundlekit_errors(load):
    others, read = other_formats(), 0
    for seed in range(ROUNDS * 4):
        chance = random.Random(seed)
        content = damaged(chance.choice(others) if seed % 3 == 0 else random_export(chance)[0], chance)
        range_in_name(content[:60].decode(errors="replace"))
        with suppress(BundlekitError):
            loaded = load(content, f"seed {seed}", **chance.choice(SETTINGS))
            read += 1
            for name in loaded.shape.columns[:4]:
                for kind, *zone in (["number"], ["integer"], ["date"], ["timestamp", "Asia/Tokyo"]):
                    with suppress(BundlekitError):
                        assert len(loaded.typed(kind, name, *zone)) == len(loaded.rows)
    assert read > ROUNDS // 2
