"""What to ask about a file whose rows cover periods."""

from typing import Final

from bundlekit.errors import Answer, MappingError, Question, Remedy
from bundlekit.periods.noticing import Finding
from bundlekit.settings.fields import DATE_END
from bundlekit.settings.models import Period

_COVERS: Final[dict[Period, str]] = {
    "day": "a day",
    "week": "the week that starts on its date",
    "week_ending": "the week that ends on its date",
    "month": "a month",
    "quarter": "a quarter",
    "year": "a year",
    "range": "the file's whole range",
}
_REACH: Final = "It holds for all files of this datastream."


def period_question(datastream: str, file: str, finding: Finding, *, has_dates: bool = True) -> Question:
    """Without `has_dates`, the file has labels such as 2026-03, and its rows can't be days."""
    choices: list[tuple[str, str, str]] = [(_COVERS[period], "period", period) for period in finding.periods]
    if column := finding.end_column:
        day_before = f"=DATE(`{column.replace('`', '``')}`) - INTERVAL 1 DAY"
        choices = [(f"the days up to and with {column!r}", f"mapping.{DATE_END}", column)]
        if finding.end_is_excluded:
            choices.insert(0, (f"the days before {column!r}", f"mapping.{DATE_END}", day_before))
    answers = [
        Answer(f"Each row covers {covered}: spread it evenly", setting, value, kind="spread", reach=_REACH)
        for covered, setting, value in choices
    ]
    remedies = [Remedy("Spread each row evenly over its days", *choices[0][1:])]
    if has_dates:
        answers.append(Answer("Each row is for its date alone", "period", "day", kind="daily", reach=_REACH))
        remedies.append(Remedy("Or, if each row is for its date alone, say so", "period", "day"))
    return Question(
        f"{datastream}: the rows of {file} seem to cover more than a day each: {finding.reason}.",
        *remedies,
        answers=tuple(answers),
        datastream=datastream,
        file=file,
        files=(file,),
    )


def other_period(datastream: str, file: str, period: Period, found: Period) -> MappingError:
    return MappingError(
        f"{datastream}: the setting `period` says that each row covers {_COVERS[period]}, but the dates of {file} are"
        f" a {found} apart.",
        Remedy("Delete the file, and collect it in a datastream of its own", call="delete", arguments=(file,)),
        Remedy("Or, if all files are like this one, change the period", "period", found),
        datastream=datastream,
        file=file,
    )
