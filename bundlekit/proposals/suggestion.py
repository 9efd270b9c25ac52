"""A proposed mapping as a whole: a preset or fields, with their reasons, and the questions that stay open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Final

from bundlekit.errors import Answer, Question, Remedy
from bundlekit.presets import recognise, with_preset
from bundlekit.proposals.amounts import OPEN, PROPOSAL
from bundlekit.proposals.columns import FileSample
from bundlekit.proposals.fields import Proposal, first_day, plain_fields, source_of
from bundlekit.proposals.formula import guards
from bundlekit.proposals.money import MONEY_FIELDS, Money, propose_money
from bundlekit.proposals.points import OpenPoint
from bundlekit.proposals.roles import Roles
from bundlekit.reading.doubts import encoding_question
from bundlekit.settings.fields import FieldType
from bundlekit.settings.models import DatastreamSettings, first_choices

_AD_MEASURES: Final = {"cost", "impressions", "clicks"}
_MAY_GIVE_A_SIGN: Final = ("status", "kind", "currency")
_SHOWN_ANSWERS: Final = 6


@dataclass(frozen=True)
class Suggestion:
    """A proposed mapping, with a reason for each field. `datastream.configure(**suggestion.settings)` applies it.

    It has no amount while it has `questions`. `datastream.answer` settles one, and after the last maps the amount.
    """

    preset: str | None
    mapping: dict[str, str]
    reasons: dict[str, str]
    questions: tuple[Question, ...] = ()
    other_settings: dict[str, Any] = field(default_factory=dict)
    """What belongs to the amount: `filters`, `proof`, and in `proposal` the answers so far."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"preset": self.preset} if self.preset else {"mapping": dict(self.mapping), **self.other_settings}

    def money_settings(self, mapping: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that add the amount to a mapping, whose other fields stay as they are."""
        needed = {name: self.mapping[name] for name in ("timestamp", "transactionid") if name in self.mapping}
        money = {name: self.mapping[name] for name in MONEY_FIELDS if name in self.mapping}
        return {"mapping": (needed | dict(mapping) | money) if mapping else dict(self.mapping), **self.other_settings}

    @property
    def heading(self) -> str:
        if self.preset:
            found = f"The preset {self.preset} fits this file."
        elif self.mapping:
            found = "No preset fits this file. These fields are proposed from its names and values."
        else:
            found = "No preset fits this file, and no column looks like a field."
        return f"{found} {self.caveat}".strip()

    @property
    def caveat(self) -> str:
        """Says so if no money is mapped."""
        if self.mapping.keys() & {"amount", "cost"}:
            return ""
        if PROPOSAL in {answer.kind for question in self.questions for answer in question.answers}:
            return "No money is mapped until the questions are answered."
        return "No money is mapped: if a column holds an amount or a cost, map it yourself."

    def _notes(self) -> list[str]:
        lines = [f"Filter: {condition}" for condition in self.other_settings.get("filters", ())]
        for at, question in enumerate(self.questions):
            lines.append(f"questions[{at}]: {question.cause}")
            lines += [f"  answers[{at}]: {each.label}" for at, each in enumerate(question.answers[:_SHOWN_ANSWERS])]
            lines += [f"  and {more} more"] if (more := len(question.answers) - _SHOWN_ANSWERS) > 0 else []
        return lines

    def __repr__(self) -> str:
        lines = [f"  {field}: {source}  # {self.reasons[field]}" for field, source in self.mapping.items()]
        return "\n".join([self.heading, *lines, *self._notes()])

    def _repr_html_(self) -> str:
        def row(tag: str, *texts: str) -> str:
            return "".join(["<tr>", *(f'<{tag} style="text-align:left">{escape(t)}</{tag}>' for t in texts), "</tr>"])

        rows = "".join(row("td", field, source, self.reasons[field]) for field, source in self.mapping.items())
        table = f"<table>{row('th', 'Field', 'Column or formula', 'Why')}{rows}</table>" if rows else ""
        notes = "\n".join(self._notes())
        below = f"<pre>{escape(notes)}</pre>" if notes else ""
        return f'<div class="mathjax_ignore tex2jax_ignore"><p>{escape(self.heading)}</p>{table}{below}</div>'


def suggest(
    sample: FileSample,
    stream: DatastreamSettings,
    fields: Mapping[str, FieldType],
    folder: Path,
    file: str,
    ref: int | str,
) -> Suggestion:
    """Propose a mapping to `fields`. `file` is the file's label, and `ref` its id or path, which the answers carry."""
    doubts = (encoding_question(sample.notes.encodings, file),) if sample.notes.encodings else ()
    if preset := recognise(sample.shape, folder):
        mapping = _preset_mapping(preset, sample, folder)
        return Suggestion(
            preset, mapping, {name: _preset_reason(each, sample) for name, each in mapping.items()}, doubts
        )
    found = plain_fields(sample, fields)
    sources = {proposal.source for name, proposal in found.items() if name not in _MAY_GIVE_A_SIGN}
    roles = Roles(sample, {column for column in sample.columns if source_of(column) in sources})
    money = propose_money(roles, stream.proposal)
    if money and money.points and found.keys() & _AD_MEASURES:
        money = None
    if money:
        found.pop("currency", None)
        found |= money.fields
        found |= {} if found.keys() & {"date", "timestamp"} else first_day(sample)
    if {"amount", "transactionid", "date"} <= found.keys():
        reason = "A transaction needs a time; the file has only the day."
        found.setdefault("timestamp", Proposal(found["date"].source, reason))
    if not {"amount", "timestamp"} <= found.keys():
        found.pop("transactionid", None)
    return Suggestion(
        None,
        {name: found[name].source for name in fields if name in found},
        {name: found[name].reason for name in fields if name in found},
        (*doubts, *(_question(point, file, ref) for point in (money.points if money else ()))),
        _other_settings(money, stream, sample) if money else {},
    )


def _preset_mapping(preset: str, sample: FileSample, folder: Path) -> dict[str, str]:
    stream = with_preset(DatastreamSettings(preset=preset), folder, sample.shape)
    mapping = first_choices(stream.mapping)
    for iteration in stream.iterations:
        mapping |= {field: source for field, source in first_choices(iteration.mapping).items() if field not in mapping}
    return mapping


def _preset_reason(source: str, sample: FileSample) -> str:
    if source.startswith(("=", "item.")) or sample.shape.find(source) is not None:
        return "From the preset."
    return "The preset needs this column, and the file lacks it. Export again with it."


def _other_settings(money: Money, stream: DatastreamSettings, sample: FileSample) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    choices = {topic: choice for topic, choice in stream.proposal.items() if topic != OPEN}
    if money.points or stream.proposal:
        settings[PROPOSAL] = (choices | {OPEN: "yes"}) if money.points else choices or None
    if money.filters:
        guarded = [name for name in sample.shape.columns if any(guards(each, name) for each in money.filters)]
        own = [each for each in stream.filters if not any(guards(each, name) for name in guarded)]
        settings["filters"] = [*own, *money.filters]
    if money.balance:
        settings["proof"] = stream.proof.model_dump(exclude_defaults=True) | {"balance": money.balance}
    return settings


def _question(point: OpenPoint, file: str, ref: int | str) -> Question:
    answers = [
        Answer(label, f"{PROPOSAL}.{point.topic}", choice, PROPOSAL, topic=point.topic, details={"file": ref})
        for label, choice in point.options.items()
    ]
    remedy = Remedy("Choose one of its answers, or map the amount yourself")
    return Question(f"{file}: {point.question}", remedy, file=file, files=(file,), column=point.column, answers=answers)
