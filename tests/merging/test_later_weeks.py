"""What ordinary routines bring in their later weeks: cut periods, old copies, combined exports and new names."""

from datetime import date, timedelta

import pytest

BANK = {"date": "Day", "description": "Text", "amount": "=TO_MINOR_UNITS(Sum, 'EUR')"}
STRIPE = "id,Created date (UTC),Amount,Amount Refunded,Currency,Fee,Status"
MONDAY = date(2026, 3, 2)


def spend(first, last):
    """An account that spends 100 on working days. The days count from a Monday."""
    return sum(100 for day in range(first, last + 1) if day % 7 < 5)


def by_week(first, last):
    weeks = [(max(start, first), min(start + 6, last)) for start in range(first - first % 7, last + 1, 7)]
    rows = (f"{MONDAY + timedelta(start)},{MONDAY + timedelta(end)},Brand,{spend(start, end)}" for start, end in weeks)
    return ["From,To,Campaign,Cost", *rows]


def bookings(first, last, text="Shop"):
    return [f"2026-03-{day:02},{text} {day},-10" for day in range(first, last + 1)]


def payments_of(first, last, statuses=()):
    rows = (f"T{day},2026-03-{day:02} 10:00,1,EUR,{dict(statuses).get(day, 'Done')}" for day in range(first, last + 1))
    return ["Id,At,Sum,Currency,State", *rows]


@pytest.mark.parametrize("every", [7, 1])
def test_rolling_exports_by_week_add_up_exactly(routine, every):
    mapping = {"date": "From", "date_end": "To", "campaign_name": "Campaign", "cost": "Cost"}
    ads = routine(mapping=mapping, overlap="newest")
    for first in range(5, 5 + 5 * every, every):
        ads.collect(*by_week(first, first + 59), name="report.csv")
    assert ads.total() == spend(5, first + 59)


def test_rolling_exports_by_week_without_a_title_ask_once_whether_they_start_within_a_week(routine):
    ads = routine(mapping={"date": "From", "campaign_name": "Campaign", "cost": "Cost"}, period="week")
    for first in (3, 10, 17, 24):
        header, cut, *rows = by_week(first, first + 31)
        ads.collect(header, f"{MONDAY + timedelta(first - 3)}{cut[10:]}", *rows, name="report.csv")
        if first == 10:
            assert "starts within" in ads.answer("newer").answers[0].label
    assert ads.total() == spend(3, 55)


@pytest.mark.parametrize("has_ends", [True, False])
def test_exports_by_week_that_share_no_whole_week_ask_only_once_for_a_named_account(routine, has_ends):
    mapping = {"date": "From", "campaign_name": "Campaign", "cost": "Cost"}
    ads = routine(mapping={**mapping, "date_end": "To"}) if has_ends else routine(mapping=mapping, period="week")
    for first in (2, 9, 16, 23):
        header, cut, *rows = by_week(first, first + 13)
        cut = cut if has_ends else f"{MONDAY + timedelta(first - 2)}{cut[10:]}"
        ads.collect(header, cut, *rows, name="report.csv", account="DE")
        if first == 9:
            ads.answer("newer")
    assert ads.total() == spend(2, 36)


def test_totals_of_the_last_days_give_an_estimate_only_on_an_answer(routine):
    ads = routine(mapping={"date": "From", "date_end": "To", "cost": "Cost"}, overlap="newest")
    ads.collect("From,To,Cost", "2026-03-01,2026-03-14,140")
    ads.collect("From,To,Cost", "2026-03-08,2026-03-21,140")
    assert "an estimate" in str(ads.answer("newer"))
    ads.collect("From,To,Cost", "2026-03-15,2026-03-28,140")
    assert ads.total() == 280


@pytest.mark.parametrize(("kind", "campaigns"), [("newer", ["Brand", "Sale", "Video"]), ("merge", ["Brand"])])
def test_a_whole_week_stands_only_for_the_campaigns_that_it_has(routine, kind, campaigns):
    def export(first, last, names):
        header, *rows = by_week(first, last)
        return [header, *(row.replace("Brand", name) for row in rows for name in names)]

    ads = routine(mapping={"date": "From", "date_end": "To", "campaign_name": "Campaign", "cost": "Cost"})
    ads.collect(*export(0, 27, ["Brand", "Sale"]))
    ads.collect(*export(10, 27, campaigns))
    ads.answer(kind)
    assert ads.total() == 2 * spend(0, 27) + spend(10, 27) * ("Video" in campaigns)


def test_an_older_export_that_has_a_week_whole_stands_for_that_week(routine):
    ads = routine(mapping={"date": "From", "date_end": "To", "campaign_name": "Campaign", "cost": "Cost"})
    ads.collect(*by_week(12, 34))
    ads.collect(*by_week(0, 27))
    ads.answer("older")
    assert ads.total() == spend(0, 34)


def test_a_hold_that_is_gone_from_the_day_that_two_statements_share_is_a_question(routine):
    bank = routine(mapping=BANK)
    bank.collect("Day,Text,Sum", *bookings(1, 7), "2026-03-07,Hotel,-200")
    bank.collect("Day,Text,Sum", *bookings(7, 14))
    bank.answer("newer")
    assert bank.total("amount") == -14000


def test_a_copy_of_an_old_export_does_not_bring_a_denied_payment_back(payments):
    payments.stream.configure(filters=["State <> 'Denied'"])
    payments.collect(*payments_of(1, 20, {10: "Denied"}))
    payments.collect(*payments_of(1, 10, {10: "Pending"}))
    assert payments.answer("older").answers[0].kind == "older"
    assert payments.total("amount") == 1900


@pytest.mark.parametrize(("refunded", "asks", "total"), [(0, True, 140), (20, True, 140), (100, False, 100)])
def test_an_export_that_ends_earlier_may_add_to_a_refund_but_not_undo_it(routine, refunded, asks, total):
    stripe, charge = routine(preset="stripe_payments"), "ch_{0},2026-03-0{0} 10:00:00,100.00,{1}.00,eur,0.00,Paid"
    stripe.collect(STRIPE, charge.format(1, 60), charge.format(9, 0))
    stripe.collect(STRIPE, charge.format(1, refunded))
    if asks:
        stripe.answer("older")
    assert stripe.total("amount") == 100 * total


def test_a_copy_of_the_months_first_export_does_not_undo_a_refund(routine):
    stripe, charge = routine(preset="stripe_payments"), "ch_1,2026-03-01 10:00:00,100.00,{}.00,eur,0.00,Paid"
    stripe.collect(STRIPE, charge.format(60))
    stripe.collect(STRIPE, charge.format(0))
    assert "lacks refunds" in str(stripe.answer("older"))
    assert stripe.total("amount") == 4000


def test_an_export_of_both_accounts_replaces_the_days_of_each(ads, report):
    german, french = {"Brand": 100}, {"Brand": 7}
    ads.collect(*report(1, 4, **german))
    ads.collect(*report(1, 4, **french))
    ads.answer("both")
    ads.collect(*report(3, 6, **german), *report(3, 6, **french)[1:])
    ads.answer("newer")
    ads.answer("newer")
    assert ads.total() == 6 * 107


def test_a_statement_of_two_named_accounts_replaces_the_days_of_each(routine):
    bank = routine(mapping=BANK)
    bank.collect("Day,Text,Sum", *bookings(1, 14), account="giro")
    bank.collect("Day,Text,Sum", *bookings(1, 14, "Bond"), account="savings")
    bank.collect("Day,Text,Sum", *bookings(8, 21), *bookings(8, 21, "Bond"))
    while questions := bank.stream.questions():
        bank.stream.answer(next(answer for answer in questions[0].answers if answer.kind == "newer"))
    assert bank.total("amount") == -42000


def test_a_correction_of_one_device_needs_the_device_mapped(ads, report):
    ads.collect(*report(1, 7, Brand=50, more={"Device": "Phone"}), *report(1, 7, Brand=30, more={"Device": "PC"})[1:])
    ads.collect(*report(1, 7, Brand=49, more={"Device": "Phone"}))
    question = ads.question()
    assert "merge" not in [answer.kind for answer in question.answers] and "map the column" in str(question)

    ads.stream.project.configure(fields={"screen": "text"})
    ads.stream.configure(**{"mapping.screen": "Device"})
    ads.answer("merge")
    assert ads.total() == 7 * 79

    ads.stream.configure(**{"mapping.screen": None})
    assert "map the column" in str(ads.question())


def test_a_finer_report_that_lacks_a_part_does_not_replace_a_whole_one_unasked(ads, report):
    ads.stream.configure(overlap="newest")
    ads.collect(*report(1, 7, Brand=100, Sale=40))
    ads.collect(*report(1, 7, Brand=50, Sale=20, more={"Group": "X"}), *report(1, 7, Sale=20, more={"Group": "Y"})[1:])
    ads.answer("older")
    assert ads.total() == 7 * 140


def test_a_re_export_without_a_figure_does_not_empty_it_unasked(ads, report):
    ads.stream.configure(overlap="newest", **{"mapping.clicks": ["Clicks", "=NULL"]})
    ads.collect(*report(1, 7, Brand=10, more={"Clicks": 2}))
    ads.collect(*report(1, 7, Brand=10))
    ads.answer("accept")
    assert "has no clicks" in str(ads.answer("older"))
    assert ads.total("clicks") == 14


@pytest.mark.parametrize("write", [{}, {"strategy": "upsert", "keys": ["transactionid"]}], ids=["append", "upsert"])
def test_an_account_under_another_name_is_asked_about_once(payments, write):
    payments.stream.configure(write=write)
    payments.collect(*payments_of(1, 14), account="Acme")
    payments.collect(*payments_of(8, 21), account="Acme GmbH")
    payments.answer("both")
    assert payments.total("amount") == 2800

    payments.stream.take_back()
    payments.answer("newer")
    assert payments.total("amount") == 2100
    payments.collect(*payments_of(5, 28), account="Acme GmbH")
    assert payments.total("amount") == 2800


def test_an_account_that_was_renamed_between_two_exports_is_noticed_at_their_first_overlap(payments):
    payments.collect(*payments_of(1, 14), account="Main")
    payments.collect(*payments_of(15, 28), account="Operations")
    payments.collect(*payments_of(1, 31), account="Operations")
    payments.answer("newer")
    assert payments.total("amount") == 3100


def test_a_folder_that_is_collected_for_another_account_gives_only_its_new_files(ads, report):
    folder = ads.download(*report(1, 7, Brand=10), name="de.csv").parent
    ads.stream.collect(folder, account="DE")
    (folder / "fr.csv").write_text("\n".join(report(1, 7, Brand=1)))
    assert "of the account DE" in ads.stream.collect(folder, account="FR").skipped[0][1]
    assert ads.total() == 77


def test_one_order_number_at_one_price_does_not_make_two_shops_one(routine):
    shops = routine(mapping={**BANK, "transactionid": "Id", "timestamp": "Day"})
    shops.collect("Id,Day,Text,Sum", "1,2026-03-01,Hat,10", "2,2026-03-01,Hat,10", "3,2026-03-01,Hat,10")
    shops.collect("Id,Day,Text,Sum", "1,2026-03-01,Cap,7", "2,2026-03-01,Cap,7", "3,2026-03-01,Cap,7")
    shops.answer("both")
    shops.collect("Id,Day,Text,Sum", "4,2026-03-02,Gift card,50")
    shops.collect("Id,Day,Text,Sum", "4,2026-03-02,Scarf,50")
    shops.answer("both")
    assert shops.total("amount") == 15100


def test_a_correction_of_a_day_that_was_still_running_may_rename_its_campaign(ads, report):
    ads.collect(*report(2, 2, Brand=10, Sale=5))
    ads.collect(*report(1, 3, Brand_2026=30))
    ads.answer("merge")
    assert ads.total() == 95


def test_a_wrong_account_is_corrected_by_deleting_the_file_and_collecting_it_again(ads, report):
    path = ads.download(*report(1, 7, Brand=10), name="fr.csv")
    ads.stream.collect(path, account="DE")
    assert "delete that first" in ads.stream.collect(path, account="FR").skipped[0][1]
    ads.stream.delete("fr.csv")
    assert ads.stream.collect(path, account="FR").rows == 7
    assert ads.total() == 70


def test_an_export_of_all_accounts_under_its_own_name_replaces_the_one_whose_id_it_has(ads, report):
    ads.stream.configure(**{"mapping.account_id": "Id"})
    ads.collect(*report(1, 4, Brand=10, more={"Id": 111}), account="DE")
    ads.collect(*report(3, 6, Brand=10, more={"Id": 111}), *report(3, 6, Brand=1, more={"Id": 222})[1:], account="All")
    ads.answer("newer")
    assert ads.total() == 64


def test_a_renamed_accounts_export_leaves_the_other_account_of_a_combined_one(routine, report):
    ads = routine(mapping={"date": "Day", "account_name": "Account", "campaign_name": "Campaign", "cost": "Cost"})
    german = report(1, 4, Brand=10, more={"Account": "DE"})
    ads.collect(*german, *report(1, 4, Sale=100, more={"Account": "FR"})[1:])
    ads.collect(*german)
    ads.answer("newer")
    ads.collect(*report(1, 4, Brand=10, more={"Account": "Germany"}))
    ads.answer("newer")
    assert ads.total() == 440


def test_a_late_export_still_meets_the_rows_that_a_later_correction_has_left(ads, report):
    ads.collect(*report(1, 2, Brand=10, Sale=5))
    ads.collect(*report(2, 4, Brand=11))
    ads.answer("merge")
    ads.collect(*report(2, 2, Brand=10), *report(3, 3, Brand=10, Sale=5)[1:])
    question = ads.question()
    while question:
        is_late = question.files[0] == "export2.csv"
        fitting = (one for one in question.answers if (one.details.get("by_rows") if is_late else one.kind == "newer"))
        ads.stream.answer(next(fitting))
        question = next(iter(ads.stream.questions()), None)
    assert ads.total() == 15 + 33 + 5


def test_unmapped_files_of_two_accounts_may_have_a_column_named_transactionid(project, csv):
    files = project.add("files")
    for account, cost in (("DE", 1), ("FR", 2)):
        files.collect(csv("Date,TransactionID,Cost", f"2026-03-01,T1,{cost}"), account=account)
    files.process()
    assert files.table()["Cost"].tolist() == ["1", "2"]


def test_a_re_export_of_one_campaign_may_have_lost_the_only_day_that_it_shares_with_a_file(ads, report):
    for day in (1, 2, 3):
        ads.collect(*report(day, day, Brand=10, Sale=5))
    ads.collect(*report(1, 1, Sale=5), *report(3, 3, Sale=5)[1:])
    while questions := ads.stream.questions():
        lacks_the_day = questions[0].files[0] == "export2.csv"
        merges = (one for one in questions[0].answers if one.kind == "merge")
        ads.stream.answer(next(one for one in merges if one.details.get("by_subjects", False) == lacks_the_day))
    assert ads.total() == 3 * 10 + 2 * 5


def test_an_account_that_is_known_by_one_filtered_export_may_have_the_other_accounts_campaigns_too(ads, report):
    ads.collect(*report(1, 7, Brand=100, Sale=50))
    ads.collect(*report(6, 10, Brand=9))
    ads.answer("both")
    ads.collect(*report(9, 12, Brand=7, Sale=3))
    ads.answer("newer")
    assert ads.total() == 7 * 150 + 3 * 9 + 4 * 10


def test_an_equal_payment_in_the_files_of_two_countries_may_be_two(routine):
    shops = routine(mapping=BANK)
    for country in ("DE", "FR"):
        shops.collect("Day,Text,Sum", "2026-03-03,Top-up,9.99", f"2026-03-04,{country},1", name=f"Shop {country}.csv")
        if country == "FR":
            assert "other names" in str(shops.answer("both"))
    assert shops.total("amount") == 2198


def test_a_payment_in_another_zone_and_a_second_refund_are_two_questions(payments):
    payments.collect("Id,At,Sum,Currency", "R1,2026-03-03 22:18:54,-2,EUR", "T2,2026-03-04 17:50:11,10,EUR")
    payments.collect("Id,At,Sum,Currency", "T2,2026-03-05 02:50:11,10,EUR", "R1,2026-03-07 09:00:00,-3,EUR")
    payments.answer("newer")
    payments.answer("both")
    assert payments.total("amount") == 500
