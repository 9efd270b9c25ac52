"""The general ledger entries of a company in Microsoft Dynamics 365 Business Central."""

from collections.abc import Iterator
from datetime import date
from typing import Final
from urllib.parse import quote, urlencode, urljoin

from pydantic import Field, SecretStr

from bundlekit.connectors.api import ApiConnector, bearer, stamp
from bundlekit.connectors.ranges import DAY, Feed, RangeSettings, Window
from bundlekit.connectors.records import Record, flattened
from bundlekit.connectors.web import PROBE_ATTEMPTS, Client, ServiceUrl
from bundlekit.errors import ConnectorError, Remedy

_SCOPE: Final = "https://api.businesscentral.dynamics.com/.default"


class BusinessCentralSettings(RangeSettings):
    tenant: str = Field(pattern=r"^[\w.-]+$", description="The id or domain of your Microsoft Entra tenant.")
    client_id: str = Field(description="The client id of an app with the permission API.ReadWrite.All.")
    client_secret: SecretStr = Field(description="The app's secret.")
    environment: str = Field("production", description="The environment's name.")
    company: str | None = Field(None, description="The company's name or id, if there is more than one.")
    base_url: ServiceUrl = Field("https://api.businesscentral.dynamics.com", description="The API's address.")
    token_url: ServiceUrl | None = Field(None, description="Where to sign in, if not at login.microsoftonline.com.")


class _Ledger(Feed):
    day_column = "postingDate"

    def __init__(self, client: Client, company: str | None) -> None:
        self.client = client
        self.company = self._find(company)
        self.path = f"/companies({self.company['id']})"

    def records(self, window: Window) -> Iterator[Record]:
        # Entries name no currency. Their amounts are in the company's.
        # The documents show this reply as one object, where OData would send a list of one.
        about = self.client.json("GET", f"{self.path}/companyInformation")
        currency = about.get("value", [about])[0]["currencyCode"]
        # A year's closing entries sort between its last day and the next, so `le` would miss them.
        for entry in self.entries({"$filter": f"postingDate ge {window.first} and postingDate lt {window.last + DAY}"}):
            kept = {key: value for key, value in entry.items() if not key.startswith("@odata.")}
            yield flattened(kept) | {"companyName": self.company["name"], "currencyCode": currency}

    def changed(self, since: Window) -> Iterator[date]:
        query = {"$filter": f"lastModifiedDateTime ge {stamp(since.start)}", "$select": "id,postingDate"}
        return (since.day_of(entry["postingDate"]) for entry in self.entries(query))

    def entries(self, query: dict[str, str]) -> Iterator[Record]:
        return self._all(f"{self.path}/generalLedgerEntries?{urlencode(query, safe='$,', quote_via=quote)}")

    def _all(self, path: str) -> Iterator[Record]:
        def page(url: str) -> tuple[list[Record], str | None]:
            reply = self.client.json("GET", url, headers={"Prefer": "odata.maxpagesize=5000"})
            link = reply.get("@odata.nextLink")
            return reply["value"], urljoin(url, link) if link else None

        return self.client.pages(page, self.client.url + path)

    def _find(self, wanted: str | None) -> Record:
        companies = list(self._all("/companies"))
        found = [
            company
            for company in companies
            if not wanted or wanted.casefold() in (company[key].casefold() for key in ("id", "name", "displayName"))
        ]
        if len(found) != 1:
            names = ", ".join(repr(company["name"]) for company in companies) or "none"
            raise ConnectorError(
                f"The app can see these companies: {names}.", Remedy("Choose one of them", "connector.company")
            )
        return found[0]


class BusinessCentral(ApiConnector):
    title = "Business Central"
    model = BusinessCentralSettings
    preset = "business_central_api"
    settings: BusinessCentralSettings

    @property
    def url(self) -> str:
        settings = self.settings
        return f"{settings.base_url}/v2.0/{settings.tenant}/{quote(settings.environment, safe='')}/api/v2.0"

    def sign_in(self, client: Client) -> dict[str, str]:
        settings = self.settings
        url = settings.token_url or f"https://login.microsoftonline.com/{settings.tenant}/oauth2/v2.0/token"
        form = {"client_id": settings.client_id, "client_secret": settings.client_secret.get_secret_value()}
        return bearer(client.token(url, form | {"scope": _SCOPE}))

    def feed_of(self, client: Client) -> _Ledger:
        return _Ledger(client, self.settings.company)

    def probe(self) -> str:
        with self.client(PROBE_ATTEMPTS) as client:
            ledger = self.feed_of(client)
            next(ledger.entries({"$top": "1"}), None)
        return f"Connected to Business Central. The app can read the general ledger of {ledger.company['name']}."
