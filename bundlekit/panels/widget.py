"""The widget that carries pages to the browser, and the user's actions back."""

import re
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from time import monotonic
from typing import Any, ClassVar, Final

from anywidget import AnyWidget

from bundlekit.errors import Cancelled
from bundlekit.locations.assets import asset
from bundlekit.panels.elements import Element, serialised
from bundlekit.panels.frame import Frame
from bundlekit.panels.state import PanelPage, PanelState
from bundlekit.panels.transfers import LARGEST_DOWNLOAD, Upload, chunks_of
from bundlekit.project import Project
from bundlekit.workers.local import watching

Message = dict[str, Any]

_LOOK_SECONDS: Final = 1.0
_WATCH_SECONDS: Final = 600
_PROGRESS_SECONDS: Final = 0.1


def _joined(pattern: str) -> str:
    """A widget has one script and one style sheet, so the modules are joined and their imports dropped."""
    text = "\n".join(path.read_text("utf-8") for path in sorted(asset("widgets").glob(pattern)))
    return re.sub(r'^import .* from "\./.*";$', "", text, flags=re.MULTILINE)


class Panel(AnyWidget):
    """A widget with one or more pages. It does nothing until a browser shows it, and keeps no data in the notebook.

    One thread takes the user's actions in order, so the kernel stays free and pages need no locks. Between actions
    it watches the project for changes from outside.
    """

    _esm = _joined("*.js")
    _css = _joined("*.css")
    pages: ClassVar[Sequence[type[PanelPage]]]

    def __init__(self, project: Project, datastream: str | None = None) -> None:
        name = None if datastream is None else project[datastream].name
        self._state = PanelState(project, [page.title for page in self.pages], name, self._download)
        super().__init__()
        self._frame = Frame(self._state, self.pages)
        self._controls: dict[str, Element] = {}
        self._uploads: dict[str, tuple[Upload, Element | None]] = {}
        """The uploads under way. Each keeps its drop zone, since the user may leave that page before it ends."""
        self._events: Queue[Message] = Queue()
        self._cancel, self._starting = threading.Event(), threading.Lock()
        self._serving, self._box_failed, self._reported = False, False, 0.0
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: open this notebook in JupyterLab and run it to use the panels>"

    def _receive(self, _widget: object, message: Message, buffers: Sequence[memoryview]) -> None:
        if message["kind"] == "cancel":
            self._cancel.set()
            return
        with self._starting:
            self._events.put(message | {"buffers": buffers})
            if not self._serving:
                self._serving = True
                threading.Thread(target=self._serve, name="bundlekit-panel", daemon=True).start()

    def _serve(self) -> None:
        used = monotonic()
        while True:
            try:
                message, used = self._events.get(timeout=_LOOK_SECONDS), monotonic()
            except Empty:
                with self._starting:
                    if self._events.empty() and (self.comm is None or monotonic() - used > _WATCH_SECONDS):
                        self._serving = False
                        return
                message = {"kind": "look"}
            self._cancel.clear()
            try:
                with watching(self._progress):
                    self._handle(message)
            # The browser waits for an answer to every message, so even a fault in the frame must give one.
            except Exception as error:
                tree = serialised(self._state.problem(error), "")[0]
                self.send({"kind": "done", "id": message.get("id"), "tree": tree, "failed": True})

    def _handle(self, message: Message) -> None:
        kind, state = message["kind"], self._state
        if kind == "look" and state.current_revision() == state.revision:
            return
        if kind == "chunk" and self._keep_chunk(message):
            self.send({"kind": "done", "id": message["id"]})
            return
        if kind == "discard":
            self._discard(message)
        if kind == "event":
            self._dispatch(message)
        self._cancel.clear()
        tree, self._controls = serialised(self._frame.draw(), "")
        self.send({"kind": "done", "id": message.get("id"), "tree": tree, "failed": bool(state.alert)})

    def _dispatch(self, message: Message) -> None:
        event, control, value = message["event"], self._controls.get(message["key"]), message.get("value")
        if event == "files":
            value, control = self._uploads.pop(message["value"], (None, None))
        if control and event in control.handlers and not control.attributes.get("disabled"):
            # A click elsewhere is what sends a box's text, so that click mustn't wipe the error that the text gave.
            keep = self._box_failed and event in ("click", "enter")
            self._state.attempt(partial(control.handlers[event], value), keep_alert=keep)
            self._box_failed = event == "change" and self._state.alert is not None

    def _keep_chunk(self, message: Message) -> bool:
        def write() -> None:
            if message["upload"] not in self._uploads:
                self._uploads[message["upload"]] = Upload(), self._controls.get(message["key"])
            self._uploads[message["upload"]][0].write(message, b"".join(message["buffers"]))

        self._state.attempt(write)
        return self._state.alert is None

    def _discard(self, message: Message) -> None:
        if message["upload"] in self._uploads:
            self._uploads.pop(message["upload"])[0].discard()
        if message["reason"]:
            self._state.alert = self._state.problem(Cancelled(message["reason"]))

    def _progress(self, label: str, done: int, total: int) -> None:
        if self._cancel.is_set():
            raise Cancelled("Cancelled. The step that was under way changed nothing.")
        if monotonic() - self._reported > _PROGRESS_SECONDS:
            self._reported = monotonic()
            self.send({"kind": "progress", "label": label, "done": done, "total": total})

    def _download(self, path: Path) -> bool:
        if path.stat().st_size > LARGEST_DOWNLOAD:
            return False
        for chunk in chunks_of(path):
            self.send({"kind": "bytes"}, [chunk])
        self.send({"kind": "download", "name": path.name})
        return True
