"""Finds the audio of a WAV file whose header was never finished.

A writer that is killed, or that writes to a pipe, leaves a length of zero, an old length or a
placeholder of 2 or 4 GB. libsndfile believes that length, and would drop the audio after it.
"""

import os
import struct
from typing import BinaryIO

_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # taggers append these outside any chunk
_PADDING = 4096  # recorders fill the last sector of a file
_LEAST_PLACEHOLDER = 0x7FFF0000  # SoX and arecord write about 2 GB, FFmpeg 4 GB


def unfinished_audio_start(file: BinaryIO) -> int | None:
    """Where the samples start if they run past their stated length to the file's end, or None."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file_size < 12:
        return None
    container, riff_size, form = struct.unpack("<4sI4s", file.read(12))
    if container not in (b"RIFF", b"RF64") or form != b"WAVE":
        return None
    long_size = None
    while (chunk := _chunk(file)) and chunk[0] != b"data":
        name, size = chunk
        end = file.tell() + size + size % 2
        if name == b"ds64" and len(sizes := file.read(16)) == 16:
            riff_size, long_size = struct.unpack("<QQ", sizes)
        file.seek(end)
    if chunk is None:
        return None
    start, size = file.tell(), chunk[1] if long_size is None else long_size
    rest = file_size - start - size
    plausible = 0 < size < _LEAST_PLACEHOLDER or bool(long_size)
    if rest <= 0 or (plausible and (riff_size + 8 == file_size or rest < _PADDING)):
        return None
    # Not every writer pads an odd chunk.
    return None if any(_is_metadata(file, rest - pad) for pad in {0, size % 2}) else start


def _chunk(file: BinaryIO) -> tuple[bytes, int] | None:
    header = file.read(8)
    return (header[:4], int.from_bytes(header[4:], "little")) if len(header) == 8 else None


def _is_metadata(file: BinaryIO, rest: int) -> bool:
    """Whether the last `rest` bytes start with a chunk or a tag."""
    file.seek(-rest, os.SEEK_END)
    header = file.read(8)
    name, size = header[:4].rstrip(), int.from_bytes(header[4:], "little")
    return header.startswith(_TAGS) or (len(name) >= 3 and name.isalnum() and size <= rest - 8)
