"""Writes the benchmarks' exports: payments, and three ad platforms with their own columns and date spellings."""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY = date(2024, 1, 1)
FIELDS = ("date", "campaign_id", "campaign_name", "country", "impressions", "clicks", "cost")
# For each platform: its date spelling, the seven mapped columns in the order of FIELDS, and five others.
PLATFORMS = {
    "search": (
        "%Y-%m-%d",
        ("Day", "Campaign ID", "Campaign", "Country", "Impr.", "Clicks", "Cost"),
        ("Account", "Ad group", "Device", "CTR", "Conversions"),
    ),
    "social": (
        "%m/%d/%Y",
        ("reporting_starts", "campaign_id", "campaign_name", "country", "impressions", "link_clicks", "spend"),
        ("account_name", "adset_name", "placement", "ctr", "purchases"),
    ),
    "video": (
        "%Y%m%d",
        ("StatDate", "CampaignId", "CampaignName", "Region", "Views", "Taps", "Spent"),
        ("Advertiser", "Group", "Platform", "TapRate", "Results"),
    ),
}
PAYMENT_MAPPING = {
    "transactionid": "Id",
    "timestamp": "Created",
    "amount": "=TO_MINOR_UNITS(Gross, Currency)",
    "currency": "Currency",
    "reference": "Order",
}


def mapping(platform: str) -> dict[str, str]:
    return dict(zip(FIELDS, PLATFORMS[platform][1], strict=True))


def day_rows(platform: str, day: int, rows: int, version: int = 0) -> pl.DataFrame:
    """One day's export. The same ids come back every day, and a later version restates their figures."""
    spelling, mapped, others = PLATFORMS[platform]
    random, number = np.random.default_rng([len(platform), ord(platform[1]), day, version]), pl.int_range(rows)
    figures = pl.DataFrame({"views": random.integers(1, 90_000, rows), "cents": random.integers(1, 50_000, rows)})
    clicks = pl.col("views") // 37

    def one_of(*choices: str) -> pl.Expr:
        return pl.lit(pl.Series(choices)).gather(number % len(choices))

    values = (
        pl.lit((FIRST_DAY + timedelta(day)).strftime(spelling)),
        number * 7919 + 120_210_000_000_000_000,
        pl.format("{} campaign {}", one_of("Brand", "Generic", "Retargeting", "Spring sale"), number % 500),
        one_of("NL", "DE", "FR", "US", "GB", "NA", "ES"),
        pl.col("views"),
        clicks,
        pl.col("cents").cast(pl.Decimal(12, 2)) / 100,
        pl.lit("Outdoor EU"),
        pl.format("Group {}", number % 2000),
        one_of("Mobile", "Desktop", "Tablet"),
        (clicks / pl.col("views")).round(4),
        clicks // 50,
    )
    return figures.select(value.alias(name) for name, value in zip((*mapped, *others), values, strict=True))


def day_payments(day: int, rows: int) -> pl.DataFrame:
    """One day's payments, which are the same in every export that holds that day."""
    number = pl.int_range(rows)
    return pl.DataFrame({"cents": np.random.default_rng(day).integers(100, 50_000, rows)}).select(
        Id=pl.format("txn_{}_{}", pl.lit(day), number),
        Created=(
            pl.lit(FIRST_DAY + timedelta(day)).cast(pl.Datetime) + pl.duration(seconds=number * 86_400 // rows)
        ).dt.to_string("%F %T"),
        Gross=pl.col("cents").cast(pl.Decimal(12, 2)) / 100,
        Currency=pl.lit("EUR"),
        Order=pl.format("Order {}", number + day * rows),
    )


def _write_daily(folder: Path, name: str, days: range, rows_of: Callable[[int], pl.DataFrame]) -> Path:
    """Write one file a day, unless an earlier run has."""
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.draft")
        draft.mkdir(parents=True, exist_ok=True)
        for day in days:
            rows_of(day).write_csv(draft / f"{name}_{FIRST_DAY + timedelta(day)}.csv")
        draft.rename(folder)
    return folder


def write_days(folder: Path, platform: str, days: range, rows: int, version: int = 0) -> Path:
    return _write_daily(folder, platform, days, lambda day: day_rows(platform, day, rows, version))


def write_payments(folder: Path, days: range, rows: int) -> Path:
    """Each export holds its own day and the one before."""
    return _write_daily(folder, "payments", days, lambda day: pl.concat(day_payments(day + at, rows) for at in (0, 1)))


def write_job(root: Path, days: int, rows: int) -> Path:
    folder = root / f"{days}x{rows}"
    for platform in PLATFORMS:
        write_days(folder / platform, platform, range(days), rows)
    return folder


def write_one_file(root: Path, size: int) -> Path:
    """Write one platform's days into a single CSV of at least this many bytes."""
    folder = root / f"one-{size}"
    if not any((folder / "search").glob("*.csv")):
        (folder / "search").mkdir(parents=True, exist_ok=True)
        with (draft := folder / "draft").open("wb") as out:
            day = 0
            while out.tell() < size:
                day_rows("search", day, 100_000).write_csv(out, include_header=not day)
                out.flush()
                day += 1
        draft.rename(folder / "search" / f"until_{FIRST_DAY + timedelta(day - 1)}.csv")
    return folder
