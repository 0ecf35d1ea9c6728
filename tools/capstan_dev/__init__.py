"""The code behind ./dev. Tests and benchmarks import the throwaway server from here."""

from .installation import Installation
from .packages import require_node_modules, require_packages
from .processes import ROOT, free_port, scratch_directory, unprivileged
from .server import Database, Server

__all__ = [
    "ROOT",
    "Database",
    "Installation",
    "Server",
    "free_port",
    "require_node_modules",
    "require_packages",
    "scratch_directory",
    "unprivileged",
]
