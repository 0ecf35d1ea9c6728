"""For an application's own tests: run its work in the test's process, skip time, and replay histories."""

from .harness import Harness
from .replay import replay

__all__ = ["Harness", "replay"]
