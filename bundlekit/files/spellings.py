"""One file's own decimal mark and order of day and month, where a setting for all files would spoil the others."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from bundlekit.errors import Answer, BundlekitError, Question, Remedy
from bundlekit.files.file import File
from bundlekit.reading import Shape
from bundlekit.store import SavedAnswer
from bundlekit.values.date_columns import order_of, strftime_of
from bundlekit.values.dates import Order
from bundlekit.values.numbers import Mark

SPELLING: Final = "spelling"
_TOPICS: Final = {"read.decimal": "mark", "read.date_format": "order"}
"""By the setting that says it for all files, what an answer says for one. `Shape` has the same names."""


def as_spelled(shape: Shape, answers: Iterable[SavedAnswer], *, legacy: bool) -> Shape:
    """Return a file's shape as if its values showed what the answers about it say."""
    said = {one.topic: one.details[SPELLING] for one in answers if one.kind == SPELLING}
    return _settled(shape, said.get("mark"), said.get("order"), legacy) if said or legacy else shape


@lru_cache(maxsize=4096)
def _settled(shape: Shape, mark: Mark | None, order: Order | None, legacy: bool) -> Shape:
    evidence = tuple(
        one.model_copy(
            update={
                "marks": (mark,) if mark in one.marks else one.marks,
                "orders": (order,) if order in one.orders else one.orders,
            }
        )
        for one in shape.evidence
    )
    own = {"mark": mark or shape.mark, "order": order or shape.order, "legacy": legacy}
    return shape.model_copy(update={"evidence": evidence, **own})


def for_one_file(datastream: str, file: File, others: Iterable[Shape], error: BundlekitError) -> BundlekitError:
    """Narrow a question about a spelling to one file, if other files show their own. Other errors stay as they are."""
    topic = _TOPICS.get(error.answers[0].setting or "") if isinstance(error, Question) and error.answers else None
    if not topic or not any(_shows(shape, topic) for shape in others):
        return error
    cause = f"{error.cause} The other files don't settle it: they disagree, or seem to be of another locale."
    answers = tuple(_about(file, topic, answer) for answer in error.answers)
    question = Question(cause, Remedy("Save one of the answers", call="answer"), **error.facts)
    return question.amended(datastream=datastream, file=file.label, files=(file.label,), answers=answers)


def _shows(shape: Shape, topic: str) -> bool:
    spelled = (one for one in shape.evidence if not one.typed and one.kind != "text")
    return bool(getattr(shape, topic)) or any(len(one.marks if topic == "mark" else one.orders) == 1 for one in spelled)


def _about(file: File, topic: str, answer: Answer) -> Answer:
    spelling = order_of(strftime_of(answer.value)) if topic == "order" else answer.value
    reach = "It holds for this file, and later ones like it follow. The other files stay as they are."
    return Answer(
        answer.label, kind=SPELLING, file_ids=(file.id,), topic=topic, details={SPELLING: spelling}, reach=reach
    )
