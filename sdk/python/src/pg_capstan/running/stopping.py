"""Tells a running handler to stop, and why."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from ..durations import Duration, seconds
from ..effects import Effect, in_thread
from ..errors import Stopped, StopReason

T = TypeVar("T")


class Signal:
    def __init__(self) -> None:
        self.reason: StopReason | None = None
        # Short of a stop: go on to a good place to give the work back.
        self.is_leaving = False
        self._listeners: list[Callable[[], object]] = []

    def stop(self, reason: StopReason) -> None:
        if self.reason is None:
            self.reason = reason
            self._tell()

    def leave(self) -> None:
        self.is_leaving = True
        self._tell()

    def _tell(self) -> None:
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # Its event loop has closed.
                listener()

    @contextmanager
    def listening(self, listener: Callable[[], object]) -> Iterator[None]:
        """The listener is called on any thread, perhaps more than once, and at once if it has missed something."""
        self._listeners.append(listener)
        try:
            if self.reason or self.is_leaving:
                listener()
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def following(self, parent: "Signal") -> Iterator[None]:
        def follow() -> None:
            if parent.reason:
                self.stop(parent.reason)
            elif parent.is_leaving:
                self.leave()

        with parent.listening(follow):
            yield

    def nap(self, duration: float, *, lightly: bool) -> Effect[None]:
        """Ends early on a stop and, if lightly, when it is time to leave."""

        def is_over() -> bool:
            return self.reason is not None or (lightly and self.is_leaving)

        def blocking() -> None:
            woken = threading.Event()
            with self.listening(lambda: woken.set() if is_over() else None):
                woken.wait(duration)

        async def awaitable() -> None:
            woken, loop = asyncio.Event(), asyncio.get_running_loop()
            timer = loop.call_later(duration, woken.set)
            try:
                with self.listening(lambda: is_over() and loop.call_soon_threadsafe(woken.set)):
                    await woken.wait()
            finally:
                timer.cancel()

        return Effect(blocking, awaitable)

    async def guard(self, work: Awaitable[T]) -> T:
        """Turns a stop into a cancellation of the work, and that into Stopped."""
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        may_cancel, has_cancelled = True, False

        def cancel() -> None:
            nonlocal may_cancel, has_cancelled
            if may_cancel and task:
                may_cancel, has_cancelled = False, task.cancel(self.reason)

        try:
            with self.listening(lambda: self.reason and loop.call_soon_threadsafe(cancel)):
                return await work
        except asyncio.CancelledError as error:
            if self.reason:
                raise Stopped(self.reason) from error
            raise
        finally:
            may_cancel = False
            if has_cancelled:
                task.uncancel()

    def invoke(self, function: Callable[[], Any], *, may_block: bool = False) -> Effect[Any]:
        """Calls the user's code, and awaits what it returns if that can be awaited."""

        def blocking() -> Any:
            result = function()
            return asyncio.run(self.guard(result)) if inspect.isawaitable(result) else result

        async def awaitable() -> Any:
            result = await self.guard(asyncio.wrap_future(in_thread(function))) if may_block else function()
            return await self.guard(result) if inspect.isawaitable(result) else result

        return Effect(blocking, awaitable)


class Stoppable:
    """Asynchronous code is cancelled when it must stop. Blocking code has to look."""

    def __init__(self, signal: Signal) -> None:
        self.signal = signal

    @property
    def stop_reason(self) -> StopReason | None:
        return self.signal.reason

    def raise_if_stopped(self) -> None:
        if self.signal.reason:
            raise Stopped(self.signal.reason)

    def sleep(self, duration: Duration) -> None:
        """As time.sleep, but raises Stopped as soon as there is a reason."""
        self.signal.nap(seconds(duration), lightly=False).blocking()
        self.raise_if_stopped()
