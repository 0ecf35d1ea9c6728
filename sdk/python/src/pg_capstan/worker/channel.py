"""Messages between a worker and its child processes: a line of JSON each."""

import json
import socket
import threading
from contextlib import suppress
from typing import Any


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._lines = end.makefile("rb")
        self._sending = threading.Lock()

    def send(self, **message: Any) -> None:
        """The receiver of the answer is the one to notice that the other end has gone."""
        with self._sending, suppress(OSError):
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> dict[str, Any] | None:
        with suppress(OSError):
            if (line := self._lines.readline()).endswith(b"\n"):
                return dict(json.loads(line))
        return None

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._lines.close()
        self._socket.close()
