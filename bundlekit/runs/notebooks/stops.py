"""Carries the error that stops a notebook from its kernel to the caller, with its facts, remedies and answers.

Papermill hands over only the text. This module is an IPython extension, which leaves the rest in a private file.
"""

import os
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Final

from bundlekit.errors import BundlekitError, Question, RunError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

STOP_VARIABLE: Final = "BUNDLEKIT_RUN_STOP"


def load_ipython_extension(shell: "InteractiveShell") -> None:
    shell.events.register("post_run_cell", _keep)


def _keep(result: "ExecutionResult") -> None:
    path, error = Path(os.environ[STOP_VARIABLE]), result.error_in_exec
    path.unlink(missing_ok=True)
    if isinstance(error, BundlekitError):
        # The caller may lack a class that the notebook defines, and has no use for the kernel's results.
        kind, facts = Question if isinstance(error, Question) else RunError, error.facts
        facts |= {"changes": None, "collected": None}
        path.write_bytes(pickle.dumps(kind(error.cause, *error.remedies, **facts)))


def kept_stop(path: Path) -> BundlekitError | None:
    """Return the error of the last cell that ran, if it was one of bundlekit's."""
    stop: BundlekitError | None = pickle.loads(path.read_bytes()) if path.exists() else None
    return stop
