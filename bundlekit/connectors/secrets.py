"""Filling in `${NAME}`, and keeping the values out of whatever people read or store."""

import html
import json
import logging
import os
import re
import traceback
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote, quote_plus, unquote

from bundlekit.errors import ConnectorError, closest

REFERENCE: Final = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
HIDDEN: Final = "***"
# Shorter text, such as a port or the password "test", also occurs inside ordinary words and numbers.
_DISTINCTIVE_LENGTH: Final = 8

# People leave @ and / unescaped in passwords, so the login reaches to the last @, unless a port and a path come first.
_LOGIN: Final = re.compile(
    r"^[\w+.-]+://(?!\[)(?P<user>[^:/]*):(?!(?:\d+|\$\{\w+\})/)(?P<password>\$\{\w+\}|.*)@", re.DOTALL
)
_PARAMETER: Final = re.compile(
    r"(?:password|passwd|pwd|secret|token|signature|[?&]sig|api[_-]?key)(?:=|%3D)(?P<password>[^&;]+)", re.IGNORECASE
)


def passwords_in(url: str) -> list[re.Match[str]]:
    """Find the password before the host, and parameters such as `token=`. Each match has the group `password`."""
    if not re.match(r"[\w+.-]+://", url):
        return []
    found = [*_LOGIN.finditer(url), *_PARAMETER.finditer(url)]
    return [match for match in found if match["password"]]


def variables(folder: Path) -> dict[str, str]:
    """Return the variables that have a value. The environment wins over the project's .env."""
    from dotenv import dotenv_values

    try:
        written = dotenv_values(folder / ".env", interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError):
        written = None
    if written is None:
        raise ConnectorError(f"{folder / '.env'} can't be read. Check its permissions, and save it as UTF-8.")
    return {name: value.strip("\r\n") for name, value in (*written.items(), *os.environ.items()) if value}


class Secrets:
    """The values that must not be shown, in each spelling that a library may give them."""

    def __init__(self) -> None:
        self._spellings: frozenset[str] = frozenset()

    def add(self, value: str) -> str:
        """Hide `value` from now on, and return it."""
        escaped = (quote(value), quote(value, safe=""), quote_plus(value), repr(value)[1:-1], json.dumps(value)[1:-1])
        self._spellings |= {value, html.escape(value), *escaped} - {""}
        return value

    def basic(self, user: str, password: str) -> str:
        """Return the Authorization header for HTTP Basic, and hide it."""
        return "Basic " + self.add(b64encode(f"{user}:{password}".encode()).decode())

    def fill(self, text: str, known: dict[str, str], *, secret: bool) -> str:
        """Replace each `${NAME}` in a setting, and hide what was filled in."""
        passwords = [range(*match.span("password")) for match in passwords_in(text)]

        def value_of(reference: re.Match[str]) -> str:
            name = reference[1]
            if name not in known:
                raise ConnectorError(
                    f"${{{name}}} has no value. Add the line {name}=... to the file .env in the project folder, "
                    f"or set it in the environment.{closest(name, (key for key in known if key not in os.environ))}"
                )
            value = known[name]
            if secret or len(value) >= _DISTINCTIVE_LENGTH:
                self.add(value)
            in_url = any(reference.start() in span for span in passwords)
            return quote(self.add(value), safe="") if in_url else value

        filled = REFERENCE.sub(value_of, text)
        for match in passwords_in(filled):
            self.add(match["password"])
            password = self.add(unquote(match["password"]))
            if match.re is _LOGIN:
                self.basic(unquote(match["user"]), password)
        return filled

    def redact(self, text: str) -> str:
        if not self._spellings:
            return text
        patterns = (
            re.escape(value) if len(value) >= _DISTINCTIVE_LENGTH else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
            for value in sorted(self._spellings, key=len, reverse=True)
        )
        return re.sub("|".join(patterns), HIDDEN, text)

    @contextmanager
    def hidden_from_logs(self) -> Iterator[None]:
        """Redact the log records of every library and thread meanwhile."""
        _watch_logs()
        _in_use.append(self)
        try:
            yield
        finally:
            _in_use.remove(self)


_in_use: Final[list[Secrets]] = []


@cache
def _watch_logs() -> None:
    # A filter covers one logger and not its children. Only the record factory sees them all.
    make_record = logging.getLogRecordFactory()

    def make_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        for secrets in tuple(_in_use):
            _redact_record(record, secrets)
        return record

    logging.setLogRecordFactory(make_redacted_record)


def _redact_record(record: logging.LogRecord, secrets: Secrets) -> None:
    try:
        text = record.getMessage()
    except (TypeError, ValueError):
        text = f"{record.msg} {record.args}"
    if record.exc_info:
        text += "\n" + "".join(traceback.format_exception(*record.exc_info))
    if (redacted := secrets.redact(text)) != text:
        record.msg, record.args, record.exc_info = redacted, (), None
