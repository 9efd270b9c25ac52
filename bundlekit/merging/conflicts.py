"""Files that hold the same day with nothing to say which of them counts, and the question that this raises."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from bundlekit.errors import Answer, Question
from bundlekit.files.file import File
from bundlekit.values.days import span, spans

_NEWEST = Answer("The newer file is a re-export: it replaces those days", "overlap", "newest")
_KEEP = Answer("They are separate data: count both", "overlap", "keep")


@dataclass(frozen=True)
class Conflict:
    """Files of which no two may count for one day. A group, since its pairs would grow with its square."""

    rows: Mapping[int, int]
    """For each file's id, a row that shows it."""
    day: date | None
    """None: any day that two of them hold."""
    evidence: str | None
    """What those rows share. None: the older file has no date key, and the newer overlaps it in part."""


def clashes(datastream: str, rivalries: Iterable[Conflict], files: Sequence[File]) -> Iterator[tuple[File, Question]]:
    """Accept the files in turn, and yield each that clashes with an accepted one."""
    involved: defaultdict[int, list[tuple[Conflict, dict[date, File]]]] = defaultdict(list)
    for rivalry in sorted(rivalries, key=lambda rivalry: rivalry.day or date.max):
        holders: dict[date, File] = {}
        for file_id in rivalry.rows:
            involved[file_id].append((rivalry, holders))
    for file in files:
        claims = [
            (rivalry, holders, [rivalry.day] if rivalry.day else sorted(file.holds))
            for rivalry, holders in involved[file.id]
        ]
        taken = ((rivalry, holders[day], day) for rivalry, holders, days in claims for day in days if day in holders)
        if clash := next(taken, None):
            rivalry, other, day = clash
            older, newer = sorted((file, other), key=lambda one: one.rank)
            yield file, _question(datastream, rivalry, older, newer, day)
        else:
            for _, holders, days in claims:
                holders.update(dict.fromkeys(days, file))


def _question(datastream: str, rivalry: Conflict, older: File, newer: File, day: date) -> Question:
    facts: dict[str, Any] = {"datastream": datastream, "file": newer.label, "files": (older.label, newer.label)}
    facts["day"] = day
    if rivalry.evidence is None:
        return Question(
            f"{datastream}: {older.label} ({span(*older.range)}) and {newer.label} ({span(*newer.range)}) overlap "
            f"in part, and {older.label} has no date key, so `overlap: newest` can't split it into days. Delete "
            "one of them, export by day, or set `overlap: keep` if they are separate data.",
            answers=(_KEEP,),
            **facts,
        )
    rows = " and ".join(f"row {rivalry.rows[file.id]} of {file.label}" for file in (older, newer))
    sentences = [
        f"{datastream}: {older.label} and {newer.label} both hold {spans(older.holds & newer.holds)}.",
        f"On {day}, {rows} {rivalry.evidence}, so counting both may count that day twice.",
        "Set `overlap: newest` if the newer file is a re-export that replaces those days, or `overlap: keep` if the "
        "files are separate data.",
    ]
    if not any(map(newer.converter.column, ("account_id", "account_name"))):
        sentences.append("For two accounts, map account_id or account_name, or use a datastream per account.")
    if not (older.dated and newer.dated):
        sentences.append("A file without a date key holds every day of its range, which start and end can give.")
    return Question(" ".join(sentences), answers=(_NEWEST, _KEEP), **facts)
