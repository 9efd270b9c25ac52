"""A file's rows against its own totals and balances, through collect, process and fetch."""

from datetime import date

import pytest

import bundlekit as bk
from bundlekit.files import batches
from bundlekit.proofs import running

COSTS = {"date": "Day", "campaign_name": "Campaign", "cost": "Cost"}
MONEY = {"date": "Date", "amount": "=TO_MINOR_UNITS(Amount, 'EUR')", "currency": "='EUR'"}
MARCH = "2026-03-01", "2026-03-31"


@pytest.fixture
def ads(project):
    stream = project.add("ads", mapping=COSTS)
    project.add("all", bundle={"datastreams": ["ads"], "apply_mapping": True})
    return stream


@pytest.fixture
def bank(project):
    stream = project.add("bank", mapping=MONEY)
    project.add("all", bundle={"datastreams": ["bank"], "apply_mapping": True})
    return stream


@pytest.fixture
def statement(csv):
    def write(opening, closing, *rows, name=None):
        title = f"Opening balance,{opening}", f"Closing balance,{closing}"
        return csv(*title, "Date,Text,Amount", *rows, name=name)

    return write


def asked(stream):
    """Return the question on which process, a fetch and the list of questions agree."""
    with pytest.raises(bk.Question) as processing:
        stream.process()
    with pytest.raises(bk.Question) as fetching:
        stream.project["all"].fetch(*MARCH)
    [listed] = stream.questions()
    assert processing.value.answers == fetching.value.answers == listed.answers
    assert listed.datastream == stream.name
    return listed


def answer(stream, kind):
    stream.answer(next(one for one in asked(stream).answers if one.kind == kind))


def total(stream, field):
    stream.process()
    fetched = stream.project["all"].fetch(*MARCH).to_polars()[field].sum()
    assert stream.scan().collect()[field].sum() == fetched
    return fetched


def proofs(stream):
    return stream.files()["proof"].fillna("").tolist()


def test_a_total_that_differs_asks_with_both_figures_for_that_file_alone(ads, csv):
    ads.collect(csv("Day,Campaign,Cost", "2026-03-01,a,15", "2026-03-01,b,5", "Total,,900"))

    question = asked(ads)

    assert "states 900 for Cost, but the rows add up to 20" in str(question)
    assert proofs(ads) == ["differs from the stated total"]
    answer(ads, "accept")
    assert total(ads, "cost") == 20
    assert proofs(ads) == ["differs from the stated total (accepted)"]
    ads.collect(csv("Day,Campaign,Cost", "2026-03-02,a,15", "2026-03-02,b,5", "Total,,900", name="next.csv"))
    assert asked(ads).file == "next.csv"


def test_files_say_what_proved_each(ads, csv):
    agreeing = csv("Day,Campaign,Cost", "2026-03-01,a,15", "2026-03-01,b,5", "Total,,20")
    unmapped = csv("Day,Campaign,Cost,Clicks", "2026-03-02,a,1,1", "2026-03-02,b,2,1", "Total,,3,70")
    ads.collect([agreeing, unmapped, csv("Day,Campaign,Cost", "2026-03-03,a,1")])

    assert total(ads, "cost") == 24
    assert proofs(ads) == ["agrees with the stated total", "agrees with the stated total", ""]


@pytest.mark.parametrize(("label", "asks"), [("Total: Account", False), ("Total", True)])
def test_a_preset_knows_which_total_covers_other_rows(project, csv, label, asks):
    google = project.add("google", preset="google_ads")
    header = "Day,Campaign,Currency code,Cost,Impr.,Clicks"
    google.collect(csv(header, "2026-03-01,a,EUR,15,10,1", "2026-03-01,b,EUR,5,10,1", f"{label},,EUR,900,70,9"))

    assert len(google.questions()) == asks


def test_balances_that_the_rows_do_not_lead_to_ask(bank, statement):
    bank.collect(statement("600.00", "999.00", "2026-03-01,a,50.00"))

    assert "600 and rows of 50 come to 650, but it closes at 999" in str(asked(bank))
    answer(bank, "accept")
    assert total(bank, "amount") == 5000

    bank.take_back()
    with pytest.raises(bk.Question, match="closes at 999"):
        bank.table()


def test_another_mapping_asks_again(bank, statement):
    bank.collect(statement("600.00", "999.00", "2026-03-01,a,50.00"))
    answer(bank, "accept")

    bank.configure(**{"mapping.amount": "=TO_MINOR_UNITS(Amount * 2, 'EUR')"})

    assert "rows of 100 come to 700" in str(asked(bank))


def test_a_difference_stops_only_the_fetches_that_take_its_file(bank, statement):
    bank.collect(statement("600.00", "650.00", "2026-03-01,a,50.00"))
    bank.collect(statement("650.00", "999.00", "2026-04-01,a,50.00"))

    assert bank.project["all"].fetch(*MARCH).rows == 1
    assert proofs(bank) == ["agrees with the closing balance", "differs from the closing balance"]


def test_a_row_that_fails_is_told_before_the_difference_that_it_causes(bank, statement):
    bank.collect(statement("600.00", "660.00", "2026-03-01,a,50.00", "2026-03-02,b,ten", "2026-03-03,c,0.50"))

    with pytest.raises(bk.BundlekitError, match="'ten': Not a number"):
        bank.process()


@pytest.mark.parametrize("held", [3, 100])
@pytest.mark.parametrize("order", [1, -1])
def test_a_running_balance_shows_a_lost_row(bank, csv, monkeypatch, order, held):
    monkeypatch.setattr(running, "_HELD_ROWS", held)
    monkeypatch.setattr(batches, "BATCH_ROWS", 4)
    rows = [f"2026-03-{day:02},t,{day}.00,{100 + day * (day + 1) // 2}.00" for day in range(1, 11)]
    bank.collect(csv("Date,Text,Amount,Balance", *rows[::order], name="whole.csv"))
    assert proofs(bank) == ["agrees with the running balance"]
    bank.delete("whole.csv")

    bank.collect(csv("Date,Text,Amount,Balance", *[*rows[:4], *rows[5:]][::order]))

    assert "6 leads to a balance of 121, but the balance before is 110, not 115" in str(asked(bank))


def test_each_of_several_files_has_its_own_nets(project, csv):
    mapping = {**MONEY, "amount": "=TO_MINOR_UNITS(Gross - Fee, 'EUR')"}
    shop, header = project.add("shop", mapping=mapping), "Date,Gross,Fee,Net"

    shop.collect([csv(header, "2026-03-01,10,1,9"), csv(header, "2026-03-02,10,1,9", "2026-03-02,20,1,17")])

    assert proofs(shop) == ["agrees with the net amounts", "differs from the net amounts"]
    assert "the net in row 3 is 17, but its amounts add up to 19" in str(shop.questions()[0])


def test_a_statement_that_is_read_from_its_copy_keeps_its_proof(project, csv):
    lines = ":20:1", ":25:NL1", ":28C:1", ":60F:C260301EUR600,00", ":61:260302C50,00NTRFa", ":62F:C260302EUR999,00"
    bank = project.add("bank")
    bank.collect(csv(*lines, name="march.sta"))

    bank.configure(preset="mt940")

    assert "closes at 999" in str(bank.questions()[0])


def test_a_statement_missing_between_two_is_a_gap(bank, statement):
    bank.collect(statement("600.00", "650.00", "2026-03-01,a,20.00", "2026-03-10,a,30.00", name="first.csv"))
    bank.collect(statement("720.00", "730.00", "2026-03-11,a,4.00", "2026-03-31,a,6.00", name="third.csv"))
    fetch = bank.project["all"].fetch

    assert fetch(*MARCH).missing_days == {"bank": [date(2026, 3, 10), date(2026, 3, 11)]}
    gap = "first.csv closes at 650 on 2026-03-10, but third.csv opens at 720"
    assert gap in bank.files()["note"][1]
    assert gap in repr(fetch(*MARCH))

    bank.delete("third.csv")
    bank.collect(statement("650.00", "660.00", "2026-03-11,a,4.00", "2026-03-31,a,6.00"))
    assert fetch(*MARCH).missing_days == {"bank": []}


@pytest.mark.parametrize(("opening", "state"), [(650, "empty_days"), (720, "missing_days")])
def test_balances_tell_whether_the_days_between_two_statements_lack_rows(bank, statement, opening, state):
    bank.collect(statement("600.00", "650.00", "2026-03-01,a,50.00"))
    bank.collect(statement(f"{opening}.00", f"{opening + 5}.00", "2026-03-04,a,5.00"))

    result = bank.project["all"].fetch("2026-03-01", "2026-03-04")

    assert getattr(result, state) == {"bank": [date(2026, 3, 2), date(2026, 3, 3)]}


def test_dated_balances_cover_the_days_without_rows(project, csv):
    lines = ":20:1", ":25:NL1", ":28C:1", ":60F:C260228EUR600,00", ":61:260310C50,00NTRFa", ":62F:C260330EUR650,00"
    project.add("bank", preset="mt940").collect(csv(*lines, name="march.sta"))

    result = project.add("all", bundle={"datastreams": ["bank"]}).fetch("2026-02-28", "2026-03-31")

    assert result.missing_days == {"bank": [date(2026, 2, 28), date(2026, 3, 31)]}


def test_statements_of_two_accounts_are_chained_apart(bank, statement):
    bank.collect(statement("600.00", "650.00", "2026-03-01,a,50.00"), account="giro")
    bank.collect(statement("10.00", "15.00", "2026-03-02,a,5.00"), account="savings")

    assert bank.files()["note"].isna().all()


SUBTOTALS = (
    "Day,Campaign,Cost|2026-03-01,a,10|2026-03-01,b,20|2026-03-01,,30|2026-03-02,a,1|2026-03-02,b,2|2026-03-02,,3"
)


@pytest.mark.parametrize(("kind", "cost", "filtered"), [("total", 33, 2), ("data", 66, 0)])
def test_a_dated_subtotal_without_a_label_asks(ads, csv, kind, cost, filtered):
    ads.collect(csv(*SUBTOTALS.split("|")))

    assert "66 as data, else to 33" in str(asked(ads))
    answer(ads, kind)

    assert total(ads, "cost") == ads.test_mapping().frames["rows"]["cost"].sum() == cost
    assert ads.files()[["rows", "filtered", "replaced"]].values.tolist() == [[6, filtered, 0]]
    assert ads.project.check().problems == []


def test_a_grand_total_proves_the_subtotals(ads, csv):
    ads.collect(csv(*SUBTOTALS.split("|"), "Total,,33"))

    assert total(ads, "cost") == 33


def test_a_changed_answer_changes_the_table_and_holds_for_no_other_file(ads, csv):
    ads.collect(csv(*SUBTOTALS.split("|")))
    is_total, is_data = asked(ads).answers
    ads.answer(is_total).process()
    ads.collect(csv(*SUBTOTALS.replace("03-0", "03-1").split("|"), name="next.csv"))

    assert asked(ads).file == "next.csv"
    assert ads.answer(is_data).table()["cost"].sum() == 66


def test_rows_that_a_filter_drops_anyway_are_not_asked_about(ads, csv):
    ads.configure(filters=["Campaign IS NOT NULL"]).collect(csv(*SUBTOTALS.split("|")))

    assert total(ads, "cost") == 33


@pytest.mark.parametrize(("kind", "rows"), [("total", 2), ("data", 3)])
def test_a_last_row_named_with_dashes_asks_even_without_a_mapping(project, csv, kind, rows):
    ads = project.add("ads")
    project.add("all", bundle={"datastreams": ["ads"], "apply_mapping": False})
    ads.collect(csv("Campaign,Cost", "Brand,10", "Video,20", "--,30"), start=MARCH[0], end=MARCH[0])

    answer(ads, kind)
    ads.process()

    assert len(ads.table()) == project["all"].fetch(*MARCH).rows == rows


def test_a_total_in_the_second_column_of_a_report_by_device_is_no_data(ads, csv):
    rows = "Mobile,Brand,10", "Tablets,Brand,5", "Tablets,Total: Search keywords on display network,5"
    ads.configure(**{"mapping.date": None}).collect(csv("Device,Campaign,Cost", *rows, "Mobile,Total: Account,10"))

    ads.process()

    assert ads.table()["cost"].tolist() == [10, 5]


def test_an_encoding_in_doubt_asks_and_the_answer_leaves_utf8_files_alone(ads, csv, tmp_path):
    (path := tmp_path / "old.csv").write_bytes("Day,Campaign,Cost\n2026-03-01,Poznań,1\n".encode("cp1250"))
    ads.collect([path, csv("Day,Campaign,Cost", "2026-03-02,Łódź,1")])

    ads.project["all"].answer(next(one for one in asked(ads).answers if one.label.startswith("Poznań")))
    ads.process()

    assert ads.table()["campaign_name"].tolist() == ["Poznań", "Łódź"]


def test_lodz_in_windows_1250_is_right_or_asks(ads, tmp_path):
    (path := tmp_path / "old.csv").write_bytes("Day,Campaign,Cost\n2026-03-01,Łódź,1\n".encode("cp1250"))
    ads.collect(path)

    for question in ads.questions():
        ads.answer(next(one for one in question.answers if one.label.startswith("Łódź")))
    ads.process()

    assert ads.table()["campaign_name"].tolist() == ["Łódź"]


def test_titles_of_any_widths_are_passed_over(ads, csv):
    titles = "Report", "Acme", "From,2026-03-01", "To,2026-03-31", "Daily"
    ads.collect(csv(*titles, "Day,Campaign,Cost,Clicks", "2026-03-01,a,7,1"))

    assert total(ads, "cost") == 7


@pytest.mark.parametrize(("kind", "cents"), [("total", 2000), ("data", 12000)])
def test_a_dated_opening_balance_alone_may_be_a_booking_or_none(bank, csv, kind, cents):
    bank.collect(csv("Date,Text,Amount", "2026-03-01,Opening balance,100.00", "2026-03-02,a,20.00"))

    assert "Row 2 may be a balance, or data" in str(asked(bank))
    answer(bank, kind)

    assert total(bank, "amount") == cents


@pytest.mark.parametrize(
    "text",
    [
        "Ending balance as of 03/31/2026,25.00||Date,Text,Amount,Running Bal."
        "|2026-03-01,Beginning balance as of 03/01/2026,,5.00|2026-03-02,a,20.00,25.00",
        "Statement,Period: March,Account: NL01|Opening balance,5.00|Closing balance,25.00||Date,Text,Type,Amount"
        "|2026-03-02,a,b,20.00",
        "#Opening balance,5.00|Date,Text,Amount,Balance|2026-03-02,a,20.00,25.00|,,#Closing balance,25.00",
    ],
)
def test_balances_among_the_rows_are_no_transactions(bank, csv, text):
    bank.collect(csv(*text.split("|")))

    assert total(bank, "amount") == 2000
    assert proofs(bank)[0].startswith("agrees with the closing balance")


RUNNING = {
    "only a day's last row has one": "01,10,|01,5,115|02,-20,|02,1,96|03,4,100",
    "all rows have that of their day": "01,10,115|01,5,115|02,-20,96|02,1,96|03,4,100",
    "rows in no order": "02,-20,95|01,10,110|03,4,100|01,5,115|02,1,96",
    "a debt": "01,-10,110|01,-5,115|02,20,95|02,-1,96|03,-4,100",
    "a filtered row": "01,10,110|01,777,887|02,-20,867|02,1,868",
}


@pytest.mark.parametrize("text", RUNNING.values(), ids=RUNNING)
def test_forms_of_a_running_balance(bank, csv, text):
    bank.configure(filters=["Amount <> 777"])

    bank.collect(csv("Date,Amount,Balance", *(f"2026-03-{row}" for row in text.split("|"))))

    assert proofs(bank) == ["agrees with the running balance"]


def test_running_balances_chain_files_too(bank, csv):
    texts = "02,5,115|01,10,110", "05,-15,100|06,1,101", "20,9,150|21,1,151"
    bank.collect([csv("Date,Amount,Balance", *(f"2026-03-{row}" for row in text.split("|"))) for text in texts])

    assert bank.files()["note"].isna().tolist() == [True, True, False]
    assert "closes at 101 on 2026-03-06, but export3.csv opens at 141" in bank.files()["note"][2]


def test_a_file_that_the_first_release_used_keeps_its_rows_and_asks_nothing(ads, csv):
    ads.collect(csv(*SUBTOTALS.split("|"), "Total,,900"))
    catalog = ads.project.context().store.catalog
    upgraded = catalog.files("ads")[0].model_copy(update={"legacy": "default", "reading": None, "typed": None})
    catalog.save(catalog.state("ads").id, [upgraded])

    assert total(ads, "cost") == 66
    assert proofs(ads) == ["differs from the stated total"]
