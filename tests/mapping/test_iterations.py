import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bundlekit as bk
from bundlekit.errors import MappingError, Question
from bundlekit.values.frames import DAY, PART, ROW

GROSS_AND_FEE = {
    "mapping": {"amount": "=TO_MINOR_UNITS(Gross, 'EUR')"},
    "iterations": [
        {"ledger_account": "1200", "when": "Gross <> 0"},
        {"ledger_account": "6100", "when": "Fee <> 0", "mapping": {"amount": "=TO_MINOR_UNITS(Fee, 'EUR')"}},
    ],
}


def orders(*records):
    return json.dumps({"orders": records})


def test_each_iteration_whose_condition_holds_makes_a_row(job):
    lines = ("Id,Gross,Fee", "a,10.00,-0.35", "b,0.00,-1.00", "c,0.00,", "d,5.00,high", "e,2.50,0.00")

    mapped = job(*lines, **GROSS_AND_FEE).mapped()

    assert mapped.rows.select(ROW, PART, "amount", "ledger_account").rows() == [
        (2, 0, 1000, "1200"),
        (2, 1, -35, "6100"),
        (3, 0, -100, "6100"),
        (6, 0, 250, "1200"),
    ]
    assert mapped.filtered.select(ROW, "reason").rows() == [(4, "No iteration takes this row")]
    assert mapped.errors.select(ROW, "field", "value").rows() == [(5, "when Fee <> 0", "high")]


def test_iterations_may_give_a_row_several_days_and_leave_fields_empty(job):
    shop = job(
        "Sold,Paid",
        "2025-03-01,2025-03-04",
        iterations=[{"mapping": {"date": "Sold"}}, {"mapping": {"date": "Paid", "clicks": "=1"}}],
    )

    assert shop.rows() == [(date(2025, 3, 1), None), (date(2025, 3, 4), 1)]
    assert shop.days()[DAY].to_list() == [date(2025, 3, 1), date(2025, 3, 4)]


def test_for_each_makes_a_row_per_element_whose_numbers_keep_their_digits(job):
    document = """{"orders": [
        {"id": "A", "lines": [{"sku": 120210000000000000001, "price": 19.90, "tax": {"rate": "0.21"}}, {"price": 0.1}]},
        {"id": "B", "lines": []}]}"""
    mapping = {
        "reference": "id",
        "ad_id": "item.sku",
        "description": "item.Price",
        "cost": "=item.price * item.tax.rate",
    }

    shop = job(document, name="orders.json", mapping=mapping, iterations=[{"for_each": "lines"}])

    assert shop.rows() == [("A", "120210000000000000001", "19.90", Decimal("4.179")), ("A", None, "0.1", None)]
    assert shop.mapped().filtered[ROW].to_list() == [2]


def test_for_each_follows_a_path_through_arrays_and_when_may_test_the_item(job):
    refunds = [
        {"transactions": [{"amount": "1.00", "on": "2025-03-02"}, {"amount": "0.00", "on": "2025-03-03"}]},
        {"transactions": [{"amount": "2.00", "on": "2025-03-04"}]},
    ]
    refund = {
        "for_each": "refunds.transactions",
        "when": "item.amount > 0",
        "mapping": {"cost": "=-item.amount", "date": "item.on"},
    }

    shop = job(
        orders({"total": "9.00", "on": "2025-03-01", "refunds": refunds}),
        name="orders.json",
        mapping={"cost": "total", "date": "on"},
        iterations=[{}, refund],
    )

    assert shop.rows() == [(9, date(2025, 3, 1)), (-1, date(2025, 3, 2)), (-2, date(2025, 3, 4))]
    assert shop.days()[DAY].dt.day().to_list() == [1, 2, 3, 4]


def test_a_row_with_a_bad_item_or_no_array_is_an_error_as_a_whole(job):
    lines = ("Id;Lines", 'a;[{"n":1},{"n":"x"}]', 'b;[{"n":2}', "c;none", 'd;[{"n":3}]', "e; --")

    mapped = job(
        *lines, read={"separator": ";"}, mapping={"quantity": "item.n"}, iterations=[{"for_each": "Lines"}]
    ).mapped()

    assert mapped.rows.select(ROW, "quantity").rows() == [(5, 3)]
    assert mapped.errors.select(ROW, "field", "message").rows() == [
        (2, "quantity", "Not a whole number"),
        (3, "for_each Lines", "Not a JSON array"),
        (4, "for_each Lines", "Not a JSON array"),
    ]
    assert mapped.filtered[ROW].to_list() == [6]


@pytest.mark.parametrize("counts", [(1, 1), (2, 1, 0), (1, 3)])
def test_an_xml_element_that_occurs_once_is_an_array_of_one(job, counts):
    def entry(count):
        details = "".join(f'<Tx><Amt Ccy="EUR">{n}.50</Amt><Note>n{n}</Note></Tx>' for n in range(count))
        return f"<entry><id>x</id><Details>{details}</Details></entry>"

    document = f"<entries>{''.join(map(entry, counts))}</entries>"

    def rows(path, **mapping):
        return job(document, name="bank.xml", mapping=mapping, iterations=[{"for_each": path}]).rows()

    numbers = [n for count in counts for n in range(count)]
    assert rows("Details.Tx", amount="=TO_MINOR_UNITS(item.Amt, item.Amt.@Ccy)") == [(n * 100 + 50,) for n in numbers]
    assert rows("Details.Tx.Amt", reference="=CONCAT(item, item.@Ccy)") == [(f"{n}.50EUR",) for n in numbers]
    assert rows("Details.Tx.Note", description="item") == [(f"n{n}",) for n in numbers]


def test_for_each_over_a_missing_column_names_the_closest(job):
    shop = job(orders({"lines": [1]}), name="o.json", mapping={"quantity": "item"}, iterations=[{"for_each": "linse"}])

    with pytest.raises(MappingError, match="Closest: 'lines'"):
        shop.mapper.needs()


AMOUNTS = st.sampled_from(["", "0", "1.50", "-2", "x"])


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["ok", "void", "test"]), AMOUNTS, st.lists(AMOUNTS, max_size=3)), min_size=1))
def test_every_row_is_used_filtered_or_an_error_as_a_plain_loop_finds(job, records):
    shop = job(
        orders(*({"status": status, "fee": fee, "lines": lines} for status, fee, lines in records)),
        name="orders.json",
        filters=["status <> 'void'"],
        skip={"status": ["test"]},
        mapping={"status": "status"},
        iterations=[
            {"when": "fee IS NOT NULL", "mapping": {"cost": "fee"}},
            {"for_each": "lines", "mapping": {"cost": "item"}},
        ],
    )
    used, filtered, failed = [], [], []
    for row, (status, fee, lines) in enumerate(records, start=1):
        costs = ([fee] if fee else []) + lines
        if status != "ok" or not costs:
            filtered.append(row)
        elif "x" in costs:
            failed.append(row)
        else:
            used += [(row, part, Decimal(cost) if cost else None) for part, cost in enumerate(costs)]

    mapped = shop.mapped()

    assert mapped.rows.select(ROW, PART, "cost").rows() == used
    assert mapped.filtered[ROW].to_list() == filtered
    assert mapped.errors[ROW].to_list() == failed


def test_the_shopify_sample_gives_a_row_per_line_item(job, samples):
    shop = job(
        (samples / "orders" / "shopify_orders.json").read_text(),
        name="orders.json",
        mapping={"amount": "=TO_MINOR_UNITS(item.price, currency)"},
        iterations=[{"for_each": "line_items"}],
    )

    amounts = shop.mapped().rows["amount"]

    assert (len(amounts), amounts.sum()) == (2, 500)


def test_the_camt_sample_gives_its_balance(job, samples):
    amount = "=TO_MINOR_UNITS(IF(CdtDbtInd = 'DBIT', -Amt, Amt), Amt.@Ccy)"

    bank = job((samples / "bank" / "camt053.xml").read_text(), name="camt.xml", mapping={"amount": amount})

    assert bank.mapped().rows["amount"].sum() == 185


@pytest.mark.parametrize(("key", "closest"), [("pirce", "price"), ("tax.rat", "tax.rate")])
def test_a_key_that_no_item_has_is_refused_with_the_closest(job, key, closest):
    document = orders({"lines": [{"price": 1, "tax": {"rate": 2}}]})
    shop = job(document, name="o.json", mapping={"cost": f"=item.{key} * 2"}, iterations=[{"for_each": "lines"}])

    with pytest.raises(MappingError, match=f"No item of lines has the key '{key}'. Closest: '{closest}'"):
        shop.mapped()


def test_a_key_that_only_a_late_item_has_is_known(job):
    document = orders(*({"lines": [{"n": n}]} for n in range(500)), {"lines": [{"n": 1, "tip": "2.5"}]})
    shop = job(document, name="o.json", mapping={"cost": "item.tip"}, iterations=[{"for_each": "lines"}])

    assert shop.rows() == [(None,)] * 500 + [(Decimal("2.5"),)]


def test_a_key_that_only_another_file_has_is_null(tmp_path):
    (tmp_path / "bundlekit.yml").write_text(
        "datastreams: {shop: {mapping: {date: day, cost: item.tip}, iterations: [{for_each: lines}]}}"
    )
    shop = bk.Project(tmp_path)["shop"]
    for day, lines in enumerate(([{"n": 1}], [{"n": 1, "tip": 2}], []), start=1):
        (tmp_path / f"{day}.json").write_text(orders({"day": f"2025-03-0{day}", "lines": lines}))
    shop.collect(tmp_path / "1.json")
    with pytest.raises(bk.BundlekitError, match="No item of lines has the key 'tip'"):
        shop.process()

    shop.collect([tmp_path / "2.json", tmp_path / "3.json"])
    shop.process()

    assert shop.table()["cost"].fillna(-1).tolist() == [-1, 2]


def test_the_text_of_items_is_read_by_its_spelling_and_their_numbers_as_they_are(job):
    lines = [{"price": "1.234", "on": "03/04/2025", "kg": 1.125}, {"price": "2,50 €", "on": "13/04/2025", "kg": 2}]
    mapping = {"cost": "item.price", "date": "item.on", "conversions": "item.kg"}

    shop = job(orders({"lines": lines}), name="o.json", mapping=mapping, iterations=[{"for_each": "lines"}])

    assert shop.rows() == [(1234, date(2025, 4, 3), Decimal("1.125")), (Decimal("2.5"), date(2025, 4, 13), 2)]


def test_an_item_whose_spelling_is_in_doubt_asks(job):
    settings = {"name": "o.json", "mapping": {"cost": "item.price"}, "iterations": [{"for_each": "lines"}]}
    document = orders({"lines": [{"price": "1.234"}]})

    with pytest.raises(Question, match=r"read\.decimal"):
        job(document, **settings).mapped()
    assert job(document, read={"decimal": ","}, **settings).rows() == [(1234,)]


def test_the_amounts_of_a_statements_items_have_a_decimal_point(job):
    details = "<Tx><Amt>1.125</Amt></Tx><Tx><Amt>2.250</Amt></Tx>"
    document = (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>'
        f"<Ntry><Amt>3.375</Amt>{details}</Ntry></Stmt></BkToCstmrStmt></Document>"
    )

    bank = job(document, name="bank.xml", mapping={"cost": "item.Amt"}, iterations=[{"for_each": "Tx"}])

    assert bank.rows() == [(Decimal("1.125"),), (Decimal("2.25"),)]
