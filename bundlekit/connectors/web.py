"""HTTP for all connectors: credentials for one host, bounded retries, token renewal and paging."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from pathlib import Path
from time import sleep, time
from typing import TYPE_CHECKING, Annotated, Any, Final, Self, TypeVar
from urllib.parse import urljoin, urlsplit

from pydantic import AfterValidator

from bundlekit.connectors.records import Record
from bundlekit.connectors.secrets import REFERENCE, Secrets
from bundlekit.errors import ConnectorError

if TYPE_CHECKING:
    from httpx import Response
    from tenacity import RetryCallState

T = TypeVar("T")
Cursor = TypeVar("Cursor", bound=Hashable)

ATTEMPTS: Final = 7
PROBE_ATTEMPTS: Final = 2
LONGEST_WAIT: Final = 300
_PASSING_STATUSES: Final = (408, 429, 500, 502, 503, 504)
_MOST_REDIRECTS: Final = 10
_MOST_EMPTY_PAGES: Final = 50


def is_private(url: str) -> bool:
    """Tell whether what is sent to `url` is encrypted or stays on this machine."""
    return urlsplit(url).scheme == "https" or _is_loopback(url)


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _service_url(url: str) -> str:
    if not REFERENCE.search(url):
        scheme, host, _ = origin(url)
        if scheme not in ("http", "https") or not host or not is_private(url):
            raise ValueError("Give an address that starts with https://. Plain http is only for this machine.")
    return url.rstrip("/")


ServiceUrl = Annotated[str, AfterValidator(_service_url)]


class Refused(ConnectorError):
    """The service answered with an error that trying again won't cure."""

    def __init__(self, cause: str, *, status: int = 0, body: str = "") -> None:
        super().__init__(cause)
        self.status, self.body = status, body


class Passing(ConnectorError):
    """A failure that may pass. `wait` is the pause in seconds that the service asked for."""

    def __init__(self, cause: str, *, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass(frozen=True)
class Download:
    """The address that served a file after any redirects, and the reply's headers."""

    url: str
    headers: Mapping[str, str]

    @property
    def is_page(self) -> bool:
        return "html" in self.headers.get("content-type", "")


class Client:
    """Calls one service. `sign_in` gives the headers with its credentials, and is asked again when they expire."""

    def __init__(
        self, title: str, url: str, secrets: Secrets, sign_in: Callable[["Client"], dict[str, str]], attempts: int
    ) -> None:
        import httpx

        self.title, self.url, self.secrets = title, url, secrets
        self._sign_in, self._attempts = sign_in, attempts
        self._credentials: dict[str, str] | None = None
        # A proxy from the environment would get to see the plain http that is allowed on loopback.
        self._http = httpx.Client(timeout=httpx.Timeout(600, connect=20), trust_env=not _is_loopback(url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def json(self, method: str, url: str, check: Callable[[Record], None] | None = None, **options: Any) -> Record:
        """Return the reply to a call of a path or a next-page link. `check` may raise Passing to have it repeated."""
        url = self.url + url if url.startswith("/") else url
        if origin(url) != origin(self.url):
            raise ConnectorError(
                f"{self.title} links to another host, {urlsplit(url).netloc}, which doesn't get your credentials. "
                "If that host is right, make it the connector's base_url."
            )

        def read(response: "Response") -> Record:
            reply = self._parsed(response)
            if check:
                check(reply)
            return reply

        return self._retried(lambda: self._signed(method, url, read, **options))

    def token(self, url: str, form: dict[str, str], headers: dict[str, str] | None = None) -> str:
        """Get an access token by OAuth's client credentials grant, for `sign_in`."""
        form = {"grant_type": "client_credentials", **form}
        try:
            token = self._send("POST", url, self._parsed, data=form, headers=headers).get("access_token")
        except Refused as error:
            raise ConnectorError(f"Signing in failed. {error}") from None
        if not token or not isinstance(token, str):
            raise ConnectorError(f"{self.title} gave no access token. Check the connector's credentials and addresses.")
        return self.secrets.add(token)

    def download(self, url: str, path: Path, headers: Mapping[str, str] | None = None) -> Download:
        """Stream a file to `path`. A redirect to another host is followed without the credentials."""

        def save(response: "Response") -> Download | str:
            if response.has_redirect_location:
                return urljoin(url, response.headers["location"])
            with path.open("wb") as file:
                file.writelines(response.iter_bytes())
            return Download(url, response.headers)

        for _ in range(_MOST_REDIRECTS):
            reply = self._retried(lambda: self._signed("GET", url, save, headers))  # noqa: B023
            if isinstance(reply, Download):
                return reply
            if is_private(url) and not is_private(reply):
                raise ConnectorError(f"{self.title} redirects to an unencrypted address on {urlsplit(reply).netloc}.")
            url = reply
        raise ConnectorError(f"{self.title} redirects in a circle. Check the address.")

    def pages(self, page: Callable[[Cursor], tuple[list[Record], Cursor | None]], first: Cursor) -> Iterator[Record]:
        """Yield the records of all pages. `page` gives those at a cursor, and the next cursor or None."""
        cursors, contents, empty = {first}, set(), 0
        cursor: Cursor | None = first
        while cursor is not None:
            records, cursor = page(cursor)
            if not isinstance(records, list):
                raise ConnectorError(f"{self.title} sent a page without its list of records. Try again later.")
            content = hash(repr(records))
            empty = 0 if records else empty + 1
            if cursor in cursors or (records and content in contents) or empty > _MOST_EMPTY_PAGES:
                raise ConnectorError(f"{self.title} sends the same page again and again. Try again later.")
            if cursor is not None:
                cursors.add(cursor)
            contents.add(content)
            yield from records

    def _retried(self, attempt: Callable[[], T]) -> T:
        from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential_jitter

        backoff = wait_exponential_jitter(max=30)

        def wait(state: "RetryCallState") -> float:
            failure = state.outcome and state.outcome.exception()
            asked = failure.wait if isinstance(failure, Passing) else 0
            if asked > LONGEST_WAIT:
                raise ConnectorError(f"{self.title} asks for a pause of {asked:.0f} seconds. Try again after that.")
            return max(asked, backoff(state))

        retrying = Retrying(
            sleep, stop_after_attempt(self._attempts), wait, retry_if_exception_type(Passing), reraise=True
        )
        try:
            return retrying(attempt)
        except Passing as error:
            raise ConnectorError(f"{error} That was the last of {self._attempts} attempts. Try again later.") from None

    def _signed(
        self,
        method: str,
        url: str,
        read: Callable[["Response"], T],
        headers: Mapping[str, str] | None = None,
        **options: Any,
    ) -> T:
        if origin(url) != origin(self.url):
            return self._send(method, url, read, headers=headers, **options)
        fresh = self._credentials is None
        if self._credentials is None:
            self._credentials = self._sign_in(self)
        try:
            return self._send(method, url, read, headers={**(headers or {}), **self._credentials}, **options)
        except Refused as error:
            if error.status != 401 or fresh:
                raise
        self._credentials = None
        return self._signed(method, url, read, headers, **options)

    def _send(self, method: str, url: str, read: Callable[["Response"], T], **options: Any) -> T:
        import httpx

        # Cookies are credentials too, and their rules ignore the port and take in sibling hosts.
        self._http.cookies.clear()
        try:
            with self._http.stream(method, url, **options) as response:
                if not (response.is_success or response.has_redirect_location):
                    raise self._failure(response)
                return read(response)
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            raise ConnectorError(f"The credentials for {self.title} hold a stray character. Copy them again.") from None
        except (httpx.TransportError, httpx.DecodingError) as error:
            raise Passing(
                f"The connection to {urlsplit(url).netloc} failed: {error or type(error).__name__}."
            ) from None

    def _parsed(self, response: "Response") -> Record:
        if response.has_redirect_location:
            target = urlsplit(urljoin(str(response.url), response.headers["location"]))
            raise ConnectorError(
                f"{self.title} redirects to {target.netloc}{target.path}, which doesn't get your credentials. "
                "Check the connector's addresses."
            )
        try:
            reply = json.loads(response.read(), parse_float=Decimal)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise Passing(f"{self.title} sent a reply that is cut off or is not JSON.")
        return reply

    def _failure(self, response: "Response") -> ConnectorError:
        response.read()
        status = response.status_code
        # Redacted before it is cut, since half a secret would no longer be recognised.
        body = " ".join(self.secrets.redact(response.text).split())
        message = f"{self.title} answered {status} {response.reason_phrase}{': ' if body else ''}{body[:400]}."
        advice = response.headers.get("stripe-should-retry")
        if advice == "true" or (status in _PASSING_STATUSES and advice != "false"):
            return Passing(message, wait=_retry_after(response.headers.get("retry-after", "0")))
        if status in (401, 403):
            message += " Check the connector's credentials and what they are allowed to read."
        return Refused(message, status=status, body=body)


def _retry_after(header: str) -> float:
    try:
        return (
            float(header)
            if header.replace(".", "", 1).isdigit()
            else parsedate_to_datetime(header).timestamp() - time()
        )
    except ValueError:
        return 0
