"""The core's messages for someone who clicks, and has no use for a setting's name or a Python call."""

import re

from bundlekit.collecting import Collected
from bundlekit.errors import BundlekitError, Question


def in_short(question: Question) -> list[str]:
    """Return the lines of a question without its advice on settings, for which there are buttons."""
    facts = vars(question)
    if len(question.answers) < 2:
        return [str(question)]
    if "files" in facts and "day" in facts:
        older, newer = facts["files"]
        ask = f"Two files of {question.datastream} overlap, as on {facts['day']}. Does the newer replace the older?"
        return [ask, f"Older: {older}", f"Newer: {newer}"]
    return [re.split(rf" Set `?{re.escape(str(question.answers[0].setting))}\b", str(question))[0]]


def failed_rows(error: BundlekitError) -> int:
    """Count the rows that a processing left out before it raised."""
    changes = vars(error).get("changes")
    return sum(changes.failed.values()) if changes else 0


def without_calls(error: BundlekitError) -> str:
    return re.sub(r" errors\(\) lists .*$", "", str(error))


def remarks(collected: Collected) -> list[str]:
    """Return what must not go unseen, such as a total that doesn't match. The Source panel has the lines left out."""
    return [line for line in collected._parts()[1:] if not line.endswith("details() lists them.")]
