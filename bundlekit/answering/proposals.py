"""An answer about a proposed amount also changes the mapping. It keeps those changes, so that they can be undone."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from bundlekit.context.context import Context
from bundlekit.errors import Answer
from bundlekit.files.proposing import suggest_mapping
from bundlekit.proposals import OPEN, PROPOSAL
from bundlekit.settings.models import ProofSettings
from bundlekit.store import SavedAnswer

Flat = dict[str, Any]
"""Settings by their dotted names, such as `mapping.amount`."""

_SECTIONS: Final = ("mapping", "proof", PROPOSAL)
_CHANGED: Final = "changed"
_OPEN: Final = f"{PROPOSAL}.{OPEN}"


def apply_proposal(
    context: Context, name: str, answer: Answer, saved: Sequence[SavedAnswer]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings to save for an answer, and the details to keep with it. `saved` are the answers so far."""
    before = now = _written(context, name)
    for replaced in (one for one in saved if one.setting == answer.setting):
        before = _without(before, replaced, saved)
    given = _nested(before | {str(answer.setting): answer.value})
    trial = context.with_stream(
        name,
        proposal=given[PROPOSAL],
        filters=tuple(given["filters"] or ()),
        proof=ProofSettings(**given["proof"] or {}),
    )
    after = _flat(given | suggest_mapping(trial, name, answer.details["file"]).money_settings(given["mapping"] or {}))
    changed = {key: [before.get(key), after.get(key)] for key in before | after if before.get(key) != after.get(key)}
    return _to_save(now, after), {**answer.details, _CHANGED: changed}


def undo_proposal(context: Context, name: str, answer: SavedAnswer, saved: Sequence[SavedAnswer]) -> dict[str, Any]:
    """Return the settings to save when an answer is taken back."""
    now = _written(context, name)
    return _to_save(now, _without(now, answer, saved))


def _without(settings: Flat, answer: SavedAnswer, saved: Sequence[SavedAnswer]) -> Flat:
    """Later answers keep their choices, but what they mapped rests on this one. What was edited since stays."""
    settings, later = dict(settings), [one for one in saved if one.kind == PROPOSAL and one.id > answer.id]
    for one in (*reversed(later), answer):
        for key, (before, after) in one.details[_CHANGED].items():
            if settings.get(key) == after and (one is answer or key != one.setting):
                settings[key] = before
    if later and not settings.get("mapping.amount"):
        settings[_OPEN] = "yes"
    left = {key: value for key, value in settings.items() if value is not None}
    # Nothing waits for an amount where nothing of a proposal is left.
    return left if any(key.startswith(("mapping.", PROPOSAL)) for key in left.keys() - {_OPEN}) else _closed(left)


def _closed(settings: Flat) -> Flat:
    return {key: value for key, value in settings.items() if key != _OPEN}


def _written(context: Context, name: str) -> Flat:
    return _flat(context.written(name).model_dump(mode="json", exclude_unset=True))


def _flat(settings: Mapping[str, Any]) -> Flat:
    inner = {f"{section}.{key}": value for section in _SECTIONS for key, value in (settings.get(section) or {}).items()}
    if isinstance(balance := inner.get("proof.balance"), str | tuple):
        inner["proof.balance"] = [balance] if isinstance(balance, str) else list(balance)
    return inner | ({"filters": list(settings["filters"])} if settings.get("filters") else {})


def _nested(settings: Flat) -> dict[str, Any]:
    """A section that is empty becomes None, which removes it."""
    paths = [(*key.partition("."), value) for key, value in settings.items()]
    sections = {name: {key: value for own, _, key, value in paths if own == name} or None for name in _SECTIONS}
    return sections | {"filters": settings.get("filters")}


def _to_save(now: Flat, after: Flat) -> dict[str, Any]:
    old = _nested(now)
    return {name: value for name, value in _nested(after).items() if value != old[name]}
