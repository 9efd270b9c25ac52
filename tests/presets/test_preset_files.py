import re
from pathlib import Path

import pytest

from bundlekit.errors import MappingError, SettingsError, UsageError
from bundlekit.mapping import Rules, check_rules
from bundlekit.presets import preset_names, save_preset, with_preset
from bundlekit.presets.files import BUILT_IN, load
from bundlekit.settings.models import DatastreamSettings, ProjectSettings

NAMES = sorted(path.stem for path in BUILT_IN.glob("*.yml"))
PAGE = Path(__file__).parents[2] / "docs" / "presets.md"


@pytest.fixture
def own(tmp_path):
    def write(name, text):
        (tmp_path / "presets").mkdir(exist_ok=True)
        (tmp_path / "presets" / f"{name}.yml").write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


def filled(folder, **settings):
    return with_preset(DatastreamSettings(**settings), folder)


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_preset_passes_the_checks_of_a_project_file(name, tmp_path):
    rules = Rules.of(name, filled(tmp_path, preset=name), ProjectSettings(datastreams={}))

    assert rules.mapped
    assert list(check_rules(rules)) == []


def test_the_docs_list_the_presets_for_exports_with_their_titles():
    table = PAGE.read_text(encoding="utf-8").partition("| Preset | For |")[2].partition("\n\n")[0]
    presets = {name: load(BUILT_IN / f"{name}.yml") for name in NAMES}

    assert dict(re.findall(r"\| `(\w+)` \| (.+?) \|", table)) == {
        name: preset.title for name, preset in presets.items() if preset.recognise
    }


def test_the_docs_give_the_ad_presets_columns(tmp_path):
    table = PAGE.read_text(encoding="utf-8").partition("| Field | ")[2].partition("\n\n")[0]
    names, _, *rows = ([cell.strip(" `") for cell in line.strip("| ").split("|")] for line in table.splitlines())

    assert len(rows) > 3
    for field, *columns in rows:
        assert columns == [filled(tmp_path, preset=name).mapping.get(field, "") for name in names]


def test_the_example_in_the_docs_works(export, own):
    own("marketplace", re.search(r"```yaml\n(# presets/.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1])
    file = export("Payout ref,Buchung,Sale (SEK)", "P1,2026-03-13 10:00,12.50")

    assert file.preset == "marketplace"
    assert file.values("transactionid", "amount", "currency") == [("P1", 1250, "SEK")]


def test_a_datastream_without_a_preset_stays_as_it_is(tmp_path):
    stream = DatastreamSettings(mapping={"cost": "Cost"})

    assert with_preset(stream, tmp_path) is stream


def test_the_datastreams_own_keys_win(own, tmp_path):
    own(
        "shop",
        "datasource: Shop\ntimezone: Asia/Tokyo\nread: {decimal: ',', separator: ;}\nfilters: [Cost > 0]\n"
        "mapping: {date: Day, cost: Cost, clicks: Clicks}",
    )

    stream = filled(
        tmp_path, preset="shop", timezone="UTC", read={"decimal": "."}, filters=[], mapping={"cost": "Net", "date": ""}
    )

    assert (stream.datasource, stream.timezone, stream.filters) == ("Shop", "UTC", ())
    assert (stream.read.decimal, stream.read.separator) == (".", ";")
    assert stream.mapping == {"cost": "Net", "clicks": "Clicks"}


def test_a_preset_says_what_identifies_its_transactions(own, tmp_path):
    own("shop", "identity: description")

    assert filled(tmp_path, preset="shop").identity == ("description",)
    assert filled(tmp_path, preset="shop", identity=[]).identity == ()


def test_an_unknown_preset_names_the_closest(tmp_path):
    with pytest.raises(SettingsError, match="Closest: 'google_ads'"):
        filled(tmp_path, preset="googel_ads")


def test_a_required_column_is_named_when_it_is_missing(export):
    with pytest.raises(MappingError, match="no column 'Cost'"):
        export("Day,Campaign,Clicks", "2026-03-13,Brand,3").map(preset="google_ads")


def test_only_names_in_backticks_are_renamed(export, own):
    own("shop", "required: {Note: ['No`tiz']}\nmapping: {description: \"=CONCAT('`Note`: ', `Note`)\"}")

    assert export("No`tiz,n", "hello,1").values("description", preset="shop") == [("`Note`: hello",)]


def test_an_iteration_for_an_absent_optional_column_is_left_out(export, own):
    own(
        "shop",
        "optional: {Tip: []}\nmapping: {cost: Cost}\n"
        "iterations: [{ledger_account: 0100}, {ledger_account: 0200, when: '`Tip` > 0'}]",
    )

    assert export("Cost,Tip", "5,1").values("ledger_account", preset="shop") == [("0100",), ("0200",)]
    assert export("Cost,Other", "5,1").values("ledger_account", preset="shop") == [("0100",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title: Shop\nmaping: {}", "unknown key 'maping'. Closest: 'mapping'"),
        ("title: Shop\nmapping: [a: b: c", "line 2"),
        ("mapping: {cost: A, cost: B}", "duplicate key"),
        ("timezone: Mars", "timezone: 'Mars' is not a time zone"),
        ("mapping: {cost: []}", "mapping.cost"),
        ("- a list", "a set of keys"),
        ("title: Gebühr".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_fault_in_an_own_preset_names_its_file(own, tmp_path, text, message):
    own("shop", text)

    with pytest.raises(SettingsError, match=re.escape(message)) as raised:
        filled(tmp_path, preset="shop")

    assert str(raised.value).startswith("presets/shop.yml")
    assert filled(tmp_path, preset="google_ads").datasource == "Google Ads"


def test_an_edited_preset_is_read_again(own, tmp_path):
    own("shop", "title: One")
    before = preset_names(tmp_path)["shop"]
    own("shop", "title: Two")

    assert (before, preset_names(tmp_path)["shop"]) == ("One", "Two")


def test_a_saved_preset_is_recognised_and_maps_alike(export, tmp_path):
    file = export("Day,Campaign,Impr.,Cost,Label", "2026-03-13,Brand,10,2.50,x", "2026-03-14,Brand,0,0,y")
    settings = {"preset": "google_ads", "mapping": {"reference": "Label"}, "filters": ["Cost > 0"]}
    stream = DatastreamSettings(**settings, connector={"type": "sql", "url": "postgresql://me:hunter2@db/shop"})

    path = save_preset("our ads", stream, file.shape, tmp_path)

    assert file.preset == "our ads"
    assert file.map().rows.equals(file.map(**settings).rows)
    assert "hunter2" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "message"), [("../up", "can't be"), ("meta_ads", "built-in"), ("shop", "exists")])
def test_saving_replaces_nothing(own, tmp_path, name, message):
    own("shop", "title: Mine")

    with pytest.raises(UsageError, match=message):
        save_preset(name, DatastreamSettings(mapping={"cost": "Cost"}), None, tmp_path)

    assert [path.read_text() for path in tmp_path.rglob("*.yml")] == ["title: Mine"]


def test_a_preset_extends_another(export, own):
    own("ours", "extends: google_ads\nrequired: {Cost: [Koszt]}\nmapping: {reference: Label}")

    rows = export("Day,Koszt,Label", "2026-03-13,2.50,x").values("cost", "reference", preset="ours")

    assert rows == [(2.5, "x")]


def test_presets_cant_extend_each_other_in_a_circle(own, tmp_path):
    own("one", "extends: two")
    own("two", "extends: one")

    with pytest.raises(SettingsError, match="'one' extends itself"):
        filled(tmp_path, preset="one")


def test_of_a_list_of_columns_the_first_that_the_file_has_is_used(export):
    mapping = {"cost": ["Spend", "=Micros / 1000000", "Cost"]}

    assert export("Cost,Spend", "1,2").values("cost", mapping=mapping) == [(2,)]
    assert export("Cost,Micros", "1,3000000").values("cost", mapping=mapping) == [(3,)]
    assert export("Cost,Other", "1,2").values("cost", mapping={}, iterations=[{"mapping": mapping}]) == [(1,)]
    with pytest.raises(MappingError, match="no column 'Spend'"):
        export("Price,Other", "1,2").map(mapping=mapping)


@pytest.mark.parametrize(
    ("source", "message"),
    [([], "a list of these"), ([["A"]], "a list of these"), (["=TO_MINOR_UNITS(A, 'EUR')", "B"], "is in cents")],
)
def test_each_entry_of_a_list_is_checked(project, source, message):
    with pytest.raises(SettingsError, match=message):
        project.add("shop", mapping={"amount": source})
