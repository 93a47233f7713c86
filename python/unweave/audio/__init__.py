"""Audio files, read and written in blocks."""

from unweave.audio.reading import AudioFiles

__all__ = ["AudioFiles"]
