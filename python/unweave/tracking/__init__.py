"""Follows talkers through a recording in which they change seats."""

from unweave.tracking.stretches import follow

__all__ = ["follow"]
