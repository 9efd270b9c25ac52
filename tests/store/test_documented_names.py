"""What the manual and the notebooks of release 0.1.0 import stays importable."""

from importlib import import_module

import pytest

NAMES = {
    "bundlekit": "BundlekitError Project Question evaluate read",
    "bundlekit.connectors": "Connector Delivered Delivery Request Settings redact",
    "bundlekit.connectors.ranges": "RangeConnector",
    "bundlekit.errors": "RunError",
    "bundlekit.demo": "create",
    "bundlekit.panels": "BundlePanel DatastreamsPanel FilesPanel MappingPanel RunsPanel SchedulesPanel SourcePanel "
    "Workbench WritePanel",
    "bundlekit.runs": "BundleJob CollectJob ProcessJob tidy",
}


@pytest.mark.parametrize("module", NAMES)
def test_the_names_are_there(module):
    assert [name for name in NAMES[module].split() if not hasattr(import_module(module), name)] == []
