"""Checks that #include lines in src/ point one way only."""

import re
from collections.abc import Iterable
from pathlib import Path

from .processes import ROOT

# A folder may include its own headers and those of the folders before it.
LAYERS = (
    *("core", "core/cron", "core/hints"),
    *("pg", "pg/value", "pg/process", "pg/catalog", "pg/call", "pg/storage"),
    "schema",
    *("shmem/hints", "shmem/wait", "shmem/ids", "shmem/stats"),
    "access",
    *(f"queue/{part}" for part in ("store", "limits", "enqueue", "lease", "claim", "topic")),
    *(f"queue/{part}" for part in ("listing", "admin", "batch", "api")),
    *(f"workflow/{part}" for part in ("store", "step", "messaging", "wait", "run", "listing", "admin", "api")),
    *("schedule", "handler", "maintenance", "monitor", "safeguard"),
    ".",
)


def wrong_way_includes(files: Iterable[Path]) -> list[str]:
    problems = []
    for file in (file for file in files if file.parts[0] == "src"):
        layer = str(file.parent.relative_to("src"))
        if layer not in LAYERS:
            problems.append(f"{file}: src/{layer} has no place in LAYERS of tools/capstan_dev/layers.py")
            continue
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        for header in re.findall(r'^#\s*include\s*"([^"]+)', (ROOT / file).read_text(), re.M):
            if str(Path(header).parent) not in allowed:
                problems.append(f"{file}: src/{layer} must not include {header}")
    return problems
