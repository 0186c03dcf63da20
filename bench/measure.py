"""Times one command as a new process with an empty home, writing to /dev/null."""
import os
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple, Sequence

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    stopped: bool  # at the time limit, so `seconds` is a lower bound


def run_once(command: Command, limit: float = 600, feed: Path | None = None) -> Cost:
    """`feed` is sent through a pipe to its standard input."""
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "HOME": home, "DEBUGINFOD_URLS": ""}
        start = time.perf_counter()
        feeder = subprocess.Popen(["cat", feed], stdout=subprocess.PIPE) if feed else None
        process = subprocess.Popen(command, stdin=feeder.stdout if feeder else subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment,
                                   start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
    if feeder:
        feeder.kill()
        feeder.communicate()
    if status and seconds < limit:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(seconds, usage.ru_maxrss / 1024, seconds >= limit)


def summarize(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest peak."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs),
                any(cost.stopped for cost in costs))


def run_often(command: Command) -> Cost:
    return summarize([run_once(command) for _ in range(5)])


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))
