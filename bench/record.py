"""What it costs to record a program with stacks that need no frame pointers, and then to name them."""
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measure import Command

# Runs its arguments, and leaves their CPU time in the file `own`, whose date is then their end.
TIMED = ["bash", "-c", 'TIMEFORMAT="%U %S"; { time "$@" >/dev/null 2>&1; } 2>own', "bash"]


class RecordingCost(NamedTuple):
    cpu_seconds: float  # of the recorder and of `script`, without the program's own
    wait_seconds: float  # from the program's end until its stacks are printed
    file_megabytes: float
    cut_share: float


def cpu_seconds(command: Command, home: Path) -> float:
    """With that of its children."""
    process = subprocess.Popen(command, cwd=home, env={**os.environ, "HOME": str(home), "DEBUGINFOD_URLS": ""},
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return float(usage.ru_utime + usage.ru_stime)


def cut_share(perfsym: Path, home: Path) -> float:
    """perfsym judges both tools' files, as perf does not say whether a stack is whole."""
    lines = subprocess.check_output([perfsym, "--buildid-dir", home / ".debug", "script", "--json", "--no-inline",
                                     "-i", home / "perf.data"], stderr=subprocess.DEVNULL).splitlines()
    return sum("cut" in json.loads(line) for line in lines) / len(lines)


def record_once(tool: str | Path, program: Command, perfsym: Path) -> RecordingCost:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        cpu = cpu_seconds([tool, "record", "-e", "cpu-clock", "-F", "3999", "--call-graph", "dwarf", "-o", "perf.data",
                           *TIMED, *program], home)
        cpu += cpu_seconds([tool, "script", "--no-inline"], home)
        wait = time.time() - (home / "own").stat().st_mtime
        own = sum(map(float, (home / "own").read_text().replace(",", ".").split()))
        return RecordingCost(cpu - own, wait, (home / "perf.data").stat().st_size / 2**20, cut_share(perfsym, home))


def compare_recorders(perfsym: Path, perf: str, program: Command) -> list[RecordingCost]:
    """perfsym's and perf's: the medians of three runs, taken in turns."""
    turns = [(record_once(perfsym, program, perfsym), record_once(perf, program, perfsym)) for _ in range(3)]
    return [RecordingCost._make(statistics.median(values) for values in zip(*costs)) for costs in zip(*turns)]
