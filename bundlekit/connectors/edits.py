"""Tells which of a connector's settings were edited since its last collection."""

from collections.abc import Mapping
from typing import Any, Final

from bundlekit.connectors.secrets import REFERENCE
from bundlekit.settings.models import ConnectorSettings
from bundlekit.values.fingerprints import fingerprint

STATE_KEY: Final = "collected_with"
"""The entry of a connector's state that holds `fingerprints`."""

_WHICH_DAYS: Final = ("type", "start", "lookback")
_ACCESS: Final = ("url", "client_id", "certificate_id", "api_version")


def fingerprints(settings: ConnectorSettings) -> dict[str, str]:
    """Return one for each setting that may change the rows of a day. It is of the written text, with no secret."""
    given = {key: value for key, value in settings.model_dump().items() if key not in _WHICH_DAYS and value is not None}
    return {key: fingerprint(str(value).strip()) for key, value in given.items()}


def edited_keys(settings: ConnectorSettings, state: Mapping[str, Any]) -> list[str]:
    now = fingerprints(settings)
    before = state.get(STATE_KEY, now)
    return sorted(key for key in {*now, *before} if now.get(key) != before.get(key))


def selecting_keys(settings: ConnectorSettings, state: Mapping[str, Any]) -> list[str]:
    """Return the edited settings that choose rows. Another address or login mostly leads to the same ones."""
    given = settings.model_dump()
    keys = (key for key in edited_keys(settings, state) if not key.endswith(_ACCESS))
    return [key for key in keys if not (REFERENCE.fullmatch(str(given.get(key))) or key.endswith(("token", "secret")))]
