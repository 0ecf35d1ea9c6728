"""Lets logic be written once, for blocking callers and for asyncio.

A *routine* is a coroutine that awaits only effects and other routines. An effect is one action in both forms.
`run` performs a routine with the blocking forms, and `arun` with the others.
"""

import asyncio
import contextvars
import functools
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Routine = Coroutine[Any, Any, T]


class Effect(Generic[T]):
    __slots__ = ("blocking", "awaitable")

    def __init__(self, blocking: Callable[[], T], awaitable: Callable[[], Awaitable[T]]) -> None:
        self.blocking = blocking
        self.awaitable = awaitable

    def __await__(self) -> Generator["Effect[T]", T, T]:
        return (yield self)


def run(routine: Routine[T]) -> T:
    try:
        effect = routine.send(None)
        while True:
            try:
                value = effect.blocking()
            except BaseException as error:
                effect = routine.throw(error)
            else:
                effect = routine.send(value)
    except StopIteration as end:
        result: T = end.value
        return result


async def arun(routine: Routine[T]) -> T:
    try:
        effect = routine.send(None)
        while True:
            try:
                value = await effect.awaitable()
            except BaseException as error:
                effect = routine.throw(error)
            else:
                effect = routine.send(value)
    except StopIteration as end:
        result: T = end.value
        return result


def blocking(routine: Callable[P, Routine[T]]) -> Callable[P, T]:
    @functools.wraps(routine)
    def form(*args: P.args, **kwargs: P.kwargs) -> T:
        return run(routine(*args, **kwargs))

    return form


def awaitable(routine: Callable[P, Routine[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(routine)
    async def form(*args: P.args, **kwargs: P.kwargs) -> T:
        return await arun(routine(*args, **kwargs))

    return form


def pause(seconds: float) -> Effect[None]:
    return Effect(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread can be left behind: it holds up neither other work nor the process's exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # An asyncio future refuses this one.
            future.set_exception(RuntimeError(f"raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future


def off_loop(function: Callable[[], T]) -> Effect[T]:
    """A blocking call, which asyncio makes in a thread."""
    return Effect(function, lambda: asyncio.wrap_future(in_thread(function)))
