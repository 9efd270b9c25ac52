"""Receipts share their long lists, so that runs/ grows in step with the data."""

import json
import shutil
from datetime import UTC, date, datetime, timedelta
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bundlekit.errors import RunError
from bundlekit.runs.history import receipt_needs
from bundlekit.runs.receipts.chunks import ChunkStore
from bundlekit.runs.receipts.models import Receipt, Step
from bundlekit.runs.receipts.recording import Recorder


@pytest.fixture
def write(project, csv):
    """Write the receipt of a table that has had a file a day, with copies of a real file's record."""
    stream = project.add("ads", mapping={"date": "Day", "cost": "Cost"})
    stream.collect(csv("Day,Cost", "2026-01-01,1.50"))
    seed = project.folder.parent / "seed"
    seed.mkdir()
    Receipt(notebook="process", started_at=datetime.now(UTC)).write(seed)
    Recorder(project.folder, seed)(project.context(), "ads", stream.process())
    model = Receipt.read(seed)

    def written(days):
        step = model.steps[0].model_dump(mode="json")
        files, outcome = step["inputs"]["datastreams"]["ads"]["files"], step["outcome"]
        dates = [str(date(2026, 1, 1) + timedelta(at)) for at in range(days)]
        files[:] = [files[0] | {"id": at, "name": f"{day}.csv", "hash": hashed(at)} for at, day in enumerate(dates)]
        outcome["totals"] = [outcome["totals"][0] | {"day": day} for day in dates]
        outcome["supplied"] = {at: [day] for at, day in enumerate(dates)}
        receipt = model.model_copy(update={"steps": [Step(**step)]})
        (folder := project.folder / "runs" / f"{days:05}").mkdir(parents=True)
        receipt.write(folder)
        return folder, receipt

    return written


def hashed(number):
    return sha256(str(number).encode()).hexdigest()


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_day_in_the_third_year_adds_only_the_ends_of_its_lists(write):
    runs = write(1_094)[0].parent
    before = size(runs)

    receipt = write(1_095)[1]

    assert size(runs) - before < len(receipt.model_dump_json()) / 30


def test_removing_a_run_leaves_the_others_whole_and_compact_frees_its_chunks(project, write):
    (kept, receipt), alone = write(1_100), size(project.folder / "runs")
    shutil.rmtree(write(1_300)[0])

    assert project.compact().freed_bytes > 0

    assert size(project.folder / "runs") == alone
    assert Receipt.read(kept) == receipt


def test_each_original_is_needed_by_the_newest_run_that_lists_it(project, write):
    write(1_500), write(1_400)[0].rename(project.folder / "runs" / "later")

    needed = receipt_needs(project.folder).originals

    assert [needed[hashed(at)] for at in range(1_500)] == ["later"] * 1_400 + ["01500"] * 100


def test_a_damaged_chunk_stops_compact_until_a_later_run_writes_it_again(project, write):
    folder, receipt = write(200)
    for chunk in (project.folder / "runs" / "chunks").iterdir():
        chunk.write_bytes(b"damaged")
    with pytest.raises(RunError, match="missing or damaged"):
        project.compact()

    folder = folder.rename(folder.with_name("earlier"))
    write(200)

    assert Receipt.read(folder) == receipt


def test_a_receipt_of_format_1_stays_whole_and_says_so(tmp_path, write):
    receipt = write(200)[1].model_copy(update={"format": 1})
    (folder := tmp_path / "old" / "run").mkdir(parents=True)
    receipt.write(folder)

    assert [path.name for path in folder.parent.iterdir()] == ["run"]
    assert Receipt.read(folder).format == 1


leaves = st.none() | st.integers() | st.text(max_size=5) | st.integers(0, 900).map(lambda count: list(range(count)))
keys = st.sampled_from(["a", "b", "$chunks"])
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


@settings(max_examples=25)
@given(values, st.integers(0, 40))
def test_any_plain_data_comes_back_as_it_was(tmp_path_factory, value, copies):
    store, data = ChunkStore(tmp_path_factory.mktemp("runs")), {str(at): [at, value] for at in range(copies)}

    assert store.unpacked(json.dumps(store.packed(data)).encode()) == data
