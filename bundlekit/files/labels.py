"""The account that a file was collected with, and the answers that correct it."""

from collections.abc import Iterable, Sequence
from typing import Final

from bundlekit.files.file import File
from bundlekit.store import SavedAnswer

LABELLED: Final = "labelled"
"""The detail of an answer that gives its newer file another account."""
FORMERLY: Final = "formerly"
"""The detail that extends this to all downloads of some account."""


def give_labels(files: Sequence[File], answers: Iterable[SavedAnswer]) -> None:
    for file in files:
        file.account = file.stored.account
    for answer in (one for one in answers if LABELLED in one.details):
        formerly = answer.details.get(FORMERLY, "").casefold()
        for file in (one for one in files if one.account and not one.stored.is_reply):
            if file.id == answer.file_ids[-1] or str(file.account).casefold() == formerly:
                file.account = answer.details[LABELLED]
