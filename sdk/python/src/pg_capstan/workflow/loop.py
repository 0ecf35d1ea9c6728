"""The event loop of one asynchronous workflow's own code.

It has no clock and no sockets, so the order in which branches run follows from the order of their outcomes alone, and
is the same in every replay. Steps run on the real loop.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextvars import Context
from typing import Any

logger = logging.getLogger("pg_capstan")

_REFUSED = (
    *("time", "call_later", "call_at", "run_in_executor", "call_soon_threadsafe", "subprocess_exec"),
    *("getaddrinfo", "create_connection", "sock_connect", "add_reader", "add_writer"),
)


def _refuse(*_args: Any, **_kwargs: Any) -> Any:
    raise RuntimeError("a workflow cannot use timers, threads or sockets itself: use ctx.sleep, ctx.race or a step")


class WorkflowLoop(asyncio.AbstractEventLoop):
    def __init__(self) -> None:
        self._ready: deque[asyncio.Handle] = deque()
        self.tasks: dict[asyncio.Task[Any], None] = {}
        for method in _REFUSED:
            setattr(self, method, _refuse)

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        self._ready.append(asyncio.Handle(callback, args, self, context))
        return self._ready[-1]

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, *, name: str | None = None, context: Context | None = None, **_: Any) -> Any:
        task: asyncio.Task[Any] = asyncio.Task(coro, loop=self, name=name, context=context)
        self.tasks[task] = None
        task.add_done_callback(self.tasks.pop)
        return task

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        logger.debug("in a workflow: %s", context.get("message"), exc_info=context.get("exception"))

    async def settle(self, is_held: Callable[[], object]) -> None:
        """Runs until every branch waits for something, or until it is held."""
        real = asyncio.get_running_loop()
        done = real.create_future()

        def drain() -> None:
            asyncio._set_running_loop(self)
            try:
                while self._ready and not is_held():
                    if not (handle := self._ready.popleft()).cancelled():
                        try:
                            handle._run()
                        except SystemExit:  # Its task has taken note of it. It must not end the real loop.
                            pass
            finally:
                asyncio._set_running_loop(real)
                if not done.done():
                    done.set_result(None)

        if self._ready:
            real.call_soon(drain)  # From a callback, since one task cannot be stepped inside another.
            await done
