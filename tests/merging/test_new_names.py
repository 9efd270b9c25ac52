"""Accounts and campaigns that come back under another name, currency or level, and must still count once."""

import random
from decimal import Decimal

import pytest

ADS = {"date": "Day", "campaign_name": "Campaign", "clicks": "Clicks", "cost": "Cost", "currency": "Currency"}
BANK = {"date": "Day", "description": "Text", "amount": "=TO_MINOR_UNITS(Sum, 'EUR')"}
BY_NAME = {"strategy": "upsert", "keys": ["date", "campaign_name"]}
WRITES = {"append": {}, "upsert": BY_NAME, "ranges": {"strategy": "overwrite_by_date_range"}}
CAMPAIGNS = ("Brand", "Sale", "Video", "Shopping", "Search")


def cost(account, campaign, day):
    return Decimal(random.Random(f"{account}{campaign}{day}").randint(100, 90_000)).scaleb(-2)


def spent(account, first, last):
    return sum(cost(account, campaign, day) for campaign in CAMPAIGNS for day in range(first, last + 1))


def export(account, first, last, *, names=(), currency="EUR", rate=1):
    figures = ((day, name, cost(account, name, day)) for day in range(first, last + 1) for name in CAMPAIGNS)
    rows = (
        f"2026-03-{day:02},{dict(names).get(name, name)},{int(value * 3)},{value * rate},{currency}"
        for day, name, value in figures
    )
    return ["Day,Campaign,Clicks,Cost,Currency", *rows]


def statement(first, last, text="Shop"):
    return ["Day,Text,Sum", *(f"2026-03-{day:02},{text} {day},-{day}" for day in range(first, last + 1))]


def choose(routine, words):
    question = routine.question()
    routine.stream.answer(next(answer for answer in question.answers if words in answer.label))


@pytest.mark.parametrize("write", WRITES)
def test_reports_under_a_new_name_for_their_account_count_once(routine, write):
    ads = routine(mapping=ADS, write=WRITES[write], overlap="newest")
    ads.collect(*export("DE", 1, 14), account="Acme")
    ads.collect(*export("DE", 8, 21), account="Acme GmbH")
    ads.answer("both")
    assert ads.total() == spent("DE", 1, 14) + spent("DE", 8, 21)

    ads.stream.take_back()
    choose(ads, "two names")
    ads.collect(*export("DE", 15, 28), account="Acme GmbH")
    assert ads.total() == spent("DE", 1, 28)
    assert ads.bundle.fetch("2026-03-01", "2026-03-28").missing_days == {"files": []}


def test_an_old_name_may_be_given_to_a_new_account(routine):
    ads = routine(mapping=ADS, write=BY_NAME)
    ads.collect(*export("DE", 1, 14), account="main")
    ads.collect(*export("DE", 8, 21), account="DE")
    choose(ads, "two names")
    ads.collect(*export("FR", 8, 21), account="main")
    assert ads.total() == spent("DE", 1, 21) + spent("FR", 8, 21)


def test_overwriting_days_asks_once_before_it_clears_another_currency(routine):
    ads = routine(mapping=ADS, write=WRITES["ranges"])
    for first in (1, 8, 15):
        ads.collect(*export("DE", first, first + 13))
        ads.collect(*export("US", first + 1, first + 14, currency="USD"))
        if first == 1:
            ads.answer("both")
    assert ads.total() == spent("DE", 1, 28) + spent("US", 2, 29)


def test_two_named_accounts_with_the_same_campaigns_are_not_asked_about(routine):
    ads = routine(mapping=ADS, overlap="newest")
    for first in (1, 8, 15):
        ads.collect(*export("DE", first, first + 13), account="DE")
        ads.collect(*export("FR", first + 1, first + 14), account="FR")
    assert ads.total() == spent("DE", 1, 28) + spent("FR", 2, 29)


@pytest.mark.parametrize("write", WRITES)
def test_one_export_under_the_other_accounts_name_is_given_to_its_own(routine, write):
    ads = routine(mapping=ADS, write=WRITES[write], overlap="newest")
    ads.collect(*export("DE", 1, 8), account="DE")
    ads.collect(*export("FR", 1, 8), account="FR")
    ads.collect(*export("DE", 7, 14), account="FR")
    assert "Only export3.csv has the wrong name" in ads.answer("newer").answers[0].label
    assert ads.total() == spent("DE", 1, 14) + spent("FR", 1, 8)
    assert ads.stream.files()["account"].tolist() == ["DE", "FR", "DE"]


def test_the_earlier_file_may_be_the_one_with_the_wrong_name(routine):
    ads = routine(mapping=ADS, write=BY_NAME)
    ads.collect(*export("DE", 1, 14), account="FR")
    ads.collect(*export("DE", 8, 21), account="DE")
    choose(ads, "Only export1.csv")
    ads.collect(*export("FR", 1, 21), account="FR")
    assert ads.total() == spent("DE", 1, 21) + spent("FR", 1, 21)


def test_accounts_that_spend_the_same_fixed_budgets_are_not_asked_about(routine):
    ads = routine(mapping=ADS)
    for first, account in enumerate(("DE", "FR"), 1):
        rows = (f"2026-03-{day:02},C{at},9,{at}3.33,EUR" for day in range(first, first + 7) for at in range(1, 7))
        ads.collect("Day,Campaign,Clicks,Cost,Currency", *rows, account=account)
    assert ads.total() == 14 * Decimal("229.98")


def test_bank_lines_under_a_new_name_for_their_account_count_once(routine):
    bank = routine(mapping=BANK)
    bank.collect(*statement(1, 14), account="giro")
    bank.collect(*statement(1, 14, "Bond"), account="savings")
    bank.collect(*statement(11, 21), account="current")
    choose(bank, "two names")
    assert bank.total("amount") == -100 * (sum(range(1, 22)) + sum(range(1, 15)))


def test_a_statement_of_all_accounts_under_its_own_name_replaces_the_lines_of_each(routine):
    bank = routine(mapping=BANK)
    bank.collect(*statement(1, 14), account="giro")
    bank.collect(*statement(1, 14, "Bond"), account="savings")
    bank.collect(*statement(8, 21), *statement(8, 21, "Bond")[1:], account="all")
    choose(bank, "same transactions")
    choose(bank, "same transactions")
    assert bank.total("amount") == -200 * sum(range(1, 22))


def test_one_repeated_transaction_shows_that_a_new_name_may_be_an_old_account(payments):
    rows = [f"T{day},2026-03-{day:02} 10:00,{day},EUR" for day in range(1, 10)]
    payments.collect("Id,At,Sum,Currency", *rows[:5], account="Main")
    payments.collect("Id,At,Sum,Currency", *rows[4:], account="Operations")
    payments.answer("newer")
    assert payments.total("amount") == 4500


@pytest.mark.parametrize("write", [{}, {**BY_NAME, "keys": [*BY_NAME["keys"], "currency"]}], ids=["append", "upsert"])
@pytest.mark.parametrize(("kind", "in_euros"), [("newer", 7), ("older", 14)])
def test_an_account_that_is_exported_in_another_currency_counts_once(routine, write, kind, in_euros):
    ads = routine(mapping=ADS, write=write)
    ads.collect(*export("DE", 1, 14))
    ads.collect(*export("DE", 8, 21, currency="USD", rate=2))
    assert "in another currency" in str(ads.answer(kind))
    assert ads.total() == spent("DE", 1, in_euros) + 2 * spent("DE", in_euros + 1, 21)
    assert ads.bundle.fetch("2026-03-01", "2026-03-21").missing_days == {"files": []}


def test_an_export_in_the_wrong_currency_is_undone_by_one_in_the_right_one(routine):
    ads = routine(mapping=ADS, overlap="newest")
    ads.collect(*export("DE", 1, 4), account="DE")
    for currency, rate in (("USD", 2), ("EUR", 1)):
        ads.collect(*export("DE", 2, 5, currency=currency, rate=rate), account="DE")
        while questions := ads.stream.questions():
            ads.stream.answer(next(answer for answer in questions[0].answers if answer.kind == "newer"))
        assert ads.total() == spent("DE", 1, 1) + rate * spent("DE", 2, 5)


def test_two_accounts_in_two_currencies_are_not_asked_about(routine):
    ads = routine(mapping=ADS)
    ads.collect(*export("DE", 1, 14))
    ads.collect(*export("US", 8, 21, currency="USD"))
    assert ads.total() == spent("DE", 1, 14) + spent("US", 8, 21)


def test_an_upsert_by_name_asks_once_about_a_renamed_campaign(routine):
    ads, names = routine(mapping=ADS, write=BY_NAME), {"Sale": "Spring sale"}
    ads.collect(*export("DE", 1, 1))
    ads.collect(*export("DE", 2, 14))
    ads.collect(*export("DE", 8, 21, names=names))
    assert "'Sale' may now be 'Spring sale'" in str(ads.answer("newer"))
    assert ads.total() == spent("DE", 1, 21)
    ads.collect(*export("DE", 1, 28, names=names))
    assert ads.total() == spent("DE", 1, 28)


@pytest.mark.parametrize("rate", [1, Decimal("1.02")], ids=["equal", "restated"])
def test_an_upsert_by_name_notices_a_rename_on_two_shared_days_although_the_old_name_is_used_again(routine, rate):
    ads = routine(mapping=ADS, write=BY_NAME)
    ads.collect(*export("DE", 1, 3))
    ads.collect(*export("DE", 2, 4, names={"Sale": "Old sale"}, rate=rate), "2026-03-04,Sale,1,7,EUR")
    ads.answer("newer")
    assert ads.total() == spent("DE", 1, 1) + rate * spent("DE", 2, 4) + 7


def test_a_switch_to_an_upsert_by_name_does_not_count_a_renamed_campaign_twice(routine):
    ads = routine(mapping=ADS)
    ads.collect(*export("DE", 1, 14))
    ads.collect(*export("DE", 8, 21, names={"Sale": "Spring sale"}))
    ads.answer("newer")
    assert ads.total() == spent("DE", 1, 21)
    ads.stream.configure(write=BY_NAME)
    ads.answer("newer")
    assert ads.total() == spent("DE", 1, 21)


def test_linkedins_report_of_what_it_now_calls_campaigns_is_no_other_account(routine):
    ads, days = routine(preset="linkedin_ads"), [f"3/{day}/2026" for day in range(13, 20)]
    old = (f"{day},501,Leads,70,{id},Set {id},{id}0.00" for day in days for id in (1, 2))
    ads.collect(
        "Start Date (in UTC),Account ID,Campaign Group Name,Campaign Group ID,Campaign ID,Campaign Name,Total Spent",
        *old,
    )
    ads.collect(
        "Start Date (in UTC),Account ID,Campaign ID,Campaign Name,Total Spent",
        *(f"{day},501,70,Leads,30.00" for day in days),
    )
    ads.answer("newer")
    assert ads.total() == 210
