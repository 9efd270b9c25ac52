"""The files that come with bundlekit but are no Python: the notebooks, and the workbench's scripts and styles."""

from pathlib import Path
from typing import Final

_PACKAGE: Final = Path(__file__).resolve().parents[1]


def asset(*parts: str) -> Path:
    """Return the path of a file or folder such as `asset("notebooks", "bundle.ipynb")`.

    A wheel has these folders inside the package, and a checkout has them beside it.
    """
    packed = _PACKAGE / "_assets"
    return (packed if packed.is_dir() else _PACKAGE.parent).joinpath(*parts)
