"""The rows of a query on any database that SQLAlchemy can reach."""

import json
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Final
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from bundlekit.connectors.base import ALL_DAYS, Delivered, Delivery, Request, require
from bundlekit.connectors.queries import check_parameters, parameters, rewritten, to_last_moment
from bundlekit.connectors.ranges import DAY, Feed, RangeConnector, RangeSettings, Window
from bundlekit.connectors.records import Record, write_records
from bundlekit.errors import ConnectorError
from bundlekit.values.days import MAX_RANGE_DAYS, compact_day

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

_PARAMETERS: Final = ("start", "end", "after_end", "start_utc", "after_end_utc")
_READ_ONLY: Final = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


class SqlSettings(RangeSettings):
    url: str = Field(description="An SQLAlchemy URL, such as postgresql://me:${DB_PASSWORD}@host/shop.")
    query: str = Field(description="A SELECT, with :start and :end for the first and last day of a range.")

    @field_validator("query")
    @classmethod
    def _whole_range(cls, query: str) -> str:
        return check_parameters(query, _PARAMETERS)


@dataclass
class _Rows(Feed):
    connection: "Connection"
    query: str
    window_days = MAX_RANGE_DAYS

    def records(self, window: Window) -> Generator[Record, None, None]:
        from sqlalchemy import text

        from bundlekit.reading.shape import column_names

        dialect = self.connection.dialect.name
        start, stop = window.start.replace(tzinfo=None), window.stop.replace(tzinfo=None)
        bounds = dict(zip(_PARAMETERS, (window.first, window.last, window.last + DAY, start, stop), strict=True))
        values: dict[str, object] = {**bounds, "last_moment": datetime.combine(window.last, time.max)}
        if dialect == "sqlite":
            # SQLite compares dates as text, in which T24 comes after any time, however it is written.
            values = {name: str(bound) for name, bound in bounds.items()} | {"last_moment": f"{window.last}T24"}
        if dialect == "postgresql":
            # A date that meets a timestamptz stands for midnight in the session's zone.
            self.connection.execute(text("SELECT set_config('TimeZone', :zone, true)"), {"zone": window.zone.key})
        # SQLAlchemy would take a colon in quotes for a parameter, and would misread :start::date.
        sql = rewritten(to_last_moment(self.query), lambda name: f":{name} ", lambda quoted: quoted.replace(":", r"\:"))
        with self.connection.execute(text(sql), values, execution_options={"yield_per": 5000}) as result:
            names = column_names(list(result.keys()))
            for row in result:
                yield dict(zip(names, row, strict=True))


class Sql(RangeConnector):
    title = "SQL"
    model = SqlSettings
    settings: SqlSettings

    def probe(self) -> str:
        with self.feed() as feed:
            rows = feed.records(_today_only(date.today(), "UTC"))
            next(rows, None)
            rows.close()
        return "Connected to the database. The query runs."

    def deliver(self, request: Request) -> Delivery:
        if parameters(self.settings.query):
            return super().deliver(request)
        if request.start or request.end:
            raise ConnectorError("The query has no :start and :end, so it can't be asked for a range of days.")
        name = f"sql-{compact_day(request.today)}.jsonl"
        with self.feed() as feed:
            write_records(feed.records(_today_only(request.today, request.zone)), request.scratch / name)
        return Delivery([Delivered(request.scratch / name, name, asked=ALL_DAYS)], {})

    @contextmanager
    def feed(self) -> Iterator[_Rows]:
        require("sqlalchemy", "sql")
        from sqlalchemy.exc import DBAPIError

        try:
            # Nothing is committed, so a query that writes has no effect in other databases either.
            with self._engine().connect() as connection:
                if statement := _READ_ONLY.get(connection.dialect.name):
                    connection.exec_driver_sql(statement)
                yield _Rows(connection, self.settings.query)
        except DBAPIError as error:
            raise ConnectorError(f"The database answered: {str(error.orig).strip()}") from None

    def _engine(self) -> "Engine":
        from sqlalchemy import NullPool, create_engine, make_url
        from sqlalchemy.exc import ArgumentError

        try:
            url = make_url(self.settings.url)
            if url.get_backend_name() == "sqlite" and not url.query.get("uri"):
                path = self.folder / (url.database or "")
                if not path.is_file():
                    raise ConnectorError(f"There is no SQLite file {path}. An absolute path takes sqlite:////.")
                url = url.set(database=str(path))
            exact = {"json_deserializer": partial(json.loads, parse_float=Decimal)}
            return create_engine(url, poolclass=NullPool, **(exact if url.get_backend_name() == "postgresql" else {}))
        except (ArgumentError, ValueError):
            raise ConnectorError(
                "url is not the URL of a database that SQLAlchemy knows, such as sqlite:///shop.db or "
                "postgresql://me:${DB_PASSWORD}@host/shop. Some databases need their own SQLAlchemy package."
            ) from None
        except ImportError as error:
            raise ConnectorError(f"The database's driver is missing. Install the package for {error.name}.") from None


def _today_only(today: date, zone: str) -> Window:
    return Window(today, today, ZoneInfo(zone))
