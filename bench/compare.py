"""Quality and time of unweave beside pyroomacoustics and ssspy, on one core.

    python bench/compare.py [SUITE ...] [--methods unweave auxiva:4096 ...] [--figure FILE]

A SUITE is a folder of scenes. Each scene is a folder with a mixture.wav, and for each talker a
source_*.wav that holds them alone as the first microphone hears them. A scene with one talker is
one for extraction. With no SUITE, the shipped synthetic voices speak in simulated rooms.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # the simulated scenes

import numpy as np

import unweave
from comparison import figure, suites
from comparison.scoring import microphone, score
from comparison.separators import PEERS, separator
from tables import table


def window(text):
    start, stop = map(int, text.split("-"))
    return start, stop


def parse(argv):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", type=Path, metavar="SUITE")
    parser.add_argument(
        "--methods",
        nargs="+",
        default=["unweave", *(f"{peer}:4096" for peer in PEERS)],
        help="also unweave-fit (one filter), unweave-live, and any peer:FRAME_SIZE",
    )
    parser.add_argument("--windows", nargs="+", type=window, default=[], help="such as 10-20 30-40")
    parser.add_argument("--figure", type=Path, help="draw quality against time in this new file")
    args = parser.parse_args(argv)
    if args.figure and args.figure.exists():
        parser.error(f"{args.figure} already exists")
    try:
        args.separators = {name: separator(name) for name in args.methods}
        args.cases = suites.read(args.suites) if args.suites else suites.simulated()
    except ValueError as error:
        parser.error(str(error))
    return args


def title(suite, cases):
    heard = np.mean([score(microphone, case, []).stoi for case in cases])
    text = f"{suite}: {len(cases)} scenes; the microphone's STOI is {heard:.2f}"
    if talks := [case for case in cases if len(case.references) > 1]:
        counts = [len(unweave.separate(case.mixture, case.fs)) for case in talks]
        right = sum(n == len(case.references) for n, case in zip(counts, talks, strict=True))
        text += f"; unweave counts the talkers rightly in {right}"
    return text


def main(argv=None):
    args, results = parse(argv), {}
    header = ["Method", "SDR gain", "Worst scene", "STOI", "CPU seconds a scene"]
    for suite, cases in args.cases.items():
        rows = []
        for name, separate in args.separators.items():
            score(separate, cases[0], args.windows)  # so that no import is timed
            scores = [score(separate, case, args.windows) for case in cases]
            gains, heard, seconds = np.array([list(vars(s).values()) for s in scores]).T
            results.setdefault(suite, {})[name] = gains.mean(), seconds.mean()
            rows.append(
                [name, gains.mean(), gains.min(), f"{heard.mean():.2f}", f"{seconds.mean():.3g}"]
            )
        print(table(title(suite, cases), header, rows), flush=True)
    if args.figure:
        figure.draw(args.figure, results)


if __name__ == "__main__":
    main()
