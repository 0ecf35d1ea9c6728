"""What a workflow can ask for. Each takes one position, and its outcome is an entry of the history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..durations import seconds
from ..effects import Routine
from ..options import StepOptions, checked
from ..running.stopping import Signal
from ..sql.call import Call, Rows
from ..sql.transactions import Begin

Entry = dict[str, Any]
# Makes the call, given the lease and the position.
CallAt = Callable[[str, int], Call]

LONG_PAUSE = 10.0


@dataclass(eq=False)
class Operation:
    name: str
    # What the workflow gets for the entry.
    answer: Callable[[Entry], Any]
    position: int = field(default=-1, init=False)


@dataclass(eq=False)
class Command(Operation):
    """The server records it in the call that does it."""

    call: CallAt
    entry: Callable[[Rows], Entry] = lambda rows: {}


@dataclass(eq=False)
class Wait(Operation):
    call: CallAt
    # The pauses after which to look again before the workflow suspends.
    lingering: tuple[float, ...] = (0.005, 0.02)


@dataclass(frozen=True)
class Policy:
    attempts: int = 5
    backoff: float = 1.0
    max_backoff: float = 3600.0
    timeout: float | None = None

    @staticmethod
    def of(options: StepOptions) -> "Policy":
        given = checked(options, StepOptions)
        durations = {
            key: seconds(it, key) for key in ("backoff", "max_backoff", "timeout") if (it := given.get(key)) is not None
        }
        policy = Policy(given.get("attempts", Policy.attempts), **durations)
        if policy.attempts < 1 or min(durations.values(), default=0) < 0:
            raise ValueError("a step needs at least one attempt, and no duration below zero")
        return policy

    def pause_after(self, number: int) -> float:
        return min(self.backoff * 2.0 ** min(number - 1, 100), self.max_backoff)

    def resumed_at(self, claims: int) -> int:
        """The try that a run begins with, when the claims before it have recorded nothing."""
        if claims == 1:
            return 1
        first_long = next((n for n in range(1, min(self.attempts, 102)) if self.pause_after(n) > LONG_PAUSE), 1)
        return min(claims + first_long - 1, self.attempts)


@dataclass(eq=False)
class Step(Operation):
    function: Callable[[], Any]
    policy: Policy
    returns: Any
    may_block: bool


@dataclass(eq=False)
class Transaction(Operation):
    body: Callable[[Signal, Any], Routine[Any]]
    policy: Policy
    returns: Any
    begin: Begin | None
