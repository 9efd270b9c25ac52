import pytest

from bundlekit.errors import FormulaError, MappingError
from bundlekit.mapping import check_formula, check_rules
from bundlekit.reading import read_file
from bundlekit.settings.models import ReadSettings

CENTS = "=TO_MINOR_UNITS(Gross, Currency)"


@pytest.mark.parametrize(
    ("settings", "path", "message"),
    [
        ({"mapping": {"campain_name": "C"}}, ("mapping", "campain_name"), "Closest: 'campaign_name'"),
        ({"mapping": {"dt_row": "C"}}, ("mapping", "dt_row"), "reserved"),
        ({"mapping": {"status": "=UPER(C)"}}, ("mapping", "status"), "Closest: 'UPPER'"),
        ({"mapping": {"cost": "=DATE(C)"}}, ("mapping", "cost"), "can't be used as a number"),
        ({"mapping": {"amount": "Net Gross"}}, ("mapping", "amount"), "=CAST(`Net Gross` AS SIGNED)"),
        ({"mapping": {"amount": "__column3__"}}, ("mapping", "amount"), "=TO_MINOR_UNITS(__column3__,"),
        ({"mapping": {"vatamount": "=-IFNULL(Vat, 0)"}}, ("mapping", "vatamount"), "euros or cents"),
        ({"mapping": {"transactionid": "Id", "amount": CENTS}}, ("mapping",), "must also map timestamp."),
        (
            {"mapping": {"transactionid": "Id", "timestamp": "At"}, "iterations": [{"mapping": {"amount": CENTS}}, {}]},
            ("iterations", 1),
            "must also map amount.",
        ),
        ({"filters": ["a = 1", "a ="]}, ("filters", 1), "Expected a value"),
        ({"mapping": {"date": "D"}, "iterations": [{"when": "DATE(D)"}]}, ("iterations", 0, "when"), "a condition"),
        ({"iterations": [{"ledger_account": "1200"}]}, ("iterations",), "need a mapping"),
        ({"mapping": {"date": "D"}, "date_key": "dat"}, ("date_key",), "Closest: 'date'"),
        ({"mapping": {"status": "S"}, "date_key": "status"}, ("date_key",), "date or timestamp field"),
        ({"mapping": {"date": "D"}, "skip": {"status": "empty"}}, ("skip", "status"), "not a mapped field"),
    ],
)
def test_a_fault_is_found_with_the_path_of_its_setting(rules, settings, path, message):
    [(found, text)] = check_rules(rules(**settings))

    assert found == path
    assert message in text


@pytest.mark.parametrize("amount", [CENTS, "=CAST(Cents AS SIGNED)", "=Gross * 100", "=-ROUND(Gross * 100)"])
def test_sound_rules_have_no_faults(rules, amount):
    mapping = {"transactionid": "Id", "timestamp": "At", "amount": amount}

    assert list(check_rules(rules(mapping=mapping, filters=["Status = 'x'"], skip={"timestamp": "empty"}))) == []


def test_a_formula_is_checked_against_a_shape_without_questions():
    shape, _ = read_file(b"Day,Gross,Lines\n03/04/2025,1.234,[]\n", "a.csv", ReadSettings(), lambda rows: None)

    check_formula("=Gross * YEAR(Day) * item.price", shape, "decimal", for_each="Lines")
    with pytest.raises(MappingError, match="Closest: 'Gross'") as raised:
        check_formula("=1 + Gros", shape)
    with pytest.raises(FormulaError, match="as a number"):
        check_formula("=DATE(Day)", shape, "integer")

    assert raised.value.position == 6
