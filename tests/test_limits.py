"""Each stated limit, from below and from far above, in a process whose memory and CPU time are capped."""

import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile
from functools import wraps
from pathlib import Path

import pytest

import bundlekit as bk

MB = 2**20
DAY = "2025-01-01"
CAPS = {resource.RLIMIT_DATA: 3000 * MB, resource.RLIMIT_CPU: 60, resource.RLIMIT_CORE: 0}


def capped(check):
    """Run a test in a process of its own, in an empty folder. A missing limit then fails it, and not the machine."""

    @wraps(check)
    def test(tmp_path):
        # Each thread's stack counts as memory.
        threads = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "2")
        command = [sys.executable, "-P", __file__, check.__name__]
        run = subprocess.run(command, cwd=tmp_path, env=os.environ | threads, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr[-3000:]

    return test


def project(folder, **bundle):
    feeds = {"feed": {}, "all": {"bundle": {"datastreams": ["feed"], "apply_mapping": False, **bundle}}}
    (folder / "bundlekit.yml").write_text(json.dumps({"datastreams": feeds}))
    return bk.Project(folder)


def table_of(folder, name, content):
    """Take a file through collect, fetch, export and process, in a new project."""
    (home := folder / f"project-{name}").mkdir()
    (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    feeds = project(home)
    feeds["feed"].collect(home / name, start=DAY, end=DAY)
    feeds["all"].fetch(DAY, DAY).export(home / "out.csv")
    feeds["feed"].process()
    return feeds["feed"].table()


def refused(message):
    return pytest.raises(bk.BundlekitError, match=message)


@capped
def test_columns(tmp_path):
    def wide(count):
        return ",".join(f"k{at}" for at in range(count)) + "\n" + ",".join("1" * count) + "\n"

    assert table_of(tmp_path, "under.csv", wide(10_000)).shape == (1, 10_000)
    with refused("more than 10,000 columns"):
        table_of(tmp_path, "over.csv", wide(300_000))


@capped
def test_cells(tmp_path):
    assert len(table_of(tmp_path, "under.csv", f"Date,Note\n{DAY},{'x' * 16 * MB}\n")["Note"][0]) == 16 * MB
    with refused("more than 16 MB"):
        table_of(tmp_path, "over.csv", f"Date,Note\n{DAY},{'x' * 40 * MB}\n")
    with refused("more than 16 MB"):
        table_of(tmp_path, "over.json", json.dumps([{"note": "x" * 40 * MB}]))


@capped
def test_nesting_in_files(tmp_path):
    documents = {
        "json": lambda depth: "[" + '{"a":' * depth + "1" + "}" * depth + "]",
        "xml": lambda depth: "<r>" + ("<a>" * depth + "1" + "</a>" * depth) * 2 + "</r>",
    }
    for kind, nested in documents.items():
        assert table_of(tmp_path, f"under.{kind}", nested(98)).iloc[0, 0] == "1"
        with refused("more than 100 levels"):
            table_of(tmp_path, f"over.{kind}", nested(200_000))


@capped
def test_formulas(tmp_path):
    assert bk.evaluate("ABS(" * 99 + "-1" + ")" * 99) == 1
    assert bk.evaluate("a" + "+1" * 9_999, {"a": "1"}) == 10_000
    with refused("at most 100 levels"):
        bk.evaluate("ABS(" * 3000 + "-1" + ")" * 3000)
    with refused("at most 20,000 characters"):
        bk.evaluate("1+" * MB + "1")
    with refused("larger than 16 MB"):
        bk.evaluate("REPLACE(" * 12 + "'a'" + ", 'a', 'aaaaaaaaaa')" * 12)


@capped
def test_patterns(tmp_path):
    assert bk.evaluate("a REGEXP '^(a+)+$'", {"a": "a" * MB + "b"}) is False
    assert bk.evaluate(f"a LIKE '{'%a' * 500}b'", {"a": "a" * 100_000}) is False
    with refused("too large"):
        bk.evaluate("'a' REGEXP '((a{1000}){1000}){1000}'")
    with refused("at most 50,000 bytes"):
        bk.evaluate("REGEXP_REPLACE(a, '.*[^A-Z]|[A-Z]', 'x')", {"a": "A" * MB})
    feeds = project(tmp_path, pattern="^(.|.?)+(.*)*(.*)*x%Y%m%d$")
    (tmp_path / "a.csv").write_text(f"Date,Cost\n{DAY},1\n")
    feeds["feed"].collect(tmp_path / "a.csv")
    with refused("no extract matches"):
        feeds["all"].fetch("1950-01-01", "2049-01-01")


@capped
def test_bombs(tmp_path):
    with refused("more than 2 GB"):
        table_of(tmp_path, "a.json.gz", gzip.compress(b"[") + gzip.compress(b'{"a":1},' * 2 * MB) * 256)
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
        with book.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet:
            sheet.writelines([b" " * 16 * MB] * 130)
    with refused("more than 2 GB"):
        table_of(tmp_path, "a.xlsx", (tmp_path / "bomb").read_bytes())


@capped
def test_file_size_and_years(tmp_path):
    feeds, file = project(tmp_path), tmp_path / "a.csv"
    file.write_text(f"Date,Cost\n{DAY},1\n")
    feeds["feed"].collect(file)
    assert len(feeds["all"].fetch("1950-01-01", "2049-12-01").to_polars()) == 1
    with refused("100 years"):
        feeds["all"].fetch("0001-01-01", "9999-12-31")

    os.truncate(file, 200 * 2**30)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100 * MB, 100 * MB))
    with refused("100 GB"):
        feeds["feed"].collect(file)
    file.unlink()


if __name__ == "__main__":
    for kind, most in CAPS.items():
        resource.setrlimit(kind, (most, most))
    globals()[sys.argv[1]].__wrapped__(Path.cwd())
