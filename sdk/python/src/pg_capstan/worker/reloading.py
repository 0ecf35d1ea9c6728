"""For development: runs the worker in a process that is started again whenever a source file changes."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

logger = logging.getLogger("pg_capstan")

_MARK = "PG_CAPSTAN_RELOADED"


def is_reloaded() -> bool:
    return _MARK in os.environ


def _sources(root: Path) -> dict[str, int]:
    stamps = {}
    for directory, folders, files in os.walk(root):
        folders[:] = [it for it in folders if not it.startswith(".") and it not in ("node_modules", "site-packages")]
        for path in (os.path.join(directory, file) for file in files if file.endswith(".py")):
            with suppress(OSError):
                stamps[path] = os.stat(path).st_mtime_ns
    return stamps


def supervise(root: Path) -> None:
    """Runs this same command line, until SIGTERM or SIGINT. After a failure it waits for the next change."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _frame: signals.append(number))
    # Cached bytecode is checked only to the second, and could hide a quick edit.
    environment = os.environ | {_MARK: "1", "PYTHONDONTWRITEBYTECODE": "1"}
    while not signals:
        sources = _sources(root)
        with subprocess.Popen([sys.executable, *sys.orig_argv[1:]], env=environment) as worker:
            while not signals and _sources(root) == sources:
                time.sleep(0.3)
            if not signals:
                logger.info("a file has changed, so the worker restarts")
            worker.terminate()
