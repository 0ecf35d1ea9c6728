"""The queues that pgbench drives, behind one interface."""

from .baseline import Baseline
from .capstan import Capstan
from .floor import Floor
from .interface import LeasingQueue, Queue, Sink
from .pgq import PgQ

__all__ = ["Baseline", "Capstan", "Floor", "LeasingQueue", "PgQ", "Queue", "Sink"]
