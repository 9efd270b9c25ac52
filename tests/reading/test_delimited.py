import gzip
import io
import zipfile

import pytest

from bundlekit.errors import ReadError, UsageError
from bundlekit.reading import Notes, Shape, archive_members, read

TEXT = "Date,Campaign,Cost\n2026-04-01,Café “Müller” €,1.50\n2026-04-02,Niño,2.50\n"
ROWS = [("2026-04-01", "Café “Müller” €", "1.50"), ("2026-04-02", "Niño", "2.50")]


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
def test_dialects_give_the_same_rows(load, encoding, line_end, separator):
    assert load(TEXT.replace("\n", line_end).replace(",", separator).encode(encoding)).rows == ROWS


@pytest.mark.parametrize(
    "word", ["é", "ß", "€", "Ñ", "Größe", "año", "–", "£5", "GRÖSSE", "l’été", "\u00a0", "™", "São João"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_beyond_ascii_may_stand_deep_in_the_file(load, small_chunks, word, encoding):
    loaded = load(("Name,Cost\n" + "plain,1\n" * 1000 + f"{word},2\n").encode(encoding))

    assert (loaded.rows[-1], loaded.notes.encoding) == ((word, "2"), encoding)


@pytest.mark.parametrize("word", ["Веди", "搞肯瓣桔", "👩\u200d🔬 ✅", "51 ℃, № 38", "Ã©", "Ελλάδα", "é" * 5000])
def test_utf8_is_never_taken_for_windows_1252(load, word):
    assert load(f'Name,Cost\n"{word}",2\n').text("Name") == [word]


def test_a_file_of_two_encodings_names_the_setting(load, small_chunks):
    with pytest.raises(ReadError, match=r"read\.encoding"):
        load(("Name,Cost\n" + "é,1\n" * 5000).encode() + b"\xe9,2\n")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1250") for text in ["Łódź", "Kraków Gdańsk", "Poznań", "Győr", "Plzeň Čáslav", "Opłata"]),
        *((text, "cp1252") for text in ["Genève", "Muñoz", "m³", "£5 Zürich", "Café €"]),
        ("Кампания Весна", "cp1251"),
        ("Açıklama", "cp1254"),
        ("Αθήνα", "cp1253"),
        ("Rīga", "cp1257"),
        ("日付 金額", "cp932"),
    ],
)
def test_text_in_an_8_bit_encoding_is_right_or_in_doubt(load, text, encoding):
    loaded = load(f"Name,Cost\n{text},5\n".encode(encoding))

    offered = [name for name, _ in loaded.notes.encodings]
    assert encoding in offered if offered else loaded.text("Name") == [text]


def test_other_encodings_and_separators_are_settings(load):
    assert load("Имя:Цена\nЧай:5\n".encode("cp1251"), encoding="cp1251", separator=":").rows == [("Чай", "5")]


def test_cells_stay_as_they_are(load):
    loaded = load('Id,Country,Note\n007,NA,""\n120210000000000001,null, a \n')

    assert loaded.rows == [("007", "NA", None), ("120210000000000001", "null", " a ")]


def test_cells_wrapped_for_spreadsheets_are_unwrapped(load):
    assert load('="Id",Cost\n="007",1\n"=""08""",2\n="",9\n').text("Id") == ["007", "08", None]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_quoted_line_ends_may_straddle_the_parts_of_a_long_file(load, small_chunks, line_end):
    notes = [f'line {number}{line_end * (number % 7)}"quoted", ' * (number % 40) + "." for number in range(400)]
    rows = [f'{number},5" disk,"{note.replace(chr(34), chr(34) * 2)}"' for number, note in enumerate(notes)]

    loaded = load(line_end.join(["Id,Item,Note", *rows]))

    assert (loaded.text("Note"), loaded.numbers) == (notes, list(range(2, 402)))


def test_a_run_of_blank_lines_is_parsed_in_parts_and_keeps_the_row_numbers(load, monkeypatch):
    monkeypatch.setattr("bundlekit.reading.formats.delimited._BLOCK_CELLS", 5000)

    assert load("Name,Cost\r\na,1\r\n" + "\r\n" * 3000 + "b,2").numbers == [2, 3003]


def test_gzip_and_a_zip_of_one_file_are_read_through(load):
    assert load(gzip.compress(TEXT.encode())).rows == ROWS
    assert load(zipped(**{"in/a.csv": TEXT, "__MACOSX/in/._a.csv": "x", ".DS_Store": "x"})).rows == ROWS


def test_a_zip_of_several_files_gives_each_under_its_base_name(load, tmp_path):
    path = tmp_path / "both.zip"
    path.write_bytes(zipped(**{"../../a.csv": "a", "/etc/b.csv": "b", "..\\c.csv": "c", "folder/": ""}))

    assert [(name, data.read()) for name, data in archive_members(path)] == [
        ("a.csv", b"a"),
        ("b.csv", b"b"),
        ("c.csv", b"c"),
    ]
    with pytest.raises(ReadError, match="3 files"):
        load(path)


def test_a_workbook_or_a_csv_has_no_archive_members(tmp_path):
    for content in (zipped(**{"xl/workbook.xml": ""}), TEXT.encode()):
        (tmp_path / "file").write_bytes(content)
        assert archive_members(tmp_path / "file") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n\r\n", "empty"),
        (b"<!DOCTYPE html>\n<html><body>Sign in, please</body></html>", "web page"),
        (b"Invalid access token\n", "only the text 'Invalid access token'"),
        (b"<Error><Code>AccessDenied</Code></Error>", "AccessDenied"),
        (b"%PDF-1.7\n", "PDF"),
        (bytes(range(256)) * 9, "binary|no table"),
        (b"\0" * 5000, "binary"),
        (gzip.compress(TEXT.encode())[:-12], "cut-off"),
        (zipped(**{"a.csv": TEXT})[:-30], "cut-off"),
        (zipped(), "without a data file"),
        (b'{"error": {"message": "Token expired"}}', "Token expired"),
    ],
)
def test_what_is_no_table_is_a_clear_error(load, content, message):
    with pytest.raises(ReadError, match=message):
        load(content)


def test_daily_files_have_equal_shapes_that_survive_json(load):
    first, second = load("April 1, 2026\n" + TEXT), load(TEXT.replace("04-0", "05-1"))

    assert {Shape.model_validate_json(first.shape.model_dump_json())} == {second.shape}
    assert Notes.model_validate_json(first.notes.model_dump_json()) == first.notes
    assert [first.shape.kind(at) for at in range(3)] == ["date", "text", "number"]


def test_read_gives_text_under_the_real_names_and_tells_what_it_left_out(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT + "Total,,4.00\n", encoding="utf-8")

    frame = read(str(tmp_path / "a.csv"))

    assert list(frame.itertuples(index=False, name=None)) == ROWS
    assert list(frame.columns) == ["Date", "Campaign", "Cost"]
    assert frame.attrs["left_out"] == [{"row": 4, "text": "Total, 4.00", "reason": "total"}]
    assert frame.attrs["total_matches"]


def test_read_explains_wrong_arguments(tmp_path):
    with pytest.raises(ReadError, match="there is no file"):
        read(tmp_path / "missing.csv")
    with pytest.raises(UsageError, match="Closest: 'separator'"):
        read("a.csv", seperator=";")
