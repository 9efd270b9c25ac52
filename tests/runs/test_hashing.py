import json
import struct
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import sha256

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundlekit.runs.receipts.hashing import result_hash
from bundlekit.values.frames import DTYPES


def hashed(columns, rows):
    schema = {name: DTYPES[kind] for name, kind in columns.items()}
    return result_hash(pl.LazyFrame(rows, schema=schema, orient="row"), columns)


def test_the_hash_is_the_documented_one():
    columns = {"t": "text", "n": "integer", "m": "decimal", "d": "date", "s": "timestamp", "b": "boolean", "e": "text"}
    rows = [
        ("é,1", -7, Decimal("1.5"), date(1970, 1, 3), datetime(1970, 1, 1, 0, 0, 2, tzinfo=UTC), True, None),
        ("", None, Decimal("-100000000000000000000"), None, None, False, None),
    ]
    lines = ["1,2,1500000000,-7,2000000,4:é,1", "0,,-100000000000000000000000000000,,,0:"]
    parts = [struct.unpack("<4Q", sha256(line.encode()).digest()) for line in lines]
    sums = struct.pack("<4Q", *(sum(lane) % 2**64 for lane in zip(*parts, strict=True)))
    header = json.dumps([2, *sorted([name, kind] for name, kind in columns.items() if name != "e")])

    assert hashed(columns, rows) == sha256(header.encode() + sums).hexdigest()


@given(st.lists(st.tuples(st.text(max_size=3), st.none() | st.integers(-5, 5)), max_size=8), st.randoms())
def test_the_order_of_rows_and_columns_does_not_matter(rows, random):
    shuffled = [row[::-1] for row in random.sample(rows, len(rows))]

    assert hashed({"*": "text", "^n$": "integer"}, rows) == hashed({"^n$": "integer", "*": "text"}, shuffled)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([("a,", "b")], [("a", ",b")]),
        ([("a", "b"), ("", "c")], [("a", "b"), (None, "c")]),
        ([("a", "b")], [("a", "b")] * 3),
        ([("a", "b")] * 2, [("c", "d")] * 2),
        ([("a", "b"), ("c", "d")], [("a", "d"), ("c", "b")]),
    ],
)
def test_other_rows_give_another_hash(first, second):
    columns = {"x": "text", "y": "text"}

    assert hashed(columns, first) != hashed(columns, second)


def test_a_file_s_encoding_and_batches_do_not_matter(tmp_path):
    rows = pl.DataFrame({"n": range(260_000)})
    rows.write_parquet(tmp_path / "one.parquet", compression="zstd")
    rows.reverse().write_parquet(tmp_path / "many.parquet", compression="uncompressed", row_group_size=7_000)
    one, many = (pl.scan_parquet(tmp_path / f"{name}.parquet") for name in ("one", "many"))

    assert result_hash(one, {"n": "integer"}) == result_hash(many, {"n": "integer"})
    assert result_hash(one, {"n": "integer"}) != result_hash(one.head(259_999), {"n": "integer"})
