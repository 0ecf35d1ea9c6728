"""Runs programs that use the Python package from its source."""

import subprocess
from contextlib import contextmanager

from capstan_dev.python_libraries import PACKAGE_SOURCE

ON_THE_PATH = {"PYTHONPATH": str(PACKAGE_SOURCE)}


@contextmanager
def running(command, environment, **options):
    """A process that is killed at the end, if it still runs."""
    with subprocess.Popen(command, env=environment | ON_THE_PATH, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
