"""Interrupts writers at random moments, and checks the project after each interruption.

    uv run python tests/faults/harness.py --rounds 200 [--fault kill|ctrl-c|full-disk] [--writers 4] [--seed 1]

Afterwards the project must open, every call that returned must have lasted, and the tables and a fetch must hold
exactly the rows that the files give. At the end of each project, the same must hold once its catalog is lost.
"""

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import signal
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

import bundlekit as bk
from bundlekit.errors import BundleError, Question, StoreError

APRIL = ("2026-04-01", "2026-04-30")
MAPPING = {"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}
ROUNDS_PER_PROJECT = 10
VERBS = ["collect", "collect", "process", "process", "fetch", "bundle", "delete", "restore", "compact", "answer"]
CALLS_ON_A_FULL_DISK = 20
STATUS_AFTER = {
    "collect": {"Not processed", "Complete"},
    "delete": {"Deleted"},
    "restore": {"Not processed", "Complete"},
}
SHOP_TOTALS = {"newer": 180, "merge": 180, "older": 20, "both": 200}

# Writers are forked from a server that has done the imports. It must not run Polars, whose threads no fork survives.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["bundlekit.project", "deltalake", "pandas"])


def rows_of(name):
    """A file's rows follow from its name: some days, and on each a range of campaigns."""
    chance = random.Random(name)
    first, campaigns = chance.randrange(1, 9), range(chance.randrange(40), chance.randrange(60, 400))
    return {(day, str(one)): chance.randrange(10**6) for day in range(first, first + 3) for one in campaigns}


def write_export(path, rows):
    lines = (f"2026-04-{day:02},{campaign},{cost}\n" for (day, campaign), cost in rows.items())
    path.write_text("Day,Campaign,Cost\n" + "".join(lines))
    return path


def new_project(folder):
    """`ads` takes the writers' files. `shop` has two that overlap, and the writers keep changing the answer."""
    project = bk.Project.create(folder)
    project.add("ads", mapping=MAPPING, write={"strategy": "upsert", "keys": ["date", "campaign_id"]})
    project.add("all", bundle={"datastreams": ["ads"]})
    shop = project.add("shop", mapping=MAPPING)
    for cost in (10, 90):
        shop.collect(write_export(folder / f"shop{cost}.csv", {(1, "1"): cost, (2, "1"): cost}))
    return project


def write(folder, writer, held, disk_fills, pipe):
    """The writer. It says what it begins, and that it is done. `held` are the files that are its own so far."""
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    project, chance = bk.Project(folder), random.Random(writer)
    with suppress(KeyboardInterrupt):
        for number in range(CALLS_ON_A_FULL_DISK) if disk_fills else count():
            verb = chance.choice(VERBS) if held else "collect"
            if verb == "collect":
                write_export(folder / (name := f"{writer}-{number}.csv"), rows_of(name))
            else:
                name = chance.choice(list(SHOP_TOTALS) if verb == "answer" else held)
            if disk_fills and held:
                # Writes past this size fail, as they do on a full disk.
                resource.setrlimit(resource.RLIMIT_FSIZE, (int(2 ** chance.uniform(9, 18)), resource.RLIM_INFINITY))
            pipe.send(("begin", verb, name))
            try:
                perform(project, verb, name)
            except StoreError:
                if not disk_fills:
                    raise
                pipe.send(("failed", verb, name))
            else:
                held += [name] * (verb == "collect")
                pipe.send(("done", verb, name))
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def perform(project, verb, name):
    ads = project["ads"]
    calls = {
        "collect": lambda: ads.collect(project.folder / name),
        "delete": lambda: ads.delete(name),
        "restore": lambda: ads.restore(name),
        "process": ads.process,
        "fetch": lambda: fetched_rows(project),
        "bundle": project["all"].process,
        "compact": project.compact,
        "answer": lambda: answer(project, name),
    }
    calls[verb]()


def answer(project, kind):
    shop = project["shop"]
    with project.context().store.writing():
        if len(shop.answers()):
            shop.take_back()
        shop.answer(next(one for one in shop.questions()[0].answers if one.kind == kind))
        shop.process()


def fetched_rows(project):
    try:
        return project["all"].fetch(*APRIL).to_polars().select("date", "campaign_id", "cost").rows()
    except BundleError:
        return []


def calls_in(journal):
    """Yield each call that was begun: its verb, its file, and whether it returned."""
    for (phase, verb, name), (ending, _, _) in pairwise([*journal, (None, None, None)]):
        if phase == "begin":
            yield verb, name, ending == "done"


def allow(journals, allowed):
    """Work out each file's possible statuses, with None for a file that may be absent."""
    for calls in [list(calls_in(journal)) for journal in journals]:
        for verb, name, returned in calls:
            if verb in STATUS_AFTER:
                allowed[name] = STATUS_AFTER[verb] | (set() if returned else allowed.get(name, {None}))
            elif verb == "process" and returned:
                for own in {name for verb, name, _ in calls if verb in STATUS_AFTER} & allowed.keys():
                    allowed[own] = {"Complete" if one == "Not processed" else one for one in allowed[own]}
    if any(verb == "process" for journal in journals for verb, _, _ in calls_in(journal)):
        for statuses in (statuses for statuses in allowed.values() if "Not processed" in statuses):
            statuses.add("Complete")


def verify(project, allowed):
    files = project["ads"].files()
    statuses = dict(files[["name", "status"]].to_numpy().tolist())
    assert len(statuses) == len(files), "a file was stored twice"
    for name in allowed.keys() | statuses.keys():
        assert statuses.get(name) in allowed[name], f"{name} is {statuses.get(name)}, not one of {allowed[name]}"
        allowed[name] = {statuses.get(name)}
    live = files[files["status"] != "Deleted"]
    assert ((live["status"] == "Complete") == live["processed_at"].notna()).all(), "a restored file changed its status"

    def expected(*counting):
        rows = {}
        for name in (name for name, status in statuses.items() if status in counting):
            rows |= rows_of(name)
        return Counter((*key, cost) for key, cost in rows.items())

    def found(rows):
        return Counter((day.day, campaign, cost) for day, campaign, cost in rows)

    def table(name):
        return found(project[name].scan(columns=["date", "campaign_id", "cost"]).collect().rows())

    assert table("ads") == expected("Complete"), "the table differs from its files"
    assert (fetched := found(fetched_rows(project))) == expected("Complete", "Not processed"), "a fetch differs"
    assert not fetched or table("all") == fetched, "the bundle's table differs from its fetch"


def verify_answer(project, journals):
    """Either the question is open, or the table has the total of the saved answer."""
    calls = [call for journal in journals for call in calls_in(journal) if call[0] == "answer"]
    kinds = project["shop"].answers()["kind"].tolist()
    if calls and len(journals) == 1 and calls[-1][2]:
        assert kinds == [calls[-1][1]], f"the answer {calls[-1][1]} was lost"
    try:
        project["shop"].process()
    except Question:
        assert not kinds, "an answered question was asked again"
        answer(project, "both")
    else:
        assert [project["shop"].table()["cost"].sum()] == [SHOP_TOTALS[kind] for kind in kinds]


def check(project, allowed, journals):
    verify(project, allowed)
    if any(verb == "answer" for journal in journals for _, verb, _ in journal):
        verify_answer(project, journals)
    assert (checkup := project.check()).ok, checkup


def interrupt(folder, writer, held, fault, seconds):
    """Start a writer, interrupt it in one of its first calls, and return what it said.

    `seconds` learns how long each verb takes, so that all parts of a call are hit on any machine.
    """
    chance, (receiver, sender) = random.Random(f"{writer} {fault}"), processes.Pipe(duplex=False)
    child = processes.Process(target=write, args=(folder, writer, held, fault == "full-disk", sender))
    child.start()
    sender.close()
    journal, last, began = [], 2 * chance.choice([0, 1, 1, 2, 3]), None
    with receiver, suppress(EOFError):
        while True:
            journal.append(receiver.recv())
            phase, verb, _ = journal[-1]
            if phase == "done" and len(journal) <= last:
                seconds[verb] += (time.monotonic() - began - seconds[verb]) / 4
            began = time.monotonic()
            if fault != "full-disk" and len(journal) == last + 1:
                time.sleep(chance.uniform(0, seconds[verb]))
                os.kill(child.pid, signal.SIGKILL if fault == "kill" else signal.SIGINT)
            elif fault == "ctrl-c" and len(journal) > last + 20:
                # Python drops a Ctrl-C that arrives in a finalizer.
                os.kill(child.pid, signal.SIGINT)
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL, -signal.SIGINT), f"{writer} ended with {child.exitcode}: {journal}"
    return journal


def run_project(folder, rounds, arguments, seconds):
    """Yield the verb of each call that was interrupted."""
    project, allowed = new_project(folder), {}
    for number in rounds:

        def one_writer(at, number=number):
            held = sorted(name for name, statuses in allowed.items() if f"w{at}-" in name and None not in statuses)
            return interrupt(folder, f"s{arguments.seed}r{number}w{at}", held, arguments.fault, seconds)

        with ThreadPoolExecutor(arguments.writers) as threads:
            journals = list(threads.map(one_writer, range(arguments.writers)))
        allow(journals, allowed)
        check(project, allowed, journals)
        yield from (verb for journal in journals for verb, _, returned in calls_in(journal) if not returned)
    (folder / "data" / "catalog.sqlite").unlink()
    assert (checkup := project.check(repair=True)).ok, checkup
    verify(project, allowed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--fault", choices=["kill", "ctrl-c", "full-disk"], default="kill")
    parser.add_argument("--writers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    interrupted, seconds = Counter(), defaultdict(lambda: 0.1)
    for first in range(0, arguments.rounds, ROUNDS_PER_PROJECT):
        rounds = range(first, min(first + ROUNDS_PER_PROJECT, arguments.rounds))
        # A project that fails is left there to be looked at.
        folder = Path(tempfile.mkdtemp(prefix="bundlekit-faults-"))
        print(f"Rounds {first + 1} to {rounds.stop} in {folder}", flush=True)
        interrupted.update(run_project(folder, rounds, arguments, seconds))
        shutil.rmtree(folder)
    print(f"{arguments.rounds} rounds passed. Interrupted calls: {dict(interrupted.most_common())}")


if __name__ == "__main__":
    main()
