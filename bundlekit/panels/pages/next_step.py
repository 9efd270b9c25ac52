"""The next step on the way from dropped files to a first bundle."""

from dataclasses import dataclass
from functools import partial

from bundlekit.guidance.overview import likely_members
from bundlekit.output.display import listed
from bundlekit.panels.elements import Child, Element, button, el
from bundlekit.panels.pages.bundle import start_bundle
from bundlekit.panels.parts import callout
from bundlekit.panels.state import PanelState


@dataclass(frozen=True)
class NextStep:
    state: PanelState

    def draw(self) -> Child:
        unmapped, members = self._unmapped(), self._members()
        if not members:
            return None
        text = f"A bundle joins {', '.join(members)}, field by field."
        if not unmapped:
            return callout(
                "info", el("strong", "Next: make one table"), el("p", text), actions=self._bundle(members, "primary")
            )
        words = el("strong", "Next: map the rest"), el("p", f"A bundle would now leave out {listed(unmapped, 5)}.")
        return callout("info", words, actions=[self._bundle(members, "quiet"), self._map(unmapped, "primary")])

    def link(self) -> Element | None:
        """Return the step as a link, for the foot of the panel."""
        if unmapped := self._unmapped():
            return self._map(unmapped, "link")
        members = self._members()
        return self._bundle(members, "link") if members and "Bundle" in self.state.titles else None

    def _map(self, unmapped: list[str], style: str) -> Element | None:
        return self.state.link("Map the next", "Mapping", unmapped[0], style)

    def _bundle(self, members: list[str], style: str) -> Element:
        return button(f"Bundle these {len(members)}", partial(start_bundle, self.state), style)

    def _unmapped(self) -> list[str]:
        names = (one["name"] for one in self.state.listing() if one["files"] and one["source"] != "bundle")
        return [name for name in names if not self.state.project[name].fields]

    def _members(self) -> list[str]:
        """Return the datastreams for a project's first bundle, if there are several."""
        project = self.state.project
        if any(stream.bundle for stream in project.settings.datastreams.values()):
            return []
        members = self.state.cached("likely members", partial(likely_members, project))
        return members if len(members) > 1 else []
