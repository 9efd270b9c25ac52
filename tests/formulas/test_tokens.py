import pytest

from bundlekit.errors import FormulaError
from bundlekit.formulas import evaluate

ROW = {"a`b": "1", "item.unit price": "2", "7day": "3", "ga:cost": "4", "Amt.@Ccy": "EUR"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (r"'it''s \'so\' \n\d\%'", "it's 'so' \nd\\%"),
        ('"a ""b"" -- c"', 'a "b" -- c'),
        ('CONCAT(“it\'s”, ‘ "x"’)', 'it\'s "x"'),
        ("CONCAT(`a``b`, item.`unit price`, 7day, ga:cost, Amt.@Ccy)", "1234EUR"),
        ("5--3 -- a comment\n /* another */ − 1", 7),
        ("1e2 + .5e+1 + 2.\u200b", 107),
    ],
)
def test_quotes_names_comments_and_numbers_are_read_as_mysql_reads_them(formula, expected):
    assert evaluate(formula, ROW) == expected


@pytest.mark.parametrize("opening", ["'", '"', "`", "“", "/*"])
def test_what_is_never_closed_is_refused_at_its_position(opening):
    with pytest.raises(FormulaError, match="never closed") as raised:
        evaluate(f"1 + {opening}a")
    assert raised.value.position == 5
