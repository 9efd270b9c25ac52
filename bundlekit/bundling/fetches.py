"""The days that a bundle has fetched."""

from collections.abc import Iterable, Mapping
from datetime import date

from bundlekit.context.context import Context
from bundlekit.merging.strategies import STRATEGIES
from bundlekit.store import Fetch
from bundlekit.values.days import days_of


def fetches_of(context: Context, name: str) -> list[Fetch]:
    context.state(name)
    return [one for one in context.store.catalog.fetches(name) if context.only is None or one.id in context.only]


def counting_fetches(context: Context, name: str, live: Mapping[int, bool] | None = None) -> list[Fetch]:
    """Return the fetches whose days a bundle's table holds. `live` overrides which count as not deleted."""
    fetches = fetches_of(context, name)
    return [one for one in fetches if not one.one_off and (live or {}).get(one.id, one.status != "Deleted")]


def fetched_days(context: Context, name: str, fetches: list[Fetch]) -> dict[date, Fetch]:
    """Return in order the days that some fetches cover, each with the last fetch that asked for it."""
    return last_fetches(
        fetches[-1:] if STRATEGIES[context.stream(name).write.strategy].keeps_only_the_last else fetches
    )


def last_fetches(fetches: Iterable[Fetch]) -> dict[date, Fetch]:
    ranges = {(fetch.start, fetch.end): fetch for fetch in fetches}
    days: dict[date, Fetch] = {}
    whole: tuple[date, date] | None = None
    for fetch in sorted(ranges.values(), key=lambda fetch: -fetch.id):
        # A daily fetch of all days so far would otherwise cost the square of their number.
        if not (whole and whole[0] <= fetch.start and fetch.end <= whole[1]):
            days.update((day, fetch) for day in days_of(fetch.start, fetch.end) if day not in days)
            whole = whole or (fetch.start, fetch.end)
    return dict(sorted(days.items()))
