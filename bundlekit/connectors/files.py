"""The `files` connector: what is new or changed in a folder, on SFTP, in S3 or on the web."""

import re
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Final

from bundlekit.connectors import places, web_place
from bundlekit.connectors.base import Connector, Delivered, Delivery, Request
from bundlekit.connectors.places import FilesSettings, ListedFile, Place
from bundlekit.connectors.web import ATTEMPTS, PROBE_ATTEMPTS
from bundlekit.workers.local import reporter

_NOT_DATA: Final = re.compile(
    r"^[.~]|~$|^(thumbs\.db|desktop\.ini|_success)$"
    r"|\.(tmp|temp|part|partial|filepart|crdownload|opdownload|download|uploading|lock|lck|swp)$",
    re.IGNORECASE,
)


class Files(Connector):
    title = "Files"
    model = FilesSettings
    settings: FilesSettings

    def probe(self) -> str:
        with self._place(PROBE_ATTEMPTS) as place, TemporaryDirectory() as scratch:
            if entries := _data_files(place):
                # Being allowed to list files is not being allowed to read them.
                place.take(min(entries, key=lambda entry: entry.size), None, Path(scratch, "smallest"))
        return f"Connected. Found {len(entries)} file{'' if len(entries) == 1 else 's'}."

    def deliver(self, request: Request) -> Delivery:
        seen = dict(request.state.get("seen", {}))
        files, notes = [], []
        with self._place(ATTEMPTS) as place:
            present = _data_files(place)
            wanted = [entry for entry in present if entry.matches(request.file_filter or "*")]
            if present and not wanted:
                notes.append(
                    f"No file matches the file_filter {request.file_filter!r}. One is named {present[0].name}."
                )
            report = reporter("Looking for new files")
            for number, entry in enumerate(wanted):
                report(number, len(wanted))
                key = self.secrets.redact(entry.key)
                changed = place.take(entry, seen.get(key), request.scratch / str(number))
                if changed is None:
                    continue
                entry, path = changed
                if path.stat().st_size == 0:
                    notes.append(f"{entry.name} is empty. It will be collected once it has been written.")
                    continue
                seen[key] = entry.version
                files.append(Delivered(path, entry.name, entry.modified, key=key))
        return Delivery(files, {"seen": seen}, notes)

    def _place(self, attempts: int) -> AbstractContextManager[Place]:
        match self.settings.scheme:
            case "file":
                return places.local(self.settings, self.folder)
            case "sftp":
                return places.sftp(self.settings, self.folder)
            case "s3":
                return places.s3(self.settings)
        return web_place.web(self.settings, self.secrets, attempts)


def _data_files(place: Place) -> list[ListedFile]:
    entries = (entry for entry in place.entries() if not any(map(_NOT_DATA.search, PurePosixPath(entry.key).parts)))
    return sorted(entries, key=lambda entry: entry.key)
