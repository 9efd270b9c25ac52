"""Puts a secret where connectors look for it, since JupyterLab's file browser hides .env."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from dotenv import set_key

from bundlekit.connectors.secrets import REFERENCE, passwords_in, variables
from bundlekit.errors import UsageError
from bundlekit.guidance.overview import free_name


def keep_secret(folder: Path, label: str, secret: str, current: str = "") -> str:
    """Write a secret to the project's .env, which git is told to ignore, and return the `${NAME}` that stands for it.

    The name follows from `label`. One that is taken is used again only if `current` refers to it.
    """
    if REFERENCE.fullmatch(secret):
        return secret
    name = re.sub(r"[^A-Z0-9]+", "_", label.upper()).lstrip("_0123456789")
    if current != f"${{{name}}}" or name in os.environ:
        name = free_name(name, variables(folder))
    try:
        ignored = folder / ".gitignore"
        lines = ignored.read_bytes() if ignored.exists() else b""
        if b".env" not in lines.splitlines():
            ignored.write_bytes(lines + (b"\n" if lines and not lines.endswith(b"\n") else b"") + b".env\n")
        (folder / ".env").touch(0o600)
        set_key(folder / ".env", name, secret)
    except OSError as error:
        raise UsageError(f"Can't write .env in {folder}: {error.strerror}. Check the folder's rights.") from None
    return f"${{{name}}}"


def without_passwords(folder: Path, label: str, url: str) -> str:
    """Move the passwords and tokens in a URL to .env. They are kept unescaped, since filling them in escapes them."""
    for _ in passwords_in(url):
        typed = next((match for match in passwords_in(url) if not REFERENCE.search(match["password"])), None)
        if typed is None:
            break
        decode = unquote if "user" in typed.groupdict() else unquote_plus
        start, end = typed.span("password")
        url = url[:start] + keep_secret(folder, label, decode(typed["password"])) + url[end:]
    return url
