"""Sorts loose files into the datastreams that they belong to, or could start."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bundlekit.collecting import Collected
from bundlekit.errors import BundlekitError, Cancelled, Question
from bundlekit.guidance.overview import free_name, slug
from bundlekit.guidance.wording import for_a_panel
from bundlekit.presets import preset_names, recognise
from bundlekit.project import Project
from bundlekit.reading import Shape, archive_members, read_file
from bundlekit.settings.models import ReadSettings
from bundlekit.workers.local import reporter


@dataclass
class Offer:
    """Files of one kind, and the datastream that is proposed for them."""

    name: str
    preset: str | None
    title: str | None
    paths: list[Path] = field(default_factory=list)
    problem: str | None = None
    """Why the file can't be read."""
    account: str = ""

    def settings(self, project: Project) -> dict[str, str] | None:
        """Return the settings to add the datastream with, or None if it is there."""
        if self.name in project:
            return None
        return {"preset": self.preset} if self.preset else {}

    def accept(self, project: Project) -> Collected:
        if (settings := self.settings(project)) is not None:
            project.add(self.name, **settings)
        return project[self.name].collect(self.paths, account=self.account)


def offers_for(project: Project, paths: Sequence[Path]) -> list[Offer]:
    """Group files by preset, or else by header. A group goes to the one datastream that has its kind, if any."""
    titles, report = preset_names(project.folder), reporter("Recognising the files")
    offers: dict[object, Offer] = {}
    for done, path in enumerate(paths):
        report(done, len(paths))
        shape, problem = None, None
        try:
            shape = _shape(path, partial(report, done, len(paths)))
        except Cancelled:
            raise
        except Question:
            pass  # Collecting asks it again, when there is a datastream to keep the answer.
        except BundlekitError as error:
            problem = for_a_panel(error)
        preset = recognise(shape, project.folder) if shape else None
        kind = preset or (frozenset(shape.columns) if shape else path)
        if kind not in offers:
            new = free_name(
                project.free_name(preset or _name_from(path)), [*project, *(o.name for o in offers.values())]
            )
            name = _fitting_datastream(project, preset, shape) or new
            offers[kind] = Offer(name, preset, titles[preset] if preset else None, problem=problem)
        offers[kind].paths.append(path)
    return list(offers.values())


def _shape(path: Path, working: Callable[[], None]) -> Shape:
    """Return a file's header. For an archive, it is that of the first file inside."""
    with TemporaryDirectory(prefix="bundlekit-") as scratch:
        name = path.name
        for member, content in archive_members(path) or ():
            name, path = member, Path(scratch) / "member"
            with path.open("wb") as out:
                shutil.copyfileobj(content, out)
            break
        return read_file(path, name, ReadSettings(), lambda _rows: working())[0]


def _fitting_datastream(project: Project, preset: str | None, shape: Shape | None) -> str | None:
    def fits(name: str) -> bool:
        stream = project.settings.datastreams[name]
        if stream.bundle or shape is None:
            return False
        return bool(preset and stream.preset == preset) or set(project[name].header) == set(shape.columns) != set()

    fitting = list(filter(fits, project))
    return fitting[0] if len(fitting) == 1 else None


def _name_from(path: Path) -> str:
    """Leave out the dates and numbers, which the next file won't share."""
    return slug(re.sub(r"[\d_]+", " ", path.name.partition(".")[0])).lower() or "export"
