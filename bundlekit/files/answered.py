"""What saved answers change in how files are mapped."""

from collections.abc import Collection, Iterable

from bundlekit.files.conversions import Conversion
from bundlekit.files.micros import in_answered_unit
from bundlekit.periods.questions import TOPIC, topic_of
from bundlekit.settings.models import Period
from bundlekit.store import SavedAnswer


def as_answered(conversion: Conversion, answers: Collection[SavedAnswer]) -> Conversion:
    """Apply the answers that hold for all files of a header."""
    if not answers or conversion.usable is not conversion:
        return conversion
    period = own_period(answers, topic_of(conversion.date_column or ""))
    return in_answered_unit(conversion.for_file(period, None), answers)


def own_period(answers: Iterable[SavedAnswer], topic: str = TOPIC) -> Period | None:
    """Return the period that one of the answers about a file gives it."""
    return next((answer.details[TOPIC] for answer in answers if answer.topic == topic), None)
