"""Builds the operation behind each method of the two contexts."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

from ..definitions import Definition, Task
from ..durations import Duration, seconds
from ..errors import CancelledError, PermanentError, StepError, WorkflowError
from ..handles import SETTLED, instant
from ..options import StepOptions, WorkflowOptions, checked, refuse
from ..producer import Producer
from ..running.stopping import Signal
from ..sql.call import Call, Json
from ..sql.transactions import Begin
from ..values.annotations import return_type
from ..values.codec import UNKNOWN, decode, encode
from . import steps
from .operations import CallAt, Command, Entry, Policy, Step, Transaction, Wait
from .run import Run

R = TypeVar("R", covariant=True)

_LONGEST_SLEEP_IN_PROCESS = 1.0


@dataclass(frozen=True)
class Child(Generic[R]):
    """A workflow that another has started, and may wait for."""

    id: str
    returns: Any = Any


@dataclass(frozen=True)
class Settled(Generic[R]):
    """How a child ended. `output` is None and `error` is set, unless `status` is succeeded."""

    id: str
    status: str
    output: R | None
    error: WorkflowError | None


Awaited = Child[R] | str


def _child(child: Awaited[Any]) -> Child[Any]:
    return Child(child) if isinstance(child, str) else child


def _at(function: str, **arguments: Any) -> CallAt:
    Call(function, **arguments)  # A bad argument is the workflow's own error, so it is raised here.
    return lambda lease, position: Call(function, lease=lease, step_id=position, **arguments)


def _value(entry: Entry, what: str, returns: Any = Any) -> Any:
    if entry.get("status") == "cancelled":
        raise CancelledError("the workflow was cancelled")
    if entry.get("status") == "timed_out":
        raise TimeoutError(f"timed out waiting for {what}")
    if "error" in entry:
        raise StepError(what, entry["error"])
    return decode(entry.get("output"), returns, what)


def _settled(outcome: Entry, child: Child[Any]) -> Settled[Any]:
    if outcome["status"] == "succeeded":
        return Settled(child.id, "succeeded", decode(outcome.get("output"), child.returns, "the result"), None)
    return Settled(child.id, outcome["status"], None, WorkflowError(child.id, outcome["status"], outcome.get("error")))


def output_of(settled: Settled[Any]) -> Any:
    if settled.error:
        raise settled.error
    return settled.output


def _step_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a step's first argument is its name, not {name!r}")
    return name


class BaseContext:
    def __init__(self, producer: Producer, workflow: Definition, run: Run) -> None:
        self._producer = producer
        self._workflow = workflow
        self._run = run
        self.id = str(run.claim.id)
        self.name = run.claim.name
        self.queue = run.claim.queue
        self.metadata: Mapping[str, Any] = run.claim.row["metadata"] or {}
        self.deadline = instant(run.claim.row["deadline"])

    def continue_with(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        """Ends this run, and starts the workflow again with these arguments and an empty history."""
        self._refuse_in_a_step()
        input = self._workflow.signature.payload(args, kwargs)
        raise self._run.end(Call("workflow_continue", lease=self._run.claim.lease, input=input))

    @staticmethod
    def _refuse_in_a_step() -> None:
        if steps.current.get():
            raise PermanentError("a step cannot use the workflow's context; for a stream, use current_step()")

    def _step(self, name: str, function: Callable[..., Any], args: tuple[Any, ...], options: StepOptions) -> Step:
        if not callable(function):
            raise TypeError(
                f"step {name!r} needs a function to call, not the {type(function).__name__} that one returned"
            )
        returns = options.get("returns") or return_type(function)
        answer = partial(_value, what=name, returns=returns)
        may_block = not inspect.iscoroutinefunction(function)
        return Step(_step_name(name), answer, partial(function, *args), Policy.of(options), returns, may_block)

    def _transaction(
        self, name: str, function: Callable[..., Any], args: tuple[Any, ...], begin: Begin | None, options: StepOptions
    ) -> Transaction:
        async def body(signal: Signal, connection: Any) -> Any:
            return await signal.invoke(partial(function, connection, *args))

        returns = options.get("returns") or return_type(function)
        answer = partial(_value, what=name, returns=returns)
        return Transaction(_step_name(name), answer, body, Policy.of(options), returns, begin)

    def _enqueue(self, name: str, payload: Json, options: Mapping[str, Any]) -> Transaction:
        async def body(_signal: Signal, connection: Any) -> str:
            return str(await self._producer.enqueue(name, payload, {**options, "connection": connection}))

        refuse(options, ["connection"], "in a workflow")
        step = f"enqueue:{name}"
        return Transaction(step, lambda entry: int(_value(entry, step)), body, Policy(attempts=1), str, None)

    def _enqueue_task(self, task: Task[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Transaction:
        return self._enqueue(task.name, self._payload(task, args, kwargs), task.options)

    @staticmethod
    def _payload(definition: Definition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Json:
        if definition.is_debounced:
            raise TypeError("in a workflow, debounce inside a transactional step")
        return definition.signature.payload(args, kwargs)

    def _start(self, name: str, input: Json, options: Mapping[str, Any], returns: Any) -> Command:
        def call(lease: str, position: int) -> Call:
            work = self._producer.outgoing("workflow", name, options)
            with self._producer.around(work):
                at = {"parent_lease": lease, "step_id": position}
                return self._producer.call("workflow_start", work, options, input=input, **at)

        refuse(options, ["connection"], "in a workflow")
        return Command(
            "capstan.start", lambda it: Child(it["child_id"], returns), call, lambda rows: {"child_id": rows[0]}
        )

    def _start_workflow(self, workflow: Definition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Command:
        input = self._payload(workflow, args, kwargs)
        return self._start(workflow.name, input, workflow.options, workflow.signature.returns)

    def _start_named(self, name: str, input: object, options: WorkflowOptions) -> Command:
        given = {"queue": self.queue, **checked(options, WorkflowOptions)}
        return self._start(name, encode(input, UNKNOWN, "the input"), given, Any)

    def _await(
        self, children: Sequence[Awaited[Any]], mode: str, timeout: Duration | None, then: Callable[[list[Any]], Any]
    ) -> Wait:
        awaited = [_child(child) for child in children]

        def answer(entry: Entry) -> Any:
            _value({"status": entry.get("status")}, "other workflows")
            outcomes = {each["workflow_id"]: each for each in entry["output"] if each["status"] in SETTLED}
            return then([_settled(outcomes[child.id], child) for child in awaited if child.id in outcomes])

        ids = list(dict.fromkeys(child.id for child in awaited))
        return Wait("capstan.await", answer, _at("workflow_await", workflow_ids=ids, mode=mode, timeout=timeout))

    def _sleep(self, length: Duration | datetime) -> Wait:
        answer = partial(_value, what="the sleep")
        if isinstance(length, datetime):
            return Wait("capstan.sleep", answer, _at("workflow_sleep", until=length), ())
        duration = max(0.0, seconds(length))
        lingering = (duration,) if duration <= _LONGEST_SLEEP_IN_PROCESS else ()
        return Wait("capstan.sleep", answer, _at("workflow_sleep", duration=duration), lingering)

    def _receive(self, topic: str | None, timeout: Duration | None, returns: Any) -> Wait:
        answer = partial(_value, what=f"a message on {topic!r}", returns=returns)
        return Wait("capstan.recv", answer, _at("workflow_recv", topic=topic, timeout=timeout))

    def _event(self, workflow: Awaited[Any], key: str, timeout: Duration | None, returns: Any) -> Wait:
        call = _at("workflow_await_event", workflow_id=_child(workflow).id, key=key, timeout=timeout)
        return Wait("capstan.await_event", partial(_value, what=f"the event {key!r}", returns=returns), call)

    def _send(self, workflow: Awaited[Any], topic: str | None, message: object) -> Command:
        text = encode(message, UNKNOWN, "the message")
        call = _at("workflow_send", workflow_id=_child(workflow).id, topic=topic, message=text)
        return Command("capstan.send", lambda it: not it.get("output"), call, lambda rows: {"output": not rows[0]})

    def _publish(self, action: str, key: str, *value: object) -> Command:
        text = encode(value[0], UNKNOWN, f"the value of {key!r}") if value else None
        return Command(f"capstan.{action}", lambda entry: None, _at(f"workflow_{action}", key=key, value=text))
