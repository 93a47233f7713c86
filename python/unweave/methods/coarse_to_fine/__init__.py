"""The default method: separate each bin by itself, then group the components into sources."""

from unweave.methods.coarse_to_fine.method import CoarseToFine

__all__ = ["CoarseToFine"]
