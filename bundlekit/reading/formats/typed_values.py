"""Values that a format stores as numbers or dates, so that their spelling is never in question."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from bundlekit.values.dates import written
from bundlekit.values.json_text import Number
from bundlekit.values.numbers import MARKS, Mark, marks_of


class Moment(str):
    """A stored date or time, in ISO form."""

    __slots__ = ()


def has_swapped_dates(cells: Sequence[str]) -> bool:
    """Return whether a spreadsheet has taken days for months.

    Opening a CSV file in another locale makes 12/04 into 4 December, and leaves 13/04 as text.
    """
    distinct = set(cells)
    stored = [value.days["YMD"] for text in distinct if type(text) is Moment and (value := written(text))]
    if not stored or any(day.day > 12 for day in stored):
        return False
    texts = filter(None, (written(text) for text in distinct if type(text) is str))
    left = [day for value in texts if not value.certain and (day := value.day(None)) and day.day > 12]
    as_stored, swapped = left + stored, left + [date(day.year, day.day, day.month) for day in stored]
    return bool(left) and max(swapped) - min(swapped) < max(as_stored) - min(as_stored)


class StoredValues:
    """The stored values of one column. Where numbers typed as text stand among them, both get the text's mark."""

    def __init__(self, given: Mark | None) -> None:
        self._given = given
        self._kinds: set[type] = set()
        self._spelled: Counter[tuple[Mark, ...]] = Counter()

    def see(self, cells: Sequence[str | None]) -> None:
        self._kinds.update(map(type, cells))
        if self._spelled.total() < 1000:
            marked = (text for text in cells if type(text) is str and ("." in text or "," in text))
            self._spelled.update(filter(None, map(marks_of, marked)))

    @property
    def any(self) -> bool:
        return Number in self._kinds or Moment in self._kinds

    @property
    def mixes_dates_and_text(self) -> bool:
        return {Moment, str} <= self._kinds

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The marks that the column may be read with: none if it stores no number, both if its text is in doubt."""
        if Number not in self._kinds:
            return ()
        if not self._spelled:
            return (".",)
        points, commas = self._spelled[(".",)], self._spelled[(",",)]
        if self._given:
            return (self._given,)
        return MARKS if points == commas else (".",) if points > commas else (",",)

    def respelled(self, cells: Iterable[str | None]) -> Iterable[str | None]:
        if self.marks != (",",):
            return cells
        return (text.replace(".", ",") if isinstance(text, Number) else text for text in cells)
