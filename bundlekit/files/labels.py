"""The account that a file was collected with, and the answers that correct it."""

from collections.abc import Iterable, Sequence
from typing import Final

from bundlekit.files.file import File
from bundlekit.store import SavedAnswer

LABELLED: Final = "labelled"
"""The detail of an answer with the account that some files are really of."""
FILE_ID: Final = "file"
"""The detail that names one such file."""
FORMERLY: Final = "formerly"
"""The detail with an old name, and the id of the last file that it is changed for. A later account may reuse it."""


def give_labels(files: Sequence[File], answers: Iterable[SavedAnswer]) -> None:
    for file in files:
        file.account = file.stored.account
    for details in (one.details for one in answers if LABELLED in one.details):
        formerly, until = details.get(FORMERLY, ("", 0))
        for file in (one for one in files if one.account and not one.stored.is_reply):
            if file.id == details.get(FILE_ID) or (file.id <= until and str(file.account).casefold() == formerly):
                file.account = details[LABELLED]
