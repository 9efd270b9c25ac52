"""What to ask about a download beside a connector, and how far the answer carries."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Final

from bundlekit.errors import Remedy
from bundlekit.files.file import File
from bundlekit.merging.accounts import are_named_alike
from bundlekit.merging.download_evidence import OwnerEvidence
from bundlekit.merging.pairs import Pair, Scope
from bundlekit.merging.questions import Asking, Option
from bundlekit.merging.resolution import Resolution
from bundlekit.output.display import listed
from bundlekit.store import Account, SavedAnswer
from bundlekit.values.days import span, spans

UNDATED: Final = "connector's days"
_MOST_OFFERED: Final = 5
_REACH: Final = "It also holds for downloads with a like name and like campaigns, unless their totals speak against it."

Owners = tuple[str, ...]
"""The connector's accounts that some rows are of."""


def answered_owners(file: File, account: Account) -> tuple[Owners, set[str]]:
    """Return the connector's accounts that answers say one of a download's is, and those that they say it is not."""
    answers = _answers(file, account)
    owners = next((_owners(answer) for answer in reversed(answers) if answer.kind == "newer"), ())
    return owners, {owner for answer in answers if answer.kind == "both" for owner in _owners(answer)}


def carried_owners(
    resolution: Resolution, file: File, account: Account, found: Sequence[OwnerEvidence]
) -> tuple[Owners, set[str]]:
    """Do the same by the answers about like downloads. Where those disagree, neither holds."""
    evidence, said, excluded = {one.owner: one for one in found}, set[Owners](), set[str]()
    for other in resolution.chosen:
        for answer in _answers(other, account) if other is not file else ():
            meant = [evidence[owner] for owner in _owners(answer) if owner in evidence]
            has_its_campaigns = answer.kind == "newer" and any(one.has_its_campaigns for one in meant)
            if not (meant and _are_alike(resolution, file, other, has_its_campaigns)):
                continue
            # Totals that were near an account's and now are far, or the other way round, make it another case.
            doubtful = () if file.account else meant
            changed = [one for one in doubtful if one.is_near != (one.owner in answer.details["near"])]
            if answer.kind == "both":
                excluded.update(one.owner for one in meant if not (one in changed and one.is_near))
            elif all(one.is_near for one in changed) and not all(one.is_other for one in meant):
                said.add(_owners(answer))
    return (said.pop(), excluded) if len(said) == 1 and excluded.isdisjoint(*said) else ((), excluded.difference(*said))


def _are_alike(resolution: Resolution, file: File, other: File, has_its_campaigns: bool) -> bool:
    """Tell whether two downloads are evidently of one account."""
    accounts, labels = resolution.accounts, {(one.account or "").casefold() for one in (file, other)}
    if any(labels):
        return len(labels) == 1
    is_apart = accounts.are_several and accounts.account_of(file) is not accounts.account_of(other)
    if is_apart or not are_named_alike(file, other):
        return False
    own = accounts.subjects(file)
    return has_its_campaigns or 2 * len(own & accounts.subjects(other)) > len(own)


def about_owner(
    account: Account, days: frozenset[date], found: Sequence[OwnerEvidence], names: Mapping[str, str], pair: Pair
) -> Asking:
    """`found` has the likeliest account first."""
    label, owners = pair.older.label, tuple(one.owner for one in found)
    if len(pair.older.accounts) > 1:
        label += f" (its part for {account.name or account.id or account.currency or 'no account'})"

    def option(kind: str, words: str, meant: Owners) -> Option:
        details = {"accounts": list(meant), "near": [one.owner for one in found if one.is_near]}
        outcome = "both count" if kind == "both" else "the connector's rows replace it"
        return Option(kind, f"{label} is of {words}, and {outcome}", _REACH, details)

    titles = {owner: f"{owner} ({names[owner]})" if owner in names else owner for owner in owners[:_MOST_OFFERED]}
    options = [option("newer", f"the account {title}", (owner,)) for owner, title in titles.items()]
    alike = tuple(one.owner for one in found if one.shares_campaigns)
    several = (some for some in dict.fromkeys((alike, owners)) if len(some) > 1)
    options += (option("newer", f"the {len(some)} accounts {listed(some, 3)}", some) for some in several)
    options.insert(len(options) if alike else 0, option("both", "another account", owners))
    cause = f"{label} and the connector both cover {spans(days)}, and nothing proves which account it is of."
    remedy = Remedy("Or delete the file, and download it again with the account's id")
    return Asking(cause, days, options, [remedy], _topic(account))


def about_undated(pair: Pair) -> Asking:
    label, days = pair.older.label, span(*pair.older.range)
    return Asking(
        f"{label} is for {days} and has no dates, so the connector can't replace only some of its days.",
        pair.older.holds,
        [Option("older", f"{label} stands for {days}, and the connector adds only the other days")],
        [Remedy(f"Or let the connector bring all of those days, with a start of {pair.older.range[0]} or earlier")],
        UNDATED,
    )


def try_answer(scope: Scope, pair: Pair, option: Option) -> None:
    if option.kind != "both":
        pair.cut(pair.older if option.kind == "newer" else pair.newer, scope)


def _topic(account: Account) -> str:
    return " ".join(filter(None, ("connector's account", *account)))


def _answers(file: File, account: Account) -> list[SavedAnswer]:
    return [answer for answer in file.answers if answer.topic == _topic(account) and answer.file_ids[0] == file.id]


def _owners(answer: SavedAnswer) -> Owners:
    return tuple(answer.details["accounts"])
