"""A few of the made-up histories. `run.py` says how to run thousands."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("options", [["--histories=16"], ["--histories=4", "--steady"]])
def test_after_each_step_the_table_and_the_bundle_equal_the_truth(options):
    run = subprocess.run([sys.executable, Path(__file__).with_name("run.py"), *options], capture_output=True, text=True)
    assert ", 0 wrong." in run.stdout, run.stdout + run.stderr
