"""Files are written with | between their lines. Expected are the numbers of the data rows."""

from itertools import product

import pytest

from bundlekit.errors import Question, ReadError
from bundlekit.reading import read

HEAD = "Date,Campaign,Clicks,Cost"
A, B = "2026-04-01,Brand,1,10.00", "2026-04-02,Other,2,20.00"

SUB_A, SUB_B = "2026-04-01,,2,20.00", "2026-04-02,,2,20.00"


def lines(text):
    return text.replace("|", "\n") + "\n"


FRAMED = {
    "title": (f"Campaign report||{HEAD}|{A}|{B}", [4, 5]),
    "title with commas": (f"Report, April, final|{HEAD}|{A}|{B}", [3, 4]),
    "padded title": (f"Report,,,|,,,|{HEAD}|{A}|{B}", [4, 5]),
    "properties": (f"Account,Acme|From,2026-04-01|To,2026-04-30|Rows,2||{HEAD}|{A}|{B}", [7, 8]),
    "properties without a gap": (f"Account,Acme|Currency,EUR|{HEAD}|{A}|{B}", [4, 5]),
    "properties as wide as the table": ("Account,Acme|Currency,EUR||Date,Cost|2026-04-01,5|2026-04-02,6", [5, 6]),
    "properties with colons": ("Client:,Acme|From:,2026-04-01||Thing,Worth|a,5|b,6", [5, 6]),
    "one-line summary": (f"Account,Currency,Spend|Acme,EUR,30.00||{HEAD}|{A}|{B}", [5, 6]),
    "comments": (f"# ----|# Acme, Inc.|# 20260401-20260402|# ----||{HEAD}|{A}|{B}", [7, 8]),
    "sep line": ("sep=;|Name;Cost, EUR|a,b;1,5", [3]),
    "group names": (f"About,,Results,|{HEAD}|{A}|{B}", [3, 4]),
    "units": (f"{HEAD}|,,count,EUR|{A}|{B}", [3, 4]),
    "rule": (f"{HEAD}|----,----,---,---|{A}|{B}", [3, 4]),
    "blank rows": (f"{HEAD}||{A}|   |,,,|{B}||", [3, 6]),
    "footer": (f"{HEAD}|{A}|{B}||©2026 Acme. All rights reserved.", [2, 3]),
    "padded footer": (f"{HEAD}|{A}|{B}|Generated on 5 April 2026,,,", [2, 3]),
    "footer of properties": (f"{HEAD}|{A}|{B}||Rows:,2|Exported,2026-04-05", [2, 3]),
    "footer without dates": ("Campaign,Cost|a,1|b,2||Source: Acme", [2, 3]),
    "balances": (f"{HEAD}|Opening balance,,,5.00|{A}|{B}|Closing balance,,,35.00", [3, 4]),
    "repeated header": (f"{HEAD}|{A}|{HEAD}|{B}", [2, 4]),
    "repeated header in text": ("a,b|x,y|a,b|z,w", [2, 4]),
    "two exports in one": (
        f"Report for April|{HEAD}|{A}|Total,,1,10.00|Report for April|{HEAD}|{B}|Total,,2,20.00",
        [3, 7],
    ),
    "average": (f"{HEAD}|{A}|{B}|Average,,1.5,15.00|Total,,3,30.00", [2, 3]),
    "average without dates": ("Campaign,Cost|a,1|b,2|Average,1.5|Total,3", [2, 3]),
    "total for a period": ("Campaign,Cost|a,1|b,2|Total for April,3", [2, 3]),
    "total that includes hidden rows": ("Page,Views,Sales|,620,61|a,100,10|b,200,20|c,300,30", [3, 4, 5]),
    "total below": (f"{HEAD}|{A}|{B}|Total,,3,30.00", [2, 3]),
    "total above": (f"{HEAD}|Total,,3,30.00|{A}|{B}", [3, 4]),
    "total in the second column": (f"{HEAD}|{A}|{B}|,Gesamt,3,30.00", [2, 3]),
    "total in the last column": ("Cost,Date,Campaign|10,2026-04-01,a|20,2026-04-02,b|30,,Totaal", [2, 3]),
    "total beyond the last column": ("Date,Sessions|,30,Grand total|20260401,10|20260402,20", [3, 4]),
    "several totals": (
        f"{HEAD}|{A}|{B}|Total: Campaigns, --,3,30.00|Total: Account, --,9,99.00| --,Total: Search,1,10",
        [2, 3],
    ),
    "totals by day": (f"{HEAD}|{A}|{B}|2026-04-01,Total: Account,1,10.00|2026-04-02,Total: Account,2,20.00", [2, 3]),
    "counted total": (f"{HEAD}|{A}|{B}|-,Total of 2 results,3,30.00", [2, 3]),
    "short total": (f"{HEAD}|{A}|{B}|Total,30.00", [2, 3]),
    "total in an unknown language": (f"{HEAD}|{A}|{B}|Jumla,,3,30.00", [2, 3]),
    "subtotals": (f"{HEAD}|{A}|,Brand Total,1,10.00|{B}|,Other Total,2,20.00|,Grand Total,3,30.00", [2, 4]),
    "subtotals by date": (f"{HEAD}|{A}|2026-04-01 Total,,1,10.00|{B}|2026-04-02 Total,,2,20.00", [2, 4]),
    "subtotals without dates": ("Campaign,Ad,Cost|a,x,1|a,y,2|a,Total,3|b,x,4|b,y,5|b,Total,9", [2, 3, 5, 6]),
    "pivot subtotals": ("Campaign,Ad,Cost|a,x,1|a Total,,1|b,x,4|b,y,5|b Total,,9|Grand Total,,10", [2, 4, 5]),
    "pivot margins": ("Campaign,Ad,Cost|a,x,1|a,All,1|b,x,4|b,y,5|b,All,9|All,,10", [2, 4, 5]),
    "pivot margins of both columns": ("C,Ad,Cost|a,x,1|b,x,4|b,y,5|All,x,5|All,y,5|All,All,10", [2, 3, 4]),
    "pivot margins by day": (
        "Date,Ad,Cost|2026-04-01,x,1|2026-04-01,y,2|2026-04-01,All,3|2026-04-02,x,4|2026-04-02,All,4",
        [2, 3, 5],
    ),
    "pivot margin in place of a date": ("Date,Cost|2026-04-01,1|2026-04-02,2|All,3", [2, 3]),
    "an audience named All": ("Audience,Cost|Men,10|Women,20|All,25", [2, 3, 4]),
    "All in every row": ("Ad,Device,Cost|a,All,4|b,All,6|,All,3|c,All,7", [2, 3, 4, 5]),
    "total without dates": ("Campaign,Cost|a,10.00|b,20.00|Total,30.00", [2, 3]),
    "total of one row": ("Campaign,Cost|a,10.00|Total,10.00", [2]),
    "total on top without dates": ("Campaign,Cost|Total,30.00|a,10.00|b,20.00", [3, 4]),
    "total with a currency": ("Campaign,Cost|a,10.00|b,20.00|Total EUR,30.00", [2, 3]),
    "total without a label": (f"{HEAD}|{A}|{B}|,,3,30.00", [2, 3]),
    "total without a label or dates": ("Campaign,Cost|a,10.45|b,20.17|,30.62", [2, 3]),
    "total of dates and costs": ("Date,Cost|2026-04-01,10|2026-04-02,20|,30", [2, 3]),
    "dated total without a label": (
        "Starts,Ends,Campaign,Reach,Spend|2026-04-01,2026-04-07,,8,30|2026-04-01,2026-04-07,a,5,10|2026-04-01,2026-04-07,b,6,20",
        [3, 4],
    ),
    "totals by day in another language": (
        f"{HEAD}|{A}|{B}|,Toplam: Hesap,9,99.00|2026-04-01,Toplam: Hesap,4,44.00|2026-04-02,Toplam: Hesap,5,55.00",
        [2, 3],
    ),
    "a total after each day": (
        f"{HEAD}|{A}|2026-04-01,Total,1,10.00|{B}|{B}|2026-04-02,Total,4,40.00",
        [2, 4, 5],
    ),
    "a total before its day": (f"{HEAD}|2026-04-01,Total,2,20.00|{A}|{A}", [3, 4]),
    "all campaigns": ("Campaign,Cost|All campaigns,31|a,10|b,20|c,1", [3, 4, 5]),
    "total that differs, with a currency column": ("Campaign,Currency,Cost|a,EUR,1|b,EUR,2|Total,EUR,9", [2, 3]),
    "total of users": ("Country,Users|Total,30|DE,10|NL,20", [3, 4]),
    "total of prices": ("Item,Price|a,10.45|b,20.17|,30.62", [2, 3]),
    "dated balances": (f"{HEAD}|2026-04-01,Opening balance,,5.00|{A}|2026-04-30,Closing balance,,15.00", [3]),
    "dated balances at the end": (f"{HEAD}|{A}||2026-04-01,Anfangssaldo,,5.00|2026-04-30,Endsaldo,,15.00", [2]),
    "footer of properties with words": (f"{HEAD}|{A}|{B}||Group By:,Date|Group By:,Campaign|Partner ID:,12", [2, 3]),
    "time of export": (f'{HEAD}|{A}|{B}||"Friday, May 1, 2026 10:00 AM"', [2, 3]),
    "pages without dates": ("Campaign,Cost|a,1||Page 2|Campaign,Cost|b,2", [2, 6]),
    "days as names": ("Spend by day||,01/04/2026,02/04/2026,Total|a,1,2,3|b,4,5,9|Total,5,7,12", [4, 5]),
    "totals by device": (
        "Device,Keyword,Clicks,Cost|Tablets,shoes,1,10|Computers,shoes,2,20|Tablets,Total: Search keywords on display"
        " network,0,5|Computers,Total: All but removed keywords,2,20|Computers,Total: Unheard of,2,20",
        [2, 3],
    ),
    "dated subtotals that a grand total proves": (f"{HEAD}|{A}|{A}|{SUB_A}|{B}|{SUB_B}|Total,,4,40.00", [2, 3, 5]),
    "the same under a grand total without a label": (f"{HEAD}|{A}|{A}|{SUB_A}|{B}|{SUB_B}|,,4,40.00", [2, 3, 5]),
    "subtotals that leave the balance as it is": (
        "Date,Text,Amount,Balance|2026-04-01,a,5,105|2026-04-01,b,7,112|2026-04-01,,12,112|2026-04-02,c,1,113",
        [2, 3, 5],
    ),
    "balances in other words": (f"{HEAD}|2026-04-01,Solde initial,,5.00|{A}|2026-04-30,Solde final,,15.00", [3]),
    "a balance without an amount": (
        "Date,Text,Amount,Balance|2026-04-01,Balance brought forward,,100|2026-04-01,a,5,105|2026-04-02,b,7,112",
        [3, 4],
    ),
    "total with decimal commas": ("Tag;Kampagne;Kosten|13.04.2026;a;1.000,50|14.04.2026;b;2,50|;;1.003,00", [2, 3]),
}

ALL_DATA = {
    "Total Care": f"{HEAD}|{A}|{B}|2026-04-03,Total Care,3,30.00",
    "Total, dated": f"{HEAD}|{A}|{B}|2026-04-03,Total,3,30.00",
    "Total: Care, dated": f"{HEAD}|{A}|2026-04-03,Total: Care,3,30.00",
    "Total Care without dates": "Campaign,Cost|a,10|b,20|Total Care,30.5",
    "Total Care that adds up": "Campaign,Cost|a,10|b,20|Total Care,30",
    "Total Care without its date": f"{HEAD}|{A}|{B}|,Total Care,7,5.00",
    "Total in the middle": "Campaign,Cost|a,10|Total,7|b,20",
    "Total as a supplier": "Supplier,Country,Cost|Shell,NL,10|Esso,DE,20|Total,FR,7",
    "Total as the last, small customer": "Customer,Amount|Shell,10|Esso,25|Total,7",
    "Total in a row that continues a day": "Date,Customer,Amount|2026-04-01,Shell,10|,Total,7|2026-04-02,Esso,1",
    "Total twice on days with other rows": f"{HEAD}|{A}|2026-04-01,Total,1,10.00|{B}|2026-04-02,Total,5,7.00",
    "Total in a memo beside an empty cell": "Date,Payee,Memo,Sum|2026-04-01,a,x,1|2026-04-01,,Total for March,5",
    "Total that equals one row in one column": "Term,Campaign,Clicks,Cost|total,a,1,1.50|shoes,b,1,1.00",
    "Total as a dated line item": "Name,Paid,Tax,Date,Status,Item,Quantity|#1,9,1,2026-04-01,paid,a,1"
    "|#1,,,2026-04-01,,Total,1|#2,5,1,2026-04-01,paid,b,1",
    "Total: Care in an order like the last": "Name,Date,Mail,State,Item,Paid,Tax|#1,2026-04-01,a,paid,a,9,1"
    "|#2,2026-04-01,,paid,Total: Care,9,1",
    "years as names of unknown things": "Channel,2025,2026|a,1,2|b,3,4",
    "percentages as names": "Video,25%,50%,100%,Spend|a,5,4,3,1.50|b,5,4,3,1.50",
    "Total as a line item": "Name,Date,Item,Quantity|#1,2026-04-01,a,1|#1,,b,1|#2,2026-04-01,a,1|#2,,Total,1",
    "Average as a rating": "Rating,Count|Good,5|Average,3|Poor,1",
    "a dated subtotal line": "Date,Line,Amount|2026-04-01,Subtotal,10|2026-04-01,Tax,2",
    "empty key on its own day": "Date,Country,Clicks,Cost|2026-04-01,DE,1,10|2026-04-02,NL,2,20|2026-04-03,,3,30",
    "empty key first": "Date,Country,Clicks,Cost|2026-04-01,,1,2.50|2026-04-01,DE,1,2.50",
    "one trailing separator": f"{HEAD}|{A},|{B}|{A}",
    "hash signs": "Name,Total|#1001,5.00|#1002,|#1003,",
    "empty key": "Date,Country,Clicks,Cost|2026-04-01,DE,1,2.50|2026-04-01,,1,2.50",
    "empty key that adds up": "Date,Country,Cost|2026-04-01,DE,10|2026-04-01,NL,20|2026-04-01,,30",
    "empty date": f"{HEAD}|{A}|{B}|,Third,3,30.00",
    "empty date of two": "Date,Campaign,Cost|2026-04-01,a,1|,b,1",
    "empty date and campaign": f"{HEAD}|{A}|{B}|,,7,5.00",
    "bad date": f"{HEAD}|{A}|not a date,Third,3,30.00",
    "bad date after a blank cell": "Date,Cost|2026-04-01,1|not a date,2",
    "bad last row": f"{HEAD}|{A}|{B}|soon,Third,many,much",
    "bad first row": "Campaign,Cost|Brand,oops|Other,5",
    "bad first row of a dated file": f"{HEAD}|soon,Third,many,much|{A}|{B}",
    "a name without numbers": "Campaign,Cost|a,1|Spring sale for new customers,",
    "a name with a colon and no numbers": "Campaign,Cost|a,1|Brand: Spring,",
    "a bare payout": "Id,Date,Type,Debit,Credit|p1,2026-04-01,Sale,,5|p2,2026-04-01,Sale,,6|,2026-04-02,Payout,11,",
    "only text": "first,last|Ada,Lovelace|name,date|Total,Recall",
    "one column": "Name|Doe, John|Total|Smith, Ann",
    "one column of decimal commas": "Amount|1,5|2,5",
    "years as names": "Campaign,2025,2026|a,1,2|b,3,4",
    "every row one short": f"{HEAD},Note|{A}|{B}",
    "empty cells left off": f"{HEAD},Note|{A},x|{B}|{A},y",
    "trailing separator on rows only": f"{HEAD}|{A},|{B},",
    "stray quote": 'Item,Cost|5" disk,1|a "b" c,2',
    "pipes in names": "Campaign,Cost|a ¦ b ¦ c,1|d ¦ e ¦ f,2",
    "semicolons in names": "Campaign,Cost|a;b;c,1|d;e;f,2",
}

REFUSED = {
    "rows widen": ("a,b|1,2|3,4|5,6,7|8,9,10", 4, "row 4 has 3 cells"),
    "text rows widen": ("a,b|k,l|m,n|o,p,q|r,s,t", 4, "row 4 has 3 cells"),
    "all rows too wide": ("a,b|1,2,3|4,5,6", 2, "row 2 has 3 cells"),
    "unquoted comma": (f"{HEAD}|{A}|2026-04-02,Other, Inc,2,20.00", 3, "row 3 has 5 cells"),
    "unquoted comma before a trailing separator": (f"{HEAD},|{A},|2026-04-02,Other, Inc,2,20.00,", 3, "row 3 has 6"),
    "unquoted thousands": ("Day,Cost,Note|2026-04-01,5,|2026-04-02,1,234.50,|2026-04-03,6,", 3, "row 3 has 4 cells"),
    "two narrow tables": ("Source,Sessions|a,10|b,20||# Users|Nth day,Users|0000,5|0001,6", 6, "header_row to 1 or 6"),
    "a short table above another": ("Ad,Date,Cost|a,2026-04-01,1||Ad,Date,Cost,Clicks|b,2026-04-02,2,5", 4, "second"),
    "missing cell": (f"{HEAD}|{A}|2026-04-02,Other,20.00|{A}", 3, "row 3 has 3 cells"),
    "broken line": (f"{HEAD},Note|{A},x|2026-04-02,Other|name,2,20.00,y", 3, "row 3 has 2 cells"),
    "unclosed quote": (f'{HEAD}|{A}|2026-04-02,"Other,2,20.00|{A}', 3, "quote in row 3"),
    "unclosed quote in the last column": ('Cost,Note|1,a|2,"b|3,c', 3, "quote in row 3"),
    "quote closed by a later cell": (
        f'{HEAD}|2026-04-01,"Brand,1,10.00|2026-04-02,"Other",2,20.00',
        2,
        "quote in row 2",
    ),
    "unclosed quote in the header": (f'Date,"Campaign,Clicks,Cost|{A}', 1, "quote in row 1"),
    "second table": (f"{HEAD}|{A}|{B}||Country,Cost|DE,10.00|NL,20.00", 5, "header_row to 1 or 5"),
    "second table of equal width": (f"{HEAD}|{A}|{B}||Date,Country,Sessions,Revenue|{A}", 5, "second table"),
    "second, wider table": (f"Date,Cost|2026-04-01,1|2026-04-02,2||{HEAD}|{A}", 5, "second table"),
    "columns in another order": (f"{HEAD}|{A}|Date,Campaign,Cost,Clicks|2026-04-02,Other,20.00,2", 3, "second table"),
    "a row with another separator": (f"{HEAD}|{A}|2026-04-02\tA new summer campaign\t2\t20.00|{A}", 3, "row 3 has 1"),
    "a row in quotes": (f'{HEAD}|{A}|"2026-04-02,Summer campaign,2,20.00"|{A}', 3, "row 3 has 1 cell"),
    "periods that are compared": (
        "# Start date: 20260401|Source,Sessions|a,1|b,2||# Start date: 20260301|Source,Sessions|a,5|b,6",
        7,
        "header_row to 2 or 7",
    ),
    "no header": (f"{A}|{B}", 1, "no header"),
}


IN_DOUBT = {
    "a name that is a placeholder": ("Campaign,Cost|Brand,10|Video,20|--,30", [4]),
    "the same with cents": ("Campaign,Cost|Brand,10.25|Video,20.50| --,30.75", [4]),
    "an empty name, and round figures": ("Campaign,Cost|a,10|b,20|,30", [4]),
    "dated subtotals": (f"{HEAD}|{A}|{A}|{SUB_A}|{B}|{SUB_B}", [4, 6]),
    "dated subtotals with a placeholder": (f"{HEAD}|{A}|{A}|2026-04-01,--,2,20.00|{B}", [4]),
    "a subtotal on one day only": (f"{HEAD}|{B}|{A}|{A}|{SUB_A}|2026-04-03,x,1,1", [5]),
    "subtotals above their rows": (f"{HEAD}|{SUB_A}|{A}|{A}|{SUB_B}|{B}", [2, 5]),
    "subtotals after all rows": (f"{HEAD}|{A}|{A}|{B}|{SUB_A}|{SUB_B}", [5, 6]),
    "subtotals that keep their group's names": ("A,B,C,Cost|n,a,x,1|n,a,y,2|n,a,,3|n,b,x,4|n,b,y,5|n,b,,9", [4, 7]),
    "Total with a date": (f"{HEAD}|{A}|{B}|2026-04-03,Total,3,30.00", [4]),
    "Total Care that adds up": ("Campaign,Cost|a,10|b,20|Total Care,30", [4]),
}
BEYOND_DOUBT = {
    "unnamed rows that add up to nothing": f"{HEAD}|{A}|{A}|2026-04-01,,1,3.00|{B}|2026-04-02,,7,1.00",
    "one of many unnamed rows adds up": f"{HEAD}|{A}|{A}|{SUB_A}|{B}|2026-04-02,,7,1|{B}|2026-04-02,,1,9|{B}",
    "a grand total that includes them": f"{HEAD}|{A}|{A}|{SUB_A}|{B}|{SUB_B}|Total,,8,80.00",
    "a balance that they change": "Day,Text,Amount,Balance|2026-04-01,a,5,5|2026-04-01,b,7,12|2026-04-01,,12,24",
    "two equal rows": "Date,Country,Clicks,Cost|2026-04-01,DE,1,2.50|2026-04-01,,1,2.50",
}


@pytest.mark.parametrize(("text", "doubtful"), IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_row_that_may_be_a_total_stays_and_is_noted(load, text, doubtful):
    loaded = load(lines(text))

    assert loaded.numbers == list(range(2, text.count("|") + 2))
    assert [list(doubt.rows) for doubt in loaded.notes.doubts] == [doubtful]


@pytest.mark.parametrize("text", BEYOND_DOUBT.values(), ids=BEYOND_DOUBT)
def test_rows_without_a_name_raise_no_doubt_by_themselves(load, text):
    loaded = load(lines(text))

    assert loaded.notes.doubts == ()
    assert len(loaded.rows) == text.count("|") - ("Total" in text)


def test_subtotals_without_a_label_are_found_across_the_parts_of_a_long_file(load, small_chunks):
    days = [
        [f"2026-04-{day:02},Brand,1,{day}.50"] * 20 + [f"2026-04-{day:02},,20,{day * 20 + 10}"] for day in range(1, 30)
    ]

    notes = load(lines("|".join([HEAD, *(row for day in days for row in day)]))).notes

    assert [row for doubt in notes.doubts for row in doubt.rows] == list(range(22, 611, 21))


def test_read_asks_about_a_row_that_may_be_a_total(tmp_path):
    (path := tmp_path / "a.csv").write_text(lines("Campaign,Cost|Brand,10|Video,20|--,30"))

    with pytest.raises(Question, match=r"Row 4 may be a total.*60 as data, else to 30.*totals=\[4\]"):
        read(path)

    assert [len(read(path, totals=totals)) for totals in ([4], [])] == [2, 3]


def test_titles_of_any_widths_may_stand_above_the_header(load):
    ones = ["Campaign report", "Acme", "1 April 2026 - 2 April 2026"]
    twos = ["Account,Acme", "Currency,EUR", "Account ID,1234", "Time zone:,Berlin", "From,2026-04-01", "Acme, Inc."]
    twos += ["April 1, 2026", "Report,Campaigns"]
    for titles in product(ones[:1], ones, twos, twos, [*ones, "2026-04-05"]):
        assert load(lines("|".join([*titles, HEAD, A, B]))).numbers == [7, 8], titles


@pytest.mark.parametrize(
    ("text", "balances"),
    [
        (f"Opening balance,600.00|Closing balance,630.00||{HEAD}|{A}|{B}", [(600, 630)]),
        (f"Beginning balance as of 2026-04-01,,-5.00|{HEAD}|{A}|{B}||Ending balance: 25.00 EUR", [(-5, 25)]),
        ("Anfangssaldo:;1.000,00 S|Endsaldo:;20,00 H||Tag;Text;Betrag|13.04.2026;a;1.020,00", [(-1000, 20)]),
        (f"{HEAD}|Opening balance,,,5.00|{A}|{B}|Closing balance,,,35.00", [(5, 35)]),
        (
            f"{HEAD}|2026-04-01,Opening balance,,5|{A}|2026-04-01,Closing balance,,15"
            f"|2026-04-02,Opening balance,,15|{B}|2026-04-02,Closing balance,,35",
            [(5, 15), (15, 35)],
        ),
        (f"Balance report||{HEAD}|{A}|{B}", []),
    ],
)
def test_stated_balances_are_handed_over(load, text, balances):
    assert [(each.opening, each.closing) for each in load(lines(text)).notes.statements] == balances


@pytest.mark.parametrize(("text", "data"), FRAMED.values(), ids=FRAMED)
def test_framing_is_left_out_and_listed(load, text, data):
    loaded = load(lines(text))

    assert loaded.numbers == data
    listed = [row for row, _ in loaded.left_out]
    assert sorted([*data, *listed, loaded.notes.header_row]) == list(range(1, text.count("|") + 2))


@pytest.mark.parametrize("text", ALL_DATA.values(), ids=ALL_DATA)
def test_data_is_never_taken_for_framing(load, text):
    loaded = load(lines(text).replace("¦", "|"))

    assert loaded.numbers == list(range(2, text.count("|") + 2))
    assert loaded.left_out == []


@pytest.mark.parametrize(("text", "row", "message"), REFUSED.values(), ids=REFUSED)
def test_damage_is_an_error_with_its_place(load, text, row, message):
    with pytest.raises(ReadError, match=message) as caught:
        load(lines(text), "april.csv")

    assert (caught.value.file, caught.value.row) == ("april.csv", row)
    assert "april.csv" in str(caught.value)


@pytest.mark.parametrize(
    "ending", ["2026-04-0", "2026-04-02,Oth", "2026-04-02,Other,2", "Total,3", '2026-04-02,Other,2,"20']
)
def test_a_file_that_stops_within_a_row_is_cut_off(load, ending):
    with pytest.raises(ReadError, match=r"cut off in row 3|quote in row 3"):
        load(f"{HEAD}\n{A}\n{ending}")


def test_a_lone_short_row_without_a_line_end_is_cut_off(load):
    with pytest.raises(ReadError, match="cut off in row 2"):
        load(f"{HEAD}\n2026-04-01,Brand,1")


@pytest.mark.parametrize(
    "text",
    [HEAD, f"{HEAD}\n", f"Report\n\n{HEAD}\r\n", f"Account,Acme\n\n{HEAD}\n", f"{HEAD}\nTotal: Account, --,0,0.00\n"],
)
def test_a_header_alone_is_a_file_without_rows(load, text):
    loaded = load(text)

    assert (loaded.shape.columns, loaded.rows) == (("Date", "Campaign", "Clicks", "Cost"), [])


def test_header_row_chooses_one_of_two_tables_and_lists_the_other(load):
    text = lines(f"{HEAD}|{A}|{B}||By country|Country,Cost|DE,10.00|NL,20.00")

    first, second = load(text, header_row=1), load(text, header_row=6)

    assert (first.numbers, second.numbers) == ([2, 3], [7, 8])
    assert first.left_out == [
        (4, "blank"),
        (5, "note"),
        (6, "another table"),
        (7, "another table"),
        (8, "another table"),
    ]


@pytest.mark.parametrize("header", ["Date,Name,Cost", '"Date,""Name"",""Cost"""'])
def test_lines_that_a_spreadsheet_has_put_in_quotes_are_opened(load, header):
    loaded = load(lines(f'{header}|"2026-04-01,""Brand, new"",1.50"|2026-04-02,Other,2.50'))

    assert loaded.rows == [("2026-04-01", "Brand, new", "1.50"), ("2026-04-02", "Other", "2.50")]


def test_a_table_that_was_saved_as_one_column_is_an_error_that_says_so(load):
    with pytest.raises(ReadError, match="each of its lines is one cell"):
        load(lines(f'"{HEAD}"|"{A}"|"{B}"'))


def test_names_are_trimmed_filled_in_and_made_unique(load):
    loaded = load(" Cost ,cost,,Ad\u00a0 name,Cost (2),\n1,2,3,a,4,\n")

    assert loaded.shape.columns == ("Cost", "cost (3)", "Column 3", "Ad name", "Cost (2)")
    assert loaded.shape.find("  AD NAME") == 3


def test_a_name_that_spans_two_header_rows_comes_from_the_upper_one(load):
    assert load(lines(f"Date,Campaign,Results,|,,Clicks,Cost|{A}|{B}")).shape.columns == tuple(HEAD.split(","))


@pytest.mark.parametrize(
    ("total", "matches", "sentence"),
    [
        ("Total,,3,30.00", True, "matches the data rows in Clicks, Cost."),
        ("Total,,3,30.01", True, "matches"),
        ("Total,,3,45.50", False, "Cost is 45.50 there, but the rows add up to 30."),
        ("Total,,4,30.00", False, "Clicks is 4 there, but the rows add up to 3."),
    ],
)
def test_a_grand_total_is_compared_with_the_rows(load, total, matches, sentence):
    notes = load(lines(f"{HEAD}|{A}|{B}|{total}")).notes

    assert notes.total_matches is matches
    assert sentence in notes.total_check


def test_a_total_that_differs_is_still_no_data_in_a_file_without_dates(load):
    loaded = load(lines("Campaign,Cost|a,10|b,20|Total,50"))

    assert (loaded.numbers, loaded.notes.total_matches) == ([2, 3], False)


def test_totals_are_found_anywhere_in_a_long_file(load, small_chunks):
    half = "|".join([A] * 500)

    loaded = load(lines(f"{HEAD}|,,1000,10000.00|{half}|Subtotal,,500,5000.00|{HEAD}|{half}|Total,,1000,10000.00"))

    assert len(loaded.rows) == 1000
    assert loaded.left_out == [(2, "total"), (503, "total"), (504, "repeated header"), (1005, "total")]
    assert loaded.notes.total_matches


def test_dated_subtotals_are_found_in_every_part_of_a_long_file(load, small_chunks):
    day = "|".join(["2026-04-01,Brand,Ad,1.00"] * 150 + ["2026-04-01,Total,,150.00"])

    assert len(load(lines("|".join(["Date,Campaign,Ad,Cost", day, day, day]))).rows) == 450


def test_thousands_of_blank_rows_are_counted_and_not_each_listed(load):
    notes = load(f"{HEAD}\n" + f"{A}\n\n" * 1500).notes

    assert (len(notes.left_out), notes.left_out[-1].text) == (1001, "500 more lines from here on")
