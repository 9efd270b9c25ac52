"""What exports call the built-in fields."""

import re
from typing import Final

from bundlekit.presets.fitting import currency_in

_NAMES: Final = {
    "date": "date, day, by day, stat date, stat time day, report date, reporting date, segments date, event date, "
    "booking date, transaction date, posting date, order date, reporting starts, date start, time period, "
    "datum, tag, buchungsdatum, buchungstag, fecha, día, jour",
    "timestamp": "timestamp, date time, created utc, created at, created, creation date, transaction time, booked at, "
    "processed at, paid at, time",
    "account_id": "account id, ad account id, advertiser id, account number, konto id",
    "account_name": "account name, ad account name, advertiser name, account, advertiser, kontoname",
    "campaign_id": "campaign id, kampagnen id",
    "campaign_name": "campaign name, campaign, utm campaign, kampagnenname, kampagne, campagne, campaña",
    "ad_group_id": "ad group id, ad set id",
    "ad_group_name": "ad group name, ad set name, ad group, ad set, anzeigengruppe",
    "ad_id": "ad id, creative id",
    "ad_name": "ad name, creative name, ad, creative, anzeigenname",
    "country": "country, country code, country region, country territory, land, pays, país",
    "transactionid": "transaction id, txn id, payment id, transaction code, psp reference, order id, id",
    "reference": "reference, merchant reference, invoice number, order number, kundenreferenz, referenz",
    "description": "description, memo, narrative, verwendungszweck, beschreibung, omschrijving",
    "status": "status, payment status, transaction status, financial status",
    "ledger_account": "ledger account, gl account",
    "currency": "currency, currency code, account currency, ccy, währung, währungscode, valuta, devise, moneda",
    "impressions": "impressions, impr, impression, imps, total impressions, impressionen, impresiones",
    "clicks": "clicks, link clicks, inline link clicks, clicks destination, clicks all, total clicks, klicks, clics",
    "quantity": "quantity, qty, units, units sold, anzahl, menge",
    "cost": "cost, spend, amount spent, total spent, total spend, total cost, ad spend, ad cost, media cost, spent, "
    "costs, cost micros, kosten, ausgaben, ausgegebener betrag, coût, coste, costo",
    "conversions": "conversions, conv, total conversions, purchases, key events",
    "conversion_value": "conversion value, conv value, conversions value, total conversion value, purchase value, "
    "purchases conversion value, revenue, total revenue, conv wert",
    "amount": "amount, gross, gross amount, transaction amount, total amount, total, total price, amount cents, "
    "amount in cents, betrag, brutto, bedrag, montant, importe",
    "vatamount": "vat amount, vat, tax amount, tax, taxes, total tax, sales tax, umsatzsteuer, mwst, btw",
    # These fill no field themselves, but say something about the columns that do.
    "credit": "credit, credit amount, money in, paid in, haben",
    "debit": "debit, debit amount, money out, paid out, soll",
    "direction": "debit credit, credit debit, cdt dbt ind, dr cr, soll haben, af bij, direction",
    "end date": "reporting ends, date stop, end date, date end",
    "time": "time, uhrzeit, tijd",
    "zone": "time zone, zeitzone",
}

_PREFIX: Final = re.compile(r"^(?:ga:|metrics\.)")
_RATE: Final = re.compile(r"%|‰")


def plain(name: str) -> str:
    """Return a name without case, punctuation or currency: `ga:adCost` and `Ad cost (EUR)` are both `adcost`."""
    text = _PREFIX.sub("", name.casefold())
    if code := currency_in(name):
        text = text.replace(f"({code.casefold()})", "")
    return re.sub(r"[\W_]", "", _RATE.sub("rate", text))


def names_for(meaning: str) -> list[str]:
    """Return the plain names for a field, the likeliest first.

    Only a whole name counts. That keeps rates out: `Cost per result` and `Cost / conv.` are not `Cost`.
    """
    return [plain(name) for name in _NAMES.get(meaning, meaning).split(", ")]
