"""A throwaway Redis, for the peers that need one."""

import subprocess
import time
from pathlib import Path

from capstan_dev import require_packages, scratch_directory
from capstan_dev.processes import DevError

from .harness import Bench

# What gives the same durability as each setting of synchronous_commit.
APPENDFSYNC = {"on": "always", "off": "everysec"}
PATIENCE_SECONDS = 30


def start_redis(bench: Bench, commit: str | None = None) -> Path:
    """Returns its Unix socket, its only way in. It is as durable as the row's commits, and ends with the row."""
    require_packages("redis-server")
    directory = scratch_directory("redis", for_server=False)
    socket = directory / "redis.sock"
    settings = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "save": "",
        "appendonly": "yes",
        "appendfsync": APPENDFSYNC[commit or bench.commit],
        "auto-aof-rewrite-percentage": "0",  # A rewrite would take the processor during another system's trial.
    }
    arguments = [word for name, value in settings.items() for word in (f"--{name}", value)]
    process = subprocess.Popen(["redis-server", *arguments], cwd=directory, stdout=subprocess.DEVNULL)
    bench.cleanup.enter_context(process)
    bench.cleanup.callback(process.kill)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not socket.exists():
        if process.poll() is not None or time.monotonic() > deadline:
            raise DevError("Redis did not start")
        time.sleep(0.01)
    return socket
