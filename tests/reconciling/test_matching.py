import random
import re
from datetime import date, timedelta

import polars as pl
import pytest

from bundlekit.errors import FormulaError, ReconciliationError, SettingsError, UsageError
from bundlekit.reconciling.rules.grouping import first_equal

BY_ID = {"left": "transactionid", "right": "order_id"}
BY_TEXT = {"left": "transactionid", "right": "description", "how": "contains"}
BY_AMOUNT = {"how": "amount", "within": 2}


def test_the_example_of_actuals(books):
    books.orders("123,03-01,60", "124,03-01,70", "125,03-01,30")
    books.payments("a,03-01,80,,123", "b,03-01,60,,124")

    items = books.project.reconcile("paid", end="2026-03-31").items()

    left = items[items["side"] == "left"]
    assert left["difference"].tolist() == [-2000, 1000, 3000]
    assert left["status"].tolist() == ["different", "different", "unmatched"]
    assert left["dt_row"].tolist() == [2, 3, 4]


def test_a_key_groups_all_its_rows_and_an_empty_one_matches_nothing(books):
    books.orders("A,03-01,30", "B,03-01,10", "C,03-01,5")
    books.payments("a1,03-02,10,,A", "a2,03-09,20,, A ", "b1,03-02,10,,B", "b2,03-02,10,,B", "c,03-02,5")

    assert books.column("group") == {
        **dict.fromkeys(("A", "a1", "a2"), "1:EUR:A"),
        **dict.fromkeys(("B", "b1", "b2"), "1:EUR:B"),
        **dict.fromkeys("Cc"),
    }
    assert books.column("difference") == {
        "A": 0,
        "a1": 0,
        "a2": 0,
        "B": -1000,
        "b1": -1000,
        "b2": -1000,
        "C": 500,
        "c": -500,
    }
    assert set(books.column(rules=[{"left": "order_id", "right": "description"}]).values()) == {"unmatched"}


def test_a_tolerance_is_in_whole_units_of_each_currency(books):
    books.orders("A,03-01,30.00", "B,03-01,30.00", "C,03-01,300,JPY")
    books.payments("a,03-02,29.98,,A", "b,03-02,29.97,,B", "c,03-02,299,JPY,C")

    statuses = books.column(rules=[BY_ID | {"tolerance": 0.02}])

    assert [statuses[id] for id in "ABC"] == ["matched", "different", "different"]


def test_currencies_never_mix_and_an_order_paid_in_another_is_not_matched_by_its_amount(books):
    books.orders("A,03-01,30")
    books.payments("a,03-01,30,USD,A", "stranger,03-01,30")

    assert set(books.column(rules=[BY_ID, BY_AMOUNT]).values()) == {"unmatched"}
    assert "another currency" in books.column("note")["A"]


def test_a_rule_by_amount_never_goes_against_a_key(books):
    cases = {
        "paid twice": (["#1001,03-01,49", "#1002,03-01,49"], ["a,03-01,49,,#1001", "b,03-01,49,,,For #1001"]),
        "the same with bare numbers": (["77,03-01,11", "X,03-01,11"], ["c,03-01,11,,77", "d,03-01,11,,,Order 77"]),
        "earlier orders": (["#1003,03-01,29", "#1004,03-01,19"], ["e,03-01,29,,#0998", "f,03-01,19,,,#0999"]),
        "two orders paid at once": (["J1,03-01,10", "J2,03-01,20", "Y,03-01,30"], ["g,03-01,30,,,J1 J2", "h,03-01,10"]),
        "paid in dollars": (["Z,03-01,70"], ["i,03-01,70,USD,,Order Z", "j,03-01,70"]),
        "an id of another kind": (["#1005,03-01,5"], ["k,03-01,5,,c88123.1"]),
        "a year is no order": (["1006,03-01,6"], ["l,03-01,6,,,March 2026"]),
        "the amount picks one of two keys": (["K1,03-01,7", "K2,03-01,8"], ["m,03-01,7,,,K1 not K2"]),
    }
    books.orders(*(row for orders, _ in cases.values() for row in orders))
    books.payments(*(row for _, payments in cases.values() for row in payments))

    items = books.project.reconcile("paid", end="2026-03-31", rules=[BY_ID, BY_TEXT, BY_AMOUNT]).table("items")

    groups = items.drop_nulls("group").group_by("group").agg("transactionid")["transactionid"]
    assert sorted(groups.to_list()) == [["#1001", "a"], ["1006", "l"], ["77", "c"], ["K1", "m"]]
    notes = dict(items["transactionid", "note"].rows())
    assert "second payment" in notes["b"]
    assert all("keys speak against" in notes[id] for id in "ek")
    assert "another currency" in notes["i"]


def test_a_payment_names_its_order_among_many_that_are_taken(books):
    books.orders(*(f"Ö{number},03-01,5" for number in range(150)), "unpaid,03-01,5")
    books.payments(*(f"p{number},03-01,5,,Ö{number}" for number in range(150)), "again,03-01,5,,,for ö77")
    # The formula fails on the rows that the first rule takes, which is no fault.
    odd = {"left": "=IF(transactionid = 'Ö1', CAST(transactionid AS SIGNED), 0)", "right": "order_id"}

    statuses = books.column(rules=[BY_ID, odd, BY_TEXT, BY_AMOUNT])

    assert {id for id in statuses if statuses[id] != "matched"} == {"unpaid", "again"}


def test_a_text_holds_a_key_only_as_a_whole_word(books):
    books.orders("#100,03-01,1", "#1001,03-01,2", "ab-7,03-01,3", "#5,03-01,4", "#6,03-01,4", "#8,03-01,5")
    books.payments(
        "p,03-01,2,,,Order #1001.", "q,03-01,3,,,REF AB-7 THANKS", "r,03-01,4,,,#5 and #6", "s,03-01,5,,,#88 8"
    )

    assert books.column(rules=[BY_TEXT]) == {
        **dict.fromkeys(("#1001", "p", "ab-7", "q"), "matched"),
        **dict.fromkeys(("#5", "#6", "r"), "ambiguous"),
        **dict.fromkeys(("#100", "#8", "s"), "unmatched"),
    }


def test_the_text_may_be_on_the_left(books):
    books.orders("x,03-01,2,,,STRIPE po_12")
    books.payments("po_12,03-01,2", "po_1,03-01,2")

    statuses = books.column(rules=[{"left": "description", "right": "transactionid", "how": "contains"}])

    assert statuses == {"x": "matched", "po_12": "matched", "po_1": "unmatched"}


@pytest.mark.parametrize("rule", [BY_TEXT, BY_AMOUNT, BY_AMOUNT | {"tolerance": 0.01}])
def test_a_rule_finds_what_comparing_every_pair_finds(books, rule):
    draw = random.Random(4)

    def row(id, text=""):
        day = date(2026, 3, 1) + timedelta(draw.randrange(28))
        return id, day, draw.randrange(500, 540), draw.choice(["EUR", "EUR", "USD"]), text * (rule is BY_TEXT)

    def key():
        return draw.choice(["", "#", "a-", "a b-"]) + str(draw.randrange(60))

    left = [row(id) for id in sorted({key() for _ in range(150)})]
    right = [row(f"r{at}", draw.choice(" -x").join(key() for _ in range(draw.randrange(1, 3)))) for at in range(150)]
    for collect, rows in ((books.orders, left), (books.payments, right)):
        collect(*(f"{id},{day:%m-%d},{cents / 100:.2f},{code},,{text}" for id, day, cents, code, text in rows))

    def fits(one, other):
        if rule is BY_TEXT:
            return re.search((r"(?<!\w)" if one[0][0] != "#" else "") + re.escape(one[0]) + r"(?!\w)", other[4])
        return abs((one[1] - other[1]).days) <= 2 and abs(one[2] - other[2]) <= ("tolerance" in rule)

    pairs = [(one[0], other[0]) for one in left for other in right if one[3] == other[3] and fits(one, other)]
    ids = [id for pair in pairs for id in pair]
    clear = [pair for pair in pairs if ids.count(pair[1]) == 1 and (rule is BY_TEXT or ids.count(pair[0]) == 1)]
    paired, rows = {id for pair in clear for id in pair}, {one[0]: one for one in (*left, *right)}

    def is_common(pair):
        alike = [
            [one[0] for one in side if one[2:4] == rows[id][2:4]] for id, side in zip(pair, (left, right), strict=True)
        ]
        return rule is not BY_TEXT and max(map(len, alike)) > 3 and len({*alike[0], *alike[1]} - paired) > 1

    assert rule is BY_TEXT or any(map(is_common, clear))
    clear = [pair for pair in clear if not is_common(pair)]
    groups, statuses = books.column("group", rules=[rule]), books.column(rules=[rule])

    assert len(clear) > 5
    assert all(groups[one] and groups[one] == groups[other] for one, other in clear)
    assert {id for id in groups if groups[id]} == {id for pair in clear for id in pair}
    assert {id for id in statuses if statuses[id] == "ambiguous"} == {id for id in ids if not groups[id]} != set()


def test_rows_that_only_share_a_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda self: pl.Series([7] * len(self), dtype=pl.UInt64))

    assert first_equal(pl.DataFrame({"key": list("abacb")})).tolist() == [0, 1, 0, 3, 1]


def test_a_lone_item_is_open_for_the_days_of_grace_and_carries_forward(books):
    books.orders("old,03-25,1", "new,03-26,2")
    books.payments("p,04-02,2,,new")
    books.paid.configure(grace=5)

    assert books.column() == {"old": "unmatched", "new": "open"}
    assert books.column("age") == {"old": 6, "new": 5}
    assert books.column(end="2026-04-30") == {"old": "unmatched", "new": "matched", "p": "matched"}
    assert books.column(start="2026-03-26") == {"new": "open"}


def test_filters_signs_and_formulas(books):
    books.orders("#1,03-01,10", "#2,03-01,7,,,draft")
    books.payments("p,03-01,-10,,1")
    left = {"datastreams": ["shop"], "filters": ["description IS NULL"]}
    rule = {"left": "=REPLACE(transactionid, '#', '')", "right": "order_id"}

    amounts = books.column("amount", left=left, right={"datastreams": "pay", "sign": -1}, rules=[rule])

    assert amounts == {"#1": 1000, "p": 1000}
    with pytest.raises(FormulaError, match=r"row 2 of export1.csv\. Not a whole number: '#1'"):
        books.column(rules=[{"left": "=CAST(transactionid AS SIGNED)", "right": "order_id"}])


def test_the_summary_leads_from_the_left_total_to_the_right_total(books):
    books.orders("A,03-01,30", "B,03-01,20", "C,03-01,9", "T,03-01,1,,,test", "D,03-31,4", "U,03-01,8,USD")
    books.payments("a,03-01,29.99,,A", "b,03-01,15,,B", "x,03-01,2")
    explain = [{"category": "Test order", "when": "description = 'test'"}]
    books.paid.configure(rules=[BY_ID | {"tolerance": 0.02}], explain=explain)

    summary = books.project.reconcile("paid", end="2026-03-31").summary()

    assert summary[["currency", "step", "amount"]].values.tolist() == [
        ["EUR", "left total", 6400],
        ["EUR", "matched, within the tolerance", -1],
        ["EUR", "different", -500],
        ["EUR", "unmatched on the left", -900],
        ["EUR", "unmatched on the right", 200],
        ["EUR", "open on the left", -400],
        ["EUR", "explained: Test order", -100],
        ["EUR", "right total", 4699],
        ["USD", "left total", 800],
        ["USD", "unmatched on the left", -800],
        ["USD", "right total", 0],
    ]


def test_items_come_by_day_side_and_id_and_then_by_what_they_say(books):
    books.pay.configure(**{"mapping.kind": "text"})
    books.orders("B,03-02,1", "C,03-01,2", "A,03-02,3")
    books.payments("z,03-01,9,,,payment", "y,03-02,4,,,refund", "y,03-02,-5,,,fee", "x,03-02,7,,,fee")

    items = books.project.reconcile("paid").items()

    assert (items["amount"] // 100).tolist() == [2, 9, 3, 1, 7, -5, 4]


def test_the_exceptions_are_all_that_is_not_matched(books):
    books.orders("A,03-01,30", "B,03-02,20", "T,03-03,1,,,test", "D,03-31,4")
    books.payments("a,03-01,30,,A")
    books.paid.configure(explain=[{"category": "Test order", "when": "description = 'test'"}])

    result = books.project.reconcile("paid", end="2026-03-31")

    assert result.exceptions()["status"].tolist() == ["unmatched", "explained", "open"]
    assert (result.exceptions("unmatched")["transactionid"].tolist(), result.exception_count) == (["B"], 1)
    with pytest.raises(UsageError, match="The tables are items, exceptions"):
        result.table("exception")


def test_a_payout_that_no_row_names_is_held_against_the_rows_since_the_last(books):
    books.shop.configure(**{"mapping.kind": "text"})
    ledger = ["a,03-01,30,,,payment", "f,03-01,-1,,,fee", "w1,03-02,-29,,,payout", "b,03-03,50,,,payment"]
    books.orders(*ledger, "u,03-03,9,USD,,payment", "w2,03-04,-40,,,payout", "w3,03-05,-10,,,payout")
    books.payments("x,03-03,29", "y,03-05,40")
    left = {"datastreams": ["shop"], "filters": ["kind = 'payout'"], "sign": -1}

    result = books.project.reconcile("paid", end="2026-03-31", left=left, rules=[BY_AMOUNT])

    assert result.table("payouts")["payout_id", "fees", "net", "difference", "check"].rows() == [
        ("w1", -100, 2900, 0, "ok"),
        ("w2", 0, 5000, 1000, "arrived"),
        ("w3", None, None, None, "has not arrived"),
    ]
    assert not result.uneven_payouts


def test_a_rule_explains_a_whole_group_and_no_matched_item(books):
    books.orders("A,03-01,30", "B,03-01,20", "C,03-01,9")
    books.payments("a,03-01,29.50,,A", "b,03-01,15,,B", "c,03-01,9,,C")
    small = {"category": "Bank fee", "when": "side = 'right' AND ABS(difference) <= 100"}

    categories = books.column("category", explain=[small])

    assert {id for id in categories if categories[id]} == {"A", "a"}


def test_a_side_that_lacks_days_says_so_beside_its_exceptions(books):
    books.orders("A,03-01,1", "B,03-10,2", "C,03-31,3")
    books.payments("a,03-01,1,,A", "z,03-20,9")

    result = books.project.reconcile("paid", end="2026-03-31")

    assert "pay has no file for 2026-03-21 to 2026-03-31" in repr(result)
    assert {id for id, note in books.column("note").items() if note and "only be late" in note} == {"C"}


def test_without_files_there_are_no_items(books, tmp_path):
    result = books.project.reconcile("paid")

    assert (result.ok, result.match_rate, len(result.items()), len(result.payouts())) == (True, None, 0, 0)
    assert result.export(tmp_path / "none.xlsx").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"left": ["shopp"]}, "Closest: 'shop'"),
        ({"right": ["pay", "pay"]}, "would count twice"),
        ({"rules": [{"left": "transactionid"}]}, "give both"),
        ({"rules": [{"left": "transaction_id", "right": "order_id"}]}, r"rules\[1\].left.*Closest: 'transactionid'"),
        ({"rules": [BY_ID | {"within": 3}]}, "only a rule with `how: amount`"),
        ({"rules": [BY_ID | {"tolerence": 3}]}, "Closest: 'tolerance'"),
        ({"right.sign": 2}, "not one of 1 or -1"),
        ({"explain": [{"category": "x", "when": "1 +"}]}, r"explain\[1\].when"),
    ],
)
def test_wrong_settings_are_not_saved(books, settings, message):
    books.paid.configure(right={"datastreams": ["pay"]})
    before = books.project.file.read_text()

    with pytest.raises(SettingsError, match=message):
        books.paid.configure(**settings)

    assert books.project.file.read_text() == before


def test_what_would_give_a_wrong_result_stops(books):
    books.orders("A,03-01,1")
    books.payments("a,03-01,1,,A")

    with pytest.raises(ReconciliationError, match="would match itself"):
        books.column(right=["shop"])
    with pytest.raises(ReconciliationError, match="needs kind, which is not mapped in pay"):
        books.column(right={"datastreams": ["pay"], "filters": ["kind = 'payment'"]})


def test_it_follows_a_renamed_datastream_and_keeps_one_from_being_removed(books):
    books.orders("A,03-01,1")
    books.payments("a,03-01,1,,A")

    books.project.rename("shop", "orders")
    books.project.rename("pay", "stripe")

    assert books.column("datastream") == {"A": "orders", "a": "stripe"}
    with pytest.raises(SettingsError, match="while the reconciliation paid uses it"):
        books.project.remove("stripe")
    books.paid.configure(explain=[{"category": "Card", "when": "datastream = 'stripe'"}])
    with pytest.raises(UsageError, match="tests for the name 'stripe'"):
        books.project.rename("stripe", "cards")


@pytest.mark.parametrize("text", ["", "-"])
def test_a_rule_that_searches_texts_passes_over_payments_without_words(books, text):
    books.orders(*(f"#{1000 + at},03-01,10" for at in range(201)))
    books.payments(*(f"p{at},03-01,10,,#{1000 + at}" for at in range(200)), f"last,03-02,10,,,{text}")
    rules = [*books.paid.settings.rules, {"left": "transactionid", "right": "description", "how": "contains"}]

    statuses = books.column(rules=rules)

    assert {id for id, status in statuses.items() if status != "matched"} == {"#1200", "last"}
