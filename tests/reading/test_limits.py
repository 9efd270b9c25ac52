import gzip

import pytest

from bundlekit.errors import ReadError
from bundlekit.reading import limits


def wide(count):
    return ",".join(f"n{at}" for at in range(count)) + "\n" + ",".join(["1"] * count) + "\n"


def test_ten_thousand_columns_are_read_and_one_more_is_refused(load):
    assert len(load(wide(10_000)).shape.columns) == 10_000
    for text in (wide(10_001), "[{" + ",".join(f'"n{at}": 1' for at in range(10_001)) + "}]"):
        with pytest.raises(ReadError, match="10,000 columns"):
            load(text)


@pytest.mark.parametrize(
    "form", ["Id,Note\n1,a\n2,{}\n", 'Id,Note\n1,a\n2,"{}"\n', '[{{"Note": "a"}}, {{"Note": "{}"}}]']
)
def test_a_cell_may_hold_16_mb(load, form):
    assert len(load(form.format("x" * limits.CELL_BYTES)).text("Note")[1]) == limits.CELL_BYTES
    with pytest.raises(ReadError, match="16 MB"):
        load(form.format("x" * (limits.CELL_BYTES + 1)))


@pytest.mark.parametrize(("opening", "middle", "closing"), [('{"a":', "1", "}"), ("<a>", "1", "</a>")])
def test_nesting_stops_at_100_levels(load, opening, middle, closing):
    assert load(opening * 100 + middle + closing * 100).rows == [("1",)]
    for depth in (101, 100_000):
        with pytest.raises(ReadError, match="100 levels"):
            load(opening * depth + middle + closing * depth)


def test_a_file_past_100_gb_is_refused_unread(load, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)

    with pytest.raises(ReadError, match="100 GB"):
        load(tmp_path / "huge.csv")


def test_a_document_past_2_gb_is_refused_unread(load, tmp_path):
    with (tmp_path / "huge.xml").open("wb") as stream:
        stream.write(b"<r>" + b"<a>1</a>" * 1000)
        stream.truncate(limits.DOCUMENT_BYTES + 1)

    with pytest.raises(ReadError, match="2 GB"):
        load(tmp_path / "huge.xml")


@pytest.mark.parametrize(
    ("limit", "text"),
    [("DOCUMENT_BYTES", "[" + "[1, 2]," * 9000 + "[]]"), ("FILE_BYTES", "a,b\n" + "1,2\n" * 9000)],
    ids=["json", "csv"],
)
def test_the_limits_count_unpacked_bytes(load, monkeypatch, limit, text):
    monkeypatch.setattr(limits, limit, 20_000)

    with pytest.raises(ReadError, match="the limit for its format"):
        load(gzip.compress(text.encode()))
