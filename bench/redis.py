"""A throwaway Redis, for the peers that need one."""

import secrets
import socket
import subprocess
import time

from capstan_dev import free_port, require_packages, scratch_directory
from capstan_dev.processes import DevError

from .harness import Bench

# What gives the same durability as each setting of synchronous_commit.
APPENDFSYNC = {"on": "always", "off": "everysec"}
PATIENCE_SECONDS = 30
HOST = "127.0.0.1"
# For the peers' processes. Other users can read a command line.
ENVIRONMENT = {"REDIS_HOST": HOST, "REDIS_PASSWORD": secrets.token_hex()}


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def start_redis(bench: Bench, commit: str | None = None) -> int:
    """Returns its port. It is as durable as the row's commits, and ends with the row."""
    require_packages("redis-server")
    directory = scratch_directory("redis", for_server=False)
    port = free_port()
    settings = {
        "bind": HOST,
        "port": port,
        "requirepass": ENVIRONMENT["REDIS_PASSWORD"],
        "save": "",
        "appendonly": "yes",
        "appendfsync": APPENDFSYNC[commit or bench.commit],
        "auto-aof-rewrite-percentage": "0",  # A rewrite would take the processor during another system's trial.
    }
    process = subprocess.Popen(["redis-server", "-"], cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    bench.cleanup.enter_context(process)
    bench.cleanup.callback(process.kill)
    assert process.stdin
    with process.stdin as configuration:
        configuration.write("".join(f'{name} "{value}"\n' for name, value in settings.items()).encode())
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not _is_listening(port):
        if process.poll() is not None or time.monotonic() > deadline:
            raise DevError("Redis did not start")
        time.sleep(0.01)
    return port
