"""Runs real Throng processes against loopback targets. The fixtures are in conftest.py."""

from .cluster import Cluster
from .ports import accepts_connections, free_port
from .process import BINARY, ROOT, SANITIZED, Process, Result, Throng, children_of, is_running
from .target import Reply, Request, Target
from .waiting import wait_until

__all__ = [
    "BINARY", "ROOT", "SANITIZED", "Cluster", "Process", "Reply", "Request", "Result", "Target",
    "Throng", "accepts_connections", "children_of", "free_port", "is_running", "wait_until",
]
