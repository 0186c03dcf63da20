#!/usr/bin/env python3
"""Times `perfsym decode` beside the kernel's decode_stacktrace.sh, on one log."""
import argparse
import resource
from pathlib import Path

from measure import Command, print_heading, print_row, run_once


def measure(command: Command, log: Path) -> tuple[float, float]:
    """Seconds on the clock, and on the CPU with all its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = run_once(command, limit=3600, feed=log)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return cost.seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("script", type=Path, help="scripts/decode_stacktrace.sh; LLVM=1 selects its tools")
    parser.add_argument("vmlinux", type=Path)
    parser.add_argument("modules", type=Path, help="the folder of the modules' debug files")
    parser.add_argument("log", type=Path)
    given = parser.parse_args()
    own: Command = [given.program, "decode", "-k", given.vmlinux, "--debug-dir", given.modules]
    ours = sorted(measure(own, given.log) for _ in range(5))[2]
    theirs = measure(["bash", given.script, given.vmlinux, "auto", given.modules], given.log)
    print_heading("Time", "perfsym", "decode_stacktrace.sh", "Ratio")
    for title, mine, other in zip(("Wall", "CPU"), ours, theirs):
        print_row(title, f"{mine:.2f} s", f"{other:.1f} s", f"{other / mine:.0f}")


if __name__ == "__main__":
    main()
