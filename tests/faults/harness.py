"""Interrupts writers at random moments, and checks the project after each interruption.

    uv run python tests/faults/harness.py --rounds 200 [--fault kill|ctrl-c|full-disk] [--writers 4] [--seed 1]

Afterwards the project must open, every call that returned must have lasted, and the table and a fetch must hold
exactly the rows that the files give.
"""

import argparse
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import bundlekit as bk
from bundlekit.errors import BundleError, StoreError

APRIL = ("2026-04-01", "2026-04-30")
ROUNDS_PER_PROJECT = 10
STATUS_AFTER = {"collect": {"Not processed", "Complete"}, "delete": {"Deleted"}, "restore": {"Complete"}}


def rows_of(name):
    """A file's rows follow from its name: some days, and on each a range of campaigns."""
    chance = random.Random(name)
    first, campaigns = chance.randrange(1, 9), range(chance.randrange(40), chance.randrange(60, 400))
    return {(day, str(one)): chance.randrange(10**6) for day in range(first, first + 3) for one in campaigns}


def write_forever(folder, writer, disk_fills):
    """The child. It says what it begins, and that it is done."""
    import deltalake  # noqa: F401 - so that the interruptions fall in the work and not in this import

    project, chance, mine = bk.Project(folder), random.Random(writer), []
    ads = project["ads"]
    for number in range(30):
        lines = (f"2026-04-{day:02},{one},{cost}\n" for (day, one), cost in rows_of(f"{writer}-{number}.csv").items())
        (folder / f"{writer}-{number}.csv").write_text("Day,Campaign,Cost\n" + "".join(lines))
    print("ready", flush=True)
    for number in range(30):
        verbs = ["collect", "collect", "process", "process", "fetch", "delete", "restore", "compact"]
        verb = chance.choice(verbs) if mine else "collect"
        name = f"{writer}-{number}.csv" if verb == "collect" else chance.choice(mine)
        if disk_fills:
            # Writes past this size fail, as they do on a full disk.
            room = int(2 ** chance.uniform(9, 17)) if mine else resource.RLIM_INFINITY
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        print("begin", verb, name, flush=True)
        try:
            perform(project, ads, verb, name)
        except StoreError:
            if not disk_fills:
                raise
            print("failed", verb, name, flush=True)
        else:
            mine += [name] * (verb == "collect")
            print("done", verb, name, flush=True)


def perform(project, ads, verb, name):
    if verb == "collect":
        ads.collect(project.folder / name)
    elif verb in ("delete", "restore"):
        getattr(ads, verb)(name)
    elif verb == "fetch":
        fetched_rows(project)
    else:
        ads.process() if verb == "process" else project.compact()


def fetched_rows(project):
    try:
        return project["all"].fetch(*APRIL).to_polars().select("date", "campaign_id", "cost").rows()
    except BundleError:
        return []


def verify(folder, journals, allowed):
    """`allowed` holds each file's possible statuses, with None for a file that may be absent."""
    for journal in journals:
        for (phase, verb, name), ending in zip(journal, [*journal[1:], [None]], strict=False):
            if phase == "begin" and verb in STATUS_AFTER:
                certain = ending[0] == "done"
                allowed[name] = STATUS_AFTER[verb] | (set() if certain else allowed.get(name, {None}))
    project = bk.Project(folder)
    statuses = dict(project["ads"].files()[["name", "status"]].to_numpy().tolist())
    assert len(statuses) == len(project["ads"].files()), "a file was stored twice"
    for name in allowed.keys() | statuses.keys():
        assert statuses.get(name) in allowed[name], f"{name} is {statuses.get(name)}, not one of {allowed[name]}"
    for journal in journals:
        processed = [at for at, line in enumerate(journal) if line[:2] == ["done", "process"]]
        for _, verb, name in (line for line in journal[: max(processed, default=0)] if line[0] == "done"):
            assert verb != "collect" or statuses[name] != "Not processed", f"the processing of {name} was lost"

    def expected(*counting):
        rows = {}
        for name in (name for name, status in statuses.items() if status in counting):
            rows |= rows_of(name)
        return Counter((*key, cost) for key, cost in rows.items())

    def found(rows):
        return Counter((day.day, campaign, cost) for day, campaign, cost in rows)

    table = project["ads"].scan(columns=["date", "campaign_id", "cost"]).collect().rows()
    assert found(table) == expected("Complete"), "the table differs from its files"
    assert found(fetched_rows(project)) == expected("Complete", "Not processed"), "a fetch differs from the files"
    assert (checkup := project.check()).ok, checkup


def interrupt(folder, name, arguments, chance):
    children = [
        subprocess.Popen(
            [sys.executable, __file__, "--child", str(folder), f"{name}w{number}", arguments.fault],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts its background jobs with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        for number in range(arguments.writers)
    ]
    for child in children:
        assert child.stdout.readline() == "ready\n", child.stderr.read()
    for child in children if arguments.fault != "full-disk" else ():
        time.sleep(chance.uniform(0, 0.7))
        child.send_signal(signal.SIGKILL if arguments.fault == "kill" else signal.SIGINT)
    journals = []
    for child in children:
        with child:
            output, errors = child.stdout.read(), child.stderr.read()
        assert child.returncode in (0, -signal.SIGKILL, -signal.SIGINT), errors
        journals.append([words for line in output.splitlines() if len(words := line.split()) == 3])
    return journals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--fault", choices=["kill", "ctrl-c", "full-disk"], default="kill")
    parser.add_argument("--writers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, interrupted = random.Random(arguments.seed), Counter()
    with tempfile.TemporaryDirectory() as root:
        for number in range(arguments.rounds):
            if number % ROUNDS_PER_PROJECT == 0:
                project, allowed = bk.Project.create(Path(root, str(number))), {}
                write = {"strategy": "upsert", "keys": ["date", "campaign_id"]}
                project.add("ads", mapping={"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}, write=write)
                project.add("all", bundle={"datastreams": ["ads"]})
            journals = interrupt(project.folder, f"s{arguments.seed}r{number}", arguments, chance)
            verify(project.folder, journals, allowed)
            interrupted.update(journal[-1][1] for journal in journals if journal and journal[-1][0] == "begin")
            interrupted.update(line[1] for journal in journals for line in journal if line[0] == "failed")
    print(f"{arguments.rounds} rounds passed. Interrupted calls: {dict(interrupted)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        write_forever(Path(sys.argv[2]), sys.argv[3], sys.argv[4] == "full-disk")
    else:
        main()
