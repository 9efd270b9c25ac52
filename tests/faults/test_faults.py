import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="the harness needs POSIX signals and limits")
@pytest.mark.parametrize(
    ("fault", "rounds", "writers"), [("kill", 4, 1), ("kill", 1, 4), ("ctrl-c", 3, 1), ("full-disk", 2, 1)]
)
def test_a_project_is_whole_after_faults_at_random_moments(fault, rounds, writers):
    options = [f"--fault={fault}", f"--rounds={rounds}", f"--writers={writers}"]
    run = subprocess.run(
        [sys.executable, Path(__file__).with_name("harness.py"), *options], capture_output=True, text=True
    )
    assert f"{rounds} rounds passed" in run.stdout, run.stderr
    assert "Interrupted calls: {}" not in run.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
def test_an_upgrade_survives_a_kill_at_each_step():
    script, stored = Path(__file__).with_name("upgrade.py"), Path(__file__).parents[1] / "store" / "format-1"
    run = subprocess.run([sys.executable, script, stored], capture_output=True, text=True)
    assert "kills passed" in run.stdout, run.stderr
