"""Save a datastream's settings as a preset of the project's own."""

import io
import re
from pathlib import Path

from ruamel.yaml import YAML

from bundlekit.errors import UsageError
from bundlekit.presets.files import BUILT_IN, OWN
from bundlekit.presets.fitting import PLAIN_SETTINGS, with_preset
from bundlekit.reading import Shape
from bundlekit.settings.models import DatastreamSettings


def save_preset(name: str, stream: DatastreamSettings, shape: Shape | None, folder: Path) -> Path:
    """Write how `stream` reads and maps its files to presets/<name>.yml. Files with this header are then recognised."""
    if not re.fullmatch(r"\w[\w -]{0,79}", name):
        raise UsageError(f"{name!r} can't be a preset's name. Use up to 80 letters, digits, spaces, _ and -.")
    if (BUILT_IN / f"{name.lower()}.yml").exists():
        raise UsageError(f"{name!r} is a built-in preset. Choose another name.")
    content = _as_yaml(name, with_preset(stream, folder, shape), shape)
    path = folder / OWN / f"{name}.yml"
    try:
        if path.exists() and path.read_bytes() != content:
            raise UsageError(f"{OWN}/{path.name} exists. Choose another name, or delete that file.", file=path.name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Can't write {path}: {error.strerror}.", file=path.name) from None
    return path


def _as_yaml(name: str, stream: DatastreamSettings, shape: Shape | None) -> bytes:
    keys = {*PLAIN_SETTINGS, "read", "mapping", "filters", "iterations", "proof"}
    settings = stream.model_dump(mode="json", include=keys, exclude_defaults=True)
    marks = list(shape.columns if shape else stream.header)
    yaml, out = YAML(), io.BytesIO()
    yaml.width = 120
    yaml.dump({"title": name, "recognise": marks, **settings}, out)
    return out.getvalue()
