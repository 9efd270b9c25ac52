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

from bundlekit.assets import asset
from bundlekit.errors import Cancelled
from bundlekit.guidance.overview import revision
from bundlekit.panels.desk import Desk, Page
from bundlekit.panels.elements import Node, serialised
from bundlekit.panels.frame import Frame
from bundlekit.panels.transfers import LARGEST_DOWNLOAD, Upload, chunks_of
from bundlekit.project import Project
from bundlekit.work import watching

Message = dict[str, Any]

_LOOK_SECONDS: Final = 1.0
_WATCH_SECONDS: Final = 600
_PROGRESS_SECONDS: Final = 0.1


def _joined(pattern: str) -> str:
    """A widget has one script and one style sheet, so the modules are joined and their imports dropped."""
    text = "\n".join(path.read_text("utf-8") for path in sorted(asset("widgets").glob(pattern)))
    return re.sub(r'^import .* from "\./.*";$', "", text, flags=re.MULTILINE)


class Panel(AnyWidget):
    """It does nothing until a browser shows it, and keeps no data in the notebook.

    One thread takes the user's actions in order, so the kernel stays free and pages need no locks. Between actions
    it watches the project for changes from outside.
    """

    _esm = _joined("*.js")
    _css = _joined("*.css")
    pages: ClassVar[Sequence[type[Page]]]

    def __init__(self, project: Project, datastream: str | None = None) -> None:
        if datastream is not None:
            project.context().written(datastream)
        self._desk = Desk(project, [page.title for page in self.pages], datastream, self._download)
        super().__init__()
        self._frame = Frame(self._desk, self.pages)
        self._controls: dict[str, Node] = {}
        self._uploads: dict[str, Upload] = {}
        self._events: Queue[Message] = Queue()
        self._cancel, self._starting = threading.Event(), threading.Lock()
        self._serving, self._reported = False, 0.0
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
            with watching(self._progress):
                self._handle(message)

    def _handle(self, message: Message) -> None:
        kind, desk = message["kind"], self._desk
        if kind == "look" and revision(desk.project) == desk.revision:
            return
        if kind == "chunk":
            upload = self._uploads.setdefault(message["upload"], Upload())
            desk.attempt(lambda: upload.write(message, b"".join(message["buffers"])))
            if not desk.trouble:
                self.send({"kind": "done", "id": message["id"]})
                return
        if kind in ("chunk", "discard") and (given_up := self._uploads.pop(message["upload"], None)):
            given_up.discard()
        if kind == "discard" and message["reason"]:
            desk.trouble = desk.problem(Cancelled(message["reason"]))
        if kind == "event":
            value = self._uploads.pop(message["value"], None) if message["event"] == "files" else message.get("value")
            control = self._controls.get(message["key"])
            if control and message["event"] in control.handlers and not control.attributes.get("disabled"):
                desk.attempt(partial(control.handlers[message["event"]], value))
        self._cancel.clear()
        tree, self._controls = serialised(self._frame.draw(), "")
        self.send({"kind": "done", "id": message.get("id"), "tree": tree, "failed": bool(desk.trouble)})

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
