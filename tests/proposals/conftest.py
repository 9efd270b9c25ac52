from itertools import count

import pytest


@pytest.fixture
def stream(project, csv):
    """Collect a path, or the lines of a file, into a new datastream."""
    numbers = count()

    def collected(*lines):
        made = project.add(f"feed{next(numbers)}")
        made.collect(csv(*lines) if isinstance(lines[0], str) else lines[0])
        return made

    return collected
