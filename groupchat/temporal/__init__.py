"""Durable chats on Temporal: they outlive any one process, and wait without holding one.

Connect with `Cluster.connect`, then `serve` chats on workers and `start` them from anywhere.
It may import `evaluation` and below.
"""

from importlib.util import find_spec

if find_spec("temporalio") is None:
    raise ImportError(
        'Temporal needs the temporal extra. In a clone of groupchat: pip install ".[temporal]"',
        name="temporalio",
    )

from ._cluster import Cluster
from ._durable import DurableChat

__all__ = ["Cluster", "DurableChat"]
