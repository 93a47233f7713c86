"""Time every feature through every interface, on short and long, narrow and wide recordings.

    python bench/timing.py [--only PATTERN] [--long SECONDS]

It prints a table of wall-clock seconds, with the commands' peak memory. Streams take 10 ms blocks.
"""

import argparse
import itertools
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import soundfile

import unweave
from live import run
from tables import table
from workloads import run_command, talk


def seconds(call):
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.3g}"


def command(*arguments, **options):
    usage = run_command(*arguments, **options)
    return f"{usage.wall:.3g} ({usage.megabytes:.0f} MB)"


def features(x, fs, folder):
    """Each feature's name, and a function that runs it and gives its cell."""
    wav, raw, saved, out = (folder / name for name in ("in.wav", "in.raw", "room.npz", "out"))
    soundfile.write(wav, x.T, fs, "PCM_16")
    soundfile.write(raw, x.T, fs, "PCM_16")
    room = unweave.fit(x, fs, n_sources=2).filter
    room.save(saved)
    calls = {
        "`separate`": partial(unweave.separate, x, fs),
        "`extract_speech`": partial(unweave.extract_speech, x, fs),
        "`fit`": partial(unweave.fit, x, fs),
        "`filter.apply`": partial(room.apply, x),
    }
    for kind in (unweave.SteepestDescent, unweave.ConjugateGradient, unweave.Penalized):
        calls[f"`fit`, `{kind.__name__}`"] = partial(unweave.fit, x, fs, n_sources=2, method=kind())
    streams = {"`filter.stream`": room.stream()}
    for kind in (unweave.OnlineSeparator, unweave.OnlineExtractor):
        streams[f"`{kind.__name__}`"] = kind(len(x), fs)
    calls |= {name: partial(run, stream, x, [fs // 100]) for name, stream in streams.items()}
    cells = {name: partial(seconds, call) for name, call in calls.items()}
    for line in (["separate"], ["extract"], ["apply", saved]):
        cells[f"`unweave {line[0]}`"] = partial(command, *line, wav, "-o", f"{out}{line[0]}/")
    cells["`unweave stream`"] = partial(command, "stream", "-r", fs, "-c", len(x), source=raw)
    return cells


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", help="time the features whose name matches this")
    parser.add_argument("--long", type=int, default=600, help="the long recordings' seconds")
    args = parser.parse_args()
    header, rows = ["Feature"], {}
    for length, n_channels, fs in itertools.product((1, args.long), (2, 16), (8_000, 48_000)):
        header.append(f"{length} s, {n_channels} ch, {fs // 1000} kHz")
        with tempfile.TemporaryDirectory() as folder:
            for name, cell in features(talk(length, n_channels, fs), fs, Path(folder)).items():
                if re.search(args.only, name):
                    rows.setdefault(name, [name]).append(cell())
                    print(header[-1], name, rows[name][-1], file=sys.stderr)
    print(table("Seconds", header, rows.values()))


if __name__ == "__main__":
    main()
