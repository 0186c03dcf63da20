"""Prints how `script` scales: with a second thread, and with ten times the input."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from enlarge import JIT_PID
from measure import Command, Cost, print_heading, print_row, run_once, summarize

ENLARGE = Path(__file__).resolve().parent / "enlarge.py"


def enlarge(*arguments: object) -> None:
    subprocess.run([sys.executable, ENLARGE, *map(str, arguments)], check=True)
    os.sync()  # or the kernel would be writing it out during the runs


def measure_growth(title: str, run: Callable[[Path], Cost], scratch: Path) -> None:
    """Runs on `small` and `large` in turns, so that both meet the same changes in the machine's speed."""
    small, large = map(summarize, zip(*((run(scratch / "small"), run(scratch / "large")) for _ in range(7))))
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
    for name, times in ("small", 1), ("large", 10):
        enlarge("repeat", recording, times, scratch / name)
    title = f"{recording.name} ten times, from a"
    measure_growth(f"{title} file", lambda stem: run_once([*script, "-i", f"{stem}.data"]), scratch)
    measure_growth(f"{title} pipe", lambda stem: run_once([*script, "-i", "-"], feed=Path(f"{stem}.pipe")), scratch)


def measure_invented(script: Command, kind: str, count: int, title: str, scratch: Path) -> None:
    for name, size in ("small", count // 10), ("large", count):
        (scratch / name / "tmp").mkdir(parents=True, exist_ok=True)
        enlarge(kind, size, scratch / name)
        if kind == "jit":
            (scratch / f"{name}.map").rename(scratch / name / f"tmp/perf-{JIT_PID}.map")
    measure_growth(f"{count:,} {title}", lambda stem: run_once([*script, "--symfs", stem, "-i", f"{stem}.pipe"]),
                   scratch)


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
