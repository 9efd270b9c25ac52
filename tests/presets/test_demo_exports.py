from datetime import date

import pytest

from bundlekit.demo.exports import write_exports

MARCH = {date(2026, 3, day) for day in range(1, 32)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_exports(tmp_path_factory.mktemp("exports"))


def test_every_run_writes_the_same_bytes(files, tmp_path):
    write_exports(tmp_path)

    for name, paths in write_exports(tmp_path).items():
        assert sorted((tmp_path / name).iterdir()) == paths
        assert [path.read_bytes() for path in paths] == [path.read_bytes() for path in files[name]]


def test_each_file_is_recognised(files, export):
    assert {name: {export(path).preset for path in paths} for name, paths in files.items()} == {
        "google": {"google_ads"},
        "meta": {"meta_ads"},
        "tiktok": {"tiktok_ads"},
        "paypal": {"paypal_activity"},
        "restated": {"google_ads"},
    }


@pytest.mark.parametrize(("name", "gap"), [("google", []), ("meta", []), ("tiktok", [17, 18])])
def test_ad_exports_cover_march_once_in_euros(files, export, name, gap):
    rows = [row for path in files[name] for row in export(path).values("date", "campaign_id", "currency")]

    assert len(set(rows)) == len(rows)
    assert {day for day, _, _ in rows} == {day for day in MARCH if day.day not in gap}
    assert {currency for _, _, currency in rows} == {"EUR"}


def test_the_restated_week_differs_a_little(files, export):
    def costs(path):
        return {(day, campaign): cost for day, campaign, cost in export(path).values("date", "campaign_id", "cost")}

    first, later = costs(files["google"][-1]), costs(files["restated"][0])

    assert later.keys() == {key for key in first if key[0].day >= 25}
    assert 0 < sum(first[key] - cost for key, cost in later.items()) < sum(later.values()) / 100


def test_paypal_exports_overlap_and_a_withdrawal_completes(files, export):
    fields = ("transactionid", "timestamp", "amount", "ledger_account", "description", "status")
    first, second = ({row[:-1]: row[-1] for row in export(path).values(*fields)} for path in files["paypal"])
    shared = first.keys() & second.keys()

    assert {key[3] for key in shared} == {"gross", "fee"}
    assert "Payment Refund" in {key[4] for key in shared}
    assert [(first[key], second[key]) for key in shared if first[key] != second[key]] == [("Pending", "Completed")]
