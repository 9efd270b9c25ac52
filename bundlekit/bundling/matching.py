"""Chooses a member's extracts for a range."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

from bundlekit.bundling.patterns import first_days, has_placeholders, matching
from bundlekit.context.context import Context
from bundlekit.files.extracts import Extract, extracts_of
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.merging.overlaps import check_strategy, held, without_continued
from bundlekit.merging.resolution import Resolution
from bundlekit.settings.models import BundleSettings
from bundlekit.store import Day
from bundlekit.values.days import Range, days_of, span, spans
from bundlekit.values.fingerprints import fingerprint


def matched_days(bundle: BundleSettings, extracts: Sequence[Extract], asked: Range) -> list[date | None]:
    """Return the day on which each extract matches, or None."""
    names = [extract.name for extract in extracts]
    if bundle.match == "pattern" and has_placeholders(bundle.pattern):
        return first_days(bundle.pattern, names, days_of(*asked))
    by_creation = bundle.match == "created_date"
    days = [extract.file.created_date if by_creation else extract.scheduled_date for extract in extracts]
    fits = matching(bundle.pattern, names) if bundle.match == "pattern" else [True] * len(names)
    return [day if fit and asked[0] <= day <= asked[1] else None for day, fit in zip(days, fits, strict=True)]


def source_stamp(feed: FileSet, asked: Range) -> str:
    """Fingerprint what a datastream holds in a range, to tell later whether a fetch of it is out of date."""
    files = [file for file in feed.live if file.range[0] <= asked[1] and asked[0] <= file.range[1]]
    stamps = [(file.id, file.conversion and file.conversion.stamp) for file in files]
    return fingerprint(stamps, feed.settings.write.model_dump(), feed.settings.overlap)


class Member:
    """One datastream of a bundle in one fetch. Use it inside `Store.writing()`.

    A member that is not `strict` passes over the files that would stop a fetch, so that they can be explained.
    """

    def __init__(self, context: Context, name: str, bundle: BundleSettings, asked: Range, *, strict: bool) -> None:
        self.name, self.feed, self._bundle, self._asked = name, FileSet(context, name), bundle, asked
        files = self.feed.live if strict else self.feed.sound()
        for file in without_continued(files, self.feed.files) if strict else ():
            if file.problem:
                raise file.problem
            check_strategy(name, file, self.feed.settings.write)
        self._usable = {file for file in files if not file.problem}
        self.extracts = extracts_of(self.feed, as_member=True)
        self.days = matched_days(bundle, self.extracts, asked)
        found = [(extract, day) for extract, day in zip(self.extracts, self.days, strict=True) if day]
        found = [(extract, day) for extract, day in found if extract.file in self._usable]
        among = self._days_by_file([extract for extract, _ in found])
        days = {day for wanted in among.values() for day in wanted if day}
        self.standing = Resolution(
            self.feed, [file for file in files if file in self._usable], days, among, raw=not bundle.apply_mapping
        )
        self.matches = [(extract, day) for extract, day in found if extract.status(self.standing) != "superseded"]
        """The extracts that go into the bundle, each with its matched day."""

    @cached_property
    def wanted(self) -> dict[File, set[Day]]:
        """The days to read of each file.

        Rows without a day could belong to any day, so they are read with any extract of their file, and always if
        the file has no other rows. They then stop the fetch, unless a rule skips them.
        """
        matched = self._days_by_file([extract for extract, _ in self.matches])
        wanted = {}
        for file, kept in self.standing.kept.items():
            if file in matched or (file.dated and not file.holds):
                wanted[file] = {day for day in kept if day is None or day in matched[file]}
        return wanted

    @cached_property
    def covered(self) -> set[date]:
        """The days of the range for which the member has something."""
        if self._bundle.match == "created_date":
            return {day for _, day in self.matches}
        return {day for extract, _ in self.matches for day in self._held(extract) if self._inside(day)}

    def reaching_outside(self) -> list[str]:
        """Describe the matched extracts that hold days outside the range."""
        outside = [
            (extract, [day for day in self._held(extract) if not self._inside(day)]) for extract, _ in self.matches
        ]
        return [f"{extract.name} ({spans(days)})" for extract, days in outside if days]

    def passed_over(self) -> list[str]:
        """Name the extracts that hold days of the range but didn't match."""
        if self._bundle.match == "created_date":
            return []
        unmatched = (extract for extract, day in zip(self.extracts, self.days, strict=True) if not day)
        return [
            extract.name for extract in unmatched if extract.file.live and any(map(self._inside, self._held(extract)))
        ]

    def reason(self, extract: Extract, day: date | None) -> tuple[bool, str]:
        """Tell whether an extract is taken, and why."""
        if not extract.file.live:
            return False, "its file is deleted"
        if extract.file not in self._usable:
            return False, f"it stops the fetch: {self.feed.fault(extract.file)}"
        if day and extract.status(self.standing) == "superseded":
            return False, "it is superseded by a newer file"
        bundle, inside = self._bundle, f"{'in' if day else 'outside'} {span(*self._asked)}"
        if bundle.match == "created_date":
            return bool(day), f"its created date {extract.file.created_date} is {inside}"
        if bundle.match == "pattern" and has_placeholders(bundle.pattern):
            when = f"on {day}" if day else f"on no day of {span(*self._asked)}"
            return bool(day), f"its name matches the pattern {bundle.pattern} {when}"
        if bundle.match == "pattern" and self._inside(extract.scheduled_date) and not day:
            return False, f"its name doesn't match the pattern {bundle.pattern}"
        return bool(day), f"its scheduled date {extract.scheduled_date} is {inside}"

    def why_nothing(self) -> str:
        live = [(extract, day) for extract, day in zip(self.extracts, self.days, strict=True) if extract.file.live]
        if not live:
            step = "fetch" if self.feed.settings.bundle else "collect into"
            return f"{self.name} has no extracts yet: {step} it first."
        extract, day = min(live, key=lambda pair: (not pair[1], abs(pair[0].scheduled_date - self._asked[0])))
        holds = spans({day for file in self.feed.live for day in file.holds}, most=3) or "no day"
        return f"{self.name} holds {holds}; its nearest extract is {extract.name}, but {self.reason(extract, day)[1]}."

    def _inside(self, day: date) -> bool:
        return self._asked[0] <= day <= self._asked[1]

    @staticmethod
    def _held(extract: Extract) -> frozenset[date]:
        return held(extract.file, extract.days)

    @staticmethod
    def _days_by_file(extracts: Sequence[Extract]) -> dict[File, set[Day]]:
        days: dict[File, set[Day]] = {}
        for extract in extracts:
            days.setdefault(extract.file, set()).update(extract.days)
        return days
