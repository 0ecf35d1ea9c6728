"""Lets concurrent calls share a round trip and a commit. A lone call goes at once, on its caller's thread."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future

from ..errors import ConnectionLostError, DatabaseError
from .call import Call, Rows, Shape

# A shared statement must not wait for one caller's lock, and holds several callers' locks, so it could deadlock.
IMPATIENT = {"lock_timeout": "100ms"}

_MOST_CALLS = 1000
_MOST_SHAPES = 40
_MOST_CHARACTERS = 4_000_000
_MOST_LONERS = 4

_Request = tuple[Call, Future[Rows]]


class Batcher:
    def __init__(self, execute: Callable[[Sequence[Call], Mapping[str, str]], list[Rows]]) -> None:
        self._execute = execute
        self._changed = threading.Condition(threading.Lock())
        self._waiting: deque[_Request] = deque()
        self._busy = False
        self._has_flusher = False
        self._loners: deque[_Request] = deque()
        self._loner_threads = 0

    def call(self, call: Call) -> Rows:
        with self._changed:
            is_alone = not self._busy and not self._waiting
            self._busy |= is_alone
        if not is_alone:
            return self.submit(call).result()
        try:
            return self._execute([call], IMPATIENT)[0]
        except DatabaseError as error:
            if error.sqlstate != "55P03":
                raise
        finally:
            self._rest()
        future: Future[Rows] = Future()
        self._send_alone([(call, future)])
        return future.result()

    def submit(self, call: Call) -> Future[Rows]:
        future: Future[Rows] = Future()
        with self._changed:
            self._waiting.append((call, future))
            if not self._has_flusher:
                self._has_flusher = True
                threading.Thread(target=self._flush, name="capstan-calls", daemon=True).start()
            elif not self._busy:
                self._changed.notify()
        return future

    def _rest(self) -> None:
        with self._changed:
            self._busy = False
            if self._waiting:
                self._changed.notify()

    def _flush(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self._waiting and not self._busy, timeout=5):
                    if self._waiting:
                        continue
                    self._has_flusher = False
                    return
                self._busy = True
                requests = self._take()
            try:
                results = self._execute([call for call, _ in requests], IMPATIENT) if requests else []
            except ConnectionLostError as error:
                for _, future in requests:
                    future.set_exception(ConnectionLostError(str(error), error.sent))
            except Exception:  # Nothing took effect. Find out whose error it was.
                self._send_alone(requests)
            else:
                for (_, future), rows in zip(requests, results):
                    future.set_result(rows)
            self._rest()

    def _take(self) -> list[_Request]:
        requests: list[_Request] = []
        shapes: set[Shape] = set()
        size = 0
        while self._waiting and len(requests) < _MOST_CALLS and len(shapes) < _MOST_SHAPES and size < _MOST_CHARACTERS:
            call, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                requests.append((call, future))
                shapes.add(call.shape)
                size += sum(len(value or "") for value in call.values)
        return requests

    def _send_alone(self, requests: list[_Request]) -> None:
        with self._changed:
            self._loners.extend(requests)
            for _ in range(min(len(requests), _MOST_LONERS - self._loner_threads)):
                self._loner_threads += 1
                threading.Thread(target=self._serve_loners, name="capstan-lone-calls", daemon=True).start()

    def _serve_loners(self) -> None:
        while True:
            with self._changed:
                if not self._loners:
                    self._loner_threads -= 1
                    return
                call, future = self._loners.popleft()
            try:
                future.set_result(self._execute([call], {})[0])
            except Exception as error:
                future.set_exception(error)
