"""A Node process that runs one system's side of a workload; see peers/main.js."""

import json
import shutil
import subprocess
import tarfile
from functools import cache
from pathlib import Path

from capstan_dev import ROOT, require_node_modules, scratch_directory
from capstan_dev.packages import TYPESCRIPT_PACKAGE, micromamba
from capstan_dev.processes import BUILD, DevError, output_of

from . import redis
from .database import ROLE
from .harness import Bench
from .payloads import payload
from .queues.capstan import with_extension
from .results import SUBJECT

PEERS = ROOT / "bench/peers"
# The least that the current Graphile Worker and pg-boss run on.
NODE_VERSION = 22


@cache
def _command() -> list[str | Path]:
    """The workloads run from a copy, beside the package as `npm pack` makes it."""
    require_node_modules(PEERS)
    prefix = BUILD / f"node-{NODE_VERSION}"
    if not (prefix / "bin/node").exists():
        micromamba("create", prefix, "--channel=conda-forge", "--override-channels", f"nodejs={NODE_VERSION}")
    directory = scratch_directory("peers", for_server=False)
    packed = output_of(["npm", "pack", "--ignore-scripts", TYPESCRIPT_PACKAGE], cwd=directory).split()[-1]
    with tarfile.open(directory / packed) as archive:
        archive.extractall(directory / "peers/node_modules")
    (directory / "peers/node_modules/package").rename(directory / "peers/node_modules/pg-capstan")
    (directory / "node_modules").symlink_to(PEERS / "node_modules")
    for file in (PEERS / "package.json", *PEERS.glob("*.js")):
        shutil.copy(file, directory / "peers")
    return [prefix / "bin/node", "--no-deprecation", "--expose-gc", directory / "peers/main.js"]


class NodePeer:
    """Stays alive between trials, so that they run on warm code and open connections."""

    def __init__(self, bench: Bench, workload: str, system: str, **options: object) -> None:
        command = _command()
        self.system = system
        db = bench.database()
        if system == SUBJECT:
            # The process checks its own counts, in views that a worker may not read.
            with_extension(db).execute(f"SELECT capstan.grant_access('{ROLE}', 'admin')")
        url = db.tcp_url if workload == "jobs" else db.url
        self._process = subprocess.Popen(
            [*command, workload, system, url, payload(200), json.dumps(options, default=str)],
            env=db.environment | redis.ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        bench.cleanup.enter_context(self._process)
        bench.cleanup.callback(self._process.kill)

    def trial(self, count: int) -> float:
        assert self._process.stdin and self._process.stdout
        print(count, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        try:
            return float(answer)
        except ValueError:
            raise DevError(f"{self.system} gave no figure: {answer!r}") from None
