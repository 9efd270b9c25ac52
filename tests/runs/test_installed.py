import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
OPEN_THE_WORKBENCH = """
import bundlekit as bk
from bundlekit.panels.launching import write_notebook

project = bk.Project("demo")
write_notebook(project.folder)
print(bk.__file__, "class Link" in project.ui()._esm)
"""


@pytest.mark.skipif(not shutil.which("uv"), reason="it needs uv")
def test_the_demo_and_the_workbench_need_only_the_built_wheel(tmp_path):
    outer = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment, tools = outer | {"JUPYTER_DATA_DIR": str(tmp_path / "jupyter")}, tmp_path / "venv" / "bin"

    def shell(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    shell("uv", "build", "--wheel", "--out-dir", "dist", CHECKOUT)
    shell("uv", "venv", "--python", sys.executable, tools.parent)
    shell("uv", "pip", "install", "--python", tools / "python", *tmp_path.glob("dist/*.whl"))

    assert re.search(r"all_ads +EUR +244 .* 38,407\.19", shell(tools / "bundlekit", "demo"))
    source, has_scripts = shell(tools / "python", "-c", OPEN_THE_WORKBENCH).rsplit(maxsplit=1)
    assert Path(source).is_relative_to(tools.parent) and has_scripts == "True"
