"""Files that were dropped on the project, each kind offered as a datastream."""

from functools import partial

from bundlekit.collecting import Collected
from bundlekit.guidance.offers import Offer, offers_for
from bundlekit.output.display import counted
from bundlekit.panels.elements import Child, Element, button, el, icon, icon_button, text_box
from bundlekit.panels.parts import pill, section
from bundlekit.panels.snippets import call, method
from bundlekit.panels.state import PanelState
from bundlekit.panels.transfers import Upload


class DroppedFiles:
    def __init__(self, state: PanelState) -> None:
        self._state = state
        self.offers: list[Offer] = []
        self._uploads: list[Upload] = []
        self._unreported: list[Collected] = []
        """What was collected before a question or an error, and whose warnings are still to be shown."""

    def receive(self, upload: Upload) -> None:
        paths = [path for offer in self.offers for path in offer.paths]
        before = {tuple(offer.paths): offer for offer in self.offers}
        # What was typed holds for a group of files only while no further file joins it.
        offers = offers_for(self._state.project, [*paths, *upload.paths])
        self.offers = [before.get(tuple(offer.paths), offer) for offer in offers]
        self._uploads.append(upload)

    def draw(self) -> Child:
        if not self.offers:
            return None
        ready = [offer for offer in self.offers if not offer.problem]
        everything = len(ready) > 1 and button(f"Add all {len(ready)}", partial(self._accept, *ready), "primary")
        cards = [self._card(offer, "" if everything else "primary") for offer in self.offers]
        hint = "Each kind of file goes into a datastream of its own. Nothing is stored until you add it."
        return section("Dropped files", hint, el("div.list", cards), actions=everything)

    def _card(self, offer: Offer, style: str) -> Element:
        names = [path.name for path in offer.paths]
        files = names[0] if len(names) == 1 else f"{counted(len(names), 'file')}: {', '.join(names[:5])}"
        title = offer.title or ("Can't be read" if offer.problem else "A layout of your own")
        listed = el("p.muted.line", files, title="\n".join(names[:30]))
        heading = el("div.row", el("strong", title), offer.preset and pill("Recognised", "good"))
        about = el("div.grow", heading, el("p.muted", offer.problem) if offer.problem else listed)
        leave = icon_button("close", f"Leave out {names[0]}", partial(self._forget, offer))
        if offer.problem:
            return el("div.item", el("span.badge.bad", icon("alert")), about, leave)
        accept = partial(self._accept, offer)
        box = text_box(
            f"Datastream for {names[0]}", offer.name, partial(setattr, offer, "name"), live=True, enter=accept
        )
        where = "Into your datastream" if offer.name in self._state.project else "As a new datastream"
        target = el("label.field", el("small", where), box)
        name_account = partial(setattr, offer, "account")
        whose = text_box(f"Account of {names[0]}", offer.account, name_account, live=True, placeholder="Optional")
        account = el("label.field.whose", el("small", "Account"), whose)
        add = button("Add", accept, style, aria_label=f"Add {names[0]}")
        return el("div.item.offer", el("span.badge", icon("file")), about, target, account, add, leave)

    def _accept(self, *offers: Offer) -> None:
        state, python, commands, collections = self._state, [], [], self._unreported
        # An answer to a question repeats the call, when the first offers are in already.
        for offer in [offer for offer in offers if offer in self.offers]:
            offer.name = offer.name.strip()
            if (settings := offer.settings(state.project)) is not None:
                python.append(call("project.add", offer.name, **settings))
            state.name, names = offer.name, [path.name for path in offer.paths]
            collections.append(state.edit(partial(offer.accept, state.project)))
            whose = {"account": offer.account.strip()} if offer.account.strip() else {}
            python.append(method(offer.name, "collect", names, **whose))
            commands.append(state.command("collect", offer.name, *names, **whose))
            self._forget(offer)
        files, rows = sum(len(one.files) for one in collections), sum(one.rows for one in collections)
        text = f"Collected {counted(files, 'file')} with {counted(rows, 'row')}."
        state.done(text, "\n".join(python), "\n".join(commands))
        state.warn_of(*collections)
        collections.clear()

    def _forget(self, offer: Offer) -> None:
        self.offers.remove(offer)
        while self._uploads and not self.offers:
            self._uploads.pop().discard()
