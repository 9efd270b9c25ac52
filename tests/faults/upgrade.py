"""Kills the upgrade of a project of release 0.1.0 at each of its steps, and checks the project after each kill.

    uv run python tests/faults/upgrade.py tests/store/format-1-weeks [--storage s3://bucket/prefix] [--thorough]

A step is a change to a file, a folder, an object in S3 or the catalog. Until the new catalog is in place, all that
0.1.0 stored must be as it was. The next call must then leave exactly what an upgrade without a kill leaves, in which
`check` finds nothing and the receipts replay. With `--thorough`, they are run after each kill too.
"""

import argparse
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
from pathlib import Path

import bundlekit as bk
from bundlekit.store.database import version_of
from bundlekit.store.s3 import S3BlobStore

CHANGES = {"os.rename", "os.remove", "os.rmdir", "pipe_file", "put_file", "rm", "rm_file", "COMMIT"}

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["bundlekit.project", "deltalake", "s3fs"])


def upgrade_until(folder, last, steps):
    """Open the project, count the steps, and die just before the one with the number `last`."""
    connect, call = sqlite3.connect, S3BlobStore._call

    def step(name, arguments=()):
        is_write = name == "open" and arguments[2:] and arguments[2] & os.O_WRONLY and str(folder) in str(arguments[0])
        if is_write or name in CHANGES:
            steps.value += 1
            if steps.value == last:
                os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments):
        (database := connect(*arguments)).set_trace_callback(lambda statement: step(statement.strip(" \n;")))
        return database

    sqlite3.connect = traced
    S3BlobStore._call = lambda *arguments, **options: step(arguments[1]) or call(*arguments, **options)
    sys.addaudithook(step)
    bk.Project(folder).context().store.catalog.names()


def upgrade(project, last=None):
    """Upgrade in another process, and return the number of steps that it began."""
    steps = processes.RawValue("i")
    (child := processes.Process(target=upgrade_until, args=(project.folder, last, steps))).start()
    child.join()
    assert child.exitcode == (-signal.SIGKILL if last else 0), f"step {last} ended with {child.exitcode}"
    return steps.value


def copied(stored, folder, storage):
    project = bk.Project(shutil.copytree(stored, folder))
    if storage:
        project.configure(storage=f"{storage}/{folder.name}")
        blobs, data = project.context().store.blobs, folder / "data"
        blobs.write("owner.txt", str(project.folder).encode())
        for area in [path for path in data.iterdir() if path.is_dir()]:
            for path in filter(Path.is_file, area.rglob("*")):
                blobs.write(path.relative_to(data).as_posix(), path.read_bytes())
            shutil.rmtree(area)
    return project


def files_of(project):
    """A write that is killed may leave a hidden draft, which nothing reads."""
    blobs = project.context().store.blobs
    keys = [key for area in ("originals", "copies", "errors", "journal", "rows/1") for key in blobs.keys(area)]
    return {key: blobs.read(key) for key in keys if "/." not in key}


def state_of(project):
    with (store := project.context().store).writing():
        catalog = store.catalog
        own = [(one, catalog.files(one.name), catalog.fetches(one.name)) for one in catalog.states()]
        return own, [catalog.parts(one.id) for one in catalog.states()], catalog.history(), files_of(project)


def check_whole(project):
    assert (checkup := project.check()).ok, checkup
    for run in project.runs()["run"]:
        project.replay(run).check()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--storage")
    parser.add_argument("--every", type=int, default=1, help="Leave out steps, to be done sooner.")
    parser.add_argument("--thorough", action="store_true")
    arguments, versions = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as root:
        unkilled = copied(arguments.project, Path(root, "unkilled"), arguments.storage)
        before, steps, after = files_of(unkilled), upgrade(unkilled), state_of(unkilled)
        check_whole(unkilled)
        for last in range(steps, 0, -arguments.every):
            project = copied(arguments.project, Path(root, str(last)), arguments.storage)
            upgrade(project, last)
            versions.append(version_of(project.context().store.catalog_path))
            assert versions[-1] == 2 or before.items() <= files_of(project).items(), f"step {last} lost a file"
            assert state_of(project) == after, f"a kill before step {last} changed the outcome"
            if arguments.thorough:
                check_whole(project)
            shutil.rmtree(project.folder)
    assert set(versions) == {1, 2}, "the kills did not fall on both sides of the new catalog"
    print(f"{len(versions)} kills passed, {versions.count(1)} of them before the new catalog was in place.")


if __name__ == "__main__":
    main()
