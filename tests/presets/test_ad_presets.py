from datetime import date
from decimal import Decimal

import pytest

from bundlekit.errors import MappingError

MARCH_13 = date(2026, 3, 13)

LAYOUTS = {
    "google web report": (
        "google_ads",
        "Campaign report",
        '"March 13, 2026 - March 13, 2026"',
        "Day,Campaign,Customer ID,Currency code,Impr.,Clicks,Avg. CPC,Cost,Cost / conv.,Conversions,Conv. value",
        '2026-03-13,Brand,007,EUR,"12,000",300,4.12,1234.50,617.25,2.00,90.00',
        'Total: Account, --, --,EUR,"12,000",300,4.12,1234.50,617.25,2.00,90.00',
    ),
    "google in German": (
        "google_ads",
        "Tag,Kampagne,Kundennummer,Währungscode,Impr.,Klicks,Kosten,Conversions,Conv.-Wert",
        '2026-03-13,Brand,007,EUR,12.000,300,"1234,50","2,00","90,00"',
    ),
    "meta Ads Manager": (
        "meta_ads",
        "Reporting starts,Reporting ends,Campaign name,Account ID,Results,Impressions,Clicks (all),Link clicks,"
        "CPC (cost per link click) (EUR),Amount spent (EUR),Purchases,Purchases conversion value",
        "2026-03-13,2026-03-13,,007,,12000,410,300,4.115,1234.5,2,90",
        "2026-03-13,2026-03-13,Brand,007,8000,12000,410,300,4.115,1234.5,2,90",
    ),
    "meta Ads Reporting": (
        "meta_ads",
        "Account ID,Campaign Name,Day,Impressions,Link Clicks,Amount Spent (EUR),Purchases,Reporting Starts,"
        "Reporting Ends",
        "007,Brand,2026-03-13,12000,300,1234.5,2,2026-03-01,2026-03-31",
    ),
    "meta in German": (
        "meta_ads",
        "Berichtsstart;Berichtsende;Kampagnenname;Konto-ID;Impressionen;Link-Klicks;Ausgegebener Betrag (EUR);Käufe",
        "13.03.2026;13.03.2026;Brand;007;12000;300;1234,5;2",
    ),
    "microsoft API report": (
        "microsoft_ads",
        '"Report Name: Campaigns"',
        '"Report Aggregation: Daily"',
        "",
        "TimePeriod,AccountId,CampaignName,CurrencyCode,Impressions,Clicks,Spend,ConversionsQualified,Revenue",
        "2026-03-13,007,Brand,EUR,12000,300,1234.50,2.00,90.00",
        "",
        '"©2026 Microsoft Corporation. All rights reserved. "',
    ),
    "microsoft web report": (
        "microsoft_ads",
        "Date,Account number,Campaign name,Currency code,Impr.,Clicks,Avg. CPC,Spend,Conv.",
        '3/13/2026,007,Brand,EUR,12000,300,4.12,"1,234.50",2',
    ),
    "linkedin": (
        "linkedin_ads",
        "Start Date (in UTC),Account ID,Currency,Campaign Group Name,Campaign Name,Campaign Start Date,Total Budget,"
        "Total Spent,Impressions,Clicks,Conversions",
        '3/13/2026,007,EUR,All,Brand,1/20/2026,"9,000.00","1,234.50",12000,300,2',
    ),
    "tiktok": (
        "tiktok_ads",
        "Campaign name,Account ID,By Day,Cost,Impressions,Clicks (all),Clicks (destination),Conversions,Currency",
        "Brand,007,2026-03-13,1234.50,12000,410,300,2,EUR",
        "Total of 1 results,-,-,1234.50,12000,410,300,2,EUR",
    ),
    "tiktok with the currency in the header": (
        "tiktok_ads",
        "Date,Campaign Name,Advertiser ID,Cost (EUR),Impression,Clicks (Destination),Conversions",
        "2026-03-13,Brand,007,1234.50,12000,300,2",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognised_and_gives_the_same_row(export, layout):
    preset, *lines = LAYOUTS[layout]
    file = export(*lines)

    assert file.preset == preset
    assert file.values(
        "date", "account_id", "campaign_name", "currency", "impressions", "clicks", "cost", "conversions"
    ) == [(MARCH_13, "007", "Brand", "EUR", 12000, 300, Decimal("1234.5"), 2)]


@pytest.mark.parametrize(
    ("name", "preset", "days", "sums"),
    [
        ("google_adwords_campaigns", "google_ads", "10 2013-05-01 2013-05-10", {"cost": "10.02", "clicks": "55"}),
        ("microsoft_ads_geo", "microsoft_ads", "2 1988-11-11 2007-04-22", {"cost": "0", "impressions": "5"}),
        ("linkedin_ads_creatives", "linkedin_ads", "4 2024-10-01 2024-10-01", {"cost": "800", "clicks": "260"}),
    ],
)
def test_samples_give_their_known_sums(export, samples, name, preset, days, sums):
    file = export(samples / "ads" / f"{name}.csv")
    dates = [day for (day,) in file.values("date")]

    assert file.preset == preset
    assert f"{len(dates)} {min(dates)} {max(dates)}" == days
    assert file.sums(*sums) == tuple(map(Decimal, sums.values()))


@pytest.mark.parametrize(
    ("preset", "header"),
    [
        ("google_ads", "Día;Campaña;Impr.;Clics;Coste"),
        ("google_ads", "Jour;Campagne;Impr.;Clics;Coût"),
        ("meta_ads", "Día;Nombre de la campaña;Impresiones;Clics en el enlace;Importe gastado (EUR)"),
        ("meta_ads", "Jour;Nom de la campagne;Impressions;Clics sur un lien;Montant dépensé (EUR)"),
    ],
)
def test_french_and_spanish_headers_fit(export, preset, header):
    file = export(header, "2026-03-13;Brand;12000;300;12,5")

    assert file.preset == preset
    assert file.values("date", "campaign_name", "impressions", "clicks", "cost") == [
        (MARCH_13, "Brand", 12000, 300, Decimal("12.5"))
    ]


def test_ga4_gives_key_events_and_revenue_by_campaign(export):
    file = export(
        "# ----------------------------------------",
        "# Free form 1",
        "# 20260313-20260313",
        "# ----------------------------------------",
        "",
        "Date,Session campaign,Session source / medium,Sessions,Key events,Total revenue",
        "20260313,Brand,google / cpc,120,4,310.5",
    )

    assert file.preset == "ga4"
    assert file.values("date", "campaign_name", "reference", "conversions", "conversion_value") == [
        (MARCH_13, "Brand", "google / cpc", 4, Decimal("310.5"))
    ]


@pytest.mark.parametrize("currency", ["USD", "JPY", "CHF"])
def test_meta_takes_its_currency_from_the_header(export, currency):
    file = export(f"Day,Ad name,Amount spent ({currency})", "2026-03-13,Reel,500")

    assert file.values("currency", "cost") == [(currency, 500)]


def test_meta_without_a_currency_in_the_header_uses_the_currency_column(export):
    file = export("Day,Ad set name,Currency,Amount spent", "2026-03-13,Hikers,SEK,500")

    assert file.values("currency", "cost") == [("SEK", 500)]


def test_the_summary_row_of_a_meta_report_by_account_is_not_counted(export):
    file = export(
        "Reporting starts,Reporting ends,Account name,Amount spent (EUR)",
        "2026-03-13,2026-03-13,,900",
        "2026-03-13,2026-03-13,Shop,900",
    )

    assert file.values("account_name", "cost") == [("Shop", 900)]


def test_spend_in_two_currency_columns_is_not_halved(export):
    file = export("Day,Ad name,Amount spent (EUR),Amount spent (USD)", "2026-03-13,a,5,", "2026-03-13,b,,7")

    with pytest.raises(MappingError, match="Amount spent"):
        file.map(preset="meta_ads")


def test_a_meta_row_for_a_longer_period_stays_an_error_in_a_file_of_the_first_release(export):
    file = export("Reporting starts,Reporting ends,Campaign name,Amount spent (EUR)", "2026-03-01,2026-03-31,Brand,900")

    mapped = file.map(legacy=True)

    assert mapped.rows.is_empty()
    assert "breakdown by day: this row covers 2026-03-01 to 2026-03-31" in str(mapped.errors.row(0))


@pytest.mark.parametrize(
    ("header", "column"),
    [("Changed,Campaign,Impr.,Cost", "Day"), ("Created,Campaign name,Clicks (destination),Cost", "By Day")],
)
def test_a_report_without_days_stops_at_the_missing_column(export, header, column):
    with pytest.raises(MappingError, match=f"no column '{column}'"):
        export(header, "2026-03-02,Brand,100,9.50").map()


def test_a_report_without_days_can_go_without_a_date(export):
    file = export("Campaign,Impr.,Cost", "Brand,100,9.50")

    assert file.values("cost", preset="google_ads", mapping={"date": ""}) == [(Decimal("9.5"),)]


@pytest.mark.parametrize(
    "header",
    [
        "Date,Clicks,Cost",
        "Day,Campaign,Impressions,Clicks,Cost,Conversions,Currency",
        "Date,Campaign name,Impressions,Clicks,Spend",
        "Date,Campaign name,Impressions,Clicks,Total spent",
        "Date,Campaign name,Amount spent",
        "Date,Sessions,Conversions",
        "id,Type,Amount,Fee,Net,Currency",
        "Date,Transaction ID,Gross,Fee",
        "Name,Total,Created at",
    ],
)
def test_generic_names_are_no_preset(export, header):
    assert export(header, ",".join("1" for _ in header.split(","))).preset is None


@pytest.mark.parametrize(
    ("preset", "header"),
    [
        ("google_ads", "Dia;Campanha;Custo;Impr.;Cliques;Conversões;Valor conv."),
        ("google_ads", "Giorno;Campagna;Costo;Impr.;Clic;Conversioni;Valore conv."),
        ("google_ads", "Dag;Campagne;Kosten;Vertoningen;Klikken;Conversies;Conv.waarde"),
        (
            "meta_ads",
            "Dia;Nome da campanha;Valor usado (BRL);Impressões;Cliques no link;Compras;Valor de conversão da compra",
        ),
        (
            "meta_ads",
            "Giorno;Nome della campagna;Importo speso (EUR);Impression;Clic sul link;Acquisti;"
            "Valore di conversione degli acquisti",
        ),
        (
            "meta_ads",
            "Dag;Campagnenaam;Besteed bedrag (EUR);Weergaven;Klikken op links;Aankopen;Conversiewaarde van aankopen",
        ),
        ("tiktok_ads", "By Day;Campaign name;Cost;Impressions;Clicks;Purchases (website);Purchase value (website)"),
        ("amazon_ads", "Date;Campaign Name;Spend;Impressions;Clicks;7 Day Total Orders (#);7 Day Total Sales "),
        ("amazon_ads", "Date;Campaign Name;Spend;Impressions;Clicks;14 Day Total Orders (#);14 Day Total Sales"),
    ],
)
def test_further_headers_fill_every_measure(export, preset, header):
    file = export(header, "2026-03-13;Brand;12,50;900;30;2;80,00")
    fields = ("campaign_name", "cost", "impressions", "clicks", "conversions", "conversion_value")

    assert file.preset == preset
    assert file.values(*fields) == [("Brand", Decimal("12.5"), 900, 30, 2, 80)]


def test_linkedins_old_and_new_layouts_give_the_same_rows(export):
    row, fields = "2026-03-13,1,Spring,2,Brand,5.00", ("campaign_id", "campaign_name", "reference", "cost")
    old = export("Start Date (in UTC),Campaign Group ID,Campaign Group Name,Campaign ID,Campaign Name,Total Spent", row)
    new = export("Start Date (in UTC),Campaign ID,Campaign Name,Ad Set ID,Ad Set Name,Total Spent", row)

    assert old.values(*fields) == new.values(*fields) == [("2", "Brand", "Spring", 5)]
