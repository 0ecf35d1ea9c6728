"""Starts and stops a worker."""

import asyncio
import concurrent.futures
import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol, Self

from ..durations import Duration, seconds
from ..effects import in_thread, run
from ..producer import Producer
from ..registry import Registry
from ..sql.call import NULL, Call
from ..sql.database import Database
from ..version import __version__
from .dispatcher import Dispatcher
from .keeper import Keeper
from .stand_in import StandIn
from .threads import Executor, Threads

logger = logging.getLogger("pg_capstan")

OLDEST_EXTENSION = "0.2.0"


class Application(Protocol):
    name: str | None
    version: str | None
    database: Database
    producer: Producer

    @property
    def registry(self) -> Registry:
        ...


class Worker:
    """Use `run()` for a process of its own, or `with` or `async with` beside other work."""

    def __init__(
        self,
        app: Application,
        queues: Sequence[str] | None,
        concurrency: int,
        drain_timeout: Duration,
        timeout: Duration,
        consumer_group: str | None,
    ) -> None:
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        self._app = app
        self._queues = [queues] if isinstance(queues, str) else queues
        self._concurrency = concurrency
        self._drain_timeout = seconds(drain_timeout, "drain_timeout")
        self._timeout = seconds(timeout, "timeout")
        self._identity = {"app": app.name, "app_version": app.version, "group": consumer_group}
        self._dispatcher: Dispatcher | None = None
        self._ended: Future[None] | None = None
        self.executor: Executor | None = None
        self.name = ""

    def _start(self, loop: asyncio.AbstractEventLoop | None, with_stand_in: bool = False) -> Future[None]:
        app = self._app
        if self._ended and not self._ended.done():
            raise RuntimeError("the worker is running already")
        if not app.registry.kinds():
            raise ValueError("the application defines no task and no workflow; import their modules first")
        queues = list(dict.fromkeys(self._queues or app.registry.queues()))
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(4)}"
        app.database.execute([Call("verify_schema", min_version=OLDEST_EXTENSION)], {})
        run(app.registry.declare(app.database))
        if app.version is not None:
            run(app.database.call(Call("app_register_version", app=app.name or NULL, app_version=app.version)))
        metadata = {"host": socket.gethostname(), "pid": os.getpid(), "sdk": "python", "sdk_version": __version__}
        metadata |= {"app": app.name, "app_version": app.version}
        registration = Call(
            "worker_register", worker=self.name, queues=queues, timeout=self._timeout, metadata=metadata
        )
        keeper = Keeper(app.database, registration, self._timeout)
        executor = self.executor or Threads(app.producer, self._concurrency, loop)
        dispatcher = Dispatcher(app.database, app.registry, queues, self.name, self._identity, keeper, executor)

        def serve() -> None:
            try:
                dispatcher.run()
            except BaseException:
                logger.exception("worker %s failed", self.name)
                raise
            finally:
                keeper.close()
            logger.info("worker %s has stopped", self.name)

        keeper.start((lambda: StandIn(app.database.conninfo(), self.name, queues)) if with_stand_in else None)
        logger.info("worker %s serves %s, %d at a time", self.name, ", ".join(queues), self._concurrency)
        self._dispatcher, self._ended = dispatcher, in_thread(serve)
        return self._ended

    def _drain(self, timeout: Duration | None) -> Future[None]:
        if not self._dispatcher or not self._ended:
            raise RuntimeError("the worker has not been started")
        self._dispatcher.drain(self._drain_timeout if timeout is None else seconds(timeout, "timeout"))
        return self._ended

    def start(self) -> None:
        """Returns once the worker is registered. It then works in threads of its own."""
        self._start(None)

    def stop(self, timeout: Duration | None = None) -> None:
        """Claims no more, lets handlers finish for the timeout, then stops them and gives their work back."""
        self._drain(timeout).result()

    async def astart(self) -> None:
        """Handlers that are `async def` run on the caller's event loop."""
        loop = asyncio.get_running_loop()
        await asyncio.wrap_future(in_thread(lambda: self._start(loop)))

    async def astop(self, timeout: Duration | None = None) -> None:
        await asyncio.wrap_future(self._drain(timeout))

    def run(self) -> None:
        """Works until SIGTERM or SIGINT, and then stops. A second signal cuts the drain short."""
        signals = 0

        def on_signal(_number: int, _frame: object) -> None:
            nonlocal signals
            signals += 1
            if self._dispatcher:
                self._drain(None if signals == 1 else 0)
            elif signals > 1:
                raise KeyboardInterrupt

        is_main = threading.current_thread() is threading.main_thread()
        before = {it: signal.signal(it, on_signal) for it in (signal.SIGTERM, signal.SIGINT) if is_main}
        try:
            ended = self._start(None, with_stand_in=self.executor is None and sys.platform == "linux")
            if signals:
                self._drain(None)
            # With a timeout, since a signal that lands on another thread does not wake this one.
            while not concurrent.futures.wait([ended], 0.2).done:
                pass
            ended.result()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        await self.astart()
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.astop()
