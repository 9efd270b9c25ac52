"""Packs the running bundlekit as a wheel. However it was installed, that needs no build tool and no network."""

import csv
import io
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from typing import Final
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from bundlekit.locations.assets import asset
from bundlekit.runs.notebooks.job_parameters import JOBS

_PACKAGE: Final = Path(__file__).resolve().parents[2]
_WHEEL: Final = b"Wheel-Version: 1.0\nGenerator: bundlekit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    installed = distribution("bundlekit")
    stem = f"bundlekit-{installed.version}"
    about = {
        name: (installed.read_text(name) or "").encode()
        for name in ("METADATA", "entry_points.txt", "licenses/LICENSE")
    }
    members = {name: path.read_bytes() for name, path in sorted(_files())}
    members |= {f"{stem}.dist-info/{name}": content for name, content in (about | {"WHEEL": _WHEEL}).items()}
    record, listing = f"{stem}.dist-info/RECORD", io.StringIO()
    rows = [(name, f"sha256={_digest(content)}", len(content)) for name, content in members.items()]
    csv.writer(listing, lineterminator="\n").writerows([*rows, (record, "", "")])
    path = folder / f"{stem}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        for name, content in (members | {record: listing.getvalue().encode()}).items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, ZIP_DEFLATED)
    return path


def _files() -> Iterator[tuple[str, Path]]:
    """Take only bundlekit's own kinds of file. A checkout's notebooks/ may also hold the user's, with their data."""
    for path in _PACKAGE.rglob("*"):
        inner = path.relative_to(_PACKAGE)
        if path.suffix in (".py", ".yml", ".typed") and not any(
            part == "_assets" or part[0] == "." for part in inner.parts
        ):
            yield f"bundlekit/{inner.as_posix()}", path
    widgets = [path for path in asset("widgets").rglob("*") if path.suffix in (".js", ".css")]
    for path in [*widgets, *(asset("notebooks", f"{name}.ipynb") for name in JOBS)]:
        yield f"bundlekit/_assets/{path.relative_to(asset()).as_posix()}", path


def _digest(content: bytes) -> str:
    return urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()
