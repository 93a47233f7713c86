"""Separation and extraction that learn while they run."""

from unweave.online.streams import OnlineExtractor, OnlineSeparator

__all__ = ["OnlineExtractor", "OnlineSeparator"]
