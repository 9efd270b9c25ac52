"""The questions about what the reader could not settle by itself."""

from collections.abc import Sequence
from typing import Final

from bundlekit.errors import Answer, Question, Remedy
from bundlekit.reading.layout.totals import figure
from bundlekit.reading.shape import Doubt
from bundlekit.values.fingerprints import fingerprint

TOTAL: Final = "total"
"""The kind of the answer which says that some rows are totals."""


def topic_of(doubt: Doubt) -> str:
    """Name a doubt, so that its answer doesn't pass to other rows when the file is read differently."""
    return f"total in row {doubt.rows[0]} ({fingerprint(doubt.rows, doubt.text)})"


def total_question(doubt: Doubt, file: str, file_ids: tuple[int, ...] = ()) -> Question:
    """Ask whether some rows are totals. The answers' kinds are `total` and `data`."""
    one = len(doubt.rows) == 1
    what = f"a {doubt.noun}" if one else f"{doubt.noun}s"
    which = f"Row {doubt.rows[0]}" if one else f"Row {doubt.rows[0]} and {len(doubt.rows) - 1:,} more like it"
    labels = {
        TOTAL: f"It is {what}: leave it out" if one else f"They are {what}: leave them out",
        "data": "It is data: count it" if one else "They are data: count them",
    }
    sums = {TOTAL: doubt.without_rows, "data": doubt.with_rows}
    answers = [
        Answer(
            label,
            kind=kind,
            file_ids=file_ids,
            topic=topic_of(doubt),
            details={"rows": list(doubt.rows)},
            total=doubt.column and f"{doubt.column} {figure(sums[kind])}",
            reach="It holds for this file only.",
        )
        for kind, label in labels.items()
    ]
    either = f" {doubt.column} adds up to {figure(sums['data'])} as data, else to {figure(sums[TOTAL])}."
    cause = f"{file}: {which} may be {what}, or data: {doubt.text!r}."
    return Question(
        cause + either if doubt.column else cause,
        file=file,
        files=(file,),
        row=doubt.rows[0],
        rows=doubt.rows,
        answers=answers,
    )


def encoding_question(encodings: Sequence[tuple[str, str]], file: str) -> Question:
    readings = " or ".join(repr(sample) for _, sample in encodings[:2])
    return Question(
        f"{file} is not in UTF-8, and its text can be read in more than one way, such as {readings}.",
        Remedy("Say which is right", "read.encoding", choices=tuple(name for name, _ in encodings)),
        file=file,
        files=(file,),
        answers=[Answer(f"{sample} ({name})", "read.encoding", name) for name, sample in encodings],
    )
