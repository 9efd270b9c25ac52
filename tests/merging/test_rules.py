import pytest

import bundlekit as bk

MARCH = ("2021-03-01", "2021-03-31")
HEADER = "Day,Account,Campaign,Cost"
PLAIN = {"date": "Day", "campaign_name": "Campaign", "cost": "Cost"}
UNDATED = {"campaign_name": "Campaign", "cost": "Cost"}


@pytest.fixture
def bundle(project):
    project.add("ads", mapping=PLAIN)
    return project.add("all", bundle={"datastreams": ["ads"]})


@pytest.fixture
def ads(project, bundle):
    return project["ads"]


def costs(ads, bundle):
    """The bundle and the table must agree."""
    ads.process()
    fetched = sorted(bundle.fetch(*MARCH).to_pandas()["cost"])
    assert sorted(ads.table()["cost"]) == fetched
    return fetched


def answer(ads, kind):
    (question,) = ads.questions()
    ads.answer(next(one for one in question.answers if one.kind == kind))


def test_other_campaign_names_prove_nothing(ads, bundle, csv):
    ads.collect([csv(HEADER, "2021-03-01,N,Brand,1"), csv(HEADER, "2021-03-01,S,Generic,2")])
    answer(ads, "both")
    assert costs(ads, bundle) == [1, 2]
    assert ads.extracts()["name"].tolist() == ["ads-20210301.csv", "ads-20210301_2.csv"]


@pytest.mark.parametrize("field", ["account_id", "campaign_id"])
def test_other_ids_are_proof_and_the_same_id_is_a_question(ads, bundle, csv, field):
    ads.configure(**{f"mapping.{field}": "Account"})
    ads.collect([csv(HEADER, "2021-03-01,7,Brand,1"), csv(HEADER, "2021-03-01,8,Brand,2")])
    assert costs(ads, bundle) == [1, 2]
    ads.collect(csv(HEADER, "2021-03-01,007,Renamed,4"))
    answer(ads, "newer")
    assert costs(ads, bundle) == [2, 4]


def test_without_a_mapping_the_columns_that_are_no_numbers_say_what_a_row_is_about(project, csv):
    raw = project.add("raw")
    raw.collect(csv("Date,Shop,Sales", "2021-03-01,north,1", "2021-03-01,south,2"))
    raw.collect(csv("date,Shop,Sales", "2021-03-01,north,3"))
    answer(raw, "merge")
    raw.process()
    assert sorted(raw.table()["Sales"]) == ["2", "3"]


def test_a_bundle_stops_only_for_an_overlap_that_it_matched(ads, bundle, csv):
    ads.collect(csv(HEADER, "2021-03-01,N,Brand,1", "2021-03-02,N,Brand,1"), created="2021-04-01")
    ads.collect(csv(HEADER, "2021-03-02,N,Brand,2"), created="2021-04-02")
    assert bundle.fetch("2021-03-01", "2021-03-01").rows == 1
    assert bundle.fetch("2021-04-01", "2021-04-01", match="created_date").rows == 2
    with pytest.raises(bk.Question):
        bundle.fetch(*MARCH)


def test_keep_counts_both(ads, bundle, csv):
    ads.configure(overlap="keep").collect([csv(HEADER, f"2021-03-01,N,Brand,{cost}") for cost in (1, 2)])
    assert costs(ads, bundle) == [1, 2]


def test_newest_replaces_a_day_per_account(ads, bundle, csv):
    ads.configure(overlap="newest", **{"mapping.account_name": "Account"})
    ads.collect(csv(HEADER, "2021-03-01,N,Brand,1", "2021-03-01,S,Brand,4"))
    ads.collect(csv(HEADER, "2021-03-01,N,Brand,8"))
    assert costs(ads, bundle) == [4, 8]
    assert ads.extracts()["status"].tolist() == ["imported", "imported"]

    ads.collect(csv(HEADER, "2021-03-01,S,Brand,16"))
    assert ads.extracts()["status"].tolist() == ["superseded", "imported", "collected"]
    assert costs(ads, bundle) == [8, 16]


@pytest.mark.parametrize("mapping", [UNDATED, UNDATED | {"account_name": "Account"}])
def test_a_file_without_a_date_key_is_replaced_whole_or_not_at_all(ads, bundle, csv, mapping):
    ads.configure(mapping=mapping, overlap="newest")
    ads.collect(csv("Account,Campaign,Cost", "N,Brand,1"), start="2021-03-01", end="2021-03-07")
    ads.collect(csv("Account,Campaign,Cost", "N,Brand,2"), start="2021-03-01", end="2021-03-14")
    answer(ads, "newer")
    assert costs(ads, bundle) == [2]

    ads.collect(csv("Account,Campaign,Cost", "N,Brand,4"), start="2021-03-10", end="2021-03-20")
    for attempt in (ads.process, lambda: bundle.fetch(*MARCH)):
        with pytest.raises(bk.Question, match="overlap in part"):
            attempt()


def test_files_without_a_date_key_clash_only_where_their_ranges_meet(ads, bundle, csv):
    ads.configure(mapping=UNDATED)
    ads.collect([csv("Campaign,Cost", "Brand,1", name=f"ads 2021-03-0{day}.csv") for day in (1, 2)])
    assert costs(ads, bundle) == [1, 1]

    ads.collect(csv("Campaign,Cost", "Brand,5"), start="2021-03-02", end="2021-03-09")
    with pytest.raises(bk.Question, match=r"2021-03-02\.csv"):
        bundle.fetch(*MARCH)


def test_one_equal_transaction_in_a_file_and_two_in_the_next_make_two(ads, bundle, csv):
    ads.configure(mapping={"transactionid": "Id", "timestamp": "At", "amount": "=CAST(N AS SIGNED)", "cost": "N"})
    for copies in (1, 2, 1):
        ads.collect(csv("Id,At,N,Note", *[f"T1,2021-03-01 10:00:00,5,{len(ads.files())}"] * copies))
    assert costs(ads, bundle) == [5, 5]
    assert ads.files()["duplicates"].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("overwrite", [16, 32]),
        ("overwrite_by_date_range", [1, 16, 32]),
        ("upsert", [2, 8, 16, 32]),
        ("upsert_by_date_range", [1, 2, 8, 16, 32]),
    ],
)
def test_a_bundle_takes_the_rows_that_the_strategy_keeps(ads, bundle, csv, strategy, expected):
    ads.configure(write={"strategy": strategy, "keys": ["campaign_name"]})
    ads.collect(csv(HEADER, "2021-03-01,N,a,1", "2021-03-02,N,b,2", "2021-03-03,N,c,4", "2021-03-03,N,d,8"))
    ads.collect(csv(HEADER, "2021-03-02,N,a,16", "2021-03-04,N,c,32"))
    assert costs(ads, bundle) == expected


def test_upserts_give_the_same_rows_in_many_small_batches_and_buckets(ads, bundle, csv, monkeypatch):
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 7)
    monkeypatch.setattr("bundlekit.merging.upserts.BUCKET_ROWS", 10)
    ads.configure(write={"strategy": "upsert", "keys": ["date", "campaign_name"]})
    for cost, campaigns in ((1, range(20)), (2, range(5, 30))):
        ads.collect(csv(HEADER, *(f"2021-03-0{day},N,c{number},{cost}" for number in campaigns for day in (1, 2))))
    assert costs(ads, bundle) == [1] * 10 + [2] * 50


PAYMENTS = {"transactionid": "Id", "timestamp": "At", "amount": "=CAST(N AS SIGNED)", "cost": "N"}


def payments(csv, *lines):
    return csv("Id,N,Status,At", *(f"{line},2021-03-01 10:00:00" for line in lines))


@pytest.mark.parametrize("rule", [{"filters": ["Campaign <> 'Opening'"]}, {"skip": {"campaign_name": ["Opening"]}}])
def test_a_row_that_is_left_out_does_not_widen_the_range_that_is_overwritten(ads, bundle, csv, rule):
    ads.configure(write={"strategy": "overwrite_by_date_range"}, **rule)
    ads.collect(csv(HEADER, "2021-03-01,N,a,1", "2021-03-02,N,a,2"))
    ads.collect(csv(HEADER, "2021-03-01,N,Opening,100", "2021-03-04,N,a,4"))
    assert costs(ads, bundle) == [1, 2, 4]


def test_a_file_whose_rows_are_all_filtered_overwrites_nothing(ads, csv):
    ads.configure(write={"strategy": "overwrite"}, filters=["Campaign = 'a'"])
    ads.collect([csv(HEADER, "2021-03-01,N,a,1"), csv(HEADER, "2021-03-02,N,b,2")])
    with pytest.raises(bk.BundlekitError, match="no rows that its filters let pass"):
        ads.process()
    assert ads.table()["cost"].tolist() == [1]


def test_the_newer_version_of_a_transaction_stands_even_if_a_filter_then_drops_it(ads, bundle, csv):
    ads.configure(mapping=PAYMENTS, filters=["Status <> 'Denied'"])
    ads.collect(payments(csv, "T1,1,Pending", "T2,2,Paid", "T3,4,Denied"))
    ads.collect(payments(csv, "T1,1,Denied", "T2,2,Paid"))
    assert costs(ads, bundle) == [2]
    assert sorted(bundle.fetch(*MARCH, apply_mapping=False).to_pandas()["Id"]) == ["T1", "T2", "T3"]


def test_newest_replaces_an_account_whose_new_rows_are_filtered_or_that_has_a_name_only(ads, bundle, csv):
    ads.configure(
        mapping=PLAIN | {"account_id": "Id", "account_name": "Account"}, overlap="newest", filters=["Cost > 0"]
    )
    ads.collect(csv(f"{HEADER},Id", "2021-03-01,N,a,1,", "2021-03-01,S,a,2,", "2021-03-01,W,a,4,7"))
    ads.collect(csv(f"{HEADER},Id", "2021-03-01,N,a,0,", "2021-03-01,West,a,8,7"))
    answer(ads, "newer")
    assert costs(ads, bundle) == [2, 8]


def test_a_bad_row_stops_a_fetch_even_if_all_its_neighbours_are_replaced(ads, bundle, csv):
    ads.configure(mapping=PAYMENTS)
    ads.collect(payments(csv, "T1,1,Paid", "T2,lots,Paid"))
    ads.collect(payments(csv, "T1,1,Paid", "T3,4,Paid"))
    with pytest.raises(bk.BundlekitError, match="lots"):
        bundle.fetch(*MARCH)


def test_a_row_is_used_while_one_of_its_transactions_stands(ads, csv):
    ads.configure(mapping=PAYMENTS, iterations=[{}, {"ledger_account": "fee", "when": "Status = 'Fee'"}])
    ads.collect(payments(csv, "T1,1,Fee"))
    ads.collect(payments(csv, "T1,1,Paid"))
    ads.process()
    assert ads.files()[["used", "duplicates", "transactions"]].to_numpy().tolist() == [[1, 0, 1], [1, 0, 1]]
