"""Turn the exports of ad platforms, payment providers and shops into one table that you can trust."""

from bundlekit.errors import BundlekitError

__all__ = ["BundlekitError"]
