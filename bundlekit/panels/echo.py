"""The Python and the command that repeat what a panel has just done."""

import shlex
import shutil
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path


@dataclass(frozen=True)
class Echo:
    python: str
    command: str | None = None


def call(target: str, /, *arguments: object, **keywords: object) -> str:
    """Write a call with plain values as its arguments."""
    parts = [repr(argument) for argument in arguments]
    if all(name.isidentifier() and name.isascii() and not iskeyword(name) for name in keywords):
        parts += [f"{name}={value!r}" for name, value in keywords.items()]
    else:
        parts.append(f"**{keywords!r}")
    return f"{target}({', '.join(parts)})"


def method(datastream: str, name: str, /, *arguments: object, **keywords: object) -> str:
    return call(f"project[{datastream!r}].{name}", *arguments, **keywords)


def command(folder: Path, verb: str, words: Sequence[object] = (), options: Mapping[str, object] | None = None) -> str:
    """Write a command for a POSIX shell. An option that is True is a flag, and one that is None is left out."""
    flags: list[str] = []
    for name, value in {**(options or {}), "project": folder}.items():
        flags += [f"--{name}"] if value is True else [] if value is None else [f"--{name}", str(value)]
    texts = [str(word) for word in words]
    dashed = any(text.startswith("-") for text in texts)
    return shlex.join(["bundlekit", verb, *([*flags, "--", *texts] if dashed else [*texts, *flags])])


def cron_line(shell: str) -> str:
    """Write a crontab's line for a command. cron knows no virtual environment, and takes % for a line's end."""
    program = shutil.which("bundlekit", path=sysconfig.get_path("scripts")) or shutil.which("bundlekit") or "bundlekit"
    return f"*/10 * * * * {shlex.quote(program)}{shell.removeprefix('bundlekit')}".replace("%", r"\%")
