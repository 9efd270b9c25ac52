"""The tree that a panel describes and the browser draws. Strings in it are always text, never markup."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Action = Callable[[], object]
Handler = Callable[[Any], object]
Child: TypeAlias = "Element | str | bool | Iterable[Child] | None"
"""None and booleans draw nothing but keep their place, so that a part can come and go without moving the focus."""


@dataclass
class Element:
    tag: str
    attributes: dict[str, object]
    children: list["Element | str"]
    handlers: dict[str, Handler] = field(default_factory=dict)

    def on(self, **handlers: Handler | None) -> "Element":
        """Answer the events `click`, `change`, `typing`, `enter` or `files`."""
        self.handlers |= {event: handler for event, handler in handlers.items() if handler}
        return self

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)


def el(selector: str, *children: Child, **attributes: object) -> Element:
    """Make an element from a selector such as "p.muted". `aria_label` stands for the attribute aria-label."""
    tag, *classes = selector.split(".")
    named = {name.replace("_", "-"): value for name, value in attributes.items() if value is not None}
    if any(classes):
        named["class"] = " ".join(filter(None, classes))
    return Element(tag or "div", named, list(_flat(children)))


def _flat(children: Iterable[Child]) -> Iterator[Element | str]:
    for child in children:
        if child is None or isinstance(child, bool):
            yield ""
        elif isinstance(child, Element | str):
            yield child
        else:
            yield from _flat(child)


def serialised(root: Element, scope: str) -> tuple[dict[str, Any], dict[str, Element]]:
    """Return a tree as JSON, and its controls by key.

    A key is made of the scope and the control's name, so a click that arrives late finds the same control or none.
    """
    controls: dict[str, Element] = {}
    seen: Counter[str] = Counter()

    def plain(node: Element, scope: str) -> dict[str, Any]:
        scope = str(node.attributes.get("data-scope", scope))
        data: dict[str, Any] = {"tag": node.tag, "attributes": node.attributes}
        if node.handlers:
            name = f"{scope}/{node.attributes.get('aria-label') or node.text}"
            seen[name] += 1
            controls[key := f"{name}/{seen[name]}"] = node
            data |= {"key": key, "events": list(node.handlers)}
        return data | {
            "children": [child if isinstance(child, str) else plain(child, scope) for child in node.children]
        }

    return plain(root, scope), controls


def icon(name: str) -> Element:
    return el(f"span.icon.icon-{name}", aria_hidden="true")


def button(text: str, action: Action, style: str = "", *, symbol: str | None = None, **attributes: object) -> Element:
    """The styles are primary, quiet, link, danger and small, joined by dots."""
    node = el(f"button.{style}", icon(symbol) if symbol else None, text, type="button", **attributes)
    return node.on(click=lambda _: action())


def icon_button(symbol: str, label: str, action: Action, *, disabled: bool = False) -> Element:
    return button("", action, "quiet.square", symbol=symbol, aria_label=label, title=label, disabled=disabled)


def text_box(
    label: str,
    value: object,
    change: Handler,
    *,
    live: bool = False,
    enter: Action | None = None,
    tag: str = "input",
    **attributes: object,
) -> Element:
    """`change` gets the text when the box is left, and if `live` also during typing."""
    text = "" if value is None else str(value)
    node = el(tag, aria_label=label, value=text, spellcheck="false", autocomplete="off", **attributes)
    return node.on(change=change, typing=change if live else None, enter=(lambda _: enter()) if enter else None)


def choice(label: str, value: object, options: Mapping[str, str], change: Handler, **attributes: object) -> Element:
    """A drop-down list of values with their texts. A value that isn't among them is added."""
    chosen = "" if value is None else str(value)
    listed = options if chosen in options else {**options, chosen: chosen}
    items = (el("option", text, value=key) for key, text in listed.items())
    return el("select", items, aria_label=label, value=chosen, **attributes).on(change=change)


def tick(label: str, checked: bool, change: Handler, *, kind: str = "checkbox", disabled: bool = False) -> Element:
    return el("input", type=kind, aria_label=label, checked=checked, disabled=disabled).on(change=change)


def check(label: str, checked: bool, change: Handler, hint: str | None = None, *, disabled: bool = False) -> Element:
    words = el("span", label, hint and el("small", hint))
    return el("label.check", tick(label, checked, change, disabled=disabled), words)


def labelled(control: Element, hint: str | None = None, style: str = "") -> Element:
    """Put a control's name above it, and a hint below."""
    name = el("span.name", str(control.attributes["aria-label"]))
    return el(f"label.field.{style}", name, control, hint and el("small", hint))


def tabs(label: str, options: Mapping[str, Child], chosen: str | None, pick: Handler, style: str = "tabs") -> Element:
    def tab(key: str, content: Child) -> Element:
        node = el("button", content, type="button", role="tab", aria_selected=str(key == chosen).lower())
        return node.on(click=lambda _: pick(key))

    return el(f"div.{style}", [tab(*option) for option in options.items()], role="tablist", aria_label=label)
