"""Runs programs that use the Python package from its source."""

import re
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


def write_files(page, directory):
    """Each Python block goes into the file that its first line names, or else that of the block before it."""
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if named := re.match(r"# ([\w/]+\.py)\n", block):
            path = directory / named[1]
        with path.open("a") as file:
            file.write(block)
