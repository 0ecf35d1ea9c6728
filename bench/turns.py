"""Trials that run side by side in short turns, so that a machine whose speed drifts treats them all alike."""

import os
import random
import select
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

# Turns of one length would fall into step with what the server and the host do every 100 or 200 ms.
TURN_SECONDS = (0.025, 0.075)


class Turns:
    """Only one trial runs at any moment. One that never calls `run_process` keeps its turn to the end."""

    def __init__(self) -> None:
        self._line: deque[str] = deque()
        self._changed = threading.Condition()

    def _await_turn(self, name: str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._line[0] == name)

    def _step_back(self, stays: bool) -> str:
        with self._changed:
            name = self._line.popleft()
            if stays:
                self._line.append(name)
            self._changed.notify_all()
        return name

    def share(self, trials: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        def run(name: str) -> float:
            self._await_turn(name)
            try:
                return trials[name]()
            finally:
                self._step_back(stays=False)

        self._line.extend(trials)
        with ThreadPoolExecutor(len(trials)) as threads:
            return dict(zip(trials, threads.map(run, trials)))

    def run_process(self, process: "subprocess.Popen[str]", first_turn: float) -> float:
        """Waits for it to end, and keeps it stopped during the others' turns. Returns the seconds that it ran."""
        with open(os.pidfd_open(process.pid), "rb", buffering=0) as end:
            ran, turn = 0.0, first_turn
            while True:
                start = time.perf_counter()
                has_ended = select.select([end], [], [], turn if len(self._line) > 1 else None)[0]
                ran += time.perf_counter() - start
                if has_ended:
                    return ran
                process.send_signal(signal.SIGSTOP)
                self._await_turn(self._step_back(stays=True))
                process.send_signal(signal.SIGCONT)
                turn = random.uniform(*TURN_SECONDS)
