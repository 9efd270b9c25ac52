"""The rows that a report reads, by their origin and in parts that fit in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from bundlekit.bundling import SourceRows
from bundlekit.bundling.steps import OwnRules
from bundlekit.context.context import Context
from bundlekit.files.batches import Batch
from bundlekit.mapping.currencies import written_currency
from bundlekit.merging.selection import Piece, batches_of
from bundlekit.reports.query import CURRENCY, ReportQuery
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM, MINOR_UNIT_FIELDS
from bundlekit.settings.models import choices
from bundlekit.settings.relations import leaves


@dataclass(frozen=True)
class RowOrigin:
    """A datastream that is no bundle, with the fields that some of its files have."""

    datastream: str
    datasource: str
    workspace: str | None
    fields: frozenset[str]
    currency: str | None = None
    """That of all its rows, if it is known without reading them."""
    reverses: bool = False
    """Its rows are booked, and take closed ones back."""

    def stored(self, fields: Collection[str], batch: Batch) -> list[str]:
        """Return those of some fields that must be read."""
        found = self.fields.intersection(fields, batch.columns.types)
        return sorted(found - {CURRENCY} if self.currency else found)

    @property
    def columns(self) -> dict[str, str | None]:
        names = dict.fromkeys(("datastream", DT_DATASTREAM), self.datastream)
        names |= dict.fromkeys(("datasource", DT_DATASOURCE), self.datasource)
        return {**names, "workspace": self.workspace, CURRENCY: self.currency}


def origin_of(context: Context, name: str, fields: Collection[str]) -> RowOrigin:
    stream = context.stream(name)
    # Every row has a day, which stands in for a date that isn't mapped.
    return RowOrigin(name, stream.datasource or name, stream.workspace, frozenset({*fields, "date"}))


def leaves_of(context: Context, query: ReportQuery) -> list[str]:
    """Return a report's datastreams, with the members in place of each bundle."""
    return sorted({leaf for name in query.settings.datastreams for leaf in leaves(context.settings, name)})


def pieces_by_datastream(sources: Sequence[SourceRows]) -> dict[str, list[Piece]]:
    found = defaultdict(list)
    for piece in (piece for source in sources for piece in source.pieces):
        found[piece.resolution.files.name].append(piece)
    return dict(found)


def batches_by_origin(context: Context, sources: Sequence[SourceRows]) -> dict[RowOrigin, list[Batch]]:
    found = defaultdict(list)
    for name, pieces in pieces_by_datastream(sources).items():
        currency = _lone_currency(context, pieces)
        bare = replace(origin_of(context, name, [CURRENCY] if currency else []), currency=currency)
        for reverses in (False, True):
            for batch in batches_of(piece for piece in pieces if piece.reverses == reverses):
                filled = (field for step in batch.steps if isinstance(step, OwnRules) for field in step.rules.targets)
                fields = bare.fields.union(batch.stored_columns.types, filled)
                found[replace(bare, fields=fields, reverses=reverses)].append(batch)
    return dict(found)


def _lone_currency(context: Context, pieces: Sequence[Piece]) -> str | None:
    """Return the one currency that a datastream's files hold, or else in which its formulas count its amounts."""
    steps = {step for piece in pieces for step in piece.steps if isinstance(step, OwnRules)}
    if any(CURRENCY in step.rules.targets for step in steps):
        return None
    currencies = {account.currency for piece in pieces for account in piece.file.accounts}
    if currencies == {None}:
        used = [conversion.rules for conversion in {piece.file.typed.conversion for piece in pieces}]
        money = {CURRENCY, *context.settings.money_fields}.difference(MINOR_UNIT_FIELDS)
        mappings = [one for rules in used for one in (rules.mapping, *(each.mapping for each in rules.iterations))]
        formulas = [text for mapping in mappings for text in choices(mapping.get("amount", ()))]
        currencies = {*map(written_currency, formulas)} if all(map(money.isdisjoint, mappings)) else set()
    return currencies.pop() if len(currencies) == 1 else None


def in_parts(batches: Sequence[Batch], most: int) -> Iterator[list[Batch]]:
    """Cut and join batches to parts of about `most` rows."""
    part, rows = list[Batch](), 0
    for batch in batches:
        first = 0
        for at, piece in enumerate(batch.slices):
            if rows and rows + piece.extent.rows > most:
                yield [*part, replace(batch, slices=batch.slices[first:at])] if at > first else part
                part, rows, first = [], 0, at
            rows += piece.extent.rows
        part.append(replace(batch, slices=batch.slices[first:]))
    yield part
