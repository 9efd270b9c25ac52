from datetime import date

import pytest

from bundlekit.settings.models import WriteSettings
from bundlekit.values.fingerprints import fingerprint


def test_a_fingerprint_is_the_hash_of_compact_json():
    # The first 16 digits of: printf '%s' '[{"a":[1,null]},"2026-03-01"]' | sha256sum
    assert fingerprint({"a": (1, None)}, date(2026, 3, 1)) == "486c00fd40f70417"


def test_an_object_has_no_fingerprint_since_its_names_may_change():
    with pytest.raises(TypeError, match="plain data"):
        fingerprint(WriteSettings())
