"""Renews a worker's leases while C code in one of its handlers holds the interpreter's lock, and so stops every thread.

It runs as a script in a process of its own, which imports psycopg and connects only once it is needed.
"""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_SILENCE = 0.3
# A worker that is stuck for longer holds up the other jobs in its hands too, so it is then left to lapse.
_LONGEST = 600
_RENEW = """
    SELECT capstan.worker_heartbeat(%(token)s),
           (SELECT count(*) FROM capstan.queue_heartbeat_batch(ARRAY(
                SELECT lease FROM unnest(%(queues)s::text[]) AS queue, capstan.queue_leases(queue, %(worker)s))))"""


class StandIn:
    def __init__(self, conninfo: str, worker: str, queues: list[str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert self._process.stdin
        self._pipe = self._process.stdin
        self._tell(conninfo=conninfo, worker=worker, queues=queues, path=sys.path, pid=os.getpid())
        os.set_blocking(self._pipe.fileno(), False)

    def _tell(self, **facts: object) -> None:
        with suppress(OSError, ValueError):  # It has gone, or been closed.
            self._pipe.write(json.dumps(facts).encode() + b"\n")

    def show_life(self, token: str | None) -> None:
        self._tell(token=token)

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.wait()


def _processor_time(pid: int) -> list[str]:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return []


def _renew(facts: dict[str, Any]) -> None:
    sys.path[:] = facts["path"]
    import psycopg

    with suppress(psycopg.Error), psycopg.connect(facts["conninfo"]) as connection:
        connection.execute("SET LOCAL lock_timeout = '200ms'")
        connection.execute(_RENEW, facts)


def _serve() -> None:
    facts: dict[str, Any] = {}
    unread, heard_at = b"", time.monotonic()
    used: list[str] | None = None
    while True:
        if select.select([0], [], [], _SILENCE)[0]:
            if not (news := os.read(0, 65536)):
                return
            *lines, unread = (unread + news).split(b"\n")
            for line in lines:
                facts |= json.loads(line)
            heard_at, used = time.monotonic(), None
        elif "token" in facts and time.monotonic() < heard_at + _LONGEST:
            # A worker that is frozen or deadlocked, rather than busy, must lose its jobs.
            before, used = used, _processor_time(facts["pid"])
            if before is not None and used != before:
                _renew(facts)


if __name__ == "__main__":
    _serve()
