"""A child process, which runs one handler at a time. Its parent holds the leases."""

import asyncio
import contextvars
import ctypes
import os
import queue
import signal
import socket
import sys
import threading
from typing import Any

from ..effects import arun, run
from ..loading import load_app, log_to_stderr
from ..running.claim import Claim
from ..running.perform import definition_for, perform
from .channel import Channel

_PR_SET_PDEATHSIG = 1


class _RemoteClaim(Claim):
    def __init__(self, channel: Channel, message: dict[str, Any]) -> None:
        super().__init__(message["kind"], message["queue"], message["row"])
        self._channel = channel

    def settling(self, is_settling: bool) -> None:
        super().settling(is_settling)
        self._channel.send(settling=is_settling)


def _listen(channel: Channel, claims: "queue.SimpleQueue[Claim | None]", is_busy: threading.Event) -> None:
    claim = None
    while message := channel.receive():
        if "row" in message:
            is_busy.set()
            claims.put(claim := _RemoteClaim(channel, message))
        elif claim and claim.lease == message["lease"]:
            claim.stop(message["reason"]) if message["reason"] else claim.leave()
    if is_busy.is_set():  # With the parent gone, nobody renews the lease, and the job will run elsewhere.
        os.killpg(0, signal.SIGKILL)
    claims.put(None)


def main(descriptor: str, target: str, log_level: str) -> None:
    # The parent decides when to stop, also where a service manager signals every process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":  # Works even while a handler holds the interpreter's lock, unlike the listener.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.set_inheritable(int(descriptor), False)
    channel = Channel(socket.socket(fileno=int(descriptor)))
    app = load_app(target)
    log_to_stderr(log_level)
    claims: queue.SimpleQueue[Claim | None] = queue.SimpleQueue()
    is_busy = threading.Event()
    threading.Thread(target=_listen, args=[channel, claims, is_busy], daemon=True).start()
    channel.send(ready=True)
    with asyncio.Runner() as runner:
        while claim := claims.get():
            if (definition := definition_for(app.registry, claim)) is None:
                ending: Any = claim.pass_on()
            elif definition.is_async:
                ending = runner.run(arun(perform(app.producer, definition, claim)), context=contextvars.Context())
            else:
                ending = contextvars.Context().run(run, perform(app.producer, definition, claim))
            sys.stdout.flush()
            is_busy.clear()
            channel.send(ending=ending and [ending.shape, ending.values])


if __name__ == "__main__":
    main(*sys.argv[1:])
