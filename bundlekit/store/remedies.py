"""What to do about a store that can't be used."""

from typing import Final

from bundlekit.errors import Remedy

CHECK_THE_DISK: Final = Remedy("Check the disk's space and rights")


def repair(action: str) -> Remedy:
    return Remedy(action, call="check", keywords={"repair": True})
