"""The same job on one machine, on a cluster of worker processes, and on S3 must give the same rows."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import polars as pl
import pytest
from typer.testing import CliRunner

import bundlekit as bk
from bundlekit.cli import app
from bundlekit.workers.local import watching

APRIL = ("2026-04-01", "2026-04-30")


@pytest.fixture(scope="module")
def s3():
    """A server on loopback, and an environment that points this process and its workers at it."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }
        for name, value in variables.items():
            patch.setenv(name, value)
        boto3.Session().client("s3").create_bucket(Bucket="store")
        yield lambda: f"s3://store/{uuid4().hex}"
    server.stop()


@pytest.fixture(scope="module")
def client(s3):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def exports(tmp_path, monkeypatch):
    monkeypatch.setattr("bundlekit.files.text.PACK_FILES", 2)
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 150)
    monkeypatch.setattr("bundlekit.merging.upserts.BUCKET_ROWS", 300)
    (folder := tmp_path / "exports").mkdir()
    for number in range(1, 7):
        lines = [f"2026-04-0{day},{one},{number}.{one}" for day in (number, number + 1) for one in range(number, 50)]
        (folder / f"{number}.csv").write_text("\n".join(["Day,Campaign,Cost", *lines, "2026-04-09,x,lots", ""]))
    return folder


def work(folder, exports, cluster=None, storage=None):
    bk.Project.create(folder).configure(storage=storage)
    project = bk.Project(folder, cluster=cluster)
    ads = project.add(
        "ads",
        mapping={"date": "Day", "campaign_id": "Campaign", "cost": "=Cost * 1"},
        write={"strategy": "upsert", "keys": ["date", "campaign_id"]},
        errors="skip",
    )
    ads.collect(exports)
    fetched = project.add("all", bundle={"datastreams": ["ads"]}, filters=["campaign_id <> '7'"]).fetch(*APRIL)
    ads.process()
    ads.delete("3.csv")
    return ads, fetched


def job(folder, exports, cluster=None, storage=None):
    return results(*work(folder, exports, cluster, storage))


def results(ads, fetched):
    counts = ads.files()[["name", "status", "used", "duplicates", "errors"]].to_numpy().tolist()
    return (
        fetched.to_polars().rows(),
        ads.scan(lineage=True).collect().rows(),
        ads.scan_errors().collect().rows(),
        counts,
    )


@pytest.fixture
def expected(tmp_path, exports):
    result = job(tmp_path / "alone", exports)
    assert all(result)
    return result


def test_a_cluster_gives_the_same_rows_and_the_driver_touches_none(tmp_path, exports, expected, client, monkeypatch):
    with monkeypatch.context() as patch:
        for step in ("files.batches.Batch.scan", "files.text.TextReader.read", "store.blobs.BlobStore.put"):
            patch.setattr(f"bundlekit.{step}", None)
        done = work(tmp_path / "project", exports, client)
    assert results(*done) == expected


@pytest.mark.parametrize("step", ["Collecting ads", "Fetching all", "Writing ads"])
def test_a_worker_that_is_killed_half_way_changes_no_result(tmp_path, exports, expected, client, step):
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:1]

    def kill(label, done, total):
        if label == step and 0 < done < total and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with watching(kill if step != "Collecting ads" else lambda label, done, total: kill(label, done + 1, total)):
        assert job(tmp_path / "project", exports, client) == expected
    assert not victims


def test_s3_gives_the_same_rows(tmp_path, exports, expected, s3):
    assert job(tmp_path / "project", exports, storage=s3()) == expected

    project = bk.Project(tmp_path / "project")
    assert project.compact(deleted_files=True).freed_bytes > 0
    assert project.check().ok
    assert sorted(path.name for path in (project.folder / "data").iterdir() if "lock" not in path.name) == [
        "catalog.sqlite"
    ]
    options = project.context().store.blobs.options
    assert pl.read_delta(project["ads"].table_location, storage_options=options).height == len(expected[1])


def test_an_upgrade_on_s3_survives_kills_and_its_receipts_replay(s3):
    tests = Path(__file__).parents[1]
    words = [tests / "faults" / "upgrade.py", tests / "store" / "format-1-undone", "--storage", s3()]
    run = subprocess.run([sys.executable, *words, "--every=40"], capture_output=True, text=True)
    assert "kills passed" in run.stdout, run.stderr


def test_a_cluster_writes_to_s3(tmp_path, exports, expected, s3, client):
    assert job(tmp_path / "project", exports, client, s3()) == expected


def test_files_that_the_workers_cannot_see_are_read_by_the_driver(tmp_path, exports, expected, client):
    client.run(
        lambda: setattr(os.path, "isfile", lambda path, real=os.path.isfile: "unseen" not in str(path) and real(path))
    )
    assert job(tmp_path / "project", exports.rename(tmp_path / "unseen"), client) == expected


def test_the_commands_take_a_schedulers_address(project, csv, client):
    project.add("raw")
    words = ["collect", "raw", str(csv("a,b", "x,1")), "--project", str(project.folder), "--cluster"]
    assert "collected 1 file" in CliRunner().invoke(app, [*words, client.scheduler.address]).output
    assert "Can't reach the scheduler" in CliRunner().invoke(app, [*words, "nonsense://"]).output


def test_two_projects_cannot_share_a_storage(project, csv, tmp_path):
    project.configure(storage=str(tmp_path / "shared"))
    project.add("raw").collect(csv("a,b", "x,1"))
    shutil.copytree(project.folder, tmp_path / "copy")
    with pytest.raises(bk.BundlekitError, match="belongs to the project in"):
        bk.Project(tmp_path / "copy").compact()

    (tmp_path / "shared" / "owner.txt").unlink()
    other = bk.Project.create(tmp_path / "other")
    other.configure(storage="../shared")
    with pytest.raises(bk.BundlekitError, match="doesn't know"):
        other.compact()
    assert bk.Project(tmp_path / "copy").check().ok


def test_a_new_storage_needs_the_files_of_the_old(project, csv, tmp_path):
    raw = project.add("raw")
    raw.collect(csv("a,b", "x,1"))
    raw.process()
    project.configure(storage=str(tmp_path / "new"))
    for call in (raw.process, raw.table):
        with pytest.raises(bk.BundlekitError):
            call()
    for folder in ("originals", "journal", "rows", "tables"):
        shutil.move(project.folder / "data" / folder, tmp_path / "new" / folder)
    assert project.check().ok
    assert len(raw.table()) == 1
