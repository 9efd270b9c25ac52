"""What every connector is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Final, TypeVar, get_args

from pydantic import ConfigDict, SecretStr

from bundlekit.connectors.secrets import Secrets
from bundlekit.errors import BundlekitError, Cancelled, ConnectorError
from bundlekit.settings.models import Model

T = TypeVar("T")

ALL_DAYS: Final = date(1970, 1, 1), date(2069, 12, 31)
"""What a snapshot covers, so that it replaces every earlier fetch. A range can't be longer."""


@dataclass(frozen=True)
class Request:
    """One collection. Without `start` and `end` it goes on from `state`, the last stored `Delivery.state`."""

    start: date | None
    end: date | None
    today: date
    zone: str
    file_filter: str | None
    state: Mapping[str, Any]
    scratch: Path
    edited: Sequence[str] = ()
    """The settings that have changed since `state` was stored."""


@dataclass(frozen=True)
class Delivered:
    """One file.

    `asked` is the first and last day that it covers, and replaces in earlier fetches. `key` is its entry in
    `state["seen"]`, for connectors that list files: without that entry the file is delivered again.
    """

    path: Path
    name: str
    modified: float | None = None
    asked: tuple[date, date] | None = None
    key: str | None = None


@dataclass(frozen=True)
class Delivery:
    """The files of one collection, the state to store once they are stored, and notes for people."""

    files: list[Delivered]
    state: dict[str, Any]
    notes: list[str] = field(default_factory=list)


class Settings(Model):
    """The keys under `connector`. A field of type `SecretStr` must be written as `${NAME}`."""

    model_config = ConfigDict(hide_input_in_errors=True, defer_build=True)

    @classmethod
    def secret_fields(cls) -> list[str]:
        return [
            name
            for name, info in cls.model_fields.items()
            if SecretStr in (info.annotation, *get_args(info.annotation))
        ]

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        # Any value may have come from the environment, such as a URL with its password.
        return ()


class Connector(ABC):
    """A source of files. Subclasses write `probe` and `deliver`; callers use `test` and `fetch`, which hide secrets."""

    title: ClassVar[str]
    model: ClassVar[type[Settings]]
    preset: ClassVar[str | None] = None

    def __init__(self, settings: Settings, folder: Path, secrets: Secrets) -> None:
        self.settings = settings
        self.folder = folder
        self.secrets = secrets

    def __repr__(self) -> str:
        return f"<{self.title} connector>"

    @abstractmethod
    def probe(self) -> str:
        """Make one cheap call with the credentials, and say in a sentence what was found."""

    @abstractmethod
    def deliver(self, request: Request) -> Delivery:
        """Download into `request.scratch`. Raise if any part fails."""

    def test(self) -> str:
        """Test the connection: return a sentence, or raise ConnectorError."""
        return self.secrets.redact(self._guarded(self.probe))

    def fetch(self, request: Request) -> Delivery:
        """Return all that the request asks for, or raise ConnectorError."""
        delivery = self._guarded(lambda: self.deliver(request))
        files = [replace(file, name=self.secrets.redact(file.name)) for file in delivery.files]
        return Delivery(files, delivery.state, [self.secrets.redact(note) for note in delivery.notes])

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            with self.secrets.hidden_from_logs():
                return work()
        except Cancelled:
            raise
        except BundlekitError as error:
            message, remedies = error.cause, error.remedies
        except Exception as error:
            # Drivers and third-party connectors raise what they like, and quote URLs and headers when they do.
            message, remedies = f"The {self.title} connector failed with {type(error).__name__}: {error}", ()
        # Raised out here, the error has no link to the original or to the variables in its frames.
        raise ConnectorError(
            self.secrets.redact(message), *(replace(one, action=self.secrets.redact(one.action)) for one in remedies)
        )


def require(module: str, extra: str) -> None:
    """Say how to install an optional package if it is missing."""
    try:
        import_module(module)
    except ImportError:
        raise ConnectorError(
            f'This connector needs the package {module}. In your checkout of bundlekit, run: pip install ".[{extra}]"'
        ) from None
