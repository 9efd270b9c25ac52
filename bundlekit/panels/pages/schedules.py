"""What is collected, fetched and processed unattended."""

from functools import partial
from typing import Any, Final, get_args

import polars as pl

from bundlekit.errors import Remedy, RunError, UsageError
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, check, choice, el, icon_button, labelled, text_box
from bundlekit.panels.parts import callout, empty, minute, outcome_pill, pill, section, table
from bundlekit.panels.snippets import call, cron_line
from bundlekit.panels.state import PanelPage, PanelState
from bundlekit.settings.models import Every, ScheduleSettings
from bundlekit.values.zones import records_of

_VERBS: Final = {"process": "Process waiting files", "collect": "Collect with a connector", "fetch": "Fetch a bundle"}
_DAYS: Final = {day: "Every day" if day == "daily" else f"Every {day.capitalize()}" for day in get_args(Every)}


class SchedulesPage(PanelPage):
    title = "Schedules"

    def __init__(self, state: PanelState) -> None:
        super().__init__(state)
        self._adding = False
        self._verb, self._every, self._at = "process", "daily", "06:00"
        self._range: str = ScheduleSettings().range
        self._names: list[str] = []

    def draw(self) -> Child:
        settings = self.project.settings
        begin = partial(setattr, self, "_adding", True)
        if not settings.schedules and not self._adding:
            text = "A schedule collects, fetches or processes at a set time, so that nobody has to."
            return empty("clock", "Nothing is scheduled", text, button("New schedule", begin, "primary"))
        actions = [
            button("New schedule", begin, symbol="plus"),
            button("Run what is due", self._run, disabled=not settings.schedules),
        ]
        keeper = "Schedules run only while something calls them. Add this line with crontab -e:"
        return section(
            "Schedules",
            f"Times are in {settings.timezone}.",
            self._adding and self._form(),
            bool(settings.schedules) and self._table(),
            callout("plain", el("p", keeper), el("pre", cron_line(self._command()))),
            actions=actions,
        )

    def _command(self) -> str:
        return self.state.command("schedule", run_due=True)

    def _table(self) -> Element:
        rows = (
            [
                el("strong", row["what"]),
                row["when"],
                pill("Due now", "info") if row["due"] else el("span.moment", minute(row["next_at"])),
                el(
                    "div.row",
                    row["last_outcome"] and outcome_pill(row["last_outcome"]),
                    el("span.muted", minute(row["last_at"]) or "Never"),
                ),
                icon_button("bin", f"Remove schedule {at + 1}", partial(self._remove, at)),
            ]
            for at, row in enumerate(records_of(pl.DataFrame(self.project.schedules())))
        )
        return table(["What", "When", "Next", "Last", ""], rows, [4], "roomy")

    def _eligible(self) -> list[str]:
        streams = self.project.settings.datastreams.items()
        return [name for name, one in streams if {"collect": one.connector, "fetch": one.bundle}.get(self._verb, True)]

    def _form(self) -> Element:
        def toggle(name: str, ticked: bool) -> None:
            self._names = [other for other in self._names if other != name] + [name] * ticked

        boxes = [check(name, name in self._names, partial(toggle, name)) for name in self._eligible()]
        fields = [
            labelled(choice("What to do", self._verb, _VERBS, self.setter("_verb"))),
            labelled(choice("How often", self._every, _DAYS, self.setter("_every"))),
            labelled(text_box("At", self._at, self.setter("_at"), type="time")),
            labelled(text_box("The project's time zone", self.project.settings.timezone, self._set_zone)),
            self._verb == "fetch" and labelled(text_box("Range", self._range, self.setter("_range"))),
        ]
        buttons = (
            button("Add the schedule", self._add, "primary"),
            button("Cancel", partial(setattr, self, "_adding", False), "quiet"),
        )
        names = el("div.keys", boxes) if boxes else el("p.muted", "No datastream can do that yet.")
        return el("div.card.stack", el("div.row.form", fields), names, el("div.row", buttons))

    def _set_zone(self, text: str) -> None:
        change = {"timezone": text.strip() or None}
        self.state.edit(lambda: self.project.configure(**change))
        self.state.done(
            "Saved. It also decides when days begin, and how times without an offset are read.",
            call("project.configure", **change),
        )

    def _written(self) -> list[dict[str, Any]]:
        return [
            one.model_dump(mode="json", exclude_unset=True)
            | ({"at": f"{one.at:%H:%M}"} if "at" in one.model_fields_set else {})
            for one in self.project.settings.schedules
        ]

    def _save(self, schedules: list[dict[str, Any]], text: str, undo: Element | None = None) -> None:
        self.state.edit(lambda: self.project.configure(schedules=schedules or None))
        self.state.done(text, call("project.configure", schedules=schedules or None), link=undo)

    def _add(self) -> None:
        names = [name for name in self._eligible() if name in self._names]
        if not names:
            raise UsageError(f"Tick the datastreams to {self._verb}.")
        new = {
            self._verb: names,
            **({"range": self._range} if self._verb == "fetch" else {}),
            "every": self._every,
            "at": self._at,
        }
        self._save([*self._written(), new], "Added the schedule.")
        self._adding, self._names = False, []

    def _remove(self, position: int) -> None:
        def put_back() -> None:
            now = self._written()
            self._save([*now[:position], removed, *now[position:]], "The schedule is back.")

        schedules = self._written()
        removed = schedules.pop(position)
        self._save(schedules, "Removed the schedule.", button("Undo", put_back, "link"))

    def _run(self) -> None:
        ran = self.project.run_due()
        if not ran.ok:
            failures = (f"{one.task} failed: {one.error}" for one in ran.done if one.error)
            raise RunError(ran.error or "\n".join(failures), Remedy("See what is open", call="status"))
        text = f"Made {counted(len(ran.done), 'run')}." if ran.done else repr(ran)
        link = self.state.link("See the reports", "Runs", style="link") if ran.done else None
        self.state.done(text, "project.run_due()", self._command(), link)
