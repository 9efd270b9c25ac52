"""Presets as files: their format, and the built-in and own ones that a project can use."""

from functools import lru_cache, reduce
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bundlekit.errors import SettingsError, closest
from bundlekit.settings.models import Iteration, Model, Period, ProofSettings, ReadSettings, Texts, WriteSettings, Zone

BUILT_IN: Final = Path(__file__).with_name("data")
OWN: Final = "presets"

Choices = Annotated[Texts, Field(min_length=1)]


class Preset(Model):
    """Settings for one platform's exports. docs/presets.md explains the keys."""

    title: str | None = None
    extends: str | None = None
    recognise: tuple[Choices, ...] = ()
    required: dict[str, Texts] = Field(default={})
    optional: dict[str, Texts] = Field(default={})

    mapping: dict[str, Choices] = Field(default={})
    filters: tuple[Choices, ...] = ()
    iterations: tuple[Iteration, ...] = ()

    datasource: str | None = None
    timezone: Zone | None = None
    read: ReadSettings = ReadSettings()
    header: Texts = ()
    date_key: str | None = None
    period: Period | None = None
    identity: Texts = ()
    skip: dict[str, Literal["empty"] | Texts] = Field(default={})
    proof: ProofSettings = ProofSettings()
    write: WriteSettings = WriteSettings()
    legacy: "Preset | None" = None
    """The keys that hold in place of these for files that release 0.1.0 had used, so that they give the same rows."""

    def overridden(self, other: "Preset") -> "Preset":
        """Return this preset with the keys that another gives: column by column, field by field, or else whole."""
        changes = {key: getattr(other, key) for key in other.model_fields_set}
        merged = {key: getattr(self, key) | getattr(other, key) for key in ("required", "optional", "mapping")}
        return self.model_copy(update=changes | merged)


def preset_files(folder: Path) -> dict[str, Path]:
    """Return each preset's file by name. A project's own preset hides a built-in one of the same name."""
    paths = [*sorted(BUILT_IN.glob("*.yml")), *sorted((folder / OWN).glob("[!.]*.yml"))]
    return {path.stem: path for path in paths}


def preset_names(folder: Path) -> dict[str, str]:
    """Return the title of each preset that the project in `folder` can use, by name."""
    return {name: load(path).title or name for name, path in preset_files(folder).items()}


def find_preset(name: str, folder: Path, *, legacy: bool = False) -> Preset:
    """Return a preset, merged with those that it extends."""
    chain = map(load, reversed(files_of(name, folder).values()))
    return reduce(Preset.overridden, (one.overridden(one.legacy) if legacy and one.legacy else one for one in chain))


def files_of(name: str, folder: Path) -> dict[str, Path]:
    """Return the file of a preset, followed by the files of those that it extends."""
    files, chain = preset_files(folder), dict[str, Path]()
    wanted: str | None = name
    while wanted is not None:
        if wanted not in files:
            known = f"{closest(wanted, files)} The presets are {', '.join(files)}."
            raise SettingsError(f"There is no preset {wanted!r}.{known}")
        if wanted in chain:
            raise SettingsError(f"The preset {wanted!r} extends itself. Rename it, or remove its `extends`.")
        chain[wanted] = files[wanted]
        wanted = load(files[wanted]).extends
    return chain


def load(path: Path) -> Preset:
    file = f"{path.parent.name}/{path.name}"
    try:
        return _parse(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Can't read {file}: {error.strerror}.", file=file) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise SettingsError(f"{file}, line {line}: not valid YAML: {error.problem}.", file=file, line=line) from None
    except ValidationError as error:
        raise SettingsError(f"{file}: {_first_fault(error)}", file=file) from None
    except (YAMLError, ValueError, RecursionError):
        raise SettingsError(f"{file} can't be read as YAML. Check that it is saved as UTF-8.", file=file) from None


@lru_cache(maxsize=256)
def _parse(content: bytes) -> Preset:
    # The base loader leaves every value as text, so that ledger account 0100 keeps its zero.
    return Preset.model_validate(YAML(typ="base").load(content))


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if not key:
        return "a preset is a set of keys, such as title and mapping."
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}.{closest(key, Preset.model_fields) if len(fault['loc']) == 1 else ''}"
    return f"{key}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
