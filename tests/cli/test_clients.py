"""What programs that run `perf` send it, and the text that they parse in its answers."""
import json
import os
import re
import signal
import subprocess

import pytest

from support import PROGRAM
from support.sysfs import write_machine
from support.toolchain import addresses_of, run

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
volatile long sum;
__attribute__((noipa)) void leaf(void) { for (int i = 0; i < 1000000; i++) sum++; }
__attribute__((noipa)) void burn(int ms) { for (clock_t end = clock() + ms * 1000; clock() < end;) leaf(); }
int main(int count, char **words) { puts("running"), fflush(stdout), burn(atoi(words[1])); return 0; }
"""


@pytest.fixture
def perf(perfsym):
    """Runs perfsym by the name perf, beside `app`. Its output is a file, unless `stdout` says otherwise."""
    if perfsym.run("record", "-o", "/dev/null", "true", status=None).returncode:
        pytest.skip("the kernel allows no recording here")
    folder = perfsym.folder
    (folder / "perf").symlink_to(PROGRAM)
    (folder / "app.c").write_text(SOURCE)
    run("gcc", "-O2", "-no-pie", folder / "app.c", "-o", folder / "app")

    def call(line, status=0, env=None, stdout=None):
        with open(folder / "output", "w") as output:
            # No real perf is on PATH, so nothing is handed off.
            done = subprocess.run([folder / "perf", *line.split()], cwd=folder, stdin=subprocess.DEVNULL,
                                  stdout=stdout or output, stderr=subprocess.PIPE,
                                  env={**perfsym.env, "PATH": str(folder), **(env or {})})
        done.stderr = done.stderr.decode()
        assert done.returncode == status, done.stderr
        done.stdout = done.stdout or (folder / "output").read_text()
        return done
    return call


def stacks(script):
    """Each sample's functions, from the leaf up, as stackcollapse-perf.pl and gprof2dot read them."""
    assert script.endswith("\n\n")
    found = []
    for head, *frames in (sample.splitlines() for sample in script.split("\n\n")[:-1]):
        assert re.fullmatch(r"\S+ +\d+ +\d+\.\d{6}: +\d+ +\S+: ?", head)
        found.append([re.fullmatch(r"\t *[0-9a-f]+ (.+?)(?:\+0x[0-9a-f]+)? \(.+\)", frame)[1] for frame in frames])
    return found


def test_perf2bolt(perf, perfsym):
    perf("record -e cycles:u -o perf.data -- ./app 100")
    app, leaf = perfsym.folder / "app", addresses_of(perfsym.folder / "app")["leaf"]
    samples = [re.fullmatch(r" *(\d+) +\S+: +([0-9a-f]+)", line).groups()
               for line in perf("script -F pid,event,ip -f -i perf.data").stdout.splitlines()]
    assert sum(0 <= int(address, 16) - leaf < 64 for _, address in samples) > 30
    pid, path = samples[0][0], re.escape(str(app))
    assert re.search(rf"PERF_RECORD_MMAP2 {pid}/{pid}: \[0x40\w+\(0x\w+\) @ \w+ .*\]: r-xp {path}$",
                     perf("script --show-mmap-events --no-itrace -f -i perf.data").stdout, re.M)
    assert re.search(rf"PERF_RECORD_COMM exec: app:{pid}/{pid}$",
                     perf("script --show-task-events --no-itrace -f -i perf.data").stdout, re.M)
    assert re.search(rf"^[0-9a-f]{{40}} {path}$", perf("buildid-list -f -i perf.data").stdout, re.M)
    assert re.search("Samples for '.*' event do not have ADDR attribute set. Cannot print 'addr' field.",
                     perf("script -F pid,event,addr,ip -f -i perf.data", status=1).stderr)


@pytest.mark.parametrize("flags", ["-g", "-F 997 --call-graph dwarf,64000 -g -z=3"], ids=["plain", "cargo-flamegraph"])
def test_flame_graphs(perf, flags):
    perf(f"record {flags} -o perf.data ./app 100")
    found = stacks(perf("script --force -i perf.data").stdout)
    assert sum(stack[:3] == ["leaf", "burn", "main"] for stack in found) > 30


def test_ctrl_c_is_not_taken_for_a_failure(perf, perfsym):
    with subprocess.Popen([PROGRAM, "record", "./app", "60000"], cwd=perfsym.folder, env=perfsym.env,
                          stdout=subprocess.PIPE, start_new_session=True) as recorder:
        recorder.stdout.readline()
        os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.returncode in (-signal.SIGINT, -signal.SIGTERM)
    assert "wrote" not in perfsym("script") and "COMM" in perfsym("report", "--stats")


@pytest.mark.parametrize("flags, config, has_stacks", [
    ("", "", False), ("-g", "", True), ("--call-graph fp", "", True), ("-g --no-call-graph", "", False),
    ("", "record-mode = fp", False), ("-g", "record-mode = fp", True)])
def test_stacks_only_when_asked_for(perf, perfsym, flags, config, has_stacks):
    (perfsym.home / ".perfconfig").write_text(f"[call-graph]\n{config}\n")
    perf(f"record {flags} ./app 1")
    assert ("CALLCHAIN" in perf("report --header-only").stdout) == has_stacks


def test_closing_lines(perf):
    said = perf("record -o other.data ./app 50").stderr
    count = len(perf("script -i other.data").stdout.splitlines())
    assert re.fullmatch(r"\[ perf record: Woken up [1-9]\d* times to write data \]\n"
                        rf"\[ perf record: Captured and wrote 0\.\d{{3}} MB other.data \({count} samples\) \]\n", said)


def test_a_pipe_gets_the_recording(perf, perfsym):
    done = perf("record ./app 50", stdout=subprocess.PIPE)
    assert "running" in done.stderr and not (perfsym.folder / "perf.data").exists()
    assert " leaf+" in perfsym("script", "-i", "-", stdin=done.stdout)


def test_list_has_the_json_of_perf(perf, perfsym):
    env = write_machine(perfsym.folder)
    perf("list -j -o events.json slots sched:*up", env=env)
    assert json.loads((perfsym.folder / "events.json").read_text()) == [
        {"EventName": "cpu/slots/", "EventType": "Kernel PMU event", "Encoding": "cpu/event=0x00,umask=0x4/"},
        {"EventName": "sched:sched_wakeup", "EventType": "Tracepoint event"}]
    assert perf("list --raw-dump sched:*", env=env).stdout == "sched:sched_switch sched:sched_wakeup \n"


def test_probe_tells_of_changes_on_standard_error(perf, perfsym):
    (perfsym.folder / "uprobe_events").touch()
    done = perf("probe -v --tracefs . -x ./app leaf")
    assert not done.stdout
    written = (perfsym.folder / "uprobe_events").read_text()
    assert written and done.stderr.startswith(written + "Added new event:\n  probe_app:leaf ")
