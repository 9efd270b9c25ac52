import json
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from bundlekit.values.frames import ROW

PAYPAL = "Date,Time,TimeZone,Type,Status,Currency,Gross,Fee,Net,Transaction ID"
ADYEN = (
    "Merchant Account,Psp Reference,Creation Date,TimeZone,Type,Gross Currency,Gross Debit (GC),Gross Credit (GC),"
    "Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Markup (NC),Batch Number"
)
TRANSACTION = ("transactionid", "ledger_account", "amount", "currency")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def by_ledger(file):
    totals = Counter()
    for ledger, amount, id_, timestamp in file.values("ledger_account", "amount", "transactionid", "timestamp"):
        assert id_ and timestamp
        totals[ledger] += amount
    return dict(totals)


def test_paypal_gives_gross_and_fee_in_minor_units_and_utc(export):
    file = export(
        PAYPAL,
        '13/01/2026,23:30:00,PST,Website Payment,Completed,USD,"1,000.00",-29.30,970.70,A',
        "02/07/2026,10:00:00,CEST,Payment Refund,Completed,JPY,-500,15,-485,B",
        "02/07/2026,11:00:00,PDT,General Withdrawal,Pending,USD,-900.00,0.00,-900.00,C",
    )

    assert file.preset == "paypal_activity"
    assert file.values(*TRANSACTION, "timestamp") == [
        ("A", "gross", 100000, "USD", utc("2026-01-14 07:30")),
        ("A", "fee", -2930, "USD", utc("2026-01-14 07:30")),
        ("B", "gross", -500, "JPY", utc("2026-07-02 08:00")),
        ("B", "fee", 15, "JPY", utc("2026-07-02 08:00")),
        ("C", "gross", -90000, "USD", utc("2026-07-02 18:00")),
    ]


def test_paypal_without_net_uses_the_fee_column(export):
    file = export(PAYPAL.replace(",Net", ""), '13.01.2026,23:30:00,CET,Payment,Completed,EUR,"10,00","-0,69",A')

    assert file.values("amount") == [(1000,), (-69,)]


def test_paypal_in_german(export):
    file = export(
        "Datum,Uhrzeit,Zeitzone,Beschreibung,Währung,Brutto,Entgelt,Netto,Transaktionscode",
        '13.03.2026,10:00:00,Europe/Berlin,Zahlung,EUR,"1.200,00","-30,23","1.169,77",A',
    )

    assert file.values("amount", "timestamp") == [(120000, utc("2026-03-13 09:00")), (-3023, utc("2026-03-13 09:00"))]


def test_paypal_rows_that_do_not_move_the_balance_are_filtered(export):
    rows = {
        "03/13/2026,10:00:00,PDT,General Authorization,Completed,USD,20.00,0.00,20.00,A": "Memo",
        "03/13/2026,10:05:00,PDT,Express Checkout Payment,Completed,USD,20.00,0.00,20.00,B": "Credit",
        "03/13/2026,10:05:00,PDT,Shopping Cart Item,Completed,USD,20.00,,,B": "Memo",
        "03/13/2026,10:09:00,PDT,Website Payment,Denied,USD,20.00,0.00,20.00,C": "Memo",
    }
    with_impact = export(f"{PAYPAL},Balance Impact", *map(",".join, rows.items()))

    assert with_impact.values("transactionid", "amount") == [("B", 2000)]
    assert export(PAYPAL, *rows).values("transactionid", "amount") == [("B", 2000)]


def test_adyen_transactions_add_up_to_each_net(export):
    file = export(
        ADYEN,
        "Shop,0881,2026-07-01 01:00:00,CEST,Settled,EUR,,100.00,EUR,,98.90,0.50,0.35,7",
        "Shop,0882,2026-07-01 02:00:00,CEST,Settled,JPY,,5000,EUR,,29.50,0.50,,7",
        "Shop,0881,2026-07-01 03:00:00,CEST,Refunded,EUR,20.00,,EUR,20.10,,0.10,,7",
        "Shop,,2026-07-02 00:10:00,CEST,Fee,,,,EUR,8.30,,,,7",
        "Shop,,2026-07-02 00:10:00,CEST,MerchantPayout,,,,EUR,100.00,,,,7",
    )

    assert file.preset == "adyen_settlement"
    assert file.values(*TRANSACTION) == [
        ("0881", "gross", 10000, "EUR"),
        ("0881", "fee", -110, "EUR"),
        ("0882", "gross", 3000, "EUR"),
        ("0882", "fee", -50, "EUR"),
        ("0881", "gross", -2000, "EUR"),
        ("0881", "fee", -10, "EUR"),
        ("Shop:7:Fee", "fee", -830, "EUR"),
        ("Shop:7:MerchantPayout", "gross", -10000, "EUR"),
    ]
    assert file.values("timestamp", "account_id")[0] == (utc("2026-06-30 23:00"), "Shop")


def test_stripe_amounts_follow_their_currency(export):
    file = export(
        "balance_transaction_id,created,currency,gross,fee,net,reporting_category",
        "txn_1,2026-03-13 10:00:00,eur,19.99,0.55,19.44,charge",
        "txn_2,2026-03-13 10:00:00,jpy,5000,180,4820,charge",
        "txn_3,2026-03-13 10:00:00,kwd,1.250,0.000,1.250,charge",
        "txn_4,2026-03-13 10:00:00,eur,-2.00,0.00,-2.00,fee",
    )

    assert file.preset == "stripe_balance"
    assert file.values(*TRANSACTION) == [
        ("txn_1", "gross", 1999, "EUR"),
        ("txn_1", "fee", -55, "EUR"),
        ("txn_2", "gross", 5000, "JPY"),
        ("txn_2", "fee", -180, "JPY"),
        ("txn_3", "gross", 1250, "KWD"),
        ("txn_4", "fee", -200, "EUR"),
    ]


@pytest.mark.parametrize(
    ("header", "moment"),
    [
        ("id,Created (UTC),Available On (UTC),Currency,Amount,Fee", "10:00"),
        ("balance_transaction_id,created_utc,created,currency,gross,fee", "10:00"),
        ("balance_transaction_id,created,available_on,currency,gross,fee", "09:00"),
    ],
)
def test_stripe_uses_the_datastreams_zone_only_without_a_utc_column(export, header, moment):
    file = export(header, "txn_1,2026-03-13 10:00,2026-03-13 15:00,usd,5.00,0.00")

    assert file.values("timestamp", timezone="Europe/Zurich") == [(utc(f"2026-03-13 {moment}"),)]


def test_an_unknown_currency_is_a_row_error(export):
    mapped = export("balance_transaction_id,created,currency,gross,fee", "txn_1,2026-03-13 10:00,tes,5.00,0.00").map()

    assert mapped.rows.is_empty()
    assert mapped.errors.select("field", "value").rows() == [("amount", "TES")]


def test_shopify_counts_an_order_once(export):
    file = export(
        "Name,Financial Status,Currency,Taxes,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price",
        "#1001,paid,EUR,10.50,60.50,2026-03-13 23:30:00 -0500,2,Socks,10.00",
        "#1001,,,,,2026-03-13 23:30:00 -0500,1,Cap,30.00",
    )

    assert file.preset == "shopify_orders"
    assert file.values("transactionid", "timestamp", "amount", "vatamount", "status") == [
        ("#1001", utc("2026-03-14 04:30"), 6050, 1050, "paid")
    ]


def test_shopify_json_gives_a_row_per_line_item(export):
    order = {"id": 5, "name": "#1001", "created_at": "2026-03-13T10:00:00+01:00", "currency": "EUR"}
    items = [
        {"id": 61, "title": "Socks", "price": "10.05", "quantity": 2},
        {"id": 62, "title": "Cap", "price": "30.00", "quantity": 1},
    ]
    file = export(
        json.dumps({"orders": [order | {"financial_status": "paid", "total_price": "50.10", "line_items": items}]})
    )

    assert file.preset == "shopify_line_items"
    assert file.values("transactionid", "timestamp", "description", "quantity", "amount") == [
        ("5:61", utc("2026-03-13 09:00"), "Socks", 2, 2010),
        ("5:62", utc("2026-03-13 09:00"), "Cap", 1, 3000),
    ]


def entry(amount, direction, booked="<Dt>2026-03-13</Dt>", status="BOOK", more=""):
    return (
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd><Sts><Cd>{status}</Cd></Sts>'
        f"<BookgDt>{booked}</BookgDt>{more}</Ntry>"
    )


def statement(*entries):
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt><Id>S1</Id>'
        f"<Acct><Id><IBAN>NL00BANK0123456789</IBAN></Id></Acct>{''.join(entries)}</Stmt></BkToCstmrStmt></Document>"
    )


def test_camt_gives_one_signed_transaction_per_booked_entry(export):
    part = "<TxDtls><Refs><EndToEndId>NOTPROVIDED</EndToEndId></Refs></TxDtls>"
    file = export(
        statement(
            entry("1.250", "CRDT", more="<AcctSvcrRef>007</AcctSvcrRef>"),
            entry("30.00", "DBIT", "<DtTm>2026-03-14T00:30:00+01:00</DtTm>", more=f"<NtryDtls>{part * 2}</NtryDtls>"),
            entry("5.00", "CRDT", more=f"<NtryRef>3</NtryRef><RvslInd>true</RvslInd><NtryDtls>{part}</NtryDtls>"),
            entry("9.00", "DBIT", status="PDNG"),
        )
    )

    assert file.preset == "camt053"
    assert file.values("transactionid", "date", "timestamp", "amount") == [
        ("007", date(2026, 3, 13), utc("2026-03-13"), 125),
        (None, date(2026, 3, 14), utc("2026-03-13 23:30"), -3000),
        (None, date(2026, 3, 13), utc("2026-03-13"), 500),
    ]


def test_camt_with_one_bare_entry(export):
    assert export(statement(entry("2", "DBIT"))).values(*TRANSACTION) == [(None, "NL00BANK0123456789", -200, "EUR")]


def test_the_camt_sample_gives_its_known_sum(export, samples):
    assert export(samples / "bank/camt053.xml").values("transactionid", "date", "amount") == [
        ("000000001", date(2014, 12, 31), 885),
        ("000000002", date(2014, 12, 31), -700),
    ]


def test_the_paypal_samples_give_their_known_sums(export, samples):
    assert by_ledger(export(samples / "payments/paypal_activity_en.csv")) == {"gross": 297112, "fee": -292588}
    # This file writes its fees without a sign, and takes them off in Netto.
    assert by_ledger(export(samples / "payments/paypal_activity_de.csv")) == {"gross": -1710, "fee": -425}


@pytest.mark.parametrize(("name", "cents"), [("adyen_settlement.csv", 5643852), ("adyen_settlement.xlsx", 1328749)])
def test_the_adyen_samples_give_their_net_credits_and_debits(export, samples, name, cents):
    file = export(samples / "payments" / name)
    nets = file.map().rows.group_by(ROW).agg(pl.sum("amount"))["amount"]

    assert sum(by_ledger(file).values()) == 0
    assert (nets.filter(nets > 0).sum(), nets.filter(nets < 0).sum()) == (cents, -cents)


def test_the_stripe_sample_gives_its_known_sums_in_a_real_currency(export, samples):
    text = (samples / "payments/stripe_balance.csv").read_text(encoding="utf-8")

    assert by_ledger(export(text.replace('"tes"', '"chf"'))) == {"gross": 71257, "fee": -2138}


def test_the_shopify_samples_give_their_known_sums(export, samples):
    file = export(samples / "orders/shopify_orders.csv")
    orders, refunds = (
        [cents for kind, cents in file.values("kind", "amount") if kind == one] for one in ("payment", "refund")
    )

    assert (len(orders), sum(orders), len(refunds), sum(refunds)) == (127, 1506300, 8, -42375)
    assert file.sums("amount", legacy=True) == (1506300,)
    assert export(samples / "orders/shopify_orders.json").values("amount") == [(0,), (500,)]


@pytest.mark.parametrize(
    ("header", "credit"),
    [
        ("Date;Heure;Fuseau horaire;Devise;Brut;Commission;Net;Numéro de transaction;Impact sur le solde", "Crédit"),
        ("Datum;Tijd;Tijdzone;Valuta;Bruto;Kosten;Net;Transactiereferentie;Effect op saldo", "Bij"),
        ("Fecha;Hora;Zona horaria;Divisa;Bruto;Tarifa;Neto;Id. de transacción;Repercusiones en el saldo", "Crédito"),
        ("Data;Ora;Fuso orario;Valuta;Lordo;Tariffa;Netto;Codice transazione;Impatto sul saldo", "Accredito"),
    ],
)
def test_paypal_in_other_languages_needs_its_balance_impact(export, header, credit):
    row = "13/03/2026;10:00:00;CET;EUR;10,00;-0,50;9,50;1AB"

    assert sorted(export(header, f"{row};{credit}", f"{row};Memo").values("amount")) == [(-50,), (1000,)]
    assert export(header.rpartition(";")[0], row).preset is None


@pytest.mark.parametrize("memo", ["Authorization", "ReAuthorization", "General Authorisation", "Void of Authorization"])
def test_paypal_without_its_balance_impact_counts_the_payment_and_not_its_authorisations(export, memo):
    rows = [f"03/13/2026,10:00:00,PDT,{kind},Completed,USD,-25.00" for kind in (memo, memo, "Express Checkout Payment")]
    business = export(PAYPAL, *(f"{row},0.00,-25.00,T{at}" for at, row in enumerate(rows)))
    personal = export(
        "Date,Time,TimeZone,Type,Status,Currency,Amount,Receipt ID,Balance", *(f"{row},,0.00" for row in rows)
    )

    assert (business.preset, personal.preset) == ("paypal_activity", "paypal_personal")
    assert business.values("amount", "kind") == personal.values("amount", "kind") == [(-2500, "payment")]


def test_paypal_holds_move_the_balance(export):
    kinds = ("Account Hold for Open Authorization", "Reversal of General Account Hold")
    rows = (
        f"03/13/2026,10:00:00,PDT,{kind},Completed,USD,{5 * at},0,{5 * at},A"
        for at, kind in zip((-1, 1), kinds, strict=True)
    )

    assert export(PAYPAL, *rows).values("amount", "kind") == [(-500, "other"), (500, "other")]


def test_paypals_personal_layout_with_fees(export):
    file = export(
        "Date,Time,TimeZone,Name,Type,Status,Currency,Amount,Fees,Total,Receipt ID,Balance,Transaction ID",
        "03/13/2026,10:00:00,PDT,Ann,General Payment,Completed,USD,10.00,-0.50,9.50,,9.50,A",
    )

    assert file.values(*TRANSACTION) == [("A", "gross", 1000, "USD"), ("A", "fee", -50, "USD")]


def test_paypal_in_french(export):
    file = export(
        "Date;Heure;Fuseau horaire;Type;État;Devise;Brut;Frais;Net;Numéro de transaction;Numéro de facture",
        "13/03/2026;10:00:00;CET;Autorisation standard;Terminé;EUR;10,00;0,00;10,00;A;1001",
        "13/03/2026;10:00:00;CET;Paiement Express Checkout;Terminé;EUR;10,00;-0,50;9,50;B;1001",
        "13/03/2026;11:00:00;CET;Remboursement de paiement;Terminé;EUR;-4,00;0,00;-4,00;C;1001",
    )

    assert file.values("kind", "amount", "order_id") == [
        ("payment", 1000, "1001"),
        ("fee", -50, "1001"),
        ("refund", -400, "1001"),
    ]


@pytest.mark.parametrize(
    ("adyen", "stripe", "kind"),
    [
        ("InvoiceDeduction", "stripe_fx_fee", "fee"),
        ("PaymentCost", "tax_fee", "fee"),
        ("Settled", "charge", "payment"),
        ("RefundedReversed", "payment_refund", "refund"),
        ("SecondChargeback", "dispute", "chargeback"),
        ("MerchantPayout", "payout", "payout"),
        ("DepositCorrection", "risk_reserved_funds", "other"),
    ],
)
def test_adyen_and_stripe_name_the_kind_the_order_and_the_payout(export, adyen, stripe, kind):
    fields, ledger = ("kind", "ledger_account", "order_id", "payout_id"), "fee" if kind == "fee" else "gross"
    settlement = export(f"{ADYEN},Merchant Reference", f"Shop,,2026-07-02 00:10:00,CEST,{adyen},,,,EUR,8.30,,,,7,#1")
    balance = export(
        "balance_transaction_id,created,currency,gross,fee,reporting_category,automatic_payout_id,"
        "payment_metadata[order_id]",
        f"txn_1,2026-03-13 10:00:00,eur,-8.30,0.00,{stripe},po_7,#1",
    )

    assert settlement.values(*fields) == [(kind, ledger, "#1", "7")]
    assert balance.values(*fields) == [(kind, ledger, "#1", "po_7")]


def test_a_further_money_field_is_not_repeated_on_the_fee(export):
    file = export("balance_transaction_id,created,currency,gross,fee,tax", "txn_1,2026-03-13 10:00,eur,12.10,0.50,2.10")
    mapping = {"vatamount": "=TO_MINOR_UNITS(tax, currency)", "conversion_value": "gross", "country": "='NL'"}

    rows = file.values("amount", "vatamount", "conversion_value", "country", preset="stripe_balance", mapping=mapping)

    assert rows == [(1210, 210, Decimal("12.1"), "NL"), (-50, None, None, "NL")]


def test_stripes_payments_export_is_in_the_balances_currency(export):
    file = export(
        "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,Converted Amount Refunded,"
        "Converted Currency,Fee,Refunded date (UTC),Status,Disputed Amount,Dispute Status",
        "ch_1,2026-03-13 10:00:00,100.00,10.00,usd,true,90.00,9.00,eur,2.00,2026-03-20 08:00:00,Paid,,",
        "ch_2,2026-03-13 10:00:00,50.00,0.00,eur,false,50.00,0.00,eur,0.00,,Failed,,",
        "ch_3,2026-03-13 10:00:00,50.00,0.00,eur,false,50.00,0.00,eur,0.00,,Paid,,",
        "ch_4,2026-03-13 10:00:00,20.00,0.00,usd,true,18.00,0.00,eur,0.00,,Paid,10.00,lost",
    )

    assert file.preset == "stripe_payments"
    assert file.values("transactionid", "kind", "amount", "currency", "timestamp") == [
        ("ch_1", "payment", 9000, "EUR", utc("2026-03-13 10:00")),
        ("ch_1", "fee", -200, "EUR", utc("2026-03-13 10:00")),
        ("ch_1", "refund", -900, "EUR", utc("2026-03-20 08:00")),
        ("ch_4", "payment", 1800, "EUR", utc("2026-03-13 10:00")),
        ("ch_4", "chargeback", -900, "EUR", utc("2026-03-13 10:00")),
    ]


def test_shopify_payments_transactions_add_up_to_their_payout(export):
    transactions = export(
        "Transaction Date,Type,Order,Payout Status,Payout Date,Payout ID,Amount,Fee,Net,Currency",
        "2026-03-13 10:00:00 +0100,charge,#1001,paid,2026-03-16,77,100.00,2.10,97.90,EUR",
        "2026-03-13 11:00:00 +0100,refund,#1001,paid,2026-03-16,77,-20.00,0.00,-20.00,EUR",
    )
    payouts = export(
        "Payout Date,Status,Charges,Refunds,Adjustments,Fees,Retried Amount,Total,Currency,Bank Reference",
        "2026-03-19,scheduled,5.00,0.00,0.00,0.10,0.00,4.90,EUR,",
        "2026-03-16,paid,100.00,-20.00,0.00,2.10,0.00,77.90,EUR,SHOPIFY-A1",
        "2026-03-10,failed,9.00,0.00,0.00,0.00,0.00,9.00,EUR,",
    )

    assert (transactions.preset, payouts.preset) == ("shopify_payments", "shopify_payouts")
    assert transactions.values("kind", "amount", "order_id", "payout_id") == [
        ("payment", 10000, "#1001", "77"),
        ("fee", -210, "#1001", "77"),
        ("refund", -2000, "#1001", "77"),
    ]
    assert payouts.values("kind", "amount", "payout_id") == [("payout", 7790, "SHOPIFY-A1")]
