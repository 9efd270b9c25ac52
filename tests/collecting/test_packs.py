from bundlekit.files.text import PACK_BYTES, PACK_FILES, in_packs


def pack_sizes(sizes):
    packs = list(in_packs(range(len(sizes)), sizes))
    assert [file for pack in packs for file in pack] == list(range(len(sizes)))
    return [len(pack) for pack in packs]


def test_the_last_packs_are_smaller():
    assert pack_sizes([PACK_BYTES // 8] * 32) == [8, 8, 8, 4, 2, 2]


def test_a_file_larger_than_a_pack_is_one_by_itself():
    assert pack_sizes([1, 3 * PACK_BYTES, 1, 1]) == [1, 1, 2]


def test_tiny_files_are_packed_by_their_number():
    assert pack_sizes([100] * (PACK_FILES + 1)) == [PACK_FILES, 1]


def test_a_file_that_is_too_large_to_hold_keeps_its_rows_in_order(project, csv, monkeypatch):
    monkeypatch.setattr("bundlekit.collecting.intake.IN_MEMORY_BYTES", 100)
    monkeypatch.setattr("bundlekit.reading.source.CHUNK_BYTES", 1000)
    monkeypatch.setattr("bundlekit.files.text._HELD_BYTES", 3000)
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 100)
    ads = project.add("ads", mapping={"date": "Day", "clicks": "Clicks"})

    ads.collect(csv("Day,Clicks", *(f"2021-03-01,{number}" for number in range(1000))))

    rows = project.add("all", bundle={"datastreams": ["ads"]}).fetch("2021-03-01", "2021-03-01").to_polars()
    assert rows["clicks"].to_list() == list(range(1000))
    assert not list((project.folder / "data").glob("scratch/*"))
