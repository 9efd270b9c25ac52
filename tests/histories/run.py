"""Makes up how people download from a world whose totals are known, and compares bundlekit with that truth.

    uv run python tests/histories/run.py --histories 2000 [--seed 0] [--steady] [--show]

Each question is answered by what the world knows of the two files, never by the totals that the answers show. After
each step, the datastream's table and a fetch of its bundle must hold exactly the true rows.
"""

import argparse
import random
import sys
import tempfile
import traceback
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from pathlib import Path

from ads import AdWorld
from downloads import truth
from payments import PaymentWorld

import bundlekit as bk

START = date(2026, 3, 2)
ALL_DAYS = (START - timedelta(31), START + timedelta(64))


class Wrong(Exception):
    pass


class User:
    """Works with a project, and knows where each file came from."""

    def __init__(self, world, folder, show):
        self.world, self.folder, self.show, self.numbers = world, folder, show, count()
        project = bk.Project.create(folder / "project")
        project.configure(timezone=world.zone)
        self.stream = project.add("files", **world.settings)
        self.bundle = project.add("all", bundle={"datastreams": ["files"]})
        self.downloads, self.deleted = {}, set()
        self.questions = 0

    def collect(self, *arrivals):
        """Each arrival is a download, and the modification time of its file."""
        paths = {}
        for download, modified in arrivals:
            path = download.save(self.folder / f"in{next(self.numbers)}", modified)
            paths[path] = download
            self.show(f"collect {path} of {sorted(one.name for one in download.accounts)}, taken {download.taken}")
        self.stream.collect(list(paths))
        stored = self.stream.project.context().store.catalog.files("files")
        for file in (file for file in stored if file.id not in self.downloads):
            facts = (file.name, file.size, file.modified)
            path = next(path for path in paths if (path.name, path.stat().st_size, path.stat().st_mtime) == facts)
            self.downloads[file.id] = paths[path]
        self.check()

    def delete(self, id):
        self.show(f"delete {id}")
        self.deleted.add(id)
        self.answering(lambda: self.stream.delete(id))
        self.check()

    def restore(self, id):
        self.show(f"restore {id}")
        self.deleted.remove(id)
        self.answering(lambda: self.stream.restore(id))
        self.check()

    def answering(self, call):
        for _ in range(30):
            try:
                return call()
            except bk.Question as question:
                self.questions += 1
                self.show(str(question))
                true = [answer for answer in question.answers if self.is_true(answer, question)]
                if not true:
                    raise Wrong(f"no true answer to: {question}") from None
                self.show(f"answer {true[0].label}")
                self.stream.answer(true[0])
        raise Wrong("the questions don't end")

    def is_true(self, answer, question):
        if answer.setting == "read.date_format":
            return answer.value.startswith("DD")
        files = [self.downloads[id] for id in answer.file_ids]
        return len(files) == 2 and self.world.is_true(answer, *files, question)

    def check(self):
        if not (expected := truth(one for id, one in self.downloads.items() if id not in self.deleted)):
            return
        steps = {
            "fetch": lambda: self.bundle.fetch(*ALL_DAYS).scan(),
            "table": lambda: self.stream.process() and self.stream.scan(),
        }
        for name in sorted(steps, reverse=len(self.downloads) % 2 == 1):
            found = sorted(self.answering(steps[name]).select(self.world.columns).collect().rows())
            if found != expected:
                extra, lacking = Counter(found) - Counter(expected), Counter(expected) - Counter(found)
                raise Wrong(f"the {name} has {list(extra)[:3]} too many and lacks {list(lacking)[:3]}")


class Habits:
    """How one person downloads."""

    def __init__(self, chance, world, *, steady):
        self.chance, self.world, self.numbers = chance, world, count()
        self.every = 7 if steady else chance.choice([7, 7, 7, 1])
        self.days = chance.choice([7, 8, 10, 14, 14, 30] if self.every == 7 else [1, 2, 3, 7])
        self.joining = 0 if steady else chance.choice([0, 0, 1, 2])
        """The round in which the further accounts are first downloaded."""
        self.until_today = chance.random() < 0.5
        self.naming = chance.choice(["account", "account and day", "counter", "day", "same"])
        self.together = world.names_accounts and chance.random() < 0.4
        self.in_one_call = chance.random() < 0.5
        if steady and not (world.rows_tell_accounts or world.names_accounts or self.days > 8):
            # Otherwise nothing at all tells whose a file is, and only asking is right.
            self.naming = "account"

    def time_of(self, round):
        return datetime.combine(START + timedelta(self.every * round), time(9, 30), UTC)

    def regular(self, round):
        now, accounts = self.time_of(round), self.world.accounts[: None if round >= self.joining else 1]
        groups = [accounts] if self.together else [[one] for one in accounts]
        last = now.date() - timedelta(not self.until_today)
        return [
            self.download(group, last - timedelta(self.days - 1), last, now + timedelta(minutes=2 * at))
            for at, group in enumerate(self.chance.sample(groups, len(groups)))
        ]

    def download(self, accounts, first, last, now, unusual=None):
        owner = accounts[0].name if len(accounts) == 1 else "All"
        names = {
            "account": f"{owner} report",
            "account and day": f"{owner} {now:%Y%m%d_%H%M}",
            "counter": f"report ({next(self.numbers)})",
            "day": f"report_{now:%Y-%m-%d_%H%M}",
            "same": "report",
        }
        return self.world.download(names[self.naming], accounts, first, last, now, unusual=unusual)


def deliver(user, habits, downloads):
    arrivals = [(one, one.taken) for one in downloads if one.lines]
    for some in [arrivals] if habits.in_one_call and arrivals else [[one] for one in arrivals]:
        user.collect(*some)


def steady_history(user, chance):
    """Ten weeks of one routine, which may ask three times and only in its first two weeks."""
    habits, asked = Habits(chance, user.world, steady=True), []
    for week in range(10):
        deliver(user, habits, habits.regular(week))
        asked.append(user.questions)
    if user.questions > 3 or user.questions > asked[1]:
        raise Wrong(f"{user.questions} questions, of which {user.questions - asked[1]} after the second week")


def eventful_history(user, chance):
    world, habits, late = user.world, Habits(chance, user.world, steady=False), []
    for round in range(chance.randint(2, 4)):
        now, downloads = habits.time_of(round), habits.regular(round)
        for download in downloads:
            download.saved_as = chance.choices(["csv", "xlsx", "german"], [10, 1, 1])[0]
        held_back = [one for one in downloads if chance.random() < 0.12]
        deliver(user, habits, [one for one in downloads if one not in held_back])
        arrive_late(user, chance, late, now + timedelta(hours=1))
        late = held_back
        for days in sorted(chance.sample(range(habits.every), min(habits.every, chance.choice([0, 1, 1, 2])))):
            happen(user, habits, chance, now + timedelta(days, hours=5))
        if chance.random() < 0.3:
            world.change()
    arrive_late(user, chance, late, now + timedelta(7))


def arrive_late(user, chance, downloads, now):
    """A file that comes by mail has a new modification time.

    It keeps the old one if a later export ends no later, since nothing else could then tell which is the newer.
    """
    for download in (one for one in downloads if one.lines):
        later = (one for one in user.downloads.values() if one.taken > download.taken)
        is_mailed = chance.random() < 0.5 and all(one.last > download.last + timedelta(1) for one in later)
        user.collect((download, now if is_mailed else download.taken))


def happen(user, habits, chance, now):
    event = chance.choice(["again", "again", "filtered", "filtered", "zone", "twice", "delete", "delete", "restore"])
    live = sorted(user.downloads.keys() - user.deleted)
    if event == "restore" and user.deleted:
        user.restore(chance.choice(sorted(user.deleted)))
    elif event in ("delete", "restore") and len(live) > 1:
        user.delete(id := chance.choice(live))
        if chance.random() < 0.4:
            user.restore(id)
    elif event == "twice" and live:
        arrive_late(user, chance, [user.downloads[chance.choice(live)]], now)
    else:
        last = now.date() - timedelta(chance.choice([0, 1, 1, 5]))
        first, account = last - timedelta(chance.choice([3, 7, 14, 21])), chance.choice(user.world.accounts)
        deliver(user, habits, [habits.download([account], first, last, now, event)])


def run(seed, folder, *, steady, show):
    """Return the number of questions, and what went wrong."""
    chance = random.Random(seed)
    accounts = 2 if steady else chance.choice([1, 1, 2, 2, 2, 3])
    user = User((AdWorld, PaymentWorld)[seed % 2](chance, START, accounts, steady=steady), folder, show)
    try:
        (steady_history if steady else eventful_history)(user, chance)
    except Wrong as wrong:
        return user.questions, str(wrong)
    except Exception:
        return user.questions, traceback.format_exc(-3)
    return user.questions, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first history; even ones are of ads")
    parser.add_argument("--steady", action="store_true", help="ten weeks of two accounts, with nothing unusual")
    parser.add_argument("--show", action="store_true", help="print each step, and keep the files")
    arguments = parser.parse_args()
    questions, wrong = Counter(), 0
    for seed in range(arguments.seed, arguments.seed + arguments.histories):
        with tempfile.TemporaryDirectory() as folder:
            kept, show = (tempfile.mkdtemp(), print) if arguments.show else (folder, lambda _: None)
            asked, fault = run(seed, Path(kept), steady=arguments.steady, show=show)
        questions[asked] += 1
        if fault:
            wrong += 1
            print(f"History {seed}: {fault}", flush=True)
    mean = sum(asked * times for asked, times in questions.items()) / arguments.histories
    print(
        f"{arguments.histories} histories, {wrong} wrong. Questions: {mean:.2f} on average, {max(questions)} at most."
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
