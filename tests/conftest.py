from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

import bundlekit as bk

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """Other people's exports, which lie beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the folder of third-party samples is absent")
    return folder


@pytest.fixture
def project(tmp_path):
    return bk.Project.create(tmp_path / "project")


@pytest.fixture
def csv(tmp_path):
    """Write lines to a new file, in a folder of its own so that names may repeat."""
    numbers = count(1)

    def write(*lines, name=None):
        number = next(numbers)
        path = tmp_path / f"in{number}" / (name or f"export{number}.csv")
        path.parent.mkdir()
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write
