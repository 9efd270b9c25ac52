"""Two shops that number their orders alike never settle each other's orders."""

import pytest

BY_ID = {"left": "transactionid", "right": "order_id"}
IN_TEXT = {"left": "transactionid", "right": "description", "how": "contains"}


@pytest.fixture(params=["datastreams", "bundle", "accounts", "labels"])
def shops(request, books):
    """Collect the orders of two shops, which the left side tells apart in one of four ways."""

    def collect(north, south):
        if request.param == "accounts":
            books.shop.configure(**{"mapping.account_name": "text"})
            return books.orders(*(f"{row},,,north" for row in north), *(f"{row},,,south" for row in south))
        if request.param == "labels":
            books.shop.collect(books.file(*north), account="north")
            return books.shop.collect(books.file(*south), account="south")
        books.orders(*north)
        books.project.add("south", mapping=books.shop.settings.mapping).collect(books.file(*south))
        books.project.add("both", bundle={"datastreams": ["shop", "south"]})
        return books.paid.configure(left=["both"] if request.param == "bundle" else ["shop", "south"])

    return collect


def unsettled(books, **settings):
    rows = books.project.reconcile("paid", end="2026-03-31", **settings).exceptions()
    return sorted(zip(rows["transactionid"], rows["amount"] // 100, rows["status"], strict=True))


@pytest.mark.parametrize("rule", [BY_ID, IN_TEXT])
@pytest.mark.parametrize("paid", [[45, 35], [50]])
def test_a_shared_order_number_makes_no_group(books, shops, rule, paid):
    shops(["1001,03-02,50", "1002,03-02,11"], ["1001,03-02,30"])
    books.payments("p,03-02,11,,1002,1002", *(f"p{amount},03-02,{amount},,1001,1001" for amount in paid))

    truth = [("1001", 30), ("1001", 50), *((f"p{amount}", amount) for amount in sorted(paid))]
    assert unsettled(books, rules=[rule]) == [(*item, "ambiguous") for item in truth]


def test_a_rule_by_amount_chooses_among_the_orders_of_one_number(books, shops):
    shops(["1001,03-02,50"], ["1001,03-02,30"])
    books.payments("north,03-02,50,,1001", "stranger,03-02,30")

    assert [item[:2] for item in unsettled(books, rules=[BY_ID, {"how": "amount"}])] == [("1001", 30), ("stranger", 30)]


def test_a_double_payment_settles_no_other_shops_order_until_the_key_names_the_shop(books):
    books.orders("n1,03-02,49,,1001")
    books.project.add("south", mapping=books.shop.settings.mapping).collect(books.file("s1,03-02,49,,1001"))
    books.payments("first,03-02,49,,1001,shop", "second,03-03,49,,1001,shop")
    books.paid.configure(left=["shop", "south"], rules=[{"left": "order_id", "right": "order_id"}])
    assert set(books.column().values()) == {"ambiguous"}

    by_shop = {"left": "=CONCAT(dt_datastream_name, order_id)", "right": "=CONCAT(description, order_id)"}

    assert books.column(rules=[by_shop]) == {"s1": "unmatched"} | dict.fromkeys(("n1", "first", "second"), "different")


def test_refunds_and_payments_of_one_order_may_come_from_several_datastreams(books):
    books.orders("1001,03-02,80", "1002,03-02,20")
    books.payments("p1,03-02,50,,1001", "1002,03-02,15,,1002", "r1,03-05,-10,,1001")
    others = {"refunds": ["1001,03-05,-10"], "wallet": ["w1,03-02,30,,1001", "1002,03-02,5,,1002"]}
    for name, rows in others.items():
        books.project.add(name, mapping=books.shop.settings.mapping).collect(books.file(*rows))

    assert unsettled(books, left=["shop", "refunds"], right=["pay", "wallet"]) == []


def test_an_account_that_is_mapped_after_the_close_has_no_say_in_the_closed_month(books):
    books.orders("n1,03-02,10,,1001,north", "s1,03-02,20,,1001,south")
    books.payments("p1,03-02,10,,1001", "p2,03-02,20,,1001")
    books.paid.configure(rules=[{"left": "order_id", "right": "order_id"}])
    books.project.close("2026-03")

    books.shop.configure(**{"mapping.account_name": "text"})

    assert set(books.column().values()) == {"matched"}
    assert set(books.column(end="2026-04-30").values()) == {"ambiguous"}


def test_a_proposal_keeps_the_key_that_two_shops_share(books, shops):
    shops(*([f"{1000 + at},03-02,{price + at}" for at in range(10)] for price in (20, 50)))
    books.payments(*(f"p{price}{at},03-02,{price + at},,{1000 + at}" for at in range(10) for price in (20, 50)))

    rules = books.project.suggest_reconciliation(books.paid.settings.left.datastreams, "pay").rules

    assert rules == [BY_ID, {"how": "amount", "within": 3}]
    assert unsettled(books, rules=rules) == []
