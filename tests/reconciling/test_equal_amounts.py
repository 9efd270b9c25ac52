"""A stranger's payment with the amount of an unpaid order settles nothing, where the rows can show it."""

from datetime import date, timedelta
from random import Random

import pytest

BY_ID = {"left": "transactionid", "right": "order_id"}
BY_AMOUNT = {"how": "amount", "within": 3}
NAMES = [f"{first}{at} {last}{at}" for at in range(30) for first, last in (("Ada", "Berg"), ("Cem", "Diaz"))]


def day(number):
    return f"{date(2026, 3, 1) + timedelta(number):%m-%d}"


def paired_by_amount(books, rules):
    items = books.project.reconcile("paid", end="2026-04-30", rules=rules).table("items")
    groups = items.filter(rule=str(len(rules))).sort("side").group_by("group").agg("transactionid")
    return dict(groups["transactionid"].to_list()), items


@pytest.mark.parametrize("sign", ["price", "name", "day", "text"])
def test_a_shop_matches_its_own_payments_without_a_key_and_no_strangers(books, sign):
    """Each kind of stranger gives itself away by one sign alone."""
    draw, orders, payments, truth = Random(sign), [], [], {}
    amounts, prices = iter(draw.sample(range(100, 900), 60)), (19, 29, 49)
    for number, name in enumerate(NAMES):
        id, at, fate = f"#{1000 + number}", 3 + number % 27, {0: "unpaid", 1: "no key"}.get(number % 20, "key")
        amount = prices[number % 3] if fate == "key" or (fate, sign) == ("unpaid", "price") else next(amounts)
        orders.append(f"{id},{day(at)},{amount},,,Order of {name}")
        if fate == "unpaid":
            text = {"name": "Order of Eve Frey", "text": f"{name} for #0{900 + number}"}.get(sign, name)
            payments.append(f"stranger{number},{day(at - 3 * (sign == 'day'))},{amount},,,{text}")
        else:
            payments.append(f"p{number},{day(at + draw.randrange(2))},{amount},,{id * (fate == 'key')},Order of {name}")
            truth |= {id: f"p{number}"} if fate == "no key" else {}
    books.orders(*orders)
    books.payments(*draw.sample(payments, len(payments)))

    pairs, items = paired_by_amount(books, [BY_ID, BY_AMOUNT])

    assert pairs == truth
    left = items.filter(status="ambiguous" if sign == "price" else "unmatched")
    reason = {"price": "proves nothing", "name": "description differs", "day": "days before", "text": "keys speak"}[
        sign
    ]
    assert [reason in note for note in left["note"]] == [True] * 6


def test_an_amount_that_few_others_have_still_matches(books):
    books.orders("A,03-01,49", "B,03-01,49", "C,03-02,49", *(f"old{at},01-0{at},49" for at in range(1, 5)))
    books.payments("a,03-01,49,,A", "b,03-01,49,,B", "c,03-02,49")

    assert paired_by_amount(books, [BY_ID, BY_AMOUNT])[0] == {"C": "c"}


def test_round_payouts_match_unless_several_are_left_over(books):
    books.orders(*(f"w{week},{day(7 * week)},1000" for week in range(5)))
    books.payments(*(f"b{week},{day(7 * week + 2)},1000" for week in (0, 1, 3, 4)))
    assert paired_by_amount(books, [BY_AMOUNT])[0] == {f"w{week}": f"b{week}" for week in (0, 1, 3, 4)}

    # If one can take so long, the others may be for the week before too.
    books.payments(f"late,{day(33)},1000")

    assert paired_by_amount(books, [BY_AMOUNT])[0] == {}


def test_a_price_matches_within_a_key_or_where_a_text_names_the_order(books):
    books.orders(*(f"#{1000 + at},{day(4 * at)},49,,customer{at}" for at in range(6)))
    books.payments("a,03-01,49,,customer0", "b,03-05,49,,,Thanks for #1001", "c,03-09,49", "d,03-13,49,,,For #1005")

    assert paired_by_amount(books, [BY_AMOUNT | {"left": "order_id", "right": "order_id"}])[0] == {"#1000": "a"}
    assert paired_by_amount(books, [BY_AMOUNT])[0] == {"#1000": "a", "#1001": "b"}


def test_a_field_of_the_projects_own_speaks_against_a_pair_and_has_no_say_in_a_closed_month(books):
    books.orders("A,03-01,11,,Ann Lee", "B,03-01,12,,Bo Chan")
    books.payments("a,03-01,11,,LEE ANN", "stranger,03-01,12,,Di Evans")
    books.paid.configure(rules=[BY_AMOUNT])
    books.project.close("2026-03")

    books.project.configure(fields={"customer": "text"})
    for stream in (books.shop, books.pay):
        stream.configure(**{"mapping.customer": "order"})

    assert set(books.column().values()) == {"matched"}
    assert books.column(end="2026-04-30") == {"A": "matched", "a": "matched", "B": "unmatched", "stranger": "unmatched"}


@pytest.mark.parametrize(("prices", "proposed"), [(1, False), (10, False), (30, True)])
def test_a_rule_by_amount_is_proposed_only_where_amounts_tell_rows_apart(books, prices, proposed):
    books.orders(*(f"#{1000 + at},{day(at)},{20 + at % prices}" for at in range(30)))
    books.payments(*(f"p{at},{day(at)},{20 + at % prices},,{f'#{1000 + at}' * (at != 9)}" for at in range(30)))

    rules = books.project.suggest_reconciliation("shop", "pay").rules

    assert rules == [BY_ID, *[BY_AMOUNT] * proposed]


@pytest.mark.parametrize("rules", [[BY_AMOUNT], [BY_ID, BY_AMOUNT]])
@pytest.mark.parametrize(
    ("says", "is_stranger"),
    [
        *((says, True) for says in ("INV-77", "998", "#998", ",Order 1077", ",Order #998", ",Rechnung Nr. 2026-117")),
        *((says, False) for says in ("", "n/a", "1002", "FW01002", ",Bestellung 1002", ",Card 4242 on 3.3.2026")),
    ],
)
def test_a_payment_that_refers_to_another_number_settles_nothing(books, rules, says, is_stranger):
    books.orders("#1001,03-02,10", "#1002,03-02,73.19")
    books.payments("p1,03-02,10,,#1001", f"p2,03-03,73.19,,{says}")

    statuses = books.column(rules=rules)

    assert [statuses[id] for id in ("#1001", "#1002", "p2")] == [
        "matched",
        *["unmatched" if is_stranger else "matched"] * 2,
    ]


def test_a_provider_with_numbers_of_its_own_matches_by_amount_and_the_result_says_so(books):
    books.orders(*(f"#{1000 + at},03-02,{20 + at}" for at in range(10)))
    books.payments(*(f"p{at},03-02,{20 + at},,#{1000 + at}" for at in range(6)), "stranger,03-02,26,,INV-77")
    wallet = books.project.add("wallet", mapping=books.pay.settings.mapping)
    wallet.collect(books.file(*(f"w{at},03-02,{20 + at},,c55{at}.1" for at in (7, 8, 9))))

    result = books.project.reconcile("paid", end="2026-03-02", right=["pay", "wallet"], rules=[BY_ID, BY_AMOUNT])

    assert set(result.exceptions()["transactionid"]) == {"#1006", "stranger"}
    noted = result.to_polars().filter(note="Matched by amount and day alone.")
    assert set(noted["transactionid"]) == {"#1007", "#1008", "#1009", "w7", "w8", "w9"}
    assert result.notes == ["Amount and day alone have matched 3 pairs. The note of each item says so."]
