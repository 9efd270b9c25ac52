import pytest

from bundlekit.guidance.drafts import Draft, functions_for
from bundlekit.panels import MappingPanel


@pytest.fixture
def shop(project, csv):
    stream = project.add("shop")
    stream.collect(csv("Day,Status,Sum,Fee,Reach", "2026-03-01,Done,12.50,0.30,7", "2026-03-02,Open,3.00,0,9"))
    return stream


def test_a_mapping_with_a_filter_and_iterations_is_tested_before_it_is_saved(show, project, shop):
    screen = show(project, MappingPanel)
    screen.set("Field of Day", "date")
    screen.set("Field of Sum", "amount")
    screen.click("Whole units: 12.50", "Add a filter", "Add an iteration")
    screen.set("Filter 1", "Status = 'Done'")
    screen.set("Ledger account", "6100")
    screen.set("Set a field here…", "amount")
    screen.set("Formula for amount in iteration 1", "TO_MINOR_UNITS(Fee, 'EUR')")
    screen.click("Add an iteration", "Test mapping")

    assert screen.rows("the test") == [["2026-03-01", "30", "6100", "2"], ["2026-03-01", "1,250", "", "2"]]
    assert not shop.settings.mapping
    screen.click("Save mapping")
    assert shop.test_mapping().rows["amount"].tolist() == [30, 1250]


def test_a_new_field_can_be_mapped_without_losing_unsaved_work(show, project, shop):
    screen = show(project, MappingPanel)
    screen.set("Field of Day", "date")
    screen.set("Name of the field", "people")
    screen.set("Type", "integer")
    screen.click("Add the field")
    screen.set("Field of Reach", "people")
    screen.click("Save mapping")
    assert shop.settings.mapping == {"date": "Day", "people": "Reach"}


def test_a_formula_that_names_no_column_of_the_file_is_not_saved(show, project, shop):
    screen = show(project, MappingPanel)
    screen.set("Add a formula for…", "cost")
    screen.set("Formula for cost", "Summ * 2")
    assert "Closest: 'Sum'" in screen.text
    screen.click("Save mapping")
    assert "Nothing was saved" in screen.text
    assert not shop.settings.mapping


def test_a_question_in_a_test_is_answered_with_a_button(show, project, csv):
    project.add("ads", mapping={"date": "Day"}).collect(csv("Day,Note", "03/04/2026,a"))
    screen = show(project, MappingPanel)
    screen.click("Test mapping", "Day first: 03/04 is 3 April")
    assert screen.rows("the test") == [["2026-04-03", "2"]]


def test_under_a_preset_only_the_differences_are_saved(show, demo_project):
    screen = show(demo_project, MappingPanel, "google")
    screen.set("Field of Clicks", "")
    screen.set("Field of Campaign status", "status")
    screen.click("Save mapping")
    assert demo_project.settings.datastreams["google"].mapping == {"status": "Campaign status", "clicks": ""}
    assert "clicks" not in demo_project["google"].test_mapping().rows

    screen.click("all_ads")
    assert ["clicks", "Gap", "Link clicks", "Clicks (destination)"] in screen.rows("Fields by datastream")


def test_a_filter_of_a_preset_can_be_removed(show, demo_project):
    screen = show(demo_project, MappingPanel, "paypal")
    screen.click("Remove filter 1", "Save mapping")
    assert demo_project["paypal"].settings.filters == ()


def test_an_unsaved_mapping_cannot_overwrite_an_outside_edit(show, project, shop):
    screen = show(project, MappingPanel)
    screen.set("Field of Day", "date")
    shop.configure(mapping={"cost": "Fee"})
    screen.ask(kind="open")
    screen.ask(kind="event", event="click", key=screen.control("Save mapping")["key"])

    assert shop.settings.mapping == {"cost": "Fee"}
    screen.click("Load the new settings")
    assert (screen.attribute("Field of Fee", "value"), screen.attribute("Field of Day", "value")) == ("cost", "")


def test_no_preset_opens_with_faults_or_changes_on_the_demo(demo_project):
    for name in ("google", "meta", "tiktok", "paypal"):
        draft = Draft(demo_project[name], demo_project[name].details().shape)
        assert (draft.faults(), draft.changes()) == ({}, {})


def test_a_mapping_over_an_array_has_no_faults(project, csv):
    mapping = {"reference": "id", "quantity": "item.count", "cost": "=item.price * item.count"}
    orders = project.add("orders", mapping=mapping, iterations=[{"for_each": "lines"}])
    orders.collect(csv('[{"id": 1, "lines": [{"count": 2, "price": 1.5}]}]', name="orders.json"))
    assert orders.test_mapping().rows["cost"].tolist() == [3]
    assert Draft(orders, orders.details().shape).faults() == {}


@pytest.mark.parametrize(
    ("typed", "names"),
    [("1 + conc", ["CONCAT", "CONCAT_WS"]), ("IF(UPPER(a) = ')', ", ["IF"]), ("lower(a)", ["LOWER"]), ("'UPP", [])],
)
def test_function_help_follows_the_typing(typed, names):
    assert [function.name for function in functions_for(typed)] == names


def test_a_proposal_shows_its_open_questions_and_the_last_answer_maps_the_amount(show, project, csv):
    bank = project.add("bank")
    bank.collect(
        csv("Date,Amount,Sign,Status", "2026-03-01,20,P,Paid", "2026-03-02,100,U,Paid", "2026-03-03,7,U,Failed")
    )
    screen = show(project, MappingPanel)
    assert "No money is mapped until the questions are answered" in screen.text

    screen.click("Accept all and save", "P: money out; U: counts as written", "GBP (Pound Sterling)")

    assert bank.test_mapping().rows[["amount", "currency"]].to_numpy().tolist() == [[-2000, "GBP"], [10000, "GBP"]]
    assert "In which currency" not in screen.text


def test_accepting_a_proposed_amount_saves_its_filter(show, project, csv):
    bank = project.add("bank")
    bank.collect(csv("Date,Amount (EUR),Status", "2026-03-01,20,Paid", "2026-03-03,7,Failed"))

    show(project, MappingPanel).click("Accept all and save")

    assert bank.test_mapping().rows["amount"].tolist() == [2000]
