"""Tasks that only a process of their own can contain."""

import os
import re
import signal
import time
from pathlib import Path

from pg_capstan import Capstan, current_job

app = Capstan()


@app.task
def pid() -> int:
    return os.getpid()


@app.task
def ignore(path: str):
    Path(path).write_text(str(os.getpid()))
    re.match(r"(a+)+b", "a" * 100)  # Runs for ever, inside the interpreter's lock.


@app.task
def crash() -> int:
    if current_job().attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return current_job().attempt


@app.task
def grow():
    hoard = b"x" * 200_000_000
    time.sleep(len(hoard))


@app.task
async def spin(until: str) -> int:
    while not Path(until).exists():
        pass
    return current_job().attempt


@app.workflow
async def nap(ctx) -> int:
    await ctx.sleep(0.01)
    return await ctx.step("pid", os.getpid)
