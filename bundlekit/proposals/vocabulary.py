"""What exports call their columns."""

import re
import unicodedata
from functools import cache
from typing import Final

from bundlekit.values.numbers import CURRENCY_CODES

_NAMES: Final = {
    "date": "date, day, by day, stat date, stat time day, report date, reporting date, segments date, event date, "
    "booking date, transaction date, posting date, order date, reporting starts, date start, time period, "
    "datum, tag, buchungsdatum, buchungstag, fecha, día, jour, dia, data, giorno, dag, dato, date opération, "
    "date de comptabilisation, fecha operación, data operazione, data contabile, boekingsdatum, transactiedatum, "
    "bokföringsdag, posted date, post date, completed date, trans date, value date, wertstellung, valuta",
    "timestamp": "timestamp, date time, created utc, created at, created, creation date, transaction time, booked at, "
    "processed at, paid at, time",
    "account_id": "account id, ad account id, advertiser id, account number, konto id",
    "account_name": "account name, ad account name, advertiser name, account, advertiser, kontoname",
    "campaign_id": "campaign id, kampagnen id",
    "campaign_name": "campaign name, campaign, utm campaign, kampagnenname, kampagne, campagne, campaña, "
    "campanha, campagna, nome da campanha",
    "ad_group_id": "ad group id, ad set id",
    "ad_group_name": "ad group name, ad set name, ad group, ad set, anzeigengruppe",
    "ad_id": "ad id, creative id",
    "ad_name": "ad name, creative name, ad, creative, anzeigenname",
    "country": "country, country code, country region, country territory, land, pays, país",
    "transactionid": "transaction id, txn id, payment id, transaction code, psp reference, order id, id",
    "reference": "reference, merchant reference, invoice number, order number, kundenreferenz, referenz",
    "description": "description, memo, narrative, verwendungszweck, beschreibung, omschrijving, "
    "libellé, concepto, descripción, descrição, descrizione, details, text",
    "status": "status, payment status, transaction status, financial status, state, statut, estado, stato",
    "ledger_account": "ledger account, gl account",
    "currency": "currency, currency code, account currency, ccy, währung, währungscode, valuta, devise, moneda, "
    "moeda, divisa, munt, waluta, měna",
    "impressions": "impressions, impr, impression, imps, total impressions, impressionen, impresiones, "
    "impressões, impressioni, vertoningen",
    "clicks": "clicks, link clicks, inline link clicks, clicks destination, clicks all, total clicks, klicks, clics, "
    "cliques, clic, klikken",
    "quantity": "quantity, qty, units, units sold, anzahl, menge",
    "cost": "cost, spend, amount spent, total spent, total spend, total cost, ad spend, ad cost, media cost, spent, "
    "costs, cost micros, kosten, ausgaben, ausgegebener betrag, coût, coste, costo, custo, koszt, kostnad, "
    "valor usado, valor gasto, importe gastado, montant dépensé, importo speso, besteed bedrag, gasto",
    "conversions": "conversions, conv, total conversions, purchases, key events",
    "conversion_value": "conversion value, conv value, conversions value, total conversion value, purchase value, "
    "purchases conversion value, revenue, total revenue, conv wert",
    "amount": "amount, gross, gross amount, transaction amount, total amount, total, total price, amount cents, "
    "amount in cents, betrag, umsatz, brutto, bedrag, montant, importe, importo, valor, monto, belopp, beløp, beløb, "
    "kwota, částka, összeg, summa, määrä, tutar, сумма, 金額, 金额",
    "vatamount": "vat amount, vat, tax amount, tax, taxes, total tax, sales tax, umsatzsteuer, mwst, btw",
    # These fill no field themselves, but say something about the columns that do.
    "credit": "credit, credits, credit amount, amount credit, money in, paid in, in, inflow, deposit, deposits, "
    "deposit amount, haben, gutschrift, eingang, einnahmen, crédito, abono, haber, ingreso, entrate, avere, accrediti, "
    "bij, kredit, inn, 入金",
    "debit": "debit, debits, debit amount, amount debit, money out, paid out, out, outflow, withdrawal, withdrawals, "
    "withdrawal amount, soll, belastung, lastschrift, ausgang, ausgaben, débito, cargo, debe, uscite, dare, addebiti, "
    "af, debet, ut, 出金",
    "direction": "debit credit, credit debit, cdt dbt ind, dr cr, cr dr, dc, cd, dk, sh, soll haben, af bij, "
    "direction, sign, in out, soll haben kennzeichen, debit credit indicator, credit debit indicator, sens, signo, "
    "debet credit, credit debet, debit or credit, 收支",
    "end date": "reporting ends, date stop, end date, date end",
    "time": "time, transaction time, uhrzeit, tijd",
    "zone": "time zone, zeitzone",
}

_WORDS: Final = {
    "amount": "amount|betrag|bedrag|montant|import[eo]|belopp|bel[oø][pb]|kwota|castka|umsatz|osszeg"
    r"|\bsuma\b|\bamt\b|сумма|金額|金额",
    "credit": r"eingehend|eingang|incoming|credit|\bin$|\bbij\b|haben|entrant|received|entra[dt]a|inflow|deposit",
    "debit": r"ausgehend|ausgang|outgoing|debit|debet|\bout$|\baf\b|soll|sortant|\bsent\b"
    "|uscita|sal?ida|outflow|withdrawal",
    "foreign": r"orig|foreign|local|ursprung|fremd|vreemde|oorspr|instructed|etrang|extranj|estera|\bfx\b|presentment",
    "currency": r"currenc|\bccy\b|wahrung|devise|moneda|moeda|divisa|valuta|waluta|\bmunt",
    "means of payment": "payment|zahlung|paiement|pago|pagament|betaal|funding|tender|karte|carte|carta|tarjeta|kaart",
    "refunded": "refunded|erstattet|rembourse",
    "status": r"status|\bstate\b|statut|\betat\b|estado|\bstato\b|situacao|\bstan\b|\bstav\b|result|outcome",
    "type": r"\btype?\b|type$|\btipo\b|\bkind\b|\bart\b|(?:buchungs|umsatz|transaktions)(?:art|typ)"
    r"|soort|\baction\b|\bcode\b",
    "no part of the amount": r"\b(?:id|no|nr|ref|qty|vat|gst|btw|iva|tva|ust|mwst|zip|year|month|day|items?|units?)\b"
    "|number|nummer|code|referen|schlussel|quantity|anzahl|menge|count|rate|kurs|koers|cambio|taux|tax|steuer|price|preis|discount|shipping"
    "|subtotal|percent|%|weight|points|card|check|cheque|konto|account|limit|shares|latitude|longitude|tip",
    "no sign or status": r"\b(?:id|ref|to|from|sku|bic|iban|tags?|size|time|zone|user|item|text|city|blz|naam|nom)\b"
    "|name|descri|beschreibung|omschrijving|libell|memo|note|narrat|detail|comment|zweck|concepto|mededeling|message"
    "|payee|payer|merchant|vendor|supplier|customer|client|counterpart|recipient|beneficiar|empfanger|auftraggeber"
    "|pflichtig|begunstig|partner|categor|kategorie|reference|referenz|account|konto|rekening|compte|card|method|brand"
    "|channel|source|country|region|address|mail|product|store|shop|project|campaign|bank|member|location|number"
    "|fulfil|shipping|label|title|subject|purpose|identif",
}
"""What a column is about, going by a part of its name."""

_PREFIX: Final = re.compile(r"^(?:ga:|metrics\.)")
_RATE: Final = re.compile(r"%|‰")
_UNIT: Final = re.compile(r"(?:\b(?:in|en|em) )?(?:\((?P<a>[A-Za-z]{3})\)|(?<=[\W_])(?P<b>[A-Z]{3}|[Ee]uros?)\W*$)")
_SIGNS: Final = {"€": "EUR", "£": "GBP", "R$": "BRL", "zł": "PLN", "Kč": "CZK", "₹": "INR", "US$": "USD"}
"""The dollar, the yen and the krone are not here, since several currencies share their signs."""


def folded(text: str) -> str:
    """Return a text in small letters and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def currency_named(name: str) -> str | None:
    """Return the currency in a name such as `Amount (EUR)`, `Umsatz in EUR` or `Betrag €`."""
    codes = ((unit["a"] or unit["b"]).upper()[:3] for unit in _UNIT.finditer(name))
    return next((code for code in codes if code in CURRENCY_CODES), None) or currency_sign(name)


def currency_sign(text: str) -> str | None:
    return next((code for sign, code in _SIGNS.items() if sign in text), None)


def plain(name: str) -> str:
    """Return a name without case, punctuation or currency: `ga:adCost` and `Ad cost (EUR)` are both `adcost`."""
    bare = _UNIT.sub(lambda unit: "" if currency_named(f" {unit[0]}") else unit[0], name)
    return re.sub(r"[\W_]", "", _RATE.sub("rate", _PREFIX.sub("", folded(re.sub(r"\b(?:in|en) [€£$]", "", bare)))))


@cache
def names_for(meaning: str) -> list[str]:
    """Return the plain names for a field, the likeliest first.

    Only a whole name counts. That keeps rates out: `Cost per result` and `Cost / conv.` are not `Cost`.
    """
    return [plain(name) for name in _NAMES.get(meaning, meaning).split(", ")]


def _spaced(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name[:200]))


def is_about(name: str, subject: str) -> bool:
    return re.search(_WORDS[subject], _spaced(name)) is not None


def without(name: str, subject: str) -> str:
    """Return a plain name without its word for a subject."""
    return plain(re.sub(_WORDS[subject], "", _spaced(name)))


def qualifier(name: str) -> str:
    """Return what a name says beyond amount or currency: `billing`, for `Billing amount` and `Billing currency`."""
    return plain(re.sub(f"(?:{_WORDS['amount']}|{_WORDS['currency']})y?|code", "", _spaced(name)))
