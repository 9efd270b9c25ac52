"""Time the mapper against hand-written Polars that gives the same rows.

    python benchmarks/formulas.py [--rows 2000000] [--runs 3]

Both sides start from text rows in memory. The mapper gets them in batches and threads, as in a datastream, and
explains each bad row; the hand-written query gets them all at once, and just drops the bad ones.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import polars as pl
from polars.testing import assert_frame_equal

from bundlekit.files.batches import BATCH_ROWS
from bundlekit.mapping import Mapper, Rules
from bundlekit.reading import Spellings, read_file
from bundlekit.settings.models import DatastreamSettings, ProjectSettings
from bundlekit.values.frames import DECIMAL, FILE, ROW, cell
from bundlekit.workers.local import Workers

PAYMENTS = {
    "transactionid": "=CONCAT(Provider, '-', Id)",
    "timestamp": "=STR_TO_DATE(CONCAT(Date, ' ', Time), '%d/%m/%Y %T')",
    "amount": "=TO_MINOR_UNITS(Gross, Currency)",
    "vatamount": "=CAST(ROUND(Gross * 21 / 121, 2) * 100 AS SIGNED)",
    "currency": "=UPPER(TRIM(Currency))",
    "reference": "=SUBSTRING_INDEX(Invoice, '-', -1)",
    "status": "=CASE Code WHEN 'S' THEN 'settled' WHEN 'P' THEN 'pending' ELSE 'other' END",
    "description": "=IF(Gross < 0, CONCAT('Refund of ', LEFT(Invoice, 8)), IFNULL(Note, 'Sale'))",
}
PLAIN = {
    "date": "Date",
    "campaign_id": "Id",
    "campaign_name": "Invoice",
    "country": "Code",
    "impressions": "Views",
    "clicks": "Clicks",
    "cost": "Gross",
}


def text_rows(count: int, bad_share: float) -> pl.DataFrame:
    row = pl.int_range(count, dtype=pl.Int64)
    moment = pl.datetime(2025, 1, 13) + pl.duration(seconds=row * 7)
    cents = (row.hash(1) % 60_000).cast(pl.Int64) - 5_000
    bad = row.hash(2) % 10_000 < bad_share * 10_000

    def one_of(seed: int, *options: str | None) -> pl.Expr:
        return pl.lit(pl.Series(options)).gather(row.hash(seed) % len(options))

    return pl.select(
        Provider=one_of(3, "adyen", "paypal", "stripe"),
        Id=row + 880_000_000_000_000_000,
        Date=pl.when(bad & (row % 2 == 0)).then(pl.lit("31/04/2025")).otherwise(moment.dt.to_string("%d/%m/%Y")),
        Time=moment.dt.to_string("%T"),
        Gross=pl.when(bad & (row % 2 == 1)).then(pl.lit("void")).otherwise(cents.cast(pl.Decimal(18, 2)) / 100),
        Currency=one_of(4, "EUR", "eur", "USD", "JPY", "KWD"),
        Invoice=pl.format("INV-2025-{}", row),
        Code=one_of(5, "S", "S", "P", "X"),
        Note=one_of(6, "Web shop", "Subscription renewal", None),
        Views=row.hash(7) % 100_000,
        Clicks=row.hash(8) % 500,
    ).cast(pl.String)


def payments_by_hand(text: pl.DataFrame) -> pl.DataFrame:
    gross, currency, invoice, code = map(pl.col, ("gross", "currency", "Invoice", "Code"))
    units = currency.replace_strict({"JPY": 1, "KWD": 1000}, default=100)
    refund = "Refund of " + invoice.str.head(8)
    status = pl.when(code == "S").then(pl.lit("settled")).when(code == "P").then(pl.lit("pending"))
    moment = (pl.col("Date") + " " + pl.col("Time")).str.to_datetime("%d/%m/%Y %H:%M:%S", strict=False, cache=False)
    return (
        text.lazy()
        .with_columns(
            gross=pl.col("Gross").cast(DECIMAL, strict=False),
            currency=pl.col("Currency").str.strip_chars(" ").str.to_uppercase(),
        )
        .select(
            transactionid=pl.col("Provider") + "-" + pl.col("Id"),
            timestamp=moment.dt.replace_time_zone("UTC"),
            amount=(gross * units).round(0, "half_away_from_zero").cast(pl.Int64),
            vatamount=((gross * 21 / 121).round(2, "half_away_from_zero") * 100).cast(pl.Int64),
            currency=currency,
            reference=invoice.str.split("-").list.last(),
            status=status.otherwise(pl.lit("other")),
            description=pl.when(gross < 0).then(refund).otherwise(pl.col("Note").fill_null("Sale")),
        )
        .drop_nulls(["timestamp", "amount"])
        .collect()
    )


def plain_by_hand(text: pl.DataFrame) -> pl.DataFrame:
    return text.select(
        date=pl.col("Date").str.to_date("%d/%m/%Y"),
        campaign_id="Id",
        campaign_name="Invoice",
        country="Code",
        impressions=pl.col("Views").cast(pl.Int64),
        clicks=pl.col("Clicks").cast(pl.Int64),
        cost=pl.col("Gross").cast(DECIMAL),
    )


def by_mapper(mapping: dict[str, str], text: pl.DataFrame) -> Callable[[], pl.DataFrame]:
    stream = DatastreamSettings(mapping=mapping)
    rules = Rules.of("payments", stream, ProjectSettings(datastreams={"payments": stream}))
    shape, _ = read_file(text.head(1000).write_csv().encode(), "payments.csv", stream.read, lambda _: None)
    rows = text.rename({name: cell(position) for position, name in enumerate(text.columns)})
    rows = rows.with_columns(pl.lit(1, pl.Int32).alias(FILE), pl.int_range(2, pl.len() + 2).alias(ROW))

    def run() -> pl.DataFrame:
        mapper = Mapper(rules, shape, Spellings.settle(shape, [], stream.read), "payments.csv")
        batches = list(rows.select(FILE, ROW, *mapper.needs()).iter_slices(BATCH_ROWS))
        return pl.concat(mapped.rows for mapped in Workers().map(mapper.apply, batches, "")).select(list(mapping))

    return run


def compare(title: str, ours: Callable[[], pl.DataFrame], theirs: Callable[[], pl.DataFrame], runs: int) -> None:
    assert_frame_equal(ours(), theirs())
    times: dict[Callable[[], pl.DataFrame], list[tuple[float, float]]] = {ours: [], theirs: []}
    for _ in range(runs):
        for work, taken in times.items():
            clock, cpu = time.perf_counter(), time.process_time()
            work()
            taken.append((time.perf_counter() - clock, time.process_time() - cpu))
    (our_clock, our_cpu), (clock, cpu) = (map(statistics.median, zip(*each, strict=True)) for each in times.values())
    print(f"| {title} | {our_clock:.2f} s | {clock:.2f} s | {our_clock / clock:.2f} | {our_cpu / cpu:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the mapper against hand-written Polars.")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Job | bundlekit | Polars by hand | Ratio | Ratio of CPU time |\n|---|---|---|---|---|")
    for title, mapping, by_hand, bad_share in (
        ("Eight formulas", PAYMENTS, payments_by_hand, 0),
        ("Eight formulas, 1% bad rows", PAYMENTS, payments_by_hand, 0.01),
        ("Seven plain columns", PLAIN, plain_by_hand, 0),
    ):
        text = text_rows(options.rows, bad_share)
        compare(title, by_mapper(mapping, text), partial(by_hand, text), options.runs)


if __name__ == "__main__":
    main()
