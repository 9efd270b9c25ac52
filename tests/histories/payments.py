"""A world of shops or bank accounts, whose payments are booked, edited and refunded."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from downloads import Download

ZONES = ["UTC", "Europe/Berlin", "America/Los_Angeles"]
PAYERS = ["Subscription", "Top-up", "Gift card", "Shoes", "Books", "Repair", "Tickets"]
FIELDS = {
    "Id": "transactionid",
    "Time": "timestamp",
    "Account": "account_id",
    "Kind": "kind",
    "Text": "description",
    "Status": "status",
    "Currency": "currency",
}


@dataclass(eq=False)
class Payment:
    id: str
    at: datetime
    cents: int
    kind: str
    text: str
    edited: datetime | None = None


@dataclass(eq=False)
class Account:
    id: str
    name: str
    currency: str
    payments: list


class PaymentWorld:
    columns = ("amount", "description")

    def __init__(self, chance, start, accounts, *, steady):
        self.chance, self.steady = chance, steady
        self.ids = chance.choice(["unique", "unique", "counted", "counted", "none", "NONREF", "unmapped"])
        self.zone, self.own_zone = chance.choice(ZONES), chance.choice(ZONES)
        self.times = chance.choice(["with offset", "with offset", "local", "local", "days"])
        currencies = chance.choice([["EUR"] * 3, ["EUR", "USD", "GBP"]])
        self.accounts = [
            Account(f"acct_{at + 1}", f"Shop {market}", currencies[at], list(self._payments(start)))
            for at, market in enumerate(["DE", "FR", "IT"][:accounts])
        ]
        self.names_accounts = chance.random() < 0.3
        self.rows_tell_accounts = self.ids == "unique"
        self.header = [*(name for name in FIELDS if name != "Account" or self.names_accounts), "Amount"]
        mapping = {FIELDS[name]: name for name in self.header[:-1]} | {"amount": "=TO_MINOR_UNITS(Amount, Currency)"}
        if self.ids == "unmapped":
            del mapping["transactionid"]
            mapping["date" if self.times == "days" else "timestamp"] = mapping.pop("timestamp")
        self.settings = {"mapping": mapping, "timezone": self.own_zone}

    def _payments(self, start):
        chance, at = self.chance, datetime.combine(start - timedelta(30), time.min, UTC)
        has_ids = self.ids in ("unique", "counted")
        for number in range(1001, 1250):
            at += timedelta(seconds=chance.randint(60, 24 * 3600))
            ids = {"unique": f"txn_{chance.getrandbits(40):x}", "counted": f"{number:06}", "none": ""}
            cents = chance.choice([999, 999, 4900, chance.randint(100, 20_000)])
            payment = Payment(ids.get(self.ids, self.ids), at, cents, "payment", chance.choice(PAYERS))
            if has_ids and not self.steady and chance.random() < 0.04:
                payment.edited = at + timedelta(hours=chance.randint(1, 100))
            yield payment
            if not has_ids and chance.random() < 0.05:
                yield Payment(payment.id, at + timedelta(seconds=chance.randint(0, 20)), cents, "payment", payment.text)
            for part in range(chance.choices([0, 1, 2], [90, 8, 0 if self.steady else 2])[0]):
                later = at + timedelta(days=1 + 3 * part, seconds=chance.randint(0, 86_400))
                yield Payment(payment.id, later, -cents // chance.randint(2, 4), "refund", payment.text)

    def change(self):
        self.chance.choice(self.accounts).name += " Ltd"

    def download(self, name, accounts, first, last, now, *, unusual=None):
        # With neither ids nor offsets, nothing would show which rows of another zone are the same.
        can_tell = self.times == "with offset" or (self.times == "local" and self.ids in ("unique", "counted"))
        zone = ZoneInfo(self.chance.choice(ZONES) if unusual == "zone" and can_tell else self.own_zone)
        start, end = datetime.combine(first, time.min, zone), min(now, datetime.combine(last, time.max, zone))
        is_filtered, lines, facts, times = unusual == "filtered", [], {}, {}
        texts = self.chance.sample(PAYERS, 2) if is_filtered else PAYERS
        payments = sorted(((one, account) for account in accounts for one in account.payments), key=lambda x: x[0].at)
        for payment, account in payments:
            if start <= payment.at <= end and payment.text in texts:
                cents = payment.cents + 300 * bool(payment.edited and payment.edited < now)
                at = payment.at.astimezone(zone)
                at = {"with offset": at, "local": at.replace(tzinfo=None), "days": at.date()}[self.times]
                status = "pending" if now - payment.at < timedelta(1) else "paid"
                cells = (at, account.id, payment.kind, payment.text)
                row = dict(zip(FIELDS, (payment.id, *cells, status, account.currency), strict=True))
                lines.append([*(row[column] for column in self.header[:-1]), Decimal(cents).scaleb(-2)])
                facts[payment], times[payment] = (cents, payment.text), str(at)
        last = max((one.at.astimezone(zone).date() for one in facts), default=last)
        return Download(
            name, now, frozenset(accounts), last, self.header, facts.__contains__, is_filtered, [], lines, facts, times
        )

    def is_true(self, answer, earlier, later, question):
        """Tell whether an answer is what a person would say who knows how two files came about."""
        if answer.topic == "pending":
            return answer.kind == "both"
        if earlier.accounts.isdisjoint(later.accounts):
            return answer.kind == "both" and bool(answer.topic or not answer.details.get("further"))
        if answer.topic:
            # It asks whether an id that comes back is the same transaction, so look at the row that it names.
            row = int(re.search(r" in row ([0-9]+)", question.cause)[1])
            if list(earlier.facts)[row - 2] not in later.facts:
                return answer.kind == "both"
        if later.taken < earlier.taken:
            return answer.kind == "older" and not (earlier.is_filtered and answer.details.get("outside"))
        return answer.kind == ("merge" if later.is_filtered else "newer")
