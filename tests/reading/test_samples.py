import json
from decimal import Decimal

import pytest

# file, rows, date column, first and last day, sums
SAMPLES = [
    ("ads/google_adwords_campaigns.csv", 10, "Day", "2013-05-01 2013-05-10", {"Cost": "10.02", "Clicks": "55"}),
    ("ads/microsoft_ads_geo.csv", 2, "GregorianDate", "1988-11-11 2007-04-22", {"Impressions": "5", "Spend": "0"}),
    (
        "ads/linkedin_ads_creatives.csv",
        4,
        "Start Date (in UTC)",
        "2024-10-01 2024-10-01",
        {"Total Spent": "800", "Clicks": "260"},
    ),
    ("ads/linkedin_ads_campaigns.csv", 6, "Date", "2026-03-02 2026-03-03", {"Total spent": "920", "Clicks": "165"}),
    (
        "ads/meta_ads_campaigns.csv",
        500,
        "reporting_starts",
        "2024-01-01 2024-04-30",
        {"spend": "115098", "link_clicks": "65510"},
    ),
    ("ads/tiktok_ads_campaigns.csv", 500, "StatDate", "2024-01-01 2024-04-30", {"Cost": "96848.04", "Clicks": "68118"}),
    (
        "payments/adyen_settlement.csv",
        228,
        "Creation Date",
        "2021-01-05 2021-01-07",
        {"Net Credit (NC)": "56438.52", "Net Debit (NC)": "56438.52"},
    ),
    (
        "payments/adyen_settlement.xlsx",
        40,
        "Creation Date",
        "2016-05-26 2016-06-06",
        {"Net Credit (NC)": "13287.49", "Net Debit (NC)": "13287.49"},
    ),
    ("payments/paypal_activity_en.csv", 76, "Date", "2015-12-29 2016-11-01", {"Gross": "2971.12", "Fee": "-2925.88"}),
    ("payments/paypal_activity_de.csv", 5, "Datum", "2025-09-15 2025-09-30", {"Brutto": "-17.10", "Gebühr": "4.25"}),
    ("payments/stripe_balance.csv", 12, "created", "2023-09-10 2023-10-11", {"gross": "712.57", "fee": "21.38"}),
    (
        "orders/shopify_orders.csv",
        249,
        "Created at",
        "2025-01-01 2025-07-27",
        {"Total": "15063", "Lineitem quantity": "249"},
    ),
    ("orders/shopify_orders.json", 1, "created_at", "2016-05-17 2016-05-17", {"total_price": "10"}),
    ("bank/dkb_giro.csv", 5, "Buchungsdatum", "2023-08-10 2023-08-25", {"Betrag (€)": "101090.67"}),
    ("bank/dkb_cash_latin1.csv", 2, "Buchungstag", "2018-10-17 2018-10-19", {"Betrag (EUR)": "28.89"}),
    ("bank/camt053.xml", 2, "BookgDt.Dt", "2014-12-31 2014-12-31", {"Amt": "15.85"}),
]


@pytest.mark.parametrize(("file", "rows", "column", "days", "sums"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_a_sample_gives_its_rows_dates_and_sums_without_settings(load, samples, file, rows, column, days, sums):
    loaded = load(samples / file, "download")

    dates = sorted(filter(None, loaded.typed("date", column)))
    assert len(loaded.rows) == rows
    assert f"{dates[0]} {dates[-1]}" == days
    for name, total in sums.items():
        assert sum(filter(None, loaded.typed("number", name))) == Decimal(total)


@pytest.mark.parametrize("name", ["comma_in_quotes", "quotes_and_newlines", "json", "utf8"])
def test_every_cell_of_csv_spectrum_is_right(load, samples, name):
    loaded = load(samples / "csv-spectrum" / f"{name}.csv")

    expected = json.loads((samples / "csv-spectrum" / f"{name}.json").read_bytes())
    assert [dict(zip(loaded.shape.columns, row, strict=True)) for row in loaded.rows] == expected


def test_googles_total_is_compared_with_the_rows(load, samples):
    notes = load(samples / "ads/google_adwords_campaigns.csv").notes

    assert notes.total_check == "The total in row 13 matches the data rows in Cost, Clicks, Impressions."


def test_shopifys_line_items_stay_json(load, samples):
    (items,) = load(samples / "orders/shopify_orders.json").text("line_items")

    assert sum(Decimal(item["price"]) for item in json.loads(items)) == 5
