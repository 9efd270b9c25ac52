import csv
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from bundlekit.errors import ExportError
from bundlekit.output.export import export
from bundlekit.values.frames import DECIMAL, DTYPES

EXTENSIONS = [".csv", ".parquet", ".xlsx"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "-1-A1", "＝1+1", "-1\n=2"]
HARMLESS = ["-12.50", "-1.234,56 €", "-1,234.56", "-$5", "+31612345678", "-0.5%", "-1e-5", " --", "-", "a=b", "007"]


@pytest.fixture
def rows():
    values = {
        "text": "120210000000000001",
        "integer": -1250,
        "decimal": Decimal("-10.50"),
        "date": date(2026, 3, 1),
        "timestamp": datetime(2026, 3, 1, 23, 30, tzinfo=UTC),
        "boolean": True,
        "json": '{"a": 1}',
    }
    return pl.LazyFrame({kind: [value, None] for kind, value in values.items()}, schema=DTYPES)


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def sheet_rows(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_parquet_keeps_values_and_types(rows, tmp_path):
    written = pl.read_parquet(export(rows, tmp_path / "out.parquet"))

    assert written.schema == rows.collect_schema()
    assert written.equals(rows.collect())


def test_csv_spells_each_type_plainly(rows, tmp_path):
    assert csv_rows(export(rows, str(tmp_path / "out.CSV"), zone="Europe/Amsterdam")) == [
        list(DTYPES),
        ["120210000000000001", "-1250", "-10.5", "2026-03-01", "2026-03-02T00:30:00+01:00", "true", '{"a": 1}'],
        [""] * 7,
    ]


def test_xlsx_gives_each_type_its_kind_of_cell(rows, tmp_path):
    sheet = openpyxl.load_workbook(export(rows, tmp_path / "out.xlsx", zone="Europe/Amsterdam")).active

    assert list(sheet.values) == [
        tuple(DTYPES),
        ("120210000000000001", -1250, -10.5, datetime(2026, 3, 1), datetime(2026, 3, 2, 0, 30), True, '{"a": 1}'),
    ]


@settings(max_examples=25)
@given(st.lists(st.decimals(-(10**18), 10**18, places=9) | st.integers(-1000, 1000).map(Decimal), min_size=1))
def test_decimals_keep_every_digit_in_csv_and_all_that_a_cell_holds_in_xlsx(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("decimals")
    frame = pl.LazyFrame({"cost": numbers}, schema={"cost": DECIMAL})

    assert [Decimal(text) for (text,) in csv_rows(export(frame, folder / "out.csv"))[1:]] == numbers
    for number, (cell,) in zip(numbers, sheet_rows(export(frame, folder / "out.xlsx"))[1:], strict=True):
        assert cell == pytest.approx(float(number), rel=1e-15) if abs(number) < 10**15 else Decimal(cell) == number


def test_xlsx_holds_a_decimal_with_many_places_as_a_number(tmp_path):
    frame = pl.LazyFrame({"cost": [Decimal("1147540.983606557")]}, schema={"cost": DECIMAL})

    assert sheet_rows(export(frame, tmp_path / "out.xlsx"))[1:] == [[1147540.983606557]]


def test_csv_guards_formulas_and_leaves_numbers_alone(tmp_path):
    written = csv_rows(export(pl.LazyFrame({"=name": FORMULAS + HARMLESS}), tmp_path / "out.csv"))

    assert [text for (text,) in written] == ["'" + text for text in ["=name", *FORMULAS]] + HARMLESS


def test_exact_turns_the_guard_off(tmp_path):
    written = csv_rows(export(pl.LazyFrame({"=name": FORMULAS}), tmp_path / "out.csv", exact=True))

    assert [text for (text,) in written] == ["=name", *FORMULAS]


def test_xlsx_holds_text_as_strings(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.com", "007", "<r><t>a & b</t></r>", " padded ", "two\nlines"]

    sheet = openpyxl.load_workbook(export(pl.LazyFrame({"=name": texts}), tmp_path / "out.xlsx")).active

    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=name", *texts]
    ]


def test_xlsx_holds_as_text_what_a_cell_would_change(tmp_path):
    frame = pl.LazyFrame({"id": [999999999999999, 9007199254740993], "day": [date(1900, 3, 1), date(1899, 1, 1)]})

    assert sheet_rows(export(frame, tmp_path / "out.xlsx"))[1:] == [
        [999999999999999, date(1900, 3, 1)],
        ["9007199254740993", "1899-01-01"],
    ]


@pytest.mark.parametrize(("extension", "read"), [(".csv", csv_rows), (".xlsx", sheet_rows)])
def test_any_column_name_and_file_name_will_do(extension, read, tmp_path):
    names = ["*", "^a.*$", "a", "A", 'x, "y"', "1", "a\rb"]
    frame = pl.DataFrame([[f"v{at}"] for at in range(7)], schema=names).lazy()

    assert read(export(frame, tmp_path / f"out [1] %20{extension}")) == [names, [f"v{at}" for at in range(7)]]


@pytest.mark.parametrize(("extension", "read"), [(".csv", csv_rows), (".xlsx", sheet_rows)])
def test_no_rows_give_a_header(extension, read, rows, tmp_path):
    assert read(export(rows.head(0), tmp_path / f"out{extension}")) == [list(DTYPES)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (lambda: pl.select(n=pl.int_range(1_048_576)), "there are 1,048,576"),
        (lambda: pl.DataFrame({str(at): [1] for at in range(16_385)}), "there are 16,385"),
        (lambda: pl.DataFrame({"note": ["a", "x" * 32_768]}), "'note' has 32,768"),
        (lambda: pl.DataFrame({"note": ["😀" * 16_384]}), "'note' has 32,768"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(frame, message, tmp_path):
    with pytest.raises(ExportError, match=message):
        export(frame().lazy(), tmp_path / "out.xlsx")

    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_failed_export_leaves_the_old_file(extension, tmp_path):
    target = tmp_path / f"out{extension}"
    target.write_text("old")

    with pytest.raises(pl.exceptions.InvalidOperationError):
        export(pl.LazyFrame({"n": ["1", "x"]}).cast(pl.Int64), target)

    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(rows, tmp_path):
    target = tmp_path / "out.csv"
    target.touch(mode=0o600)

    assert export(rows, target).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.xls", "end the name in"), ("out", "end the name in"), ("no/out.csv", "folder exists"), ("dir.csv", "Can't")],
)
def test_a_wrong_place_is_named(name, message, rows, tmp_path):
    (tmp_path / "dir.csv").mkdir()

    with pytest.raises(ExportError, match=message) as raised:
        export(rows, tmp_path / name)

    assert name in str(raised.value)
