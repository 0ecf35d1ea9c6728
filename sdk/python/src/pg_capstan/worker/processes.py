"""Runs each handler in a child process, which can be killed."""

import logging
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from ..running.claim import Claim
from ..running.failures import as_json
from ..sql.call import Call
from .channel import Channel
from .threads import Owner, Work

logger = logging.getLogger("pg_capstan")

# How long a handler gets to react to a stop before its process is killed.
_GRACE = 0.5
_TICK = 0.05


class ChildDied(Exception):
    pass


class _Child:
    def __init__(self, target: str, log_level: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # Not a fork, which would copy the locks that this process's threads hold.
            self.process = subprocess.Popen(
                [sys.executable, "-m", "pg_capstan.worker.child", str(theirs.fileno()), target, log_level],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path)},
                start_new_session=True,
            )
        self.channel = Channel(ours)
        self.claim: Claim | None = None
        self.stopped_at: float | None = None
        self.verdict: str | None = None
        self._is_buried = False

    def kill(self, verdict: str) -> None:
        """Also kills what the handler has started."""
        self.verdict = self.verdict or verdict
        if not self._is_buried:  # Or its id may be another's by now.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def resident_bytes(self) -> int:
        with suppress(FileNotFoundError, ProcessLookupError):
            return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return 0

    def bury(self) -> str:
        if not self._is_buried:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE)
            status = self.process.returncode or 0
            self.kill(f"was killed by signal {-status}" if status < 0 else f"exited with status {status}")
            self._is_buried = True
            self.process.wait()
            self.channel.close()
        return f"the handler's process {self.verdict}"


class Processes:
    def __init__(self, target: str, count: int, memory_limit: int | None, log_level: str) -> None:
        if memory_limit and not Path("/proc/self/statm").exists():
            raise ValueError("a memory limit needs Linux")
        self._arguments = (target, log_level)
        self._memory_limit = memory_limit
        self._children: list[_Child | None] = [None] * count
        self._work: queue.SimpleQueue[Claim | None] = queue.SimpleQueue()
        self._closed = threading.Event()

    def start(self, owner: Owner) -> None:
        self._owner = owner
        self._threads = [
            threading.Thread(target=self._serve, args=[n], daemon=True) for n in range(len(self._children))
        ]
        for thread in [*self._threads, threading.Thread(target=self._police, daemon=True)]:
            thread.start()

    def submit(self, work: list[Work]) -> None:
        for _, claim in work:
            self._work.put(claim)

    def close(self) -> None:
        self._closed.set()
        for child in self._children:
            self._work.put(None)
            if child:
                child.kill("was shut down") if child.claim else child.channel.hang_up()
        for thread in self._threads:
            thread.join()

    def _serve(self, slot: int) -> None:
        """A slot counts as room only while its child is ready, so that no job's time runs during a start."""
        is_room = False
        while not self._closed.is_set():
            try:
                child = self._children[slot] = _Child(*self._arguments)
            except OSError as error:
                logger.error("a process could not be started: %s", error)
                self._closed.wait(1)
                continue
            if is_ready := child.channel.receive():
                self._owner.add_room(0 if is_room else 1)
                is_room = True
            while is_ready and is_room and (claim := self._work.get()):
                if child.process.poll() is not None or child.verdict:  # It died while idle, so the job is not to blame.
                    self._work.put(claim)
                    break
                ending = self._run(child, claim)
                is_room = not child.verdict
                self._owner.ended(claim, ending, is_room)
            child.channel.hang_up()
            cause = child.bury()
            if not self._closed.is_set():
                logger.warning("%s, and is replaced", cause)
                self._closed.wait(0 if is_ready else 1)

    def _run(self, child: _Child, claim: Claim) -> Call | None:
        child.claim, child.stopped_at = claim, None
        child.channel.send(kind=claim.kind, queue=claim.queue, row=claim.row)
        with claim.listening(lambda: child.channel.send(lease=claim.lease, reason=claim.reason)):
            while (message := child.channel.receive()) and "settling" in message:
                claim.settling(message["settling"])
        child.claim = None
        if message:
            return Call.rebuild(*message["ending"]) if message["ending"] else None
        error = ChildDied(child.bury())
        logger.error("%s: %s", claim, error)
        if claim.reason == "shutdown":
            return claim.release()
        if claim.kind == "job":
            return Call("queue_retry", lease=claim.lease, error=f"ChildDied: {error}")
        return None if claim.reason else Call("workflow_retry", lease=claim.lease, error=as_json(error))

    def _police(self) -> None:
        while not self._closed.wait(_TICK):
            for child in filter(None, self._children):
                claim = child.claim
                if child.verdict:
                    continue
                if claim and claim.reason:
                    child.stopped_at = child.stopped_at or time.monotonic()
                    if time.monotonic() > child.stopped_at + _GRACE:
                        child.kill(f"was killed for ignoring a stop ({claim.reason})")
                if self._memory_limit and child.resident_bytes() > self._memory_limit:
                    child.kill(f"was killed for using more than {self._memory_limit / 2**20:.0f} MB")
                elif claim and child.process.poll() is not None:
                    child.channel.hang_up()  # A process that the handler forked may still hold the other end.
