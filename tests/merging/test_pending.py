"""Transactions that one download has as pending, and another as booked or denied."""

import pytest

BANK = {"date": "Day", "description": "Text", "amount": "=TO_MINOR_UNITS(Sum, 'EUR')"}
BY_RANGE = {"strategy": "overwrite_by_date_range"}
BY_CONTENT = {"strategy": "upsert", "keys": ["date", "description", "amount"]}
HEADER = "Day,Text,Sum,State"


def booked(first, last):
    return [f"2026-03-{day:02},Shop {day},-{day},Booked" for day in range(first, last + 1)]


@pytest.fixture
def bank(routine):
    return routine(mapping={**BANK, "status": "State"})


@pytest.mark.parametrize(("starts", "write"), [(8, {}), (7, {}), (8, BY_RANGE), (8, BY_CONTENT)])
def test_lines_that_are_booked_on_a_later_day_count_once_after_one_question(bank, starts, write):
    bank.stream.configure(write=write)
    bank.collect(HEADER, *booked(1, 7), "2026-03-05,HOTEL*123,-200,Pending", "2026-03-06,Bar,-50,Pending")
    bank.collect(
        HEADER,
        *booked(starts, 14),
        "2026-03-09,Hotel Adler,-200,Booked",
        "2026-03-09,BAR CENTRAL,-55,Booked",
        "2026-03-13,Taxi,-33,Pending",
    )
    assert "2 lines" in str(bank.answer("newer"))
    assert bank.total("amount") == -100 * (sum(range(15)) + 200 + 55 + 33)

    bank.collect(HEADER, *booked(15, 21), "2026-03-16,Taxi,-33,Booked", "2026-03-17,Taxi,-33,Booked")
    assert bank.total("amount") == -100 * (sum(range(22)) + 200 + 55 + 2 * 33)


@pytest.mark.parametrize("days", [7, 14], ids=["back to back", "overlapping"])
@pytest.mark.parametrize("pending_id", ["", "T{}", "P{}"], ids=["none", "kept", "changed"])
def test_a_weekly_routine_with_pending_card_payments_asks_only_at_its_start(routine, days, pending_id):
    """Every other day's payment is booked two days after it was made."""
    bank, asked = routine(mapping={**BANK, "status": "State", "transactionid": "Id", "timestamp": "Day"}), []
    for last in (7, 14, 21, 28):
        lines = []
        for made in range(1, last + 1):
            day, id, state = made + 2 * (made % 2), f"T{made}", "Booked"
            if day > last:
                day, id, state = made, pending_id.format(made), "Pending"
            lines += [f"2026-03-{day:02},Shop {made},-{made},{state},{id}"] * (day > last - days)
        bank.collect(f"{HEADER},Id", *sorted(lines))
        while questions := bank.stream.questions():
            bank.stream.answer(next(answer for answer in questions[0].answers if answer.kind == "newer"))
            asked.append(last)
        assert bank.total("amount") == -100 * sum(range(last + 1))
    assert asked == [14]


def test_a_filtered_export_that_shares_few_lines_does_not_take_a_pending_one_unasked(bank):
    bank.stream.configure(overlap="newest")
    bank.collect(HEADER, *booked(1, 7), "2026-03-08,Hotel,-200,Pending")
    bank.collect(HEADER, *booked(7, 7), *booked(12, 12))
    bank.answer("merge")
    assert bank.total("amount") == -100 * (sum(range(8)) + 200 + 12)


def test_an_answer_about_a_pending_id_does_not_take_a_second_refund_for_the_first(payments):
    payments.stream.configure(**{"mapping.status": "State"})
    header = "Id,At,Sum,Currency,State"
    payments.collect(header, "T1,2026-03-07 10:00,50,EUR,Pending")
    payments.collect(header, "T1,2026-03-09 11:07,50,EUR,Paid", "R2,2026-03-14 10:00,-5,EUR,Pending")
    payments.answer("newer")
    payments.collect(header, "R2,2026-03-17 12:13,-8,EUR,Paid")
    payments.answer("both")
    assert payments.total("amount") == 3700


def test_a_bank_that_keeps_the_day_of_a_pending_line_is_asked_about_once(bank):
    for first in (1, 8, 15):
        bank.collect(HEADER, f"2026-03-{first:02},Fuel,-60,Booked", f"2026-03-{first + 6:02},Fuel,-60,Pending")
        if first == 8:
            bank.answer("both")
    assert bank.total("amount") == -36000


def test_a_pending_line_that_does_not_come_back_stays(bank):
    bank.collect(HEADER, *booked(1, 7), "2026-03-07,Hotel,-200,Pending")
    bank.collect(HEADER, *booked(8, 14))
    assert bank.total("amount") == -100 * (sum(range(15)) + 200)


def test_deleting_the_later_download_brings_the_pending_line_back(routine):
    bank = routine(mapping=BANK)
    bank.collect(HEADER, *booked(1, 7), "2026-03-07,PENDING Hotel,-200,")
    bank.collect(HEADER, *booked(8, 14), "2026-03-08,Hotel,-200,", name="second.csv")
    bank.answer("newer")
    assert bank.total("amount") == -100 * (sum(range(15)) + 200)
    bank.stream.delete("second.csv")
    assert bank.total("amount") == -100 * (sum(range(8)) + 200)


@pytest.mark.parametrize(
    ("line", "later"),
    [
        ("CARD Hotel Adlon,-450,Pending", "CARD Baker,-3,Booked"),
        ("Hotel Adlon,-450,Pending", "Hotel Adlon,20,Booked"),
        ("Pending invoices,-450,Booked", "Pending invoices,-450,Booked"),
        ("Patent Pending Ltd,-450,", "Patent Pending Ltd,-450,"),
    ],
)
def test_an_answer_about_pending_lines_takes_no_other_line(bank, line, later):
    bank.collect(HEADER, "2026-03-01,Rent,-900,Booked", "2026-03-07,Bar,-50,Authorised")
    bank.collect(HEADER, "2026-03-08,Bar,-50,Booked", f"2026-03-14,{line}")
    bank.answer("newer")
    bank.collect(HEADER, f"2026-03-15,{later}")
    assert bank.total("amount") == 100 * (-950 - 450 + int(later.split(",")[1]))


def test_each_account_has_its_own_answer_about_pending_lines(bank):
    for account, kind in (("giro", "newer"), ("card", "both")):
        bank.collect(HEADER, f"2026-03-07,Fuel {account},-60,Pending", account=account)
        bank.collect(HEADER, f"2026-03-09,Fuel {account},-60,Booked", account=account)
        bank.answer(kind)
    assert bank.total("amount") == -18000


def test_a_shops_pending_rows_keep_their_day(routine):
    shop = routine(mapping={**BANK, "status": "State", "order_id": "Text"})
    shop.collect(HEADER, "2026-03-07,1001,49,pending")
    shop.collect(HEADER, "2026-03-08,1002,49,paid")
    assert shop.total("amount") == 9800


def with_balances(opening, lines):
    for day, text, amount in lines:
        yield f"2026-03-{day:02},{text},{amount},{(opening := opening + amount)}"


def test_a_pending_line_that_the_next_opening_balance_includes_has_kept_its_day(routine):
    bank = routine(mapping=BANK, proof={"balance": "Balance"})
    bank.collect("Day,Text,Sum,Balance", *with_balances(1000, [(1, "Rent", -500), (7, "PENDING Gym", -30)]))
    bank.collect("Day,Text,Sum,Balance", *with_balances(470, [(8, "Shop", -9), (14, "Gym", -30)]))
    bank.collect("Day,Text,Sum,Balance", *with_balances(431, [(15, "Shop", -9), (21, "Gym", -30)]))
    assert bank.total("amount") == -60800


def test_a_statement_that_opens_with_the_balance_before_the_last_lines_shows_that_they_were_pending(routine):
    bank = routine(mapping=BANK, proof={"balance": "Balance"})
    first = [(1, "Rent", -500), (3, "Shop", -20), (7, "Hotel", -200), (2, "Bar", -9)]
    bank.collect("Day,Text,Sum,Balance", *with_balances(1000, first))
    bank.collect("Day,Text,Sum,Balance", *with_balances(480, [(8, "Bar", -9), (9, "Hotel", -200), (12, "Shop", -20)]))
    bank.answer("newer")
    assert bank.total("amount") == -74900


@pytest.mark.parametrize("write", [{}, {"strategy": "upsert", "keys": ["transactionid"]}, BY_RANGE])
def test_a_copy_of_an_old_export_with_the_same_last_day_does_not_reopen_a_denied_payment(payments, write):
    def export(state):
        return ["Id,At,Sum,Currency,State", "T1,2026-03-01 10:00,1,EUR,Done", f"T2,2026-03-02 10:00,5,EUR,{state}"]

    payments.stream.configure(write=write, filters=["State <> 'Denied'"], **{"mapping.status": "State"})
    payments.collect(*export("Denied"))
    payments.collect(*export("Pending"))
    assert payments.answer("older").answers[0].kind == "older"
    assert payments.total("amount") == 100
