"""Adyen's settlement details reports: one numbered file for each payout batch."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, Self
from urllib.parse import quote

from pydantic import Field, SecretStr, model_validator

from bundlekit.connectors.base import Connector, Delivered, Delivery, Request, Settings
from bundlekit.connectors.web import ATTEMPTS, PROBE_ATTEMPTS, Client, Refused, ServiceUrl
from bundlekit.errors import ConnectorError, Remedy

# Reports can't be listed, and a batch without a report answers like one that doesn't exist yet.
_LOOK_AHEAD: Final = 5


class AdyenSettings(Settings):
    merchant_account: str = Field(description="The merchant account whose reports are generated automatically, as CSV.")
    api_key: SecretStr | None = Field(None, description="The API key of a report user.")
    username: str | None = Field(None, description="In place of api_key: the report user's name.")
    password: SecretStr | None = Field(None, description="The report user's password.")
    first_batch: int = Field(1, ge=1, description="The number of the first batch that has a report.")
    base_url: ServiceUrl = Field(
        "https://ca-live.adyen.com", description="The address of the reports. For tests: https://ca-test.adyen.com."
    )

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if [bool(self.username), bool(self.password)] != [not self.api_key] * 2:
            raise ValueError("Give either api_key, or username and password.")
        return self


def _name(batch: int) -> str:
    return f"settlement_detail_report_batch_{batch}.csv"


class Adyen(Connector):
    title = "Adyen"
    model = AdyenSettings
    preset = "adyen_settlement"
    settings: AdyenSettings

    def probe(self) -> str:
        with TemporaryDirectory() as scratch, self._client(PROBE_ATTEMPTS) as client:
            first = self.settings.first_batch
            for batch in range(first, first + _LOOK_AHEAD):
                if self._download(client, _name(batch), Path(scratch)):
                    return f"Connected to Adyen. Found the report of batch {batch}."
        raise self._no_reports()

    def deliver(self, request: Request) -> Delivery:
        # Each merchant account numbers its own batches.
        seen: dict[str, int] = {} if "merchant_account" in request.edited else dict(request.state.get("seen", {}))
        newest = max([self.settings.first_batch - 1, *seen.values()])
        files = []
        with self._client(ATTEMPTS) as client:
            for batch in count(self.settings.first_batch):
                if batch > newest + _LOOK_AHEAD:
                    break
                name = _name(batch)
                if name not in seen and self._download(client, name, request.scratch):
                    files.append(Delivered(request.scratch / name, name, key=name))
                    seen[name], newest = batch, max(newest, batch)
        if not seen:
            raise self._no_reports()
        gaps = [str(batch) for batch in range(self.settings.first_batch, newest) if _name(batch) not in seen]
        note = f"Adyen has no report yet for batch {', '.join(gaps)}. Generate it in the Customer Area."
        return Delivery(files, {"seen": seen}, [note] if gaps else [])

    def _client(self, attempts: int) -> Client:
        settings = self.settings
        if settings.username and settings.password:
            login = {"Authorization": self.secrets.basic(settings.username, settings.password.get_secret_value())}
        else:
            assert settings.api_key
            login = {"X-API-Key": settings.api_key.get_secret_value()}
        url = f"{settings.base_url}/reports/download/MerchantAccount/{quote(settings.merchant_account, safe='')}"
        return Client(self.title, url, self.secrets, lambda _: login, attempts)

    def _download(self, client: Client, name: str, folder: Path) -> bool:
        try:
            reply = client.download(f"{client.url}/{name}", folder / name)
        except Refused as error:
            if error.status == 404:
                return False
            raise
        if reply.is_page:
            raise ConnectorError(f"Adyen sent a web page in place of {name}. Check the credentials and base_url.")
        return (folder / name).stat().st_size > 0

    def _no_reports(self) -> ConnectorError:
        first = self.settings.first_batch
        return ConnectorError(
            f"Adyen has no settlement details report for the batches {first} to {first + _LOOK_AHEAD - 1}.",
            Remedy(
                "Check the merchant account, and give the number of the first report in the Customer Area",
                "connector.first_batch",
            ),
        )
