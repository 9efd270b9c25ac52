"""What the connectors for web APIs share."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from bundlekit.connectors.ranges import Feed, RangeConnector
from bundlekit.connectors.web import ATTEMPTS, Client
from bundlekit.errors import ConnectorError


class ApiConnector(RangeConnector):
    @property
    @abstractmethod
    def url(self) -> str:
        """The address that the paths of calls start from. Only its host gets the credentials."""

    @abstractmethod
    def sign_in(self, client: Client) -> dict[str, str]:
        """Return the headers that carry the credentials."""

    @abstractmethod
    def feed_of(self, client: Client) -> Feed: ...

    def client(self, attempts: int) -> Client:
        return Client(self.title, self.url, self.secrets, self.sign_in, attempts)

    @contextmanager
    def feed(self) -> Iterator[Feed]:
        with self.client(ATTEMPTS) as client:
            try:
                yield self.feed_of(client)
            except KeyError as error:
                raise ConnectorError(f"{self.title} sent a reply without {error}. Try again later.") from None


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def stamp(moment: datetime) -> str:
    """Write a moment in UTC as RFC 3339."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def check_count(title: str, received: int, announced: int) -> None:
    """Refuse numbered pages that don't add up, as when records shift between them."""
    if received != announced:
        raise ConnectorError(f"{title} announced {announced:,} records and sent {received:,}. Try again.")
