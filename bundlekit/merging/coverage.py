"""Which days a datastream covers, for each of its accounts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Final, Literal

from bundlekit.connectors.edits import awaited_accounts
from bundlekit.files.file import File
from bundlekit.merging.balances import Stretch, stretches_of
from bundlekit.merging.requests import is_requested
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import span_of, stated_range
from bundlekit.store import Account
from bundlekit.values.days import Range, days_of

DayState = Literal["missing", "empty", "partial", "held"]
"""held: it has rows. empty: a file covers it and has none. partial: its file was made before it was over."""

Coverage = dict[str, dict[date, DayState]]
"""The state of each day, by account. The account is '' where nothing names one."""

AccountTest = Callable[[Account], bool]

_ORDER: Final[dict[DayState, int]] = {"missing": 0, "empty": 1, "partial": 2, "held": 3}
_DORMANT: Final = timedelta(62)
"""An account that has no file this near to a range isn't expected in it."""


def coverage_of(resolution: Resolution, asked: Range, is_kept_out: AccountTest = lambda _: False) -> Coverage:
    days = days_of(*asked)
    near = max(asked[0], date.min + _DORMANT) - _DORMANT, min(asked[1], date.max - _DORMANT) + _DORMANT
    spans = {file: span_of(file) for file in resolution.chosen if file.stored.rows or stated_range(file)}
    files = [file for file, span in spans.items() if span.first <= near[1] and near[0] <= span.last]
    names = account_names(resolution, files)
    found: Coverage = {name: dict.fromkeys(days, "missing") for own in names.values() for name in own.values() if name}
    found = found or {"": dict.fromkeys(days, "missing")}
    unnamed: defaultdict[date, list[DayState]] = defaultdict(list)
    for file in files:
        covered = days_of(max(spans[file].first, asked[0]), min(spans[file].last, asked[1]))
        for name, states in _states(resolution, file, names[file], covered).items():
            for day, state in states.items():
                if name in found:
                    found[name][day] = max(found[name][day], state, key=_ORDER.__getitem__)
                else:
                    unnamed[day] += [state] * (len(found) if is_requested(file) else 1)
    for day, some in unnamed.items():
        # Files of unknown accounts stand for the accounts that lack the day, if there are as many.
        lacking = [own for own in found.values() if own[day] == "missing"]
        for own in lacking if len(some) >= len(lacking) else ():
            own[day] = min(some, key=_ORDER.__getitem__)
    for stretch in stretches_of(resolution.chosen):
        _mark(found, asked, stretch, {name for file in stretch.files for name in names.get(file, {}).values()})
    wanted = {name for own in names.values() for account, name in own.items() if not is_kept_out(account)}
    unwanted = {name for own in names.values() for name in own.values()} - wanted
    awaited = (id for id in _awaited(resolution, asked) if not is_kept_out(Account(id)))
    lacked: Coverage = {id: dict.fromkeys(days, "missing") for id in awaited}
    return lacked | {name: states for name, states in found.items() if name not in unwanted}


def _awaited(resolution: Resolution, asked: Range) -> list[str]:
    """Return the connector's accounts that should have days in a range, and have failed from the start."""
    files = resolution.files
    state = files.state.connector_state if files.state and files.settings.connector else {}
    return [id for id, first in awaited_accounts(state).items() if first <= asked[1]]


def _mark(coverage: Coverage, asked: Range, stretch: Stretch, accounts: set[str]) -> None:
    """Apply what balances say. `accounts` are those of the stretch's files."""
    named = [name for name in accounts if name and name in stretch.account] or coverage.keys() & accounts
    for name in named or (coverage if len(coverage) == 1 and accounts else ()):
        states = coverage[name]
        for day in days_of(max(stretch.days[0], asked[0]), min(stretch.days[1], asked[1])):
            if stretch.is_whole:
                states[day] = max(states[day], "empty", key=_ORDER.__getitem__)
            elif stretch.is_certain or states[day] != "held":
                states[day] = "missing"


def summary_of(coverage: Coverage) -> dict[date, DayState]:
    """Return each day's state for all accounts together: missing or partial if it is so for any."""
    states = defaultdict[date, set[DayState]](set)
    for day, state in (entry for days in coverage.values() for entry in days.items()):
        states[day].add(state)
    order: tuple[DayState, ...] = ("missing", "partial", "held", "empty")
    return {day: next(state for state in order if state in found) for day, found in states.items()}


def account_names(resolution: Resolution, files: Sequence[File]) -> dict[File, dict[Account, str]]:
    """Name the accounts of each file, alike where they are the same."""
    by_currency = all(len({account.currency for account in file.accounts}) == 1 for file in files)
    by_currency &= len({account.currency for file in files for account in file.accounts}) > 1
    return {file: dict(_accounts(resolution, file, by_currency)) for file in files}


def _accounts(resolution: Resolution, file: File, by_currency: bool) -> Iterator[tuple[Account, str]]:
    if is_requested(file) and (asked := file.stored.account):
        yield from ((account, asked) for account in file.accounts)
        return
    group, renamed = resolution.accounts.account_of(file), resolution.accounts.renamed
    for account in file.accounts:
        name = account.name
        for _ in renamed:
            name = renamed.get(name or "", name)
        own = account.id or name or ((group.label or f"as in {group.files[0].label}") if group else "")
        own = own or (by_currency and account.currency) or ""
        yield account, resolution.accounts.aliases.get(own, own)


def _states(
    resolution: Resolution, file: File, names: dict[Account, str], covered: list[date]
) -> dict[str, dict[date, DayState]]:
    made = file.made_on(resolution.files.context.zone)
    held = defaultdict[str, set[date]](set)
    for account, name in names.items():
        held[name].update(file.held(file.accounts[account]))
    if is_requested(file) and not file.stored.account:
        # A request that names none covers every account, whether or not it has rows.
        held[""].update(())
    kept, states = file.held(resolution.kept[file]), defaultdict[str, dict[date, DayState]](dict)
    # A statement has every booking between its first and last. A day that a report lacks may have been left out.
    is_whole = stated_range(file) is not None or file.typed.conversion.columns.find("amount") is not None
    for name, own in held.items():
        for day in covered if is_whole else file.holds.intersection(covered):
            if day in own and day in kept:
                states[name][day] = "partial" if day == made and (file.dated or is_requested(file)) else "held"
            elif day not in own and (day < made or (file.holds and day < max(file.holds))):
                states[name][day] = "empty"
            elif day not in own and day == made:
                states[name][day] = "partial"
    return states
