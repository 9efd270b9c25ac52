import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from ruamel.yaml import YAML

PAGE = Path(__file__).parents[2] / "docs" / "presets.md"
MESSAGES = {
    "camt052": ("BkToCstmrAcctRpt", "Rpt"),
    "camt053": ("BkToCstmrStmt", "Stmt"),
    "camt054": ("BkToCstmrDbtCdtNtfctn", "Ntfctn"),
}


def entry(amount, more=""):
    return (
        f'<Ntry><Amt Ccy="EUR">{abs(amount)}</Amt><CdtDbtInd>{"DBIT" if amount < 0 else "CRDT"}</CdtDbtInd>'
        f"<Sts>BOOK</Sts><BookgDt><Dt>2026-03-13</Dt></BookgDt>{more}</Ntry>"
    )


def part(amount, *texts):
    lines = "".join(f"<Ustrd>{text}</Ustrd>" for text in texts)
    return f'<TxDtls><Amt Ccy="EUR">{amount}</Amt><RmtInf>{lines}</RmtInf></TxDtls>'


def details(*parts):
    return f"<NtryDtls>{''.join(parts)}</NtryDtls>"


def camt(*entries, preset="camt053"):
    message, report = MESSAGES[preset]
    account = "<Id>S1</Id><Acct><Id><IBAN>NL01</IBAN></Id></Acct>"
    return f"<Document><{message}><{report}>{account}{''.join(entries)}</{report}></{message}></Document>"


@pytest.mark.parametrize("preset", MESSAGES)
def test_each_camt_message_has_its_preset(export, preset):
    charge = "<BkTxCd><Domn><Cd>ACMT</Cd><Fmly><Cd>MDOP</Cd><SubFmlyCd>CHRG</SubFmlyCd></Fmly></Domn></BkTxCd>"
    entries = entry(50, "<AcctSvcrRef>B1</AcctSvcrRef>"), entry(-2, charge), entry(-50, "<RvslInd>true</RvslInd>")
    file = export(camt(*entries, preset=preset))

    assert file.preset == preset
    assert file.values("transactionid", "account_id", "kind", "amount") == [
        ("B1", "NL01", "payment", 5000),
        (None, "NL01", "fee", -200),
        (None, "NL01", "refund", -5000),
    ]


def test_camt_joins_the_texts_of_an_entry(export):
    file = export(
        camt(
            entry(10, details(part(10, "STRIPE", "po_123"))),
            entry(30, details(part(10, "Order 1"), part(20, "Order", "2"))),
            entry(5, details(part(5, '[12] "Rent"'))),
            entry(3, details(part(1, "A")) + details(part(2, "B"))),
        )
    )

    assert file.values("description", "payout_id") == [
        ("STRIPE po_123", "po_123"),
        ("Order 1 Order 2", None),
        ('[12] "Rent"', None),
        ("A B", None),
    ]


def test_the_docs_example_gives_the_parts_of_a_batch_entry(export):
    example = re.search(r"```yaml\n(preset: camt054.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    batch, single = entry(-30, details(part(10, "One"), part(20, "Two", "lines"))), entry(5, details(part(5, "Three")))

    rows = export(camt(batch, single, preset="camt054")).values("amount", "description", **YAML().load(example))

    assert rows == [(-1000, "One"), (-2000, "Two lines"), (500, "Three")]


def test_mt940(export):
    file = export(
        *(":20:S1", ":25:NL01", ":28C:1", ":60F:C260312EUR0,"),
        *(":61:2603140313C100,NTRFINV-7//B1", ":86:STRIPE po_1Abc"),
        *(":61:260313D2,50NCHGNONREF", ":61:260313RC100,NTRFNONREF//NONREF", ":62F:D260313EUR2,50"),
    )

    assert file.preset == "mt940"
    assert file.values("transactionid", "date", "amount", "kind", "reference", "payout_id") == [
        ("B1", date(2026, 3, 13), 10000, "payment", "INV-7", "po_1Abc"),
        (None, date(2026, 3, 13), -250, "fee", None, None),
        (None, date(2026, 3, 13), -10000, "refund", None, None),
    ]


def test_ofx(export):
    file = export(
        "OFXHEADER:100\n\n<OFX><CCSTMTRS><CURDEF>USD<CCACCTFROM><ACCTID>42</CCACCTFROM><BANKTRANLIST>",
        "<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260313220000[-5:EST]<TRNAMT>-5.5<FITID>1<NAME>Shop<MEMO>Socks</STMTTRN>",
        "<STMTTRN><TRNTYPE>FEE<DTPOSTED>20260314<TRNAMT>-1<FITID>2<NAME>Card<MEMO>Card fee</STMTTRN>",
        "</BANKTRANLIST></CCSTMTRS></OFX>",
    )

    assert file.preset == "ofx"
    assert file.values("date", "timestamp", "amount", "kind", "description") == [
        (date(2026, 3, 13), datetime(2026, 3, 14, 3, tzinfo=UTC), -550, "payment", "Shop Socks"),
        (date(2026, 3, 14), datetime(2026, 3, 14, tzinfo=UTC), -100, "fee", "Card fee"),
    ]


@pytest.mark.parametrize(
    ("header", "done", "undone"),
    [
        ("Type,Product,Started Date,Completed Date,Description,Amount,Fee,Currency,State,Balance", "COMPLETED", "X"),
        ("Type,Produit,Date de début,Date de fin,Description,Montant,Frais,Devise,État,Solde", "TERMINÉ", "RENVOYÉ"),
    ],
)
def test_revolut_takes_the_fee_on_top_of_completed_rows(export, header, done, undone):
    file = export(
        header,
        f"TOPUP,Current,2026-03-13 10:00:00,2026-03-13 10:00:05,Top-up,100.00,0.00,EUR,{done},100.00",
        f"CARD_PAYMENT,Current,2026-03-13 11:00:00,,Hotel,-70.00,0.00,EUR,{undone},",
        f"EXCHANGE,Current,2026-03-14 10:00:00,2026-03-14 10:00:00,To USD,-50.00,2.00,EUR,{done},48.00",
    )

    assert file.preset == "revolut"
    assert file.values("kind", "amount") == [("payment", 10000), ("conversion", -5000), ("fee", -200)]


def test_revolut_business_is_in_the_accounts_currency(export):
    file = export(
        "Date started (UTC),Date completed (UTC),ID,Type,State,Description,Orig currency,Orig amount,Payment currency,"
        "Amount,Fee,Balance,Account",
        "2026-03-12,2026-03-13,a1,CARD_PAYMENT,COMPLETED,Hosting,USD,100.00,EUR,-90.00,-0.40,9.60,Main",
        "2026-03-13,2026-03-13,a2,CARD_PAYMENT,DECLINED,Hosting,USD,100.00,EUR,-90.00,0.00,,Main",
    )

    assert file.preset == "revolut_business"
    assert file.values("transactionid", "amount", "currency") == [("a1", -9000, "EUR"), ("a1", -40, "EUR")]


def test_a_wise_statement_has_the_day_first_and_its_fees_included(export):
    file = export(
        "TransferWise ID,Date,Amount,Currency,Description,Running Balance,Total fees",
        "CARD-1,03-04-2026,-61.20,EUR,Card transaction,38.80,0.24",
        "CARD-1,04-04-2026,10.00,EUR,Card transaction,48.80,0.00",
        "FEE-TRANSFER-2,05-04-2026,-1.00,EUR,Wise Charges for: TRANSFER-2,47.80,0",
    )

    assert file.preset == "wise"
    assert file.values("date", "kind", "amount") == [
        (date(2026, 4, 3), "payment", -6120),
        (date(2026, 4, 4), "refund", 1000),
        (date(2026, 4, 5), "fee", -100),
    ]


def test_wise_transfers_move_each_balance_once(export):
    when = "2026-03-13 10:00:00,2026-03-13 10:01:00"
    file = export(
        "ID,Status,Direction,Created on,Finished on,Source fee amount,Source fee currency,Source name,"
        "Source amount (after fees),Source currency,Target name,Target amount (after fees),Target currency,Reference",
        f"TRANSFER-1,COMPLETED,IN,{when},4.00,USD,Client,500.00,USD,Us,500.00,USD,",
        f"BALANCE-2,COMPLETED,NEUTRAL,{when},1.00,USD,Us,110.00,USD,Us,100.00,EUR,",
        f"TRANSFER-3,COMPLETED,OUT,{when},0.50,EUR,Us,20.00,EUR,Supplier,3300,JPY,",
        f"TRANSFER-4,CANCELLED,OUT,{when},0.50,EUR,Us,20.00,EUR,Supplier,3300,JPY,",
        f"CARD_TRANSACTION-5,REFUNDED,OUT,{when},,,Us,7.00,EUR,Shop,7.00,EUR,",
        f"CARD_TRANSACTION-6,REFUNDED,IN,{when},,,Shop,3.00,EUR,Us,3.00,EUR,",
    )

    assert file.preset == "wise_transfers"
    assert file.values("kind", "amount", "currency") == [
        ("payment", 50000, "USD"),
        ("conversion", -11000, "USD"),
        ("conversion", 10000, "EUR"),
        ("fee", -100, "USD"),
        ("payment", -2000, "EUR"),
        ("fee", -50, "EUR"),
        ("refund", 300, "EUR"),
    ]
