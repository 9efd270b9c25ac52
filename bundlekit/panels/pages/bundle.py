"""A bundle's members, what they hold for a range, and its fetch."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final

import polars as pl

from bundlekit.bundling import pattern_fault
from bundlekit.guidance.coverage import calendars, cells_of, held_range
from bundlekit.guidance.overview import likely_members
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, check, choice, el, labelled, text_box
from bundlekit.panels.pages.calendars import Cells, account_rows, axis, calendar_row
from bundlekit.panels.pages.fetch_view import FetchView
from bundlekit.panels.parts import callout, empty, fold, pill, section
from bundlekit.panels.snippets import call, method
from bundlekit.panels.state import PanelState, StreamPage
from bundlekit.panels.viewer import Viewer
from bundlekit.settings.models import DEFAULT_PATTERN, BundleSettings, DatastreamSettings
from bundlekit.settings.relations import why_no_member
from bundlekit.values.days import Range, as_range, relative_range, span

_MATCHES: Final = {"pattern": "Pattern", "created_date": "Created date", "scheduled_date": "Scheduled date"}
_MATCH_HINTS: Final = {
    "pattern": "An extract's name fits the pattern on a day of the range.",
    "created_date": "An extract was collected on a day of the range.",
    "scheduled_date": "An extract's first day is in the range.",
}
_RANGES: Final = ("all days held", "yesterday", "last 7 days", "last 30 days", "this month", "last month", "this year")


def start_bundle(state: PanelState) -> None:
    streams = state.project.settings.datastreams
    members = likely_members(state.project) or list(streams)[:1]
    name, workspace = state.project.free_name("bundle"), streams[members[0]].workspace
    settings = {**({"workspace": workspace} if workspace else {}), "bundle": {"datastreams": members}}
    state.edit(lambda: state.project.add(name, **settings))
    state.go("Bundle", name)
    state.done(f"Added {name}, with {', '.join(members)}.", call("project.add", name, **settings))


class BundlePage(StreamPage):
    title = "Bundle"

    def __init__(self, state: PanelState, name: str) -> None:
        super().__init__(state, name)
        self._start = self._end = ""
        self._pattern: str | None = None
        self._fetched: FetchView | None = None
        self._fetched_for: object = None
        self._explaining, self._explanation = False, Viewer(state, "the extracts")

    @classmethod
    def takes(cls, stream: DatastreamSettings) -> bool:
        return stream.bundle is not None

    @classmethod
    def without_datastream(cls, state: PanelState) -> Child:
        if not state.project.settings.datastreams:
            return super().without_datastream(state)
        text = "A bundle joins the rows of several datastreams into one table, with one column for each field."
        return empty("logo", "No bundle yet", text, button("New bundle", partial(start_bundle, state), "primary"))

    @classmethod
    def beside_picker(cls, state: PanelState) -> Child:
        return button("New bundle", partial(start_bundle, state), "quiet", symbol="plus")

    @property
    def _bundle(self) -> BundleSettings:
        """The settings, with the pattern that is being typed if it can be used."""
        saved = self.stream.settings.bundle
        assert saved
        usable = self._pattern is not None and not pattern_fault(self._pattern)
        return saved.model_copy(update={"pattern": self._pattern}) if usable else saved

    def draw(self) -> Child:
        start, end = self._days()
        dates = [
            text_box(label, day, partial(self._set_day, at), type="date")
            for at, (label, day) in enumerate((("From", start), ("To", end)))
        ]
        quick = choice(
            "Quick range", "", {"": "Quick range…"} | {text: text.capitalize() for text in _RANGES}, self._set_range
        )
        fetch = button("Fetch", self._fetch, "primary")
        return [
            self.state.guarded(partial(self.state.asking, self.name)),
            section(
                "Members",
                "Tick the datastreams to join. The squares show the days that each covers.",
                self.state.guarded(self._members),
                el("div.row.range", dates[0], el("span.muted", "to"), dates[1], quick, el("div.grow"), fetch),
                start <= end and self.state.guarded(self._options),
            ),
            self.state.guarded(self._result),
        ]

    def _inputs(self) -> object:
        """Return all that decides which rows a fetch gives. It is never cached, since a download relies on it."""
        return self.stream.revision, self._bundle, self._days()

    def _is_current(self) -> bool:
        return self._fetched_for == self._inputs()

    def _result(self) -> Child:
        if self._fetched is None:
            return None
        if self._is_current():
            return self._fetched.draw()
        text = "The range, the files or the settings have changed since, so its rows are no longer shown."
        words = el("strong", "The last fetch is out of date"), el("p", text)
        return callout("info", words, actions=button("Fetch again", self._fetch))

    def _held(self) -> Range | None:
        return held_range(map(self.state.files, self._bundle.datastreams))

    def _listed(self, what: Callable[..., Any]) -> pl.DataFrame:
        """Return `coverage` or `explain` for the range and the pattern on screen."""
        days, pattern = self._days(), self._bundle.pattern
        return self.state.cached((self, what, days, pattern), lambda: pl.DataFrame(what(*days, pattern=pattern)))

    def _days(self) -> tuple[str, str]:
        """Until the user chooses, the range is all that the members hold."""
        if self._start and self._end:
            return self._start, self._end
        held = self.state.cached(("held", self.name), self._held)
        first, last = held or relative_range("last 7 days", self.project.today())
        return str(first), str(last)

    def _set_day(self, which: int, day: str) -> None:
        start, end = self._days()
        self._start, self._end = (start, day or end) if which else (day or start, end)

    def _set_range(self, text: str) -> None:
        self._start, self._end = (
            ("", "") if text == _RANGES[0] else map(str, relative_range(text, self.project.today()))
        )

    def _save(self, key: str, value: Any) -> None:
        default = BundleSettings.model_fields[key].default
        self.state.save(self.name, {f"bundle.{key}": None if value == default else value})

    def _members(self) -> Element:
        settings, members = self.project.settings, self._bundle.datastreams
        asked = as_range(*self._days())
        cells = cells_of(asked)

        def member(name: str) -> Child:
            rest = [other for other in members if other != name]
            box = check(name, True, partial(self._toggle, rest), disabled=not rest)
            return box, self._calendar(name, asked, cells)

        def outsider(name: str) -> Child:
            barred = why_no_member(settings, self.name, name)
            box = check(name, False, partial(self._toggle, [*members, name]), disabled=bool(barred))
            return box, el("small.rest", barred or "Not in this bundle")

        others = [name for name in settings.datastreams if name not in (self.name, *members)]
        return el("div.members", map(member, members), axis(cells), map(outsider, others))

    def _toggle(self, members: list[str], _ticked: bool) -> None:
        self._save("datastreams", members)

    def _calendar(self, name: str, asked: Range, cells: Cells) -> Child:
        member = self.project[name]
        if self._bundle.apply_mapping and not (member.fields or member.settings.bundle):
            mend = self.state.link("Map it", "Mapping", name, "link", aria_label=f"Map {name}")
            return el("div.row.rest", pill("No mapping", "warn"), mend)
        unread = self.state.files(name).filter(pl.col("start").is_null(), pl.col("status") != "Deleted")
        if unread.height:
            why = self.state.link("See why", "Files", name, "link", aria_label=f"See why {name} can't be fetched")
            return el("div.row.rest", pill(f"{counted(unread.height, 'file')} can't be used yet", "warn"), why)
        whole, accounts = calendars(self._listed(self.stream.coverage), name, asked)
        return calendar_row(name, whole, cells), account_rows(name, accounts, cells)

    def _options(self) -> Element:
        bundle = self._bundle
        mapped = "Columns become fields. Without it, each keeps its own name, as text."
        summary = [
            f"By {_MATCHES[bundle.match].lower()}",
            "mapping applied" if bundle.apply_mapping else "columns as they are",
            "one extract" if bundle.concatenate else "an extract per day",
        ]
        match = labelled(
            choice("Match option", bundle.match, _MATCHES, partial(self._save, "match")), _MATCH_HINTS[bundle.match]
        )
        switches = (
            check("Apply mapping", bundle.apply_mapping, partial(self._save, "apply_mapping"), mapped),
            check(
                "Concatenate",
                bundle.concatenate,
                partial(self._save, "concatenate"),
                "One extract, not one for each day.",
            ),
        )
        why = button(
            "Hide the list" if self._explaining else "List every extract, and why it is taken or not",
            self._explain,
            "link",
        )
        return fold(
            "Matching",
            ", ".join(summary),
            el("div.grid", match, switches),
            bundle.match == "pattern" and self._pattern_box(),
            el("div.stack.tight", map(self._matches, bundle.datastreams)),
            el("div", why),
            self._explaining and self._explanation.draw((bundle, self._days()), lambda: self._explained().lazy()),
        )

    def _pattern_box(self) -> Element:
        text = self._bundle.pattern if self._pattern is None else self._pattern
        fault = pattern_fault(text)
        box = text_box("Pattern", text, self.setter("_pattern"), live=True, enter=self._save_pattern, tag="input.mono")
        hint = "A regular expression, in which %Y, %m and %d stand for each day of the range."
        save = self._pattern is not None and button("Save the pattern", self._save_pattern)
        reset = text != DEFAULT_PATTERN and button(
            "Default", partial(setattr, self, "_pattern", DEFAULT_PATTERN), "quiet"
        )
        below = el("p.fault", fault[0].upper() + fault[1:], role="alert") if fault else el("small", hint)
        return el("div.stack.tight", el("div.row.form", labelled(box, style="grow"), save, reset), below)

    def _matches(self, name: str) -> Element:
        extracts = self._explained().filter(datastream=name)
        taken = extracts.filter("matched")["extract"]
        names = el("span.samples", (el("span", one) for one in taken.head(2)))
        count = f"{len(taken):,} of {counted(extracts.height, 'extract')} taken"
        return el("div.row.matches", el("strong", name), pill(count, "good" if len(taken) else "warn"), names)

    def _explain(self) -> None:
        self._explaining = not self._explaining

    def _explained(self) -> pl.DataFrame:
        return self._listed(self.stream.explain)

    def _save_pattern(self) -> None:
        if self._pattern is not None:
            self._save("pattern", self._pattern)
        self._pattern = None

    def _fetch(self) -> None:
        self._save_pattern()
        (start, end), self._fetched = self._days(), None
        self._fetched_for = self._inputs()
        result = self.stream.fetch(start, end)
        self._fetched = FetchView(self.state, result, self._is_current)
        text = f"Fetched {counted(result.rows, 'row')} for {span(result.start, result.end)}."
        self.state.done(
            text, method(self.name, "fetch", start, end), self.state.command("fetch", self.name, start=start, end=end)
        )
