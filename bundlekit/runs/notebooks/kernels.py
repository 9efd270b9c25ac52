"""Executes a notebook with papermill, in a kernel of this environment that records the run's steps."""

import logging
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from bundlekit.errors import BundlekitError, RunError
from bundlekit.runs.notebooks import stops
from bundlekit.runs.notebooks.preparing import KERNEL
from bundlekit.runs.receipts import recording
from bundlekit.workers.local import reporter

_START_SECONDS: Final = 180

# Papermill warns of parameters that it can't find in a cell, although they have been checked by then.
logging.getLogger("papermill").addHandler(logging.NullHandler())


def execute(path: Path, parameters: dict[str, Any], project: Path, cells: int) -> BundlekitError | None:
    """Execute a notebook in place, with the project as the working folder. Returns the error if it fails."""
    with TemporaryDirectory(prefix="bundlekit-run-") as scratch:
        return _execute(path, parameters, project, cells, Path(scratch, "stop"))


def _execute(path: Path, parameters: dict[str, Any], project: Path, cells: int, stop: Path) -> BundlekitError | None:
    environment = {
        recording.RUN_VARIABLE: str(path.parent),
        recording.PROJECT_VARIABLE: str(project),
        stops.STOP_VARIABLE: str(stop),
    }
    report = reporter(f"Running {path.name}")

    class Kernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, python3 is this interpreter, and not one that the user has registered.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # What cells print is in the notebook. The kernel's echo of it would spoil `--json`.
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            await super().start_kernel(**options | quiet | {"env": os.environ | environment, "cwd": str(project)})

    def on_cell_start(cell: NotebookNode, cell_index: int) -> None:
        report(min(cell_index, cells - 1), cells)

    # Papermill takes braces in a path for a template.
    place = str(path).replace("{", "{{").replace("}", "}}")
    try:
        report(0, cells)
        papermill.execute_notebook(
            place,
            place,
            parameters,
            kernel_name=KERNEL["name"],
            language=KERNEL["language"],
            progress_bar=False,
            start_timeout=_START_SECONDS,
            kernel_manager_class=Kernel,
            extra_arguments=[
                f"--ext={recording.__name__}",
                f"--ext={stops.__name__}",
                "--IPKernelApp.reraise_ipython_extension_failures=True",
            ],
            on_cell_start=on_cell_start,
        )
    except papermill.PapermillExecutionError as error:
        return stops.kept_stop(stop) or RunError(f"{error.ename} in cell [{error.exec_count}]: {error.evalue}")
    except DeadKernelError:
        return RunError("The kernel died, perhaps because memory ran out.")
    except RuntimeError as error:
        return RunError(f"The kernel didn't start: {error}")
    report(cells, cells)
    return None
