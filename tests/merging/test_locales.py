"""Files of two locales or time zones in one datastream."""

from datetime import date

import pytest

import bundlekit as bk

HEADER = "Day,Campaign,Cost"
REVOLUT = "Type,Product,Started Date,Completed Date,Description,Amount,Fee,Currency,State,Balance"


def spell(routine, label):
    question = routine.question()
    routine.stream.answer(next(answer for answer in question.answers if answer.label.startswith(label)))


def days(*texts):
    return [HEADER, *(f"{text},Brand,1" for text in texts)]


def test_a_decimal_comma_is_not_borrowed_across_separators_and_the_answer_spoils_no_file(ads):
    ads.collect("Day;Campaign;Cost", "2026-03-01;Brand;100,50")
    ads.collect("Day;Campaign;Cost", "2026-03-02;Brand;2.000")
    ads.collect(HEADER, '2026-03-03,Brand,"1,200"', name="us.csv")
    spell(ads, "A decimal point")
    ads.collect(HEADER, '2026-03-04,Brand,"1,300"')
    assert ads.values("cost") == [100.5, 1200, 1300, 2000]
    ads.stream.test_mapping("us.csv")

    ads.stream.take_back()
    with pytest.raises(bk.Question, match="two ways"):
        ads.stream.table()


def test_a_week_is_not_read_as_one_day_of_seven_months(ads):
    ads.collect(*days("03/30/2026", "03/31/2026"))
    ads.collect(*days("03/02/2026"))
    ads.collect(*days("04/04/2026", "05/04/2026", "06/04/2026"))
    spell(ads, "Day first")
    ads.collect(*days("07/04/2026", "08/04/2026"))
    ads.collect(*days("05/06/2026", "05/07/2026"))
    assert [f"{day:%m-%d}" for day in ads.values("date")] == [
        *("03-02", "03-30", "03-31", "04-04", "04-05", "04-06", "04-07", "04-08", "05-06", "05-07")
    ]


def test_dates_with_dots_borrow_no_order_from_dates_with_slashes(ads):
    ads.collect(*days("03/31/2026"))
    ads.collect(*days("02.04.2026"))
    spell(ads, "Day first")
    assert ads.values("date") == [date(2026, 3, 31), date(2026, 4, 2)]


@pytest.mark.parametrize("hours", [(10, 11), (23, 24), (24, 22)])
def test_a_statement_without_ids_that_comes_back_in_another_zone_asks(routine, hours):
    bank = routine(preset="revolut")
    for hour in hours:
        top, shop = (f"2026-03-0{day + hour // 24} {hour % 24:02}:10:05" for day in (1, 6))
        bank.collect(
            REVOLUT,
            f"TOPUP,Current,{top},{top},Top,100.00,0.00,EUR,COMPLETED,100.00",
            f"CARD_PAYMENT,Current,{shop},{shop},Aldi,-10.00,0.00,EUR,COMPLETED,90.00",
        )
    assert "with another time" in str(bank.answer("newer"))
    assert bank.values("amount") == [-1000, 10000]
