import pytest

from bundlekit.workers.local import in_background


def test_tasks_end_in_order_before_the_block_does():
    done = []

    with in_background() as start:
        for number in range(50):
            start(lambda number=number: done.append(number))

    assert done == list(range(50))


@pytest.mark.parametrize("later", [0, 2])
def test_a_failed_task_is_raised_and_no_later_one_starts(later, tmp_path):
    def write():
        with in_background() as start:
            start((tmp_path / "missing" / "rows").touch)
            for _ in range(later):
                start((tmp_path / "later").touch)

    with pytest.raises(FileNotFoundError):
        write()

    assert not (tmp_path / "later").exists()
