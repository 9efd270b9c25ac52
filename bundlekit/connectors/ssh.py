"""An SFTP connection that checks who answers before it sends a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.hostkeys import HostKeyEntry

from bundlekit.connectors.places import FilesSettings
from bundlekit.errors import ConnectorError

_TIMEOUT: Final = 60


class _OpenedFileSystem(SFTPFileSystem):  # type: ignore[misc]
    """fsspec's own connection has no way to load trusted host keys, so this one is handed a connected client."""

    def _connect(self) -> None:
        self.client = self.ssh_kwargs["client"]
        self.ftp = self.client.open_sftp()
        self.ftp.get_channel().settimeout(_TIMEOUT)


class _Fingerprint(paramiko.MissingHostKeyPolicy):
    def __init__(self, expected: str | None) -> None:
        self.expected = expected

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if self.expected is None:
            raise ConnectorError(
                f"The SFTP server {hostname} is not known yet. Its {key.get_name()} key has the fingerprint "
                f"{key.fingerprint}. If the server's owner confirms that, give it as the connector's host_key."
            )
        if key.fingerprint != self.expected.rstrip("="):
            raise _other_key(hostname, key)


def _other_key(host: str, key: paramiko.PKey) -> ConnectorError:
    return ConnectorError(
        f"The SFTP server {host} shows another host key than the one you trust: {key.get_name()} {key.fingerprint}. "
        "No password was sent. Ask the server's owner whether the key has changed before you accept the new one."
    )


def _trust(client: paramiko.SSHClient, host: str, settings: FilesSettings, folder: Path) -> None:
    pinned = settings.host_key
    client.set_missing_host_key_policy(_Fingerprint(pinned))
    if pinned is None:
        known_hosts = folder / Path(settings.known_hosts).expanduser()
        if known_hosts.is_file():
            client.load_system_host_keys(str(known_hosts))
    elif not pinned.startswith("SHA256:"):
        entry = HostKeyEntry.from_line(f"{host} {pinned}")
        if entry is None or entry.key is None:
            raise ConnectorError("host_key must be a fingerprint (SHA256:...) or a public key (ssh-ed25519 AAAA...).")
        client.get_host_keys().add(host, entry.key.get_name(), entry.key)


@contextmanager
def connect(settings: FilesSettings, folder: Path) -> Iterator[Any]:
    address = urlsplit(settings.url)
    host, port = address.hostname or "", address.port or 22
    user, password = settings.login
    key_file = settings.key_file and str(folder / Path(settings.key_file).expanduser())
    with paramiko.SSHClient() as client:
        _trust(client, host if port == 22 else f"[{host}]:{port}", settings, folder)
        try:
            client.connect(
                host,
                port,
                user,
                # Beside a key file the password unlocks that file, and is not for the server to see.
                password=None if key_file else password,
                passphrase=password,
                key_filename=key_file,
                allow_agent=not (password or key_file),
                look_for_keys=not (password or key_file),
                timeout=_TIMEOUT,
            )
        except paramiko.BadHostKeyException as error:
            raise _other_key(host, error.key) from None
        except paramiko.AuthenticationException:
            raise ConnectorError(
                f"The SFTP server {host} refused the login. Check the user, password and key."
            ) from None
        except (paramiko.SSHException, OSError) as error:
            raise ConnectorError(f"Connecting to the SFTP server {host} on port {port} failed: {error}") from None
        yield _OpenedFileSystem(host, client=client, skip_instance_cache=True)
