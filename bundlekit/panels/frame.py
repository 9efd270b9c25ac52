"""The frame around a page: the tabs, the choice of datastream, and the outcome of the last action."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from bundlekit.panels.elements import Child, Element, choice, el, icon, icon_button, tabs
from bundlekit.panels.state import Confirmation, PanelPage, PanelState, StreamPage

_MOST_CHIPS: Final = 8


class Frame:
    def __init__(self, state: PanelState, kinds: Sequence[type[PanelPage]]) -> None:
        self._state = state
        self._kinds = {kind.title: kind for kind in kinds}
        self._pages: dict[tuple[str, str | None], PanelPage] = {}
        self._scope = ""

    def draw(self) -> Element:
        state = self._state
        state.note_revision()
        self._scope = state.title
        content = state.guarded(self._content)
        brand = el("div.brand", icon("logo"), el("strong", state.project.folder.name), title=str(state.project.folder))
        dismiss = icon_button("close", "Dismiss", partial(setattr, state, "alert", None))
        return el(
            "div.frame",
            el("header.top", brand, tabs("Panels", {title: title for title in state.titles}, state.title, state.go)),
            el("div.page", content, data_scope=self._scope, data_name=self._scope, role="tabpanel"),
            state.alert and el("div.trouble", state.alert, dismiss),
            state.confirmation is not None and _confirmation(state.confirmation),
        )

    def _content(self) -> Child:
        state, kind = self._state, self._kinds[self._state.title]
        streams = state.project.settings.datastreams
        self._pages = {key: page for key, page in self._pages.items() if key[1] is None or key[1] in streams}
        if not issubclass(kind, StreamPage):
            return self._pages.setdefault((kind.title, None), kind(state)).draw()
        names = [name for name, stream in streams.items() if kind.takes(stream)]
        if not names:
            return kind.without_datastream(state)
        name = state.name = state.name if state.name is not None and state.name in names else names[0]
        self._scope = f"{kind.title}/{name}"
        page = self._pages.setdefault((kind.title, name), kind(state, name))
        options, pick = {one: one for one in names}, partial(state.go, kind.title)
        few = len(names) <= _MOST_CHIPS
        picker = tabs("Datastream", options, name, pick, "chips") if few else choice("Datastream", name, options, pick)
        return el("div.row.picker", picker, kind.beside_picker(state), data_scope=kind.title), state.guarded(page.draw)


def _confirmation(confirmation: Confirmation) -> Element:
    def line(name: str, code: str) -> Element:
        copy = el("button.quiet.small", "Copy", type="button", data_copy=code, aria_label=f"Copy the {name}")
        return el("div.code", el("span.muted", name), el("pre", code, aria_label=name), copy)

    snippet = confirmation.snippet
    lines = [line("Python", snippet.python), snippet.command and line("Command", snippet.command)]
    summary = el("summary", icon("code"), "Python and command" if snippet.command else "Python")
    status = el("div.status", icon("check"), el("p", confirmation.text, role="status"), confirmation.link)
    return el("footer.outcome", status, el("details", summary, lines, data_name="echo"))
