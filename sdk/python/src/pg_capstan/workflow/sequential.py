"""Performs the operations of a plain function, which come one at a time."""

from .operations import Command, Entry, Operation, Step, Transaction, Wait
from .run import Run
from .steps import run_transaction, try_step


async def _wait(run: Run, wait: Wait) -> Entry:
    pauses = list(wait.lingering if run.waits else ())
    while (entry := await run.look(wait)) is None:
        if pauses and not run.claim.is_leaving:
            await run.claim.nap(pauses.pop(0), lightly=True)
        else:
            await run.suspend()
    return entry


async def perform(run: Run, operation: Operation) -> Entry:
    if operation.position in run.history:
        return run.replay(operation)
    run.check()
    if isinstance(operation, Command):
        return await run.command(operation)
    if isinstance(operation, Wait):
        return await _wait(run, operation)
    if cancel := await run.cancel_in_place_of(operation):
        return cancel
    if isinstance(operation, Transaction):
        return await run_transaction(run, operation)
    assert isinstance(operation, Step)
    return await run.record(operation, *await try_step(run, operation, run.claim))
