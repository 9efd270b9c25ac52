"""The squares that show which days a member of a bundle covers."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Final

from bundlekit.guidance.coverage import Calendar
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, el
from bundlekit.panels.parts import pill
from bundlekit.values.days import span

Cells = Sequence[Sequence[date]]

_STATES: Final = {"held": "Held", "empty": "Known to be empty", "partial": "Partial", "missing": "Missing"}
_MOST_ACCOUNTS: Final = 8


def calendar_row(name: str, calendar: Calendar, cells: Cells) -> Child:
    def square(days: Sequence[date]) -> Element:
        state = calendar.state_of(days)
        return el(f"span.day-{state}", title=f"{span(days[0], days[-1])}: {_STATES[state].lower()}")

    counts = {"missing": len(calendar.days("missing")), "partial": len(calendar.days("partial"))}
    gaps = [pill(f"{counted(count, 'day')} {state}", "warn") for state, count in counts.items() if count]
    said = calendar.in_words(name)
    verdict = el("span.row", gaps or pill("Complete", "good"), title=said)
    return el("div.calendar", map(square, cells), role="img", aria_label=said), verdict


def account_rows(member: str, accounts: Mapping[str, Calendar], cells: Cells) -> Child:
    rows = [
        (el("small.account.line", account, title=account), calendar_row(f"{member}, {account},", calendar, cells))
        for account, calendar in islice(accounts.items(), _MOST_ACCOUNTS)
    ]
    more = len(accounts) - _MOST_ACCOUNTS
    return rows, more > 0 and (el("span"), el("small.rest", f"And {counted(more, 'more account')}"))


def axis(cells: Cells) -> Child:
    legend = el("span.legend", (el("span", el(f"span.day-{state}"), text) for state, text in _STATES.items()))
    return el("span"), el("div.axis", el("span", str(cells[0][0])), legend, el("span", str(cells[-1][-1]))), el("span")
