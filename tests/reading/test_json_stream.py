"""JSON documents, which are read a record at a time."""

import json
import tracemalloc

import pytest

from bundlekit.errors import ReadError
from bundlekit.reading import read_file
from bundlekit.settings.models import ReadSettings

VALUES = {
    "0.10": "0.10",
    "-0.000000012345678901234567890123": "-0.000000012345678901234567890123",
    "123456789012345678901234567890": "123456789012345678901234567890",
    "-" + "7" * 5000: "-" + "7" * 5000,
    "0." + "3" * 400: "0." + "3" * 400,
    "1.5e3": "1500",
    "NaN": None,
    "-Infinity": "-Infinity",
    "null": None,
    '"NaN \\" Infinity \\\\"': 'NaN " Infinity \\',
    '"two\nlines\tand é"': "two\nlines\tand é",
    r'"\ud83d\ude00 \ude00 \ud83dx \ud55c"': "😀 \ufffd \ufffdx 한",
    '[1.10, {"a": NaN}]': '[1.10,{"a":null}]',
}


def test_values_are_the_same_wherever_the_chunks_and_pieces_end(load, monkeypatch):
    text = '{"data": [' + ",".join(f'{{"a": {value}}}' for value in VALUES) + "]}"
    for size in (3, 7, 11, 64, 4096):
        monkeypatch.setattr("bundlekit.reading.source.CHUNK_BYTES", size)
        monkeypatch.setattr("bundlekit.reading.formats.json_stream._PIECE_BYTES", 16 if size > 64 else 1000)

        assert load(text, encoding="utf-8").text("a") == list(VALUES.values()), size


@pytest.mark.parametrize(
    "broken",
    [
        '{"a": Nope, "b": 1234567890}]',
        '{"a": 1,}]',
        '{"a": "\\x\t"}]',
        '{"a": "open}]',
        '{"a": -}]',
        "{}] 2",
        "1" * 5000,
    ],
    ids=range(7),
)
def test_an_error_names_its_line(load, broken):
    with pytest.raises(ReadError, match=r"no valid JSON: .* line 3") as raised:
        load('[{"a": "two\nlines"},\n' + broken)
    assert raised.value.line == 3


def test_a_list_whose_key_stands_twice_stops(load):
    with pytest.raises(ReadError, match="several of its lists have the path 'data'"):
        load('{"data": [{"a": 1}], "data": [{"a": 2}]}')


def test_stored_numbers_take_the_comma_of_the_text_among_them(load):
    assert load('[{"a": "1.234,5"}, {"a": 2.5}, {}]').text("a") == ["1.234,5", "2,5", None]


def test_memory_does_not_grow_with_the_document(tmp_path, monkeypatch):
    monkeypatch.setattr("bundlekit.reading.source.CHUNK_BYTES", 2**16)
    monkeypatch.setattr("bundlekit.reading.formats.records._MOST_ROWS", 500)
    peaks = []
    for count in (4_000, 16_000):
        path, heights = tmp_path / "orders.json", []
        path.write_text(json.dumps({"data": [{"id": at, "note": "x" * 300} for at in range(count)], "next": None}))
        tracemalloc.start()
        read_file(path, path.name, ReadSettings(), lambda table, heights=heights: heights.append(len(table)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert sum(heights) == count

    assert peaks[1] < 1.3 * peaks[0]
