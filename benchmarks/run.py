"""Time bundlekit beside its peers, and check that they give the same totals.

    uv run --group benchmarks python benchmarks/run.py [job small upsert history scale] [--runs 3] [--data DIR]

Each figure is the median of the runs, which take turns. Imports are not timed. `scale` needs 40 GB of disk.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path

from data import FIRST_DAY, write_days, write_job, write_one_file

Figures = dict[str, float]
Entry = tuple[str, Path, Path | None]
"""A contender, its exports, and the folder that each of its runs starts from a copy of."""


def run_once(contender: str, exports: Path, work: Path, days: int) -> dict:
    work.mkdir(exist_ok=True)
    command = [sys.executable, str(Path(__file__).with_name("contenders.py")), contender, str(exports), str(work)]
    environment = os.environ | {"LAST_DAY": str(FIRST_DAY + timedelta(days - 1))}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def race(root: Path, runs: int, entries: Mapping[str, Entry], days: int = 90, same: bool = True) -> dict[str, Figures]:
    results: dict[str, list[dict]] = {name: [] for name in entries}
    for _ in range(runs):
        for name, (contender, exports, start) in entries.items():
            shutil.rmtree(work := root / "work", ignore_errors=True)
            if start:
                shutil.copytree(start, work)
            os.sync()
            results[name].append(run_once(contender, exports, work, days))
    shutil.rmtree(root / "work")
    totals = {name: [tuple(run.pop("totals")) for run in runs] for name, runs in results.items()}
    if same and len({one for runs in totals.values() for one in runs}) != 1:
        raise SystemExit(f"The totals differ (rows, clicks, cents): {totals}")
    medians = {
        name: {key: statistics.median(run[key] for run in runs) for key in runs[0]} for name, runs in results.items()
    }
    for name, figures in medians.items():
        steps = "".join(f", {key} {figures[key]:.2f} s" for key in ("collect", "fetch") if key in figures)
        print(f"  {name:<24}{figures['total']:7.2f} s {figures['peak']:6.0f} MB  {totals[name][0][0]:,} rows{steps}")
    return medians


def prepared(root: Path, contender: str, exports: Path) -> Path:
    """Load a history once, outside the timing."""
    shutil.rmtree(work := root / "work", ignore_errors=True)
    shutil.rmtree(start := root / f"start-{contender}-{exports.parent.name}-{exports.name}", ignore_errors=True)
    figures = run_once(contender, exports, work, 1)
    print(f"  (first load by {contender}: {figures['total']:.2f} s, {figures['peak']:.0f} MB)")
    return work.rename(start)


def job(root: Path, runs: int) -> None:
    """The benchmark job: 3 platforms, 90 daily files each, 20,000 rows a file"""
    exports = write_job(root, 90, 20_000)
    names = ("bundlekit", "pandas", "dlt", "polars")
    found = race(root, runs, {name: (f"{name}_script", exports, None) for name in names})
    for peer in names[1:]:
        print(f"  collect and fetch: {found[peer]['total'] / found['bundlekit']['total']:.2f} times as fast as {peer}")
    print(f"  fetch alone: {found['pandas']['total'] / found['bundlekit']['fetch']:.2f} times as fast as pandas")


def small(root: Path, runs: int) -> None:
    """2,190 files of 100 rows"""
    exports = write_job(root, 730, 100)
    found = race(root, runs, {name: (f"{name}_script", exports, None) for name in ("bundlekit", "pandas")}, 730)
    print(f"  {found['pandas']['total'] / found['bundlekit']['total']:.2f} times as fast as pandas")


def upsert(root: Path, runs: int) -> None:
    """Collecting and upserting 7 restated days (420,000 rows) into 5.4 million rows"""
    history = write_days(root / "upsert" / "history", "search", range(90), 60_000)
    week = write_days(root / "upsert" / "week", "search", range(83, 90), 60_000, version=1)
    contenders = {name: f"{name}_upsert" for name in ("bundlekit", "dlt")}
    found = race(root, runs, {name: (one, week, prepared(root, one, history)) for name, one in contenders.items()})
    print(f"  {found['dlt']['total'] / found['bundlekit']['total']:.2f} times as fast as dlt")


def history(root: Path, runs: int) -> None:
    """Collecting and upserting one day of 20,000 rows, after 90 days and after 900"""
    entries = {}
    for days in (90, 900):
        start = prepared(root, "bundlekit_upsert", write_job(root, days, 20_000) / "search")
        day = write_days(root / "history" / str(days), "search", range(days, days + 1), 20_000)
        entries[f"{days} days"] = ("bundlekit_upsert", day, start)
    found = race(root, runs, entries, same=False)
    print(f"  ten times the history takes {found['900 days']['total'] / found['90 days']['total']:.2f} times as long")


def scale(root: Path, runs: int) -> None:
    """Ten times the job, and one CSV of 5 GB"""
    shapes = {"the job": write_job(root, 90, 20_000), "ten times": write_job(root, 900, 20_000)}
    found = race(
        root, runs, {name: ("bundlekit_script", exports, None) for name, exports in shapes.items()}, 900, same=False
    )
    for key, name in (("total", "time"), ("cpu", "CPU time")):
        print(f"  ten times the rows take {found['ten times'][key] / found['the job'][key]:.1f} times the {name}")
    for name, exports in (("ten times", shapes["ten times"]), ("one file", write_one_file(root, 5 * 10**9))):
        race(root, 1, {f"{name}, {one}": (f"{one}_script", exports, None) for one in ("bundlekit", "polars")}, 900)


BENCHMARKS: dict[str, Callable[[Path, int], None]] = {one.__name__: one for one in (job, small, upsert, history, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["job", "small", "upsert"], help=", ".join(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, help="keep the generated exports in this folder, to use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names:
            print(f"{BENCHMARKS[name].__doc__}:", flush=True)
            BENCHMARKS[name]((arguments.data or Path(scratch)).resolve(), arguments.runs)


if __name__ == "__main__":
    main()
