from datetime import date
from decimal import Decimal

import pytest

from bundlekit.errors import ReadError

MT940 = """:20:STMT1
:25:NL00BANK0123456789
:28C:7/1
:60F:C261230EUR600,00
:61:2612311231C50,NTRFNONREF//B1
:86:Rent
December
:61:2701021231D12,5NCHGNONREF
:61:261231RC1,250NTRFINV-1
:62F:C261231EUR636,25
-
:20:STMT2
:25:NL00BANK0123456789
:28C:8/1
:60F:C261231EUR636,25
:62F:C270102EUR636,25
-
:20:STMT3
:25:NL00BANK0123456789
:28C:9/1
:60F:C270102EUR636,25
:61:270104D700,00NTRFNONREF
:86:177?00UEBERWEISUNG?20SVWZ+Miete Jan?21uar?32Müller
:62F:D270104EUR63,75
-
"""
OFX_1 = "OFXHEADER:100\nDATA:OFXSGML\nVERSION:102\nENCODING:USASCII\nCHARSET:NONE\n\n"
OFX_2 = '<?xml version="1.0" encoding="UTF-8"?>\n<?OFX OFXHEADER="200" VERSION="211"?>\n'


def balances(file):
    return [(each.opening, each.closing, each.rows) for each in file.notes.statements]


def ofx(*transactions, head=OFX_1):
    """Return a statement. Version 1 doesn't close the elements that hold a value."""

    def values(**given):
        return "".join(f"<{tag}>{text}{f'</{tag}>' * (head == OFX_2)}\n" for tag, text in given.items())

    entries = "".join(f"<STMTTRN>{values(**each)}</STMTTRN>" for each in transactions)
    return (
        f"{head}<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS>{values(CURDEF='USD')}"
        f"<BANKACCTFROM>{values(ACCTID='0042')}</BANKACCTFROM><BANKTRANLIST>{entries}</BANKTRANLIST>"
        f"<LEDGERBAL>{values(BALAMT='-7.50', DTASOF='20260331')}</LEDGERBAL></STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>"
    )


def entry(**changes):
    return {"TRNTYPE": "DEBIT", "DTPOSTED": "20260313", "TRNAMT": "-5.00", "FITID": "007", "NAME": "Shop"} | changes


@pytest.mark.parametrize(
    "content",
    [
        MT940,
        MT940.replace("\n", "\r\n").encode("cp1252"),
        MT940.replace("\n", "\r"),
        "BANKNL2A\n940\nBANKNL2A\n" + MT940,
        "{1:F01BANKNL2AXXXX0000000000}{2:O940BANKNL2AXXXXN}{4:\n" + MT940.replace("-\n:20:", "-}\n{1:F01}{4::20:"),
        MT940.replace(",", "."),
    ],
)
def test_mt940_gives_signed_entries_and_the_balances_of_each_statement(load, content):
    file = load(content)

    assert file.typed("number", "Amount") == [50, Decimal("-12.5"), Decimal("-1.25"), -700]
    assert file.text("Booking date") == ["2026-12-31", "2026-12-31", "2026-12-31", "2027-01-04"]
    assert file.text("Details") == ["Rent December", None, None, "UEBERWEISUNG Miete Januar"]
    assert file.text("Counterparty")[-1] == "Müller"
    assert balances(file) == [
        (600, Decimal("636.25"), (1, 3)),
        (Decimal("636.25"), Decimal("636.25"), (1, 0)),
        (Decimal("636.25"), Decimal("-63.75"), (4, 4)),
    ]


def test_mt940_entries_without_a_type_are_all_kept(load):
    file = load(":20:A\n:25:1\n:60F:C260101EUR0,\n:61:260101C1,\n:61:260101C2,\n:62F:C260101EUR3,\n")

    assert file.text("Amount") == ["1", "2"]


@pytest.mark.parametrize("head", [OFX_1, OFX_2, ""])
def test_ofx_keeps_the_banks_day_and_offset(load, head):
    content = ofx(
        entry(DTPOSTED="20260313223000.000[-5:EST]", NAME="Café &amp; Co", MEMO=""),
        entry(DTPOSTED="20260314003000[+5.5]", TRNAMT="+1.250", FITID="", NAME=""),
        entry(TRNAMT="-1234,50", MEMO="Rent"),
        head=head,
    )

    file = load(content.encode("cp1252" if head == OFX_1 else "utf-8"))

    assert file.text("DTPOSTED") == ["2026-03-13 22:30:00.000-05:00", "2026-03-14 00:30:00+05:30", "2026-03-13"]
    assert file.typed("number", "TRNAMT") == [-5, Decimal("1.25"), Decimal("-1234.5")]
    assert file.text("FITID") == ["007", None, "007"]
    assert file.text("NAME") == ["Café & Co", None, "Shop"]
    assert file.text("ACCTID") == ["0042"] * 3
    assert balances(file) == [(None, Decimal("-7.5"), (1, 3))]


def test_an_ofx_transaction_in_another_currency_says_so(load):
    def in_euros(element):
        return ofx(entry()).replace("</STMTTRN>", f"<{element}><CURRATE>1.1<CURSYM>EUR</{element}></STMTTRN>")

    assert load(in_euros("CURRENCY")).text("CURDEF") == ["EUR"]
    assert load(in_euros("ORIGCURRENCY")).text("CURDEF") == ["USD"]


def test_a_statement_without_entries_has_its_columns(load):
    file = load(ofx())

    assert (file.rows, file.shape.find("TRNAMT") is None) == ([], False)


@pytest.mark.parametrize(
    ("message", "part", "codes"),
    [("BkToCstmrStmt", "Stmt", ("OPBD", "CLBD")), ("BkToCstmrAcctRpt", "Rpt", ("PRCD", "ITBD"))],
)
def test_camt_states_its_booked_balances(load, message, part, codes):
    def balance(code, amount):
        sign = "DBIT" if amount < 0 else "CRDT"
        return (
            f'<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp><Amt Ccy="CHF">{abs(amount)}</Amt>'
            f"<CdtDbtInd>{sign}</CdtDbtInd><Dt><Dt>2026-03-13</Dt></Dt></Bal>"
        )

    def statement(opening, closing, count):
        stated = balance(codes[0], opening) + balance(codes[1], closing) + balance("CLAV", 999)
        entries = '<Ntry><Amt Ccy="CHF">5</Amt><CdtDbtInd>DBIT</CdtDbtInd></Ntry>' * count
        return f"<{part}><Acct><Id><IBAN>CH01</IBAN></Id></Acct>{stated}{entries}</{part}>"

    file = load(f"<Document><{message}>{statement(7, -3, 2)}{statement(-3, -8, 1)}</{message}></Document>")

    assert balances(file) == [(7, -3, (1, 2)), (-3, -8, (3, 3))]
    assert {(each.account, each.currency, each.closing_date) for each in file.notes.statements} == {
        ("CH01", "CHF", date(2026, 3, 13))
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MT940[: MT940.index(":62F:D")], "'STMT3' has no closing balance"),
        (MT940.replace("270104D700,00", "yesterday"), "can't make out 'yesterday"),
        (MT940.replace("270104D", "271304D"), "MT940"),
        (ofx(entry())[:-30], "cut off"),
        (ofx(entry(TRNAMT="five")), "Invalid Transaction Amount"),
        (ofx(entry()).replace("STMTRS>", "INVSTMTRS>"), "investment statement"),
        (f"{OFX_1}<OFX></OFX>", "without a statement"),
        ("%PDF-1.7\n", "a PDF document"),
        ("!Type:Bank\nD03/13/2026\nT-5.00\n^\n", "a Quicken QIF file"),
        ("01,BANK,SHOP,260313,0800,1,80,,2/\n02,SHOP,BANK,1,260313,,USD,2/\n", "a BAI2 statement"),
        ("0000013032672505        00000001  SHOP".ljust(127) + "2\n", "a CODA statement"),
    ],
)
def test_a_refusal_says_what_the_file_is(load, content, message):
    with pytest.raises(ReadError, match=message):
        load(content)


def test_a_table_that_quotes_a_statement_is_still_a_table(load):
    assert load('Day,Note\n2026-03-13,"\n:20:A\n:25:B"\n').notes.format == "csv"


def test_statements_are_collected_from_a_folder(project, tmp_path):
    (folder := tmp_path / "bank").mkdir()
    (folder / "march.sta").write_text(MT940, encoding="utf-8")
    (folder / "april.QFX").write_text(ofx(entry()))

    project.add("bank").collect(folder)

    assert len(project["bank"].files()) == 2
