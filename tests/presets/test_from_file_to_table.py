"""Statements go from the file to the table by the preset that is proposed, and their own balances agree."""

import pytest

PAYPAL = "Date,Time,TimeZone,Type,Status,Currency"
STEPS = [("Authorization", 100), ("ReAuthorization", 100), ("Express Checkout Payment", 75)]
ENTRY = (
    '<Ntry><Amt Ccy="EUR">25</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts>BOOK</Sts><BookgDt><Dt>2026-03-13</Dt></BookgDt>'
    "<NtryDtls><TxDtls><RmtInf><Ustrd>STRIPE</Ustrd><Ustrd>po_123</Ustrd></RmtInf></TxDtls></NtryDtls></Ntry>"
)
ACCOUNT = "<Id>S1</Id><Acct><Id><IBAN>NL01</IBAN></Id></Acct>"


def camt(message, part):
    return [f"<Document><{message}><{part}>{ACCOUNT}{ENTRY}</{part}></{message}></Document>"]


FILES = {
    "paypal_activity": [
        f"{PAYPAL},Gross,Fee,Net,Transaction ID",
        *(f"03/13/2026,10:00:00,PDT,{kind},Completed,USD,-25.00,0.00,-25.00,{kind[0]}" for kind, _ in STEPS),
    ],
    "paypal_personal": [
        f"{PAYPAL},Amount,Receipt ID,Balance",
        *(f"03/13/2026,10:00:00,PDT,{kind},Completed,USD,-25.00,,{balance}.00" for kind, balance in STEPS),
    ],
    "paypal_activity in French": [
        "Date;Heure;Fuseau horaire;Type;État;Devise;Brut;Frais;Net;Numéro de transaction",
        "13/03/2026;10:00:00;CET;Paiement Express Checkout;Terminé;EUR;-24,50;-0,50;-25,00;B",
    ],
    "camt052": camt("BkToCstmrAcctRpt", "Rpt"),
    "camt054": camt("BkToCstmrDbtCdtNtfctn", "Ntfctn"),
    "mt940": [":20:1", ":25:NL1", ":28C:1", ":60F:C260312EUR100,", ":61:260313D25,NTRFa", ":62F:C260313EUR75,"],
    "ofx": [
        "OFXHEADER:100\n\n<OFX><CCSTMTRS><CURDEF>USD<CCACCTFROM><ACCTID>42</CCACCTFROM><BANKTRANLIST>",
        "<STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260313<TRNAMT>-25<FITID>1<NAME>Shop</STMTTRN>",
        "</BANKTRANLIST></CCSTMTRS></OFX>",
    ],
}


@pytest.mark.parametrize("name", FILES)
def test_a_payment_of_25_counts_once(project, csv, name):
    feed = project.add("feed")
    feed.collect(csv(*FILES[name]))

    feed.configure(**feed.suggest_mapping().settings).process()

    rows = feed.scan().collect()
    assert (feed.settings.preset, rows["amount"].sum()) == (name.split()[0], -2500)
    if name.startswith("camt"):
        assert rows["description"].to_list() == ["STRIPE po_123"]
