"""What stands around a page: the tabs, the choice of datastream, and the outcome of the last action."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from bundlekit.panels.elements import Child, Node, choice, el, icon, icon_button, tabs
from bundlekit.panels.state import Outcome, Page, PanelState, StreamPage

_MOST_CHIPS: Final = 8


class Frame:
    def __init__(self, desk: PanelState, kinds: Sequence[type[Page]]) -> None:
        self._desk = desk
        self._kinds = {kind.title: kind for kind in kinds}
        self._pages: dict[tuple[str, str | None], Page] = {}
        self._scope = ""

    def draw(self) -> Node:
        desk = self._desk
        desk.look()
        self._scope = desk.title
        content = desk.guarded(self._content)
        brand = el("div.brand", icon("logo"), el("strong", desk.project.folder.name), title=str(desk.project.folder))
        dismiss = icon_button("close", "Dismiss", partial(setattr, desk, "trouble", None))
        return el(
            "div.frame",
            el("header.top", brand, tabs("Panels", {title: title for title in desk.titles}, desk.title, desk.go)),
            el("div.page", content, data_scope=self._scope, data_name=self._scope, role="tabpanel"),
            desk.trouble and el("div.trouble", desk.trouble, dismiss),
            desk.outcome is not None and _outcome(desk.outcome),
        )

    def _content(self) -> Child:
        desk, kind = self._desk, self._kinds[self._desk.title]
        streams = desk.project.settings.datastreams
        self._pages = {key: page for key, page in self._pages.items() if key[1] is None or key[1] in streams}
        if not issubclass(kind, StreamPage):
            return self._pages.setdefault((kind.title, None), kind(desk)).draw()
        names = [name for name, stream in streams.items() if kind.takes(stream)]
        if not names:
            return kind.without_datastream(desk)
        name = desk.name = desk.name if desk.name is not None and desk.name in names else names[0]
        self._scope = f"{kind.title}/{name}"
        page = self._pages.setdefault((kind.title, name), kind(desk, name))
        options, pick = {one: one for one in names}, partial(desk.go, kind.title)
        few = len(names) <= _MOST_CHIPS
        picker = tabs("Datastream", options, name, pick, "chips") if few else choice("Datastream", name, options, pick)
        return el("div.row.picker", picker, kind.beside_picker(desk), data_scope=kind.title), desk.guarded(page.draw)


def _outcome(outcome: Outcome) -> Node:
    def line(name: str, code: str) -> Node:
        copy = el("button.quiet.small", "Copy", type="button", data_copy=code, aria_label=f"Copy the {name}")
        return el("div.code", el("span.muted", name), el("pre", code, aria_label=name), copy)

    echo = outcome.echo
    lines = [line("Python", echo.python), echo.command and line("Command", echo.command)]
    summary = el("summary", icon("code"), "Python and command" if echo.command else "Python")
    status = el("div.status", icon("check"), el("p", outcome.text, role="status"), outcome.link)
    return el("footer.outcome", status, el("details", summary, lines, data_name="echo"))
