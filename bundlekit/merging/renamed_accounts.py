"""Asks about a download that repeats the rows of another account, as after a new name, card or currency."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from itertools import product
from typing import Final

import polars as pl

from bundlekit.files.file import File
from bundlekit.files.labels import FILE_ID, FORMERLY, LABELLED
from bundlekit.merging.ids import plain_id
from bundlekit.merging.pairs import Pair, Side
from bundlekit.merging.questions import THIS_FILE, Asking, Option, leave_open
from bundlekit.merging.repeats import Owner, Repeat, differing, owners_of, repeats_among
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import Span
from bundlekit.merging.transaction_rows import real_id, with_id_and_time
from bundlekit.merging.transactions import has_transactions
from bundlekit.output.display import counted
from bundlekit.values.days import spans
from bundlekit.values.frames import DAY, FILE, PART, ROW

RENAMED: Final = "renamed"
_OWNERS: Final = "owners"
"""The detail with the two accounts that an answer is about."""
_FOR_ALL: Final = "for_all"
"""The detail of an answer that holds for all files of those."""
_ALL_FILES: Final = "It holds for all files of these two."


def settle_renamed_accounts(resolution: Resolution) -> None:
    """Call it last. An answer that gives files another label has taken effect before they were settled."""
    owners = owners_of(resolution)
    settled = _apply_answers(resolution, owners)
    others, resolution.conflicts = resolution.conflicts, []
    in_question = {(conflict.older, conflict.newer) for conflict in others}
    for repeat in repeats_among(resolution, owners):
        older, newer = repeat.older, repeat.newer
        pair, both = _meeting(resolution, older, newer), (owners[older], owners[newer])
        said = (one for one in newer.answers if older.id in one.file_ids)
        is_known = (older, newer) in in_question or any(one.kind == "both" or one.topic == RENAMED for one in said)
        if pair and not (is_known or frozenset(both) in settled) and pair.has_rows(older) and pair.has_rows(newer):
            days = older.holds & newer.holds
            leave_open(pair, days, partial(_asking, repeat, both, days), _try)
            settled.add(frozenset(both))
    # These come first, since a file under the wrong name also meets the files of that name.
    resolution.conflicts += others


def _apply_answers(resolution: Resolution, owners: Mapping[File, Owner]) -> set[frozenset[Owner]]:
    """Return the pairs of accounts that are settled for all of their files."""
    settled = set()
    for answer in (one for one in resolution.files.answers if one.topic == RENAMED and _OWNERS in one.details):
        both = [Owner(*one) for one in answer.details[_OWNERS]]
        earlier, later = ([file for file, own in owners.items() if own == one] for one in both)
        if answer.details.get(_FOR_ALL):
            settled.add(frozenset(both))
        else:
            later = [file for file in later if file.id == answer.file_ids[-1]]
            earlier = [file for file in earlier for last in later if file.rank < last.rank]
        if answer.kind == "both":
            continue
        for old, new in zip(both[0][1:], both[1][1:], strict=True):
            resolution.accounts.alias(old, new)
        for files in product(earlier, later):
            if pair := _meeting(resolution, *sorted(files, key=lambda file: file.rank)):
                _replace(pair, str(answer.kind))
    return settled


def _meeting(resolution: Resolution, older: File, newer: File) -> Pair | None:
    days = older.holds & newer.holds
    return Pair(resolution, older, newer, Span(min(days), max(days))) if days else None


def _replace(pair: Pair, kind: str) -> None:
    """A report replaces days, and a statement the transactions that it has."""
    resolution, (loser, winner) = pair.resolution, (pair.older, pair.newer)[:: -1 if kind == "older" else 1]
    if not has_transactions(loser):
        resolution.drop(loser, pair.days(loser))
    elif days := pair.days(loser):
        sides = [Side(resolution.batch(loser, days)), Side(resolution.all_rows(winner, with_dropped=True))]
        facts = [resolution.facts(loser, days), winner.typed.stored.fingerprint]
        resolution.supersede(loser, f"{pair.slot}:{RENAMED}:{loser.id}", facts, [partial(_counterparts, sides)])


def _try(pair: Pair, option: Option) -> None:
    if option.kind != "both":
        _replace(pair, option.kind)


def _counterparts(sides: Sequence[Side]) -> pl.DataFrame:
    def keyed(side: Side) -> pl.DataFrame:
        content = pl.concat_str(pl.selectors.by_name("amount", "description", require_all=False), ignore_nulls=True)
        key = pl.coalesce(plain_id(real_id()), content)
        return with_id_and_time(side.scan(), side.columns).select(FILE, ROW, PART, DAY, key=key).collect()

    lost, standing = map(keyed, sides)
    return lost.join(standing, on=["key", DAY], how="semi")


def _asking(repeat: Repeat, owners: tuple[Owner, Owner], days: frozenset[date], pair: Pair) -> Asking:
    old, new, fields, about = pair.older.label, pair.newer.label, differing(*owners), {_OWNERS: owners}
    are_transactions = has_transactions(pair.newer)
    if "label" in fields and repeat.is_mutual:
        options = _corrected_labels(pair, is_first=repeat.is_first)
    elif are_transactions:
        label = f"They are the same transactions, and {new} has the newer version"
        options = [Option("newer", label, _ALL_FILES, {**about, _FOR_ALL: True})]
    else:
        options = [
            Option("newer", f"{new} has the same account, and replaces its days", THIS_FILE, about),
            Option("older", f"{new} has the same account, and only adds the days that it lacks", THIS_FILE, about),
        ]
    options.append(
        Option("both", "They are separate data, such as two accounts", _ALL_FILES, {**about, _FOR_ALL: True})
    )
    other = "is in another currency" if "currency" in fields else "names another account"
    repeated = counted(repeat.rows, "transaction" if are_transactions else "daily figure")
    return Asking(f"{new} {other} than {old}, but repeats {repeated} of {spans(days)}.", days, options, topic=RENAMED)


def _corrected_labels(pair: Pair, *, is_first: bool) -> list[Option]:
    """Between accounts that have run side by side, one wrong name is likelier than a new one."""
    first, second, options = str(pair.older.account), str(pair.newer.account), list[Option]()
    for file, name in ((pair.newer, first), (pair.older, second)):
        label = f"Only {file.label} has the wrong name, and is of {name}"
        options.append(Option("newer", label, THIS_FILE, {LABELLED: name, FILE_ID: file.id}))
    label = f"It is one account under two names, and the files of {first} are those of {second}"
    formerly = first.casefold(), max(file.id for file in pair.resolution.files.files)
    renamed = Option(
        "newer", label, f"It holds for all files of {first} so far.", {LABELLED: second, FORMERLY: formerly}
    )
    options.insert(0 if is_first else 1, renamed)
    return options
