"""Each output says what it was made from, so a rerun needs no log to know what is done."""

import hashlib
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unweave.audio.decoding import check_regular, header

_TEXT = re.compile(r"unweave output (\d+) of (\d+), (\d+) samples, origin ([0-9a-f]+)")


@dataclass(frozen=True)
class Stamp:
    """Kept as the comment of a WAV or .npz file."""

    number: int
    count: int
    n_samples: int
    origin: str

    def __str__(self) -> str:
        return (
            f"unweave output {self.number} of {self.count}, "
            f"{self.n_samples} samples, origin {self.origin}"
        )


def origin_of(settings: bytes, paths: Iterable[Path] = ()) -> str:
    """A digest of the settings and the files' contents; names and dates play no part."""
    digest = hashlib.sha256(settings)
    for path in paths:
        check_regular(path)
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def stamp_archive(path: Path, stamp: Stamp) -> None:
    """Add a stamp to a saved filter."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = str(stamp).encode()


def read_stamp(path: Path) -> Stamp | None:
    """None for a file that is missing, foreign or cut short."""
    with suppress(OSError, ValueError, zipfile.BadZipFile):
        if path.suffix.lower() == ".npz":
            check_regular(path)
            with zipfile.ZipFile(path) as archive:
                return _parse(archive.comment.decode())
        with header(path) as audio:
            stamp = _parse(audio.comment)
            if stamp and stamp.n_samples == audio.frames:
                return stamp
    return None


def _parse(text: str) -> Stamp | None:
    match = _TEXT.fullmatch(text)
    return Stamp(int(match[1]), int(match[2]), int(match[3]), match[4]) if match else None
