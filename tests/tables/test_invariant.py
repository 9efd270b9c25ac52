"""Drives a datastream at random, against a model in plain Python that applies its files one by one."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import bundlekit as bk

ROW = st.tuples(st.integers(1, 4), st.sampled_from(["a", "b", "007", None]), st.sampled_from([1, 2, 3, 5, 8, 0, "bad"]))
CHOICE = st.fixed_dictionaries(
    {
        "strategy": st.sampled_from(
            ["append", "append", "overwrite", "overwrite_by_date_range", "upsert", "upsert_by_date_range"]
        ),
        "keys": st.sampled_from([("date", "campaign_id"), ("campaign_id",)]),
        "on_duplicate": st.sampled_from(["refuse", "last", "last"]),
        "overlap": st.sampled_from([None, "newest", "keep"]),
        "errors": st.sampled_from(["stop", "skip"]),
        "filtered": st.booleans(),
        "transactions": st.booleans(),
    }
)


class Refused(Exception):
    pass


@dataclass
class File:
    name: str
    rows: list
    created: int
    status: str = "Not processed"


def applied(table, file, choice):
    """Return the table after one more file. A stored row is (day, campaign, cost, file name, row number)."""
    strategy, days = choice["strategy"], {day for day, _, _ in file.rows}
    passing = [(*row, file.name, number) for number, row in enumerate(file.rows, 2)]
    passing = [row for row in passing if not (choice["filtered"] and row[2] == 0)]
    new = [row for row in passing if row[2] != "bad"]
    if strategy != "append":
        days = {row[0] for row in passing}
    if not days:
        if strategy.startswith("overwrite") and file.status != "Complete":
            raise Refused
        return table
    if strategy.startswith("overwrite"):
        if len(new) < len(passing) and choice["errors"] == "stop":
            raise Refused
        return [row for row in table if strategy != "overwrite" and not min(days) <= row[0] <= max(days)] + new
    if strategy.startswith("upsert"):
        first, last = 2 - len(choice["keys"]), {}
        for row in new:
            if choice["on_duplicate"] == "refuse" and last.get(row[first:2], row)[:3] != row[:3]:
                raise Refused
            last[row[first:2]] = row
        reach = range(99) if strategy == "upsert" else range(min(days), max(days) + 1)
        return [row for row in table if not (row[first:2] in last and row[0] in reach)] + list(last.values())
    if choice["overlap"] == "newest":
        return [row for row in table if row[0] not in days] + new
    if choice["overlap"] is None and choice["transactions"]:
        replacing, kept = Counter(file.rows), []
        for row in table:
            replacing[row[:3]] -= 1
            if replacing[row[:3]] < 0:
                kept.append(row)
        return new + kept
    if choice["overlap"] is None:
        for other, day in {(row[3], row[0]) for row in table}:
            theirs, ours = [row for row in table if (row[3], row[0]) == (other, day)], [r for r in new if r[0] == day]
            same_total = ours and sum(row[2] for row in ours) == sum(row[2] for row in theirs)
            if same_total or {row[1] for row in ours} & {row[1] for row in theirs}:
                raise Refused
    return table + new


def table_of(files, choice):
    table = []
    for file in sorted(files, key=lambda file: file.created):
        table = applied(table, file, choice)
    return table


class Datastream(RuleBasedStateMachine):
    @initialize(choice=CHOICE)
    def start(self, choice):
        self.folder = tempfile.TemporaryDirectory()
        self.project = bk.Project.create(self.folder.name)
        self.stream = self.project.add("ads", deduplicate_files=False)
        self.bundle = self.project.add("all", bundle={"datastreams": ["ads"]})
        self.files, self.table = [], []
        self.configure(choice)

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    @rule(choice=CHOICE)
    def configure(self, choice):
        self.choice = choice
        payment = {"transactionid": "Campaign", "timestamp": "Day", "amount": "=CAST(Cost AS SIGNED)"}
        self.stream.configure(
            mapping={"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}
            | (payment if choice["transactions"] else {}),
            filters=["Cost <> '0'"] if choice["filtered"] else None,
            overlap=choice["overlap"],
            errors=choice["errors"],
            write={name: choice[name] for name in ("strategy", "keys", "on_duplicate")},
        )

    @rule(rows=st.lists(ROW, min_size=1, max_size=4), created=st.sampled_from([2, 2, 2, 1]), process=st.booleans())
    def collect(self, rows, created, process):
        file = File(f"file{len(self.files)}.csv", rows, created)
        path = Path(self.folder.name, file.name)
        lines = (f"2026-04-0{day},{campaign or ''},{cost}\n" for day, campaign, cost in rows)
        path.write_text("Day,Campaign,Cost\n" + "".join(lines))
        self.stream.collect(path, created=date(2026, 5, created))
        self.files.append(file)
        if process:
            self.process()

    @rule()
    def process(self):
        joining = [file for file in self.files if file.status == "Not processed"]
        before = self.stored()
        try:
            preview = self.stream.process(dry_run=True)
        except bk.BundlekitError:
            preview = None
        assert self.stored() == before
        self.update(self.stream.process, joining=joining)
        if preview:
            assert preview.rows_after == len(self.table) == len(before) + preview.added - preview.removed

    @precondition(lambda self: self.files)
    @rule(data=st.data(), verb=st.sampled_from(["delete", "restore", "reprocess"]))
    def act_on_a_file(self, data, verb):
        file = data.draw(st.sampled_from(self.files))
        if verb == "delete":
            self.update(lambda: self.stream.delete(file.name), leaving=[file])
        elif verb == "restore" or file.status != "Deleted":
            self.update(lambda: getattr(self.stream, verb)(file.name), joining=[file] * (file.status != "Complete"))

    @precondition(lambda self: self.files)
    @rule(compact=st.booleans())
    def fetch(self, compact):
        """A bundle takes the rows that the table would hold."""
        if compact:
            self.project.compact()
        try:
            fetched = self.bundle.fetch("2026-04-01", "2026-04-30").to_polars()
            expected = table_of([file for file in self.files if file.status != "Deleted"], self.choice)
        except (bk.BundlekitError, Refused):
            return
        rows = [(day.day, *rest) for day, *rest in fetched.select("date", "campaign_id", "cost").rows()]
        assert Counter(rows) == Counter(row[:3] for row in expected)

    def update(self, call, joining=(), leaving=()):
        """Which of two clashing files is refused is open, but those that are Complete must give the table."""
        staying = [file for file in self.files if file.status == "Complete" and file not in leaving]
        try:
            call()
            raised = False
        except bk.BundlekitError:
            raised = True
        statuses = dict(self.stream.files()[["name", "status"]].to_numpy().tolist())
        if not self.fits(staying):
            assert raised or all(file.status != "Complete" for file in leaving)
        else:
            complete = [file for file in self.files if statuses[file.name] == "Complete"]
            assert all(file in complete for file in staying)
            assert all(statuses[file.name] == "Deleted" for file in leaving)
            for file in joining:
                assert file in complete or (
                    raised and not self.fits([f for f in self.files if f in complete or f is file])
                )
            self.table = table_of(complete, self.choice)
        for file in self.files:
            file.status = statuses[file.name]

    def fits(self, files):
        try:
            table_of(files, self.choice)
        except Refused:
            return False
        return True

    def stored(self):
        rows = self.stream.scan(columns=["date", "campaign_id", "cost"], lineage=True).collect().rows()
        return [(day.day, *rest) for day, *rest in rows]

    @invariant()
    def the_table_is_what_its_files_give(self):
        stored = self.stored()
        assert Counter(row[:4] for row in stored) == Counter(row[:4] for row in self.table)
        rows = {file.name: file.rows for file in self.files}
        assert all(rows[name][number - 2] == tuple(row) for *row, name, number in stored)

    @invariant()
    def every_row_is_accounted_for(self):
        errors, standing = Counter(self.stream.errors()["file"]), Counter(row[3] for row in self.table)
        rows = {file.name: file.rows for file in self.files}
        for file in self.stream.files().query("status == 'Complete'").itertuples():
            assert file.rows == len(rows[file.name]) == file.used + file.filtered + file.duplicates + file.errors
            assert file.used == file.transactions == standing[file.name]
            assert file.errors == sum(cost == "bad" for _, _, cost in rows[file.name]) <= errors[file.name]
            assert file.filtered in (0, sum(cost == 0 for _, _, cost in rows[file.name]))
            assert file.duplicates >= 0


TestDatastream = Datastream.TestCase
TestDatastream.settings = settings(max_examples=25, stateful_step_count=14, suppress_health_check=list(HealthCheck))
