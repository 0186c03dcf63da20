"""Prints how `script` scales: with a second thread, and with ten times the input."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from enlarge import JIT_PID
from measure import Command, Cost, print_heading, print_row, run_often, run_once

ENLARGE = Path(__file__).resolve().parent / "enlarge.py"


def enlarge(*arguments: object) -> None:
    subprocess.run([sys.executable, ENLARGE, *map(str, arguments)], check=True)
    os.sync()  # or the kernel would be writing it out during the runs


def print_growth(title: str, small: Cost, large: Cost) -> None:
    print_row(title, f"{large.seconds:.2f}", f"{large.seconds / small.seconds:.1f}", f"{large.megabytes:.0f}",
              f"{large.megabytes / small.megabytes:.2f}")


def measure_threads(script: Command, recording: Path) -> None:
    """The limit is what two one-thread runs at once gain over running in turn: they share nothing."""
    single: Command = [*script, "-i", recording, "--jobs", "1"]
    commands: list[Command] = [single, [*single[:-1], "2"], ["sh", "-c", '"$@" & "$@"; wait', "sh", *single]]
    turns = [[run_once(command).seconds for command in commands] for _ in range(21)]
    one, two, pair = (statistics.median(turn[index] for turn in turns) for index in range(3))
    print_row(recording.name, f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}", f"{2 * one / pair:.2f}")


def measure_repeats(script: Command, recording: Path, scratch: Path) -> None:
    costs = []
    for times in 1, 10:
        enlarge("repeat", recording, times, scratch / "large")
        costs.append((run_often([*script, "-i", scratch / "large.data"]),
                      run_often([*script, "-i", "-"], feed=scratch / "large.pipe")))
    for source, small, large in zip(("file", "pipe"), *costs):
        print_growth(f"{recording.name} ten times, from a {source}", small, large)


def measure_invented(script: Command, kind: str, count: int, title: str, scratch: Path) -> None:
    (scratch / "tmp").mkdir(exist_ok=True)
    costs = []
    for size in count // 10, count:
        enlarge(kind, size, scratch / "large")
        if kind == "jit":
            (scratch / "large.map").rename(scratch / f"tmp/perf-{JIT_PID}.map")
        costs.append(run_often([*script, "--symfs", scratch, "-i", scratch / "large.pipe"]))
    print_growth(f"{count:,} {title}", *costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfsym", type=Path)
    parser.add_argument("cache", type=Path, help="the recordings' build-id cache")
    parser.add_argument("recordings", type=Path, nargs="+", help="each of one event, and not compressed")
    options = parser.parse_args()
    script: Command = [options.perfsym, "--buildid-dir", options.cache, "script", "--no-inline"]

    print_heading("Recording", "One thread, s", "Two threads, s", "Times faster", "The machine's limit")
    for recording in options.recordings:
        measure_threads(script, recording)
    print()
    print_heading("Input", "s", "Times a tenth of it", "MB", "Times a tenth of it")
    with tempfile.TemporaryDirectory(dir=options.recordings[0].parent) as scratch:
        for recording in options.recordings:
            measure_repeats(script, recording, Path(scratch))
        measure_invented(script, "processes", 100_000, "short processes", Path(scratch))
        measure_invented(script, "maps", 60_000, "maps in one process", Path(scratch))
        measure_invented(script, "jit", 1_000_000, "JIT symbols, each sampled", Path(scratch))


if __name__ == "__main__":
    main()
