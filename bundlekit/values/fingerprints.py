"""Short hashes that tell whether what a stored result was made from has changed."""

import json
from datetime import date
from hashlib import sha256


def fingerprint(*facts: object) -> str:
    """Hash plain data by its JSON form: text, numbers, dates, lists and dicts, whose order counts.

    Fingerprints are stored. Any other object is refused, so that renaming a class or an attribute can't change one.
    """
    return sha256(_ENCODER.encode(facts).encode()).hexdigest()[:16]


def _day(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError(f"A {type(value).__name__} has no stored form. Give its facts as plain data.")
    return value.isoformat()


_ENCODER = json.JSONEncoder(default=_day, separators=(",", ":"), check_circular=False)
