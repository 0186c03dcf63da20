"""Perf maps and jitdumps that grow while their samples come through a pipe."""
import os
import select
import subprocess
import time
from pathlib import Path

import pytest

from support import PROGRAM
from support.jitdump import JitDump
from support.perfdata import Recording

CODE, CLOCK_MONOTONIC = 0x7f0000000000, 1


class Live:
    """`script` on a stream whose samples are of this very process."""

    def __init__(self, script, clockid, dump_path):
        self.script, self.sent = script, 0
        self.rec = Recording()
        self.rec.event(fields="ip tid time period", clockid=clockid)
        self.rec.mmap(os.getpid(), CODE, 0x10000, "//anon", CODE, time=1)
        if dump_path:
            self.rec.mmap(os.getpid(), 0x10000, 0x1000, dump_path, time=2)

    def name_at(self, offset):
        self.rec.sample(os.getpid(), CODE + offset, time=time.monotonic_ns())
        self.rec.round()
        self.rec.round()
        stream = self.rec.pipe()
        self.script.stdin.write(stream[self.sent:])
        self.sent = len(stream)
        assert select.select([self.script.stdout], [], [], 60)[0]
        return self.script.stdout.readline().decode().split()[1]


@pytest.fixture
def start(perfsym):
    with subprocess.Popen([PROGRAM, "script", "-i", "-", "-F", "ip,sym"], env=perfsym.env, bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
        yield lambda clockid, dump_path=None: Live(script, clockid, dump_path)
    assert script.returncode == 0


@pytest.fixture
def perf_map():
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    path.unlink(missing_ok=True)
    yield path
    path.unlink(missing_ok=True)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


@pytest.mark.parametrize("clockid", [None, CLOCK_MONOTONIC])
def test_a_perf_map_is_read_on(start, perf_map, clockid):
    live = start(clockid)
    assert live.name_at(0) == "[unknown]"
    append(perf_map, b"%x 10 first\n%x 10 sec" % (CODE, CODE + 0x10))
    assert [live.name_at(0), live.name_at(0x10)] == ["first", "[unknown]"]
    append(perf_map, b"ond\n%x 10 reused\n" % CODE)
    assert [live.name_at(0x10), live.name_at(0)] == ["second", "reused" if clockid else "first|reused"]


def test_a_perf_map_that_is_written_anew_is_read_from_its_start(start, perf_map):
    perf_map.write_text(f"{CODE:x} 10 first\n")
    live = start(None)
    assert live.name_at(0) == "first"
    perf_map.write_text(f"{CODE + 0x10:x} 10 a_longer_second\n{CODE:x} 10 first\n")
    assert [live.name_at(0x10), live.name_at(0)] == ["a_longer_second", "first"]


@pytest.mark.parametrize("clockid", [None, CLOCK_MONOTONIC])
def test_a_jitdump_is_read_on(start, tmp_path, clockid):
    path, dump = tmp_path / f"jit-{os.getpid()}.dump", JitDump()
    path.touch()
    live = start(clockid, path)
    assert live.name_at(0) == "[unknown]"
    dump.load(time.monotonic_ns(), CODE, "first")
    dump.load(time.monotonic_ns(), CODE + 0x100, "second")
    append(path, dump.data[:-1])
    assert [live.name_at(0), live.name_at(0x100)] == ["first", "[unknown]"]
    dump.load(time.monotonic_ns(), CODE, "reused")
    append(path, dump.data[path.stat().st_size:])
    assert [live.name_at(0x100), live.name_at(0)] == ["second", "reused" if clockid else "first|reused"]
