"""Child processes and temporary directories that do not outlive this process."""

import atexit
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CORES = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]


class DevError(Exception):
    """A failure whose message says all that the user needs."""


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def treat_termination_as_interrupt() -> None:
    """Makes SIGTERM and SIGHUP run the same clean-up as Ctrl-C."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)


def at_exit(action: Callable[[], object]) -> None:
    """Runs the action when this process ends, but not when a forked child does. A second Ctrl-C cannot cut it short."""
    owner = os.getpid()

    def run_undisturbed() -> None:
        if os.getpid() == owner:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN)
            action()

    atexit.register(run_undisturbed)


def unprivileged() -> dict[str, Any]:
    """Keyword arguments for subprocess that drop root, which PostgreSQL and PgBouncer refuse to run as."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def scratch_directory(purpose: str, *, for_server: bool = True) -> Path:
    """A directory that is removed at exit. The server's user can read it, and owns it if it is for_server."""
    path = Path(tempfile.mkdtemp(prefix=f"capstan-{purpose}-"))
    at_exit(lambda: shutil.rmtree(path, ignore_errors=True))
    path.chmod(0o755)
    if for_server and (account := unprivileged()):
        os.chown(path, account["user"], account["group"])
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def output_of(command: Command, **options: Any) -> str:
    """Returns what the command prints; if it fails, raises an error that holds its output."""
    done = subprocess.run(command, text=True, errors="replace", capture_output=True, **options)
    if done.returncode != 0:
        raise DevError(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


def run(command: Command, environment: Mapping[str, str] | None = None, cwd: Path = ROOT) -> int:
    """Runs a command on this terminal. If interrupted, lets it clean up first. Returns its exit status."""
    with subprocess.Popen(command, env=environment, cwd=cwd) as child:
        try:
            return child.wait()
        except KeyboardInterrupt:
            try:
                child.wait(timeout=2)  # Ctrl-C reached the child as well, but a signal to this process alone did not.
            except subprocess.TimeoutExpired:
                child.terminate()
                child.wait()
            raise
