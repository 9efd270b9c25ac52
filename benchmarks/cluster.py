"""Measure the driver's share of the work when the benchmark job runs on a local cluster of worker processes.

    uv run python benchmarks/cluster.py [--days 90] [--data DIR]

The share is CPU time. The scheduler runs in the driver's process, so it counts as the driver's.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import deltalake  # noqa: F401 - imports are not timed
from data import FIRST_DAY, PLATFORMS, mapping, write_job
from distributed import Client, LocalCluster, get_task_stream

import bundlekit as bk


def measure(name: str, client: Client, work: Callable[[], object]) -> None:
    def clocks() -> tuple[float, float, float]:
        return time.perf_counter(), time.process_time(), sum(client.run(time.process_time).values())

    before = clocks()
    with get_task_stream(client) as stream:
        work()
    wall, driver, workers = (after - start for after, start in zip(clocks(), before, strict=True))
    longest = max((span["stop"] - span["start"] for task in stream.data for span in task["startstops"]), default=0)
    print(
        f"{name:<8}{wall:6.1f} s; driver {driver:.2f} s of {driver + workers:.1f} s CPU "
        f"({driver / (driver + workers):.0%}); {len(stream.data)} steps, the longest {longest:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--data", type=Path, help="keep the generated exports in this folder, to use them again")
    arguments = parser.parse_args()
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as scratch, cluster, Client(cluster) as client:
        exports = write_job((arguments.data or Path(scratch)).resolve(), arguments.days, 20_000)
        client.run(exec, "import bundlekit.project")
        project = bk.Project(bk.Project.create(Path(scratch, "project")).folder, cluster=client)
        streams = [project.add(platform, mapping=mapping(platform)) for platform in PLATFORMS]
        bundle = project.add("all", bundle={"datastreams": list(PLATFORMS)})
        measure("collect", client, lambda: [stream.collect(exports / stream.name) for stream in streams])
        fetch = partial(bundle.fetch, FIRST_DAY, FIRST_DAY + timedelta(arguments.days - 1))
        measure("fetch", client, fetch)
        measure("export", client, partial(fetch().export, Path(scratch, "out.parquet")))
        measure("process", client, lambda: [stream.process() for stream in streams])


if __name__ == "__main__":
    main()
