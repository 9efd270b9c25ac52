from datetime import UTC, date, datetime
from decimal import Decimal

import pytest


def proposed(stream):
    tested = stream.test_mapping(**stream.suggest_mapping().settings)
    assert tested.frames["errors"].is_empty()
    return tested.frames["rows"]


def test_a_preset_that_fits_is_proposed(stream):
    suggestion = stream("Day,Campaign,Impr.,Cost", "2026-03-13,Brand,10,2.50").suggest_mapping()

    assert suggestion.settings == {"preset": "google_ads"}
    assert suggestion.mapping == {"date": "Day", "campaign_name": "Campaign", "impressions": "Impr.", "cost": "Cost"}


def test_a_column_that_the_preset_misses_is_pointed_out(stream):
    assert "the file lacks it" in stream("Campaign,Impr.,Cost", "Brand,10,2.50").suggest_mapping().reasons["date"]


def test_fields_are_proposed_from_names_and_values(stream, project):
    project.configure(fields={"reach": "integer"})
    file = stream("Wann,ga:campaign,adGroupId,Ad cost (CHF),LINK_CLICKS,Reach", "2026-03-13,Brand,007,2.50,3,40")

    suggestion = file.suggest_mapping()

    assert suggestion.settings == {
        "mapping": {
            "date": "Wann",
            "campaign_name": "ga:campaign",
            "ad_group_id": "adGroupId",
            "currency": "='CHF'",
            "clicks": "LINK_CLICKS",
            "cost": "Ad cost (CHF)",
            "reach": "Reach",
        }
    }
    assert suggestion.reasons.keys() == suggestion.mapping.keys()
    assert "date: Wann  # It is the only column that holds dates." in repr(suggestion)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "1.5") for name in ["CPC", "CTR", "Cost per result", "Cost / conv.", "Avg. cost", "Clicks %"]),
        *((name, "1.5") for name in ["Click rate", "Conv. rate", "Impr. (Top) %", "cost_per_click", "Budget"]),
        ("Clicks", "1.5%"),
        ("Cost", "high"),
    ],
)
def test_a_rate_or_text_is_never_proposed_as_a_measure(stream, name, value):
    assert stream(f"Date,{name}", f"2026-03-13,{value}").suggest_mapping().mapping == {"date": "Date"}


@pytest.mark.parametrize(
    "lines", [("date_start,date_stop,spend", "2026-03-01,2026-03-31,5"), ("Week,spend", "2026-03-02,5")]
)
def test_the_start_of_a_period_is_proposed_as_its_date_and_is_then_a_question(stream, lines):
    feed = stream(*lines)

    (question,) = feed.configure(**feed.suggest_mapping().settings).questions()

    assert question.answers[0].kind == "spread"


def test_a_start_that_shows_no_period_is_not_proposed_as_the_day(stream):
    assert stream("Start date,spend", "2026-03-02,5").suggest_mapping().mapping == {"cost": "spend"}


@pytest.mark.parametrize(
    ("header", "row", "field", "value"),
    [
        ("Amount,Currency", "500,JPY", "amount", 500),
        ("Amount,Unit", "1.25,KWD", "amount", 1250),
        ("Amount (JPY),n", "500,1", "amount", 500),
        ("Umsatz in EUR,n", "19,1", "amount", 1900),
        ("Date,Cost", "46094,2.50", "date", date(2026, 3, 13)),
        ("Dia,Custo", "2026-03-13,2.50", "cost", Decimal("2.5")),
        ("Dia,Valor usado (BRL)", "2026-03-13,2.50", "cost", Decimal("2.5")),
        ("Dia,Valor usado (BRL)", "2026-03-13,2.50", "currency", "BRL"),
        ("amount_cents,n", "19,1", "amount", 19),
        ("Money in,Money out", ",£12.50", "amount", -1250),
        ("Amount,n", "£12.50,1", "currency", "GBP"),
        ("metrics.cost_micros,n", "2500000,1", "cost", Decimal("2.5")),
        ("Date,Time,Time zone", "13/03/2026,10:00,CET", "timestamp", datetime(2026, 3, 13, 9, tzinfo=UTC)),
        ("Date,Id,Amount (EUR)", "2026-03-13,T1,5", "timestamp", datetime(2026, 3, 13, tzinfo=UTC)),
    ],
)
def test_proposed_formulas_give_the_right_value(stream, header, row, field, value):
    file = stream(header, row)

    assert proposed(file)[field].to_list() == [value]


def test_an_id_without_an_amount_is_no_transaction(stream):
    assert "transactionid" not in stream("id,Date,Clicks", "1,2026-03-13,5").suggest_mapping().mapping


def test_a_file_without_rows_gets_proposals_from_its_names(stream):
    assert stream("Campaign,Country").suggest_mapping().mapping == {"campaign_name": "Campaign", "country": "Country"}


def test_names_stay_text_in_html(stream):
    page = stream("n,<img src=x>", "1,2026-03-13").suggest_mapping()._repr_html_()

    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page


@pytest.mark.parametrize(
    ("name", "sums"),
    [
        ("ads/meta_ads_campaigns.csv", {"cost": "115098.00", "clicks": "65510"}),
        ("ads/tiktok_ads_campaigns.csv", {"cost": "96848.04", "clicks": "68118"}),
        ("ads/linkedin_ads_campaigns.csv", {"cost": "920", "clicks": "165"}),
        ("bank/dkb_giro.csv", {"amount": "10109067"}),
        ("bank/dkb_cash_latin1.csv", {"amount": "2889"}),
    ],
)
def test_samples_without_a_preset_give_their_known_sums(stream, samples, name, sums):
    file = stream(samples / name)
    suggestion = file.suggest_mapping()

    assert suggestion.preset is None
    assert "date" in suggestion.mapping
    assert proposed(file).select(*sums).sum().row(0) == tuple(map(Decimal, sums.values()))


@pytest.mark.parametrize(
    ("name", "rows", "amounts"),
    [
        ("Af Bij", ["10,00;Af", "2,50;Af"], [-1000, -250]),
        ("Kennzeichen", ["10,00;S", "2,50;H"], [-1000, 250]),
        ("Size", ["10,00;S", "2,50;S"], [1000, 250]),
        ("Direction", ["-10,00;Debit", "2,50;Credit"], [-1000, 250]),
    ],
)
def test_an_amount_without_a_sign_takes_it_from_the_column_that_gives_the_direction(stream, name, rows, amounts):
    file = stream(f"Date;Amount (EUR);{name}", *(f"2026-03-13;{row}" for row in rows))

    assert proposed(file)["amount"].to_list() == amounts


def test_transactions_take_the_first_full_column_of_dates_if_no_name_is_known(stream):
    rows = "2026-03-20,2026-03-13,2026-03-14,5", ",2026-03-15,2026-03-16,6"

    assert stream("Malipo,Tarehe,Thamani,Amount (EUR)", *rows).suggest_mapping().mapping["date"] == "Tarehe"


def test_rows_with_a_word_for_their_date_fail_however_many_they_are(stream):
    feed = stream("Date,Text,Amount (EUR)", "Pending,a,1", "Pending,b,2", "2026-03-13,c,4")

    tested = feed.test_mapping(**feed.suggest_mapping().settings)

    assert (tested.rows["amount"].tolist(), tested.errors["row"].tolist()) == ([400], [2, 3])
