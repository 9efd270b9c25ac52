"""A datastream's connector, as a form that follows from the connector's settings model."""

from functools import partial
from typing import Any, Final

from pydantic.fields import FieldInfo

from bundlekit.connectors import Settings, connector_types
from bundlekit.guidance.secrets import keep_secret, without_passwords
from bundlekit.output.display import listed
from bundlekit.panels.elements import Child, Element, button, check, choice, el, labelled, text_box
from bundlekit.panels.parts import callout, conflict, fold, section
from bundlekit.panels.snippets import method
from bundlekit.panels.state import PanelState

_WORDS: Final = {"url": "URL", "api": "API", "id": "ID"}


class ConnectorForm:
    def __init__(self, state: PanelState, name: str) -> None:
        self._state, self._name = state, name
        self._start = self._end = ""
        self._reset()

    def _saved(self) -> dict[str, Any]:
        connector = self._state.project.settings.datastreams[self._name].connector
        return connector.model_dump() if connector else {}

    def _reset(self) -> None:
        self._base = self._saved()
        self._values = dict(self._base)
        self._verdict: str | None = None

    def draw(self) -> Element:
        stale = self._saved() != self._base
        if stale and self._values == self._base:
            self._reset()
        types, changed = connector_types(), self._values != self._base
        options = {"": "Upload only"} | {name: kind.title for name, kind in types.items()}
        kind = types.get(self._values.get("type", ""))
        save = changed and not stale and button("Save the connector", self._save, "primary")
        buttons = el("div.row", kind is not None and button("Test connection", self._test), save)
        return section(
            "Connector",
            "A connector brings the files by itself: from a folder, SFTP, S3, a database or a service.",
            changed and stale and conflict(self._reset),
            kind is not None and self._form(kind.model),
            bool(kind or changed) and buttons,
            self._verdict and callout("good", el("p", self._verdict)),
            bool(self._base)
            and not changed
            and self._collecting(kind is not None and "start" in kind.model.model_fields),
            actions=choice("Connector type", self._values.get("type"), options, self._choose),
        )

    def _form(self, model: type[Settings]) -> Child:
        fields, secrets = model.model_fields, model.secret_fields()
        main = [key for key, info in fields.items() if info.is_required() or key in self._base]
        others = [key for key in fields if key not in main]

        def grid(keys: list[str]) -> Element:
            return el("div.grid", [self._field(key, fields[key], key in secrets) for key in keys])

        summary = listed(map(_label, others), 5)
        return grid(main), bool(others) and fold("More settings", summary, grid(others))

    def _field(self, key: str, info: FieldInfo, is_secret: bool) -> Element:
        label, value, change = _label(key), self._values.get(key), partial(self._set, key, info)
        if info.annotation is bool:
            return check(
                label,
                str(self._values.get(key, info.default)).lower() in ("true", "yes", "on", "1"),
                change,
                info.description,
            )
        if is_secret:
            # A text area keeps the line ends of a private key, which a password box would drop.
            box = text_box(label, value, partial(self._set_secret, key), tag="textarea.secret", rows=1)
            return labelled(box, f"{info.description or ''} It is kept in the file .env, out of git.")
        default = None if info.is_required() or info.default is None else str(info.default)
        if key == "query":
            return labelled(text_box(label, value, change, tag="textarea.mono", rows=4), info.description, "wide")
        return labelled(text_box(label, value, change, placeholder=default), info.description, "wide" * (key == "url"))

    def _choose(self, kind: str) -> None:
        self._values = dict(self._base) if kind == self._base.get("type") else {"type": kind} if kind else {}
        self._verdict = None

    def _set(self, key: str, info: FieldInfo, value: str | bool) -> None:
        folder, label = self._state.project.folder, f"{self._name} {key} secret"
        text = without_passwords(folder, label, value.strip()) if isinstance(value, str) else value
        self._values[key] = int(text) if info.annotation is int and str(text).isdecimal() else text
        if self._values[key] in ("", info.default):
            del self._values[key]
        self._verdict = None

    def _set_secret(self, key: str, text: str) -> None:
        current, self._verdict = self._values.pop(key, ""), None
        if text.strip():
            self._values[key] = keep_secret(self._state.project.folder, f"{self._name} {key}", text.strip(), current)

    def _changes(self) -> dict[str, Any]:
        base, values = self._base, self._values
        if values.get("type") != base.get("type"):
            return {"connector": values or None}
        return {f"connector.{key}": values.get(key) for key in base | values if values.get(key) != base.get(key)}

    def _test(self) -> None:
        unsaved, self._verdict = self._changes(), None
        self._verdict = self._state.project[self._name].test_connection(**unsaved)
        self._state.done("The connection works.", method(self._name, "test_connection", **unsaved))

    def _save(self) -> None:
        self._state.save(self._name, self._changes())
        self._reset()

    def _collecting(self, dated: bool) -> Element:
        if not dated:
            hint = el("p.muted.grow", "It brings the files that are new or have changed.")
            return el("div.card.row", button("Collect now", self._collect, "primary"), hint)
        days = [
            labelled(text_box(label, getattr(self, key), partial(setattr, self, key), type="date"))
            for label, key in (("From", "_start"), ("To", "_end"))
        ]
        hint = el("p.muted.grow", "Without dates, it goes on from the last collection.")
        return el("div.card.row.form", days, button("Collect now", self._collect, "primary"), hint)

    def _collect(self) -> None:
        state, days = self._state, {key: day for key, day in (("start", self._start), ("end", self._end)) if day}
        collected = state.project[self._name].collect(**days)
        shell = state.command("collect", self._name, **days)
        state.done(collected.headline, method(self._name, "collect", **days), shell)
        state.warn_of(collected)


def _label(key: str) -> str:
    words = " ".join(_WORDS.get(word, word) for word in key.split("_"))
    return words[0].upper() + words[1:]
