"""The `unweave` command."""

from unweave.cli.entry import main

__all__ = ["main"]
