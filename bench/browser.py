#!/usr/bin/python3
"""Times the terminal browser and `top`, beside perf's.

    bench/browser.py PERFSYM PERF report RECORDING [FLAG...]    the first screen, and each key
    bench/browser.py PERFSYM PERF top                           CPU time on one busy core
    bench/browser.py PERFSYM PERF memory [MINUTES]              resident size over a loop of builds

A PERF of - leaves perf out. FLAGs come before the command, as --buildid-dir does.
`top` samples only processes that this script starts.
"""
import fcntl
import os
import pty
import select
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from typing import Sequence

from measure import print_heading, print_row, run_once

RUNS = 5
UP, DOWN, RIGHT, END, HOME, ESCAPE = "\x1bOA", "\x1bOB", "\x1bOC", "\x1bOF", "\x1bOH", "\x1b"

# What each does, its keys, and whether perf has it. The last key is timed, and must change the screen.
STEPS = [
    ("Move down", [DOWN], True), ("Open a row", ["+"], True), ("Open all", ["E"], True),
    ("Go to the end", [END], True), ("Close all", [HOME, "C"], True),
    ("Zoom to a thread", ["t"], True), ("Zoom out of it", ["t"], True),
    ("Zoom to an object", ["d"], True), ("Zoom out of it", ["d"], True),
    ("Sort by Self", ["s"], False), ("Sort by name", ["s", "s", "s"], False),
    ("Callers, all open", ["s", "r", "E"], False), ("Inlines off", ["C", "r", "I"], False),
    ("Inlines on", ["I"], False), ("Type a filter", ["/", "e"], False),
    ("One function", [ESCAPE, "c"], False), ("Flame graph", ["q", "g"], False),
    ("Zoom in it", [DOWN, "\n"], False), ("Search in it", ["/", "e"], False),
    ("Reverse it", [ESCAPE, "r"], False), ("A range of time", ["r", "q", "T"], False),
    ("Move the range", [RIGHT], False), ("Widen it to 80%", [UP, UP, UP], False),
    ("Why", [ESCAPE, "w"], False),
    ("Annotate", ["q", "s", "/", *"_M_dfs", "\n", "a"], False),
]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Program:
    """Runs on a terminal of 200 by 50, in a session of its own."""

    def __init__(self, command: Sequence[str], home: str):
        self.started = time.perf_counter()
        self.pid, self.terminal = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
            os.execvpe(command[0], list(command), {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8",
                                                   "HOME": home, "DEBUGINFOD_URLS": ""})

    def read(self, seconds: float) -> bytes:
        return os.read(self.terminal, 1 << 20) if select.select([self.terminal], [], [], seconds)[0] else b""

    def first_screen(self) -> float:
        output = b""
        while b"Children" not in output:
            output = output[-16:] + self.read(600)
            if b"any key" in output:  # perf warns of lost samples in a box
                os.write(self.terminal, b" ")
                output = b""
        return time.perf_counter() - self.started

    def press(self, key: str) -> float:
        """The seconds until the last of the answer, which is over after a tenth of a second's silence."""
        start = time.perf_counter()
        os.write(self.terminal, key.encode())
        self.read(20)
        last = time.perf_counter()
        while self.read(0.1):
            last = time.perf_counter()
        return last - start

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.read(0.2)

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def close(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.terminal)


def browse(command: Sequence[str], is_perf: bool, home: str) -> list[float | None]:
    program = Program(command, home)
    times: list[float | None] = [program.first_screen()]
    program.watch(0.5)
    for _, keys, perf_has_it in STEPS:
        times.append([program.press(key) for key in keys][-1] if perf_has_it or not is_perf else None)
    program.close()
    return times


def median_ms(times: Sequence[float | None]) -> str:
    known = [seconds for seconds in times if seconds is not None]
    return f"{1000 * statistics.median(known):.0f} ms" if known else "-"


def time_report(perfsym: str, perf: str, flags: Sequence[str], home: str) -> None:
    columns = []
    for program, runs in (perfsym, RUNS), (perf, 1 if perf != "-" else 0):
        command = [program, *flags[1:], "report", "-i", flags[0]]
        columns.append([[run_once([*command, "--stdio"]).seconds, *browse(command, program == perf, home)]
                        for _ in range(runs)])
    print_heading("", "perfsym", "perf")
    for place, name in enumerate(["`--stdio` ends", "First screen", *(step[0] for step in STEPS)]):
        print_row(name, *(median_ms([run[place] for run in runs]) for runs in columns))


def start_load(script: str, folder: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["sh", "-c", script], cwd=folder, start_new_session=True)


def time_top(perfsym: str, perf: str, home: str) -> None:
    print_heading("`top -F 999 -d 1` on one busy core", "Of a core", "Resident", "The target had")
    for name, command in [("perfsym, whole stacks", [perfsym, "top"]), ("perf, no stacks", [perf, "top"]),
                          ("perf --call-graph dwarf", [perf, "top", "--call-graph", "dwarf"])]:
        if command[0] == "-":
            continue
        load = start_load("exec python3 -c 'import json\nwhile True: json.loads(json.dumps(list(range(999))))'", home)
        program = Program([*command, "-F", "999", "-d", "1", "-e", "cpu-clock", "-p", str(load.pid)], home)
        program.watch(60)  # so that the window is full
        before, seconds = [cpu_seconds(program.pid), cpu_seconds(load.pid)], 60
        program.watch(seconds)
        own, target = ((cpu_seconds(pid) - start) / seconds for pid, start in zip([program.pid, load.pid], before))
        print_row(name, f"{own:.1%}", f"{program.megabytes():.0f} MB", f"{target:.0%}")
        program.close()
        os.killpg(load.pid, signal.SIGKILL)
        load.wait()


def watch_memory(perfsym: str, perf: str, minutes: int, home: str) -> None:
    source = Path(__file__).resolve().parent.parent / "demo/words.c"
    load = start_load(f"sleep 1; while :; do cc -O2 -g -static -nostdlib -o words '{source}'; done", home)
    programs = [Program([program, "top", "-F", "999", "-d", "1", "-e", "cpu-clock", "-g", "-p", str(load.pid)], home)
                for program in (perfsym, perf) if program != "-"]
    print_heading("Highest resident size in minute", "perfsym", "perf -g")
    for minute in range(1, minutes + 1):
        peaks, deadline = [0.0] * len(programs), time.monotonic() + 60
        while time.monotonic() < deadline:
            for place, program in enumerate(programs):
                program.watch(0.2)
                peaks[place] = max(peaks[place], program.megabytes())
        print_row(minute, *(f"{peak:.0f} MB" for peak in peaks))
    for program in programs:
        program.close()
    os.killpg(load.pid, signal.SIGKILL)
    load.wait()


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[3] not in ("report", "top", "memory"):
        raise SystemExit(__doc__)
    perfsym, perf, job, *rest = sys.argv[1:]
    with tempfile.TemporaryDirectory() as home:
        if job == "report":
            time_report(perfsym, perf, rest, home)
        elif job == "top":
            time_top(perfsym, perf, home)
        else:
            watch_memory(perfsym, perf, int(rest[0]) if rest else 10, home)


if __name__ == "__main__":
    main()
