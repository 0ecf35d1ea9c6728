"""What a workflow that is a plain function can call."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ParamSpec, TypeVar, TypeVarTuple, Unpack, cast

from ..definitions import Task, Workflow
from ..durations import Duration
from ..effects import run
from ..options import JobOptions, StepOptions, WorkflowOptions, checked
from ..sql.transactions import Begin
from ..values.codec import UNKNOWN, encode
from .operations import Operation
from .requests import Awaited, BaseContext, Child, Settled, output_of
from .sequential import perform

P = ParamSpec("P")
T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Context(BaseContext):
    """Each call takes a position in the history, so a replay must make the same calls in the same order."""

    def _perform(self, operation: Operation) -> Any:
        self._refuse_in_a_step()
        self._run.place(operation)
        return operation.answer(run(perform(self._run, operation)))

    def patch(self, name: str) -> bool:
        """False for a workflow that had gone past this point before the patch was added."""
        self._refuse_in_a_step()
        return run(self._run.patch(name))

    def step(
        self, name: str, function: Callable[[Unpack[Ts]], T], /, *args: Unpack[Ts], **options: Unpack[StepOptions]
    ) -> T:
        """Calls the function with these arguments, with retries, and records its output for replays."""
        return cast(T, self._perform(self._step(name, function, args, options)))

    def transaction(
        self,
        name: str,
        function: Callable[[Any, Unpack[Ts]], T],
        /,
        *args: Unpack[Ts],
        begin: Begin | None = None,
        **options: Unpack[StepOptions],
    ) -> T:
        """A step whose function first takes a connection. Its writes there commit with the record, exactly once."""
        return cast(T, self._perform(self._transaction(name, function, args, begin, options)))

    def sleep(self, length: Duration | datetime) -> None:
        """Waits for a time, or until an instant."""
        self._perform(self._sleep(length))

    def receive(self, topic: str | None = None, *, timeout: Duration | None = None, returns: Any = Any) -> Any:
        """The oldest unread message of the topic. Waits for one, or raises TimeoutError."""
        return self._perform(self._receive(topic, timeout, returns))

    def send(self, workflow: Awaited[Any], topic: str | None, message: object = None) -> bool:
        """False if that workflow has settled without the message."""
        return cast(bool, self._perform(self._send(workflow, topic, message)))

    def set_event(self, key: str, value: object) -> None:
        self._perform(self._publish("set_event", key, value))

    def event(self, workflow: Awaited[Any], key: str, *, timeout: Duration | None = None, returns: Any = Any) -> Any:
        """Waits until another workflow has set the event, and returns its value."""
        return self._perform(self._event(workflow, key, timeout, returns))

    def write_stream(self, key: str, value: object) -> None:
        self._perform(self._publish("write_stream", key, value))

    def close_stream(self, key: str) -> None:
        self._perform(self._publish("close_stream", key))

    def enqueue(self, task: Task[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Enqueues a job exactly once, and returns its id."""
        return cast(int, self._perform(self._enqueue_task(task, args, kwargs)))

    def enqueue_named(self, name: str, payload: object = None, **options: Unpack[JobOptions]) -> int:
        return cast(
            int,
            self._perform(self._enqueue(name, encode(payload, UNKNOWN, "the payload"), checked(options, JobOptions))),
        )

    def start(self, workflow: Workflow[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Child[T]:
        """Starts a child exactly once."""
        return cast("Child[T]", self._perform(self._start_workflow(workflow, args, kwargs)))

    def start_named(self, name: str, input: object = None, **options: Unpack[WorkflowOptions]) -> Child[Any]:
        """Starts a child by its name, by default on this workflow's queue."""
        return cast("Child[Any]", self._perform(self._start_named(name, input, options)))

    def result(self, child: Awaited[T], *, timeout: Duration | None = None) -> T:
        """Waits for a child's output. Raises WorkflowError if it did not succeed."""
        return cast(T, self._perform(self._await([child], "all", timeout, lambda ended: output_of(ended[0]))))

    def all(self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None) -> list[T]:
        """Waits for all to settle. Returns their outputs, or raises for the first that did not succeed."""
        return cast(
            "list[T]",
            self._perform(self._await(children, "all", timeout, lambda ended: [output_of(it) for it in ended])),
        )

    def all_settled(self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None) -> list[Settled[T]]:
        return cast("list[Settled[T]]", self._perform(self._await(children, "all", timeout, list)))

    def first(self, children: Sequence[Awaited[T]], *, timeout: Duration | None = None) -> T:
        """The result of the first to settle. The others go on."""
        return cast(T, self._perform(self._await(children, "any", timeout, lambda ended: output_of(ended[0]))))
