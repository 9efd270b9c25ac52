import io
import json
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bundlekit.errors import Question, ReadError
from bundlekit.reading import is_table, write_table

TABLE = [["Date", "Campaign", "Cost"], [date(2026, 4, 3), "a", 1.234], [date(2026, 4, 4), "b", 0.1 + 0.2]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(stream := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return stream.getvalue()


def test_a_sheet_is_framed_like_a_csv_file(load):
    rows = [[], ["Report"], [], *([None, *row] for row in TABLE), [None, "Total", None, 1.534]]

    loaded = load(workbook(Data=rows))

    assert loaded.rows == [("2026-04-03", "a", "1.234"), ("2026-04-04", "b", "0.3")]
    assert (loaded.numbers, loaded.notes.total_matches, loaded.notes.format) == ([5, 6], True, "xlsx")


def test_stored_numbers_and_dates_ignore_the_settings_and_never_ask(load):
    for content in (workbook(Data=TABLE[:2]), '[{"Date": "2026-04-03", "Cost": 1.234}]'):
        loaded = load(content, decimal=",", date_format="MM/DD/YYYY")

        assert loaded.typed("number", "Cost") == [Decimal("1.234")]
        assert loaded.typed("date", "Date") == [date(2026, 4, 3)]


def test_days_that_a_spreadsheet_took_for_months_stop_the_file(load):
    def sheet(day):
        return workbook(Data=[["Date", "Cost"], [day, 1], ["13/04/2026", 2]])

    assert load(sheet(date(2026, 4, 12))).typed("date", "Date") == [date(2026, 4, 12), date(2026, 4, 13)]
    with pytest.raises(ReadError, match="swapped day and month in column 'Date'"):
        load(sheet(date(2026, 12, 4)))


def test_stored_numbers_are_no_evidence_for_a_csv_file(load):
    with pytest.raises(Question):
        load("Name,Cost\na,1.234\n").typed("number", "Cost", others=[load(workbook(Data=TABLE))])


def test_numbers_typed_as_text_among_stored_ones_keep_their_own_spelling(load):
    head = [["Name", "Cost"], ["a", 1.234]]

    assert load(workbook(Data=[*head, ["b", "2,5"]])).typed("number", "Cost") == [Decimal("1.234"), Decimal("2.5")]
    assert load(workbook(Data=[*head, ["b", "2.500"]]), decimal=",").typed("number", "Cost") == [Decimal("1.234"), 2500]
    with pytest.raises(Question):
        load(workbook(Data=[*head, ["b", "2.500"]])).typed("number", "Cost")


def test_spreadsheet_ids_keep_their_digits(load):
    content = workbook(Data=[["Id", "Cost"], [123456789012345, 1], [777, 2], ["007", 3]])

    loaded = load(edited(content, b"<v>777</v>", b"<v>120210000000000001</v>"))

    assert loaded.text("Id") == ["123456789012345", "120210000000000001", "007"]


def test_errors_and_formulas_without_a_result_are_not_empty_cells(load):
    assert load(workbook(Data=[*TABLE, [date(2026, 4, 5), "c", "#DIV/0!"], [date(2026, 4, 6), "d", "=C2*2"]])).text(
        "Cost"
    )[2:] == ["#DIV/0!", "=C2*2"]


def test_the_sheet_with_the_table_is_chosen_and_two_tables_ask(load):
    loaded = load(workbook(Notes=[["Read me"], ["Author", "Ann"]], Empty=[], Data=TABLE))
    assert (loaded.notes.sheet, [line.text for line in loaded.notes.left_out]) == ("Data", ["Notes", "Empty"])

    both = workbook(March=TABLE, April=TABLE[:2])
    with pytest.raises(Question, match=r"read\.sheet to 'March' or 'April'"):
        load(both)
    assert len(load(both, sheet="april").rows) == 1
    with pytest.raises(ReadError, match="Closest: 'April'"):
        load(both, sheet="Apirl")


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Data">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return stream.getvalue()


def test_an_ods_sheet_is_read(load):
    name = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    day = '<table:table-cell office:value-type="date" office:date-value="2026-04-03"/>'
    cost = '<table:table-cell office:value-type="float" office:value="1.234"/>'
    rows = [name.format("Date") + name.format("Cost"), day + cost]

    loaded = load(ods("".join(f"<table:table-row>{row}</table:table-row>" for row in rows)))

    assert (loaded.notes.format, loaded.rows) == ("ods", [("2026-04-03", "1.234")])


def test_a_sheet_too_large_to_load_is_refused_before_it_is(load):
    far = edited(workbook(Data=TABLE), b'r="C3"', b'r="NTO1048576"')
    repeated = ods(
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="9000"'
        ' office:value-type="float" office:value="1"/></table:table-row>'
    )

    for content in (far, repeated):
        with pytest.raises(ReadError, match="too much to load"):
            load(content)


def test_json_keeps_digits_and_flattens_objects(load):
    loaded = load(
        '{"paging": {"next": null}, "orders": ['
        '{"id": 120210000000000001, "total": 10.10, "paid": true, "customer": null, "items": [{"price": 1.10}]},'
        '{"id": 2, "customer": {"name": "Ann", "address": {"city": ""}}, "items": []}]}'
    )

    assert loaded.shape.columns == ("id", "total", "paid", "items", "customer.name", "customer.address.city")
    assert loaded.rows == [
        ("120210000000000001", "10.10", "true", '[{"price":1.10}]', None, None),
        ("2", None, None, "[]", "Ann", None),
    ]


@pytest.mark.parametrize(
    "text",
    ['[{"a": 1}]', '{"a": 1}', '{"data": [{"a": 1}], "included": [{"b": 2}]}',
     '{"data": {"list": [{"a": 1}]}, "errors": []}',
     '{"a": [1], "b": [2]}', '{"a": {"0": 1}, "b": {"0": 2}}',
     '[["a", "b"], [1, 2]]', '{"columns": ["a", "b"], "data": [[1, 2]]}',
     '{"id": 7, "a": 1, "items": [{"a": 2}, {"a": 3}]}',
     '{"order": {"id": 7, "a": 1, "lines": [{"a": 2}, {"a": 3}]}}'],
)  # fmt: skip
def test_the_records_of_a_json_document_are_found(load, text):
    assert load(text).text("a") == ["1"]


def test_several_lists_of_records_ask_and_the_setting_answers(load):
    text = '{"orders": [{"lines": [{"a": 1}, {"a": 2}]}, {"lines": [{"a": 3}]}], "refunds": [{"a": 4}]}'

    with pytest.raises(Question, match=r"read\.records to orders or refunds"):
        load(text)
    assert load(text, records="orders.lines").text("a") == ["1", "2", "3"]
    with pytest.raises(ReadError, match="Closest: 'refunds'"):
        load(text, records="refund")


@pytest.mark.parametrize("text", ["[]", '{"orders": []}', '{"data": [], "paging": {}}'])
def test_an_empty_list_is_a_file_without_rows(load, text):
    assert load(text).rows == []


def test_half_an_emoji_in_json_is_replaced(load):
    assert load(r'[{"a": "\ud83d\ude00 \ud83d \\ud83d"}]').text("a") == ["😀 \ufffd \\ud83d"]


def test_json_lines_may_add_a_column_late(load, small_chunks):
    loaded = load('{"a": 1}\r\n' * 3000 + '\n{"a": 2, "b": {"c": "é"}}')

    assert (loaded.notes.format, loaded.rows[-1], loaded.numbers[-1]) == ("jsonl", ("2", "é"), 3001)


@pytest.mark.parametrize("text", ['[{"a": 1},\n{"a": 2},\n{"a"', '{"a": 1}\n{"a": 2}\n{"a": 3'])
def test_cut_off_json_names_its_line(load, text):
    with pytest.raises(ReadError, match="line 3"):
        load(text)


def camt(*entries):
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>'
        '<Acct><Id><IBAN>NL00TEST</IBAN></Id></Acct><Bal><Amt Ccy="KWD">1</Amt></Bal><Bal><Amt Ccy="KWD">2</Amt></Bal>'
        + "".join(f'<Ntry><Amt Ccy="KWD">1.250</Amt><NtryDtls>{details}</NtryDtls></Ntry>' for details in entries)
        + "</Stmt></BkToCstmrStmt></Document>"
    )


@pytest.mark.parametrize("count", [0, 1, 2])
def test_camt_gives_its_entries(load, count):
    assert len(load(camt(*[""] * count)).rows) == count


def test_a_camt_entry_has_attributes_its_statements_values_and_a_decimal_point(load):
    loaded = load(camt(""), decimal=",")

    assert (loaded.text("Amt.@Ccy"), loaded.text("Stmt.Acct.Id.IBAN")) == (["KWD"], ["NL00TEST"])
    assert loaded.typed("number", "Amt") == [Decimal("1.25")]


def test_a_repeated_element_is_an_array_and_a_single_one_keeps_its_dotted_columns(load):
    one = "<TxDtls><Ref>a</Ref></TxDtls>"

    loaded = load(camt(one, one * 2))

    assert loaded.text("NtryDtls.TxDtls.Ref") == ["a", None]
    assert [json.loads(text) for text in loaded.text("NtryDtls.TxDtls")] == [[{"Ref": "a"}], [{"Ref": "a"}] * 2]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("<report><name>x</name><table><sale><a>1</a></sale><sale><a>2</a></sale></table></report>", ["1", "2"]),
        ("<orders><order><a>1</a><line><b>1</b></line><line><b>2</b></line></order></orders>", ["1"]),
        ("<export><sale><a>1</a></sale></export>", ["1"]),
        (b'<?xml version="1.0" encoding="ISO-8859-2"?><rows><row><a>\xb3</a></row></rows>', ["ł"]),
        (b'<?xml version="1.0" encoding="UTF-16"?><rows><row><a>1</a></row></rows>'.decode().encode("utf-16"), ["1"]),
    ],
)
def test_the_records_of_other_xml_are_found(load, text, values):
    assert load(text).text("a") == values


def test_records_names_an_xml_element(load):
    assert load(camt(""), records="Stmt/Bal").text("Amt") == ["1", "2"]


def test_xml_entities_cannot_reach_outside_the_file(load, tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")

    with pytest.raises(ReadError, match="entities"):
        load(f'<!DOCTYPE r [<!ENTITY x SYSTEM "{secret.as_uri()}">]><rows><row><a>&x;</a></row></rows>')


VALUES = {
    "id": [120210000000000001],
    "cost": [1.234],
    "exact": [Decimal("0.10")],
    "day": [date(2026, 4, 3)],
    "at": [datetime(2026, 4, 3, 10, tzinfo=UTC)],
    "paid": [True],
    "customer": [{"name": "Ann"}],
    "items": [[{"price": 1.1}]],
}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_tables_are_read_like_files(load, tmp_path, kind):
    assert is_table(kind(VALUES))
    write_table(kind(VALUES), tmp_path / "table")

    loaded = load(tmp_path / "table", decimal=",")

    assert loaded.rows == [
        (
            "120210000000000001",
            "1.234",
            "0.10",
            "2026-04-03",
            "2026-04-03 10:00:00+00:00",
            "true",
            "Ann",
            '[{"price":1.1}]',
        )
    ]
    assert loaded.typed("number", "cost") == [Decimal("1.234")]


def test_pandas_habits_are_undone(load, tmp_path):
    columns = {
        "clicks": [1, None],
        "mixed": ["a", 2],
        5: pd.Categorical(["x", ""]),
        "day": pd.to_datetime(["2026-04-03", None]),
    }
    write_table(pd.DataFrame(columns).set_index("day"), tmp_path / "table")

    loaded = load(tmp_path / "table")

    assert loaded.shape.columns == ("day", "clicks", "mixed", "5")
    assert loaded.rows == [("2026-04-03 00:00:00", "1", "a", "x"), (None, None, "2", None)]


def test_reading_does_not_load_pandas(tmp_path):
    (tmp_path / "a.csv").write_text(
        'Title\nDay,Id,Cost\n03/04/2026,="1","1,234"\n\nTotal,,"1,234"\nThe end of it all\n'
    )
    (tmp_path / "a.json").write_text('[{"a": 1}]')
    (tmp_path / "a.xlsx").write_bytes(workbook(Data=TABLE))
    write_table(pl.DataFrame(VALUES).drop("at"), tmp_path / "a.parquet")
    script = (
        "import sys, pathlib; from bundlekit.reading import read_file\n"
        "from bundlekit.settings.models import ReadSettings\n"
        "for path in pathlib.Path().iterdir(): read_file(path, path.name, ReadSettings(), len)\n"
        "print('pandas' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "False\n"
