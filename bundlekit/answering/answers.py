"""The saved answers of a datastream."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import polars as pl

from bundlekit.context import ownership
from bundlekit.context.context import Context, listed
from bundlekit.errors import Answer, Remedy, UsageError
from bundlekit.listings.files import in_zone
from bundlekit.settings.graph import with_members
from bundlekit.store import SavedAnswer
from bundlekit.values.frames import TIMESTAMP, SchemaDict

Configure = Callable[[str, str, Any], None]
"""Saves a datastream's setting to the project file."""

_ANSWERS: SchemaDict = {
    "id": pl.Int64,
    "answered_at": TIMESTAMP,
    **dict.fromkeys(("kind", "files", "answer", "setting"), pl.String),
}


def save_answer(context: Context, name: str, answer: Answer, configure: Configure) -> None:
    """An answer about the files of a bundle's member goes to that member. It replaces one to the same question."""
    if not isinstance(answer, Answer):
        raise UsageError(f"answer() takes one of a question's answers, and got {type(answer).__name__}.")
    if answer.topic == ownership.TOPIC:
        ownership.settle_ownership(context.store, name, answer)
        return
    catalog = context.store.catalog
    with context.store.writing():
        name = _holder(context, name, answer)
        same = [one for one in catalog.answers(name) if _question_of(one) == _question_of(answer)]
        previous = _value(context, name, answer.setting) if answer.setting else None
        for one in same:
            _forget(context, name, one, configure, None)
            previous = one.previous if one.setting == answer.setting else previous
        if answer.setting:
            configure(name, answer.setting, answer.value)
        facts = {key: getattr(answer, key) for key in ("label", "kind", "file_ids", "topic", "setting", "value")}
        saved = SavedAnswer(
            id=catalog.next_answer_id(),
            created=datetime.now(UTC),
            previous=previous,
            details=dict(answer.details),
            **facts,
        )
        catalog.save(catalog.register(name).id, [saved], log=("answer", f"{answer.label}."))


def take_back(context: Context, name: str, id: int | None, configure: Configure) -> None:
    """Forget an answer, by default the last, and undo the setting that it saved."""
    with context.store.writing():
        answers = context.store.catalog.answers(name)
        if not (found := [one for one in answers if id is None or str(one.id) == str(id)]):
            cause = f"{name} has no answer{'' if id is None else f' {id}'} to take back."
            raise UsageError(cause, Remedy("List its answers", call="answers"), datastream=name)
        _forget(context, name, found[-1], configure, ("take back", f"{found[-1].label}."))


def list_answers(context: Context, name: str) -> pl.DataFrame:
    context.state(name)
    labels = {file.id: file.label for file in context.store.catalog.files(name)}
    lines = [
        (
            one.id,
            one.created,
            one.kind,
            listed(labels.get(id, id) for id in one.file_ids) or None,
            one.label,
            one.setting and f"{one.setting}: {one.value}",
        )
        for one in context.store.catalog.answers(name)
    ]
    return in_zone(pl.DataFrame(lines, _ANSWERS, orient="row"), context)


def _holder(context: Context, name: str, answer: Answer) -> str:
    if not answer.file_ids:
        meant = answer.details.get("datastream")
        return str(meant) if meant in with_members(context.settings, name) else name
    for one in with_members(context.settings, name):
        if {file.id for file in context.store.catalog.files(one)}.issuperset(answer.file_ids):
            return one
    cause = f"This answer is about files that {name} doesn't have."
    raise UsageError(cause, Remedy("Give it to the datastream that the question names"), datastream=name)


def _question_of(answer: Answer | SavedAnswer) -> object:
    return (frozenset(answer.file_ids), answer.topic) if answer.file_ids else answer.setting or answer.topic


def _forget(
    context: Context, name: str, answer: SavedAnswer, configure: Configure, log: tuple[str, str] | None
) -> None:
    """A setting that has been changed since stays as it is."""
    catalog = context.store.catalog
    if answer.setting and _value(context, name, answer.setting) == answer.value:
        configure(name, answer.setting, answer.previous)
    catalog.save(catalog.register(name).id, removed=[answer], log=log)


def _value(context: Context, name: str, setting: str) -> Any:
    value: Any = context.written(name).model_dump(mode="json", exclude_unset=True)
    for key in setting.split(".", 1):
        value = (value or {}).get(key)
    return value
