"""Names for generated code, from perf maps and jitdumps."""
import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.jitdump import JitDump
from support.naming import annotations, names_in
from support.perfdata import Recording

PID, CODE, CLOCK_MONOTONIC = 4321, 0x7f0000000000, 1
SEARCH = ["--debug-dir", "."]


def recording(folder, samples, dump=None, perf_map=None, clockid=CLOCK_MONOTONIC):
    """`samples` are (time, offset into the code)."""
    rec = Recording()
    rec.event(fields="ip tid time period", clockid=clockid)
    rec.mmap(PID, CODE, 0x10000000, "//anon", CODE, time=1)
    if dump:
        (folder / f"jit-{PID}.dump").write_bytes(dump.data)
        rec.mmap(PID, 0x10000, 0x1000, folder / f"jit-{PID}.dump", time=2)
    if perf_map is not None:
        (folder / f"perf-{PID}.map").write_bytes(perf_map.encode())
    for when, offset in samples:
        rec.sample(PID, CODE + offset, time=when)
    return rec


def uncertain_frames(perfsym):
    return ["uncertain" in line for line in perfsym("script", "--json", *SEARCH).splitlines()]


@pytest.mark.parametrize("text", [
    "7f0000000000 40 JS:*one a.js:1\n7f00000000a0 1f two\n",
    "\r\n0x7F0000000000\t0X40\tJS:*one a.js:1\r\n\r\n  7F00000000A0  1F  two",
    "\ufeff7f0000000000 40 JS:*one a.js:1\n7f0000000040 0 empty\n7f00000000a0 1f two\n"])
def test_a_perf_map_as_users_save_it(perfsym, tmp_path, text):
    rec = recording(tmp_path, [(10, 0x3f), (11, 0x40), (12, 0xa0)], perf_map=text)
    assert names_in(perfsym, rec, *SEARCH) == ["JS:*one a.js:1+0x3f", None, "two+0x0"]
    assert f"(/tmp/perf-{PID}.map)" in perfsym("script", *SEARCH)


def test_bad_lines_cost_one_warning(perfsym, tmp_path):
    rec = recording(tmp_path, [(10, 0)], perf_map=f"junk\n{CODE:x} 10 f\nffffffffffffffff 10 wraps\n")
    assert names_in(perfsym, rec, *SEARCH) == ["f+0x0"]
    assert f" ./perf-{PID}.map: ignored 2 lines" in perfsym.run("script", *SEARCH).stderr


def test_a_perf_map_in_a_flat_symfs(perfsym, tmp_path):
    rec = recording(tmp_path, [(10, 0)], perf_map=f"{CODE:x} 10 f\n")
    assert names_in(perfsym, rec, "--symfs", ".,flat") == ["f+0x0"]


def test_an_address_with_several_names_shows_them_all(perfsym, tmp_path):
    entries = [(0, 0x40, "old"), (0x10, 0x10, "new"), (0x80, 0x10, "again"), (0x80, 0x10, "again")]
    rec = recording(tmp_path, [(10, 0), (11, 0x14), (12, 0x30), (13, 0x80)],
                    perf_map="".join(f"{CODE + at:x} {size:x} {name}\n" for at, size, name in entries))
    assert names_in(perfsym, rec, *SEARCH) == ["old+0x0", "old|new+0x4", "old+0x30", "again+0x0"]
    assert uncertain_frames(perfsym) == [False, True, False, False]


def test_each_of_several_names_is_given_once_and_demangled(perfsym, tmp_path):
    names = ["_ZN1a1fEv", "plain", "_ZN1a1fEv", "LHot;work()V"]
    rec = recording(tmp_path, [(10, 0)], perf_map="".join(f"{CODE:x} 10 {name}\n" for name in names))
    assert names_in(perfsym, rec, *SEARCH) == ["plain|a::f|Hot.work()+0x0"]


def test_a_list_of_very_many_names_says_that_it_is_cut(perfsym, tmp_path):
    rec = recording(tmp_path, [(10, 0)], perf_map="".join(f"{CODE:x} 10 f{n}\n" for n in range(100)))
    assert names_in(perfsym, rec, *SEARCH) == ["|".join(["...", *(f"f{n}" for n in range(68, 100))]) + "+0x0"]


@pytest.mark.parametrize("seconds_before, used", [(-1, True), (30 * 86400, False), (None, False)])
def test_a_perf_map_older_than_its_process_is_not_used(perfsym, seconds_before, used):
    pid = 4_200_000 + os.getpid() % 100_000  # above any real one
    rec = Recording(hostname=socket.gethostname(), osrelease=os.uname().release)
    rec.event(fields="ip tid time period")
    rec.time = time.monotonic_ns()
    rec.fork(pid, 1)
    rec.mmap(pid, CODE, 0x1000, "//anon", CODE)
    rec.sample(pid, CODE)
    path = Path(f"/tmp/perf-{pid}.map")
    path.write_text(f"{CODE:x} 10 f\n")
    try:
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        written = booted if seconds_before is None else time.time() - seconds_before
        os.utime(path, (written, written))
        assert names_in(perfsym, rec) == ["f+0x0" if used else None]
    finally:
        path.unlink()


def test_a_forked_child_has_its_own_code_and_else_what_it_inherited(perfsym, tmp_path):
    parent, child = JitDump(), JitDump()
    parent.load(100, CODE, "inherited")
    parent.load(100, CODE + 0x100, "replaced")
    parent.load(300, CODE, "later_in_parent")
    child.load(400, CODE + 0x100, "of_child")
    rec = recording(tmp_path, [], parent)
    (tmp_path / f"jit-{PID + 1}.dump").write_bytes(child.data)
    (tmp_path / f"perf-{PID + 2}.map").write_text(f"{CODE + 0x100:x} 10 of_grandchild\n")
    rec.fork(PID + 1, PID, time=200)
    rec.mmap(PID + 1, 0x10000, 0x1000, tmp_path / f"jit-{PID + 1}.dump", time=210)
    rec.sample(PID + 1, CODE + 0x100, time=350)
    rec.fork(PID + 2, PID + 1, time=450)
    for index, pid in enumerate([PID, PID + 1, PID + 2]):
        rec.sample(pid, CODE, time=500 + 2 * index)
        rec.sample(pid, CODE + 0x100, time=501 + 2 * index)
    assert [name.removesuffix("+0x0") for name in names_in(perfsym, rec, *SEARCH)] == [
        "replaced", "later_in_parent", "replaced", "inherited", "of_child", "inherited", "of_grandchild"]


def reusing_dump(**options):
    dump = JitDump(**options)
    first = dump.load(100, CODE, "first")
    dump.move(200, first, CODE, CODE + 0x100)
    dump.record(99, 250, bytes(24))
    dump.load(300, CODE + 0x10, "second")
    return dump


@pytest.mark.parametrize("big_endian", [False, True])
def test_a_dump_places_code_in_time(perfsym, tmp_path, big_endian):
    samples = [(99, 0x20), (100, 0x20), (199, 0x104), (199, 0x20), (200, 0x20), (200, 0x104), (300, 0x20)]
    rec = recording(tmp_path, samples, reusing_dump(big_endian=big_endian))
    assert names_in(perfsym, rec, *SEARCH) == [
        None, "first+0x20", None, "first+0x20", None, "first+0x4", "second+0x10"]
    assert not any(uncertain_frames(perfsym))


def test_the_map_names_only_what_the_dump_never_covers(perfsym, tmp_path):
    rec = recording(tmp_path, [(50, 0), (150, 0), (150, 0x800)], reusing_dump(),
                    perf_map=f"{CODE:x} 1000 mapped\n")
    assert names_in(perfsym, rec, *SEARCH) == [None, "first+0x0", "mapped+0x800"]


@pytest.mark.parametrize("clockid, cycles", [(None, False), (None, True), (CLOCK_MONOTONIC, True)])
def test_times_of_another_clock_are_not_trusted(perfsym, tmp_path, clockid, cycles):
    rec = recording(tmp_path, [(50, 0x4), (150, 0x20), (150, 0x104)], reusing_dump(cycles=cycles),
                    clockid=clockid)
    assert names_in(perfsym, rec, *SEARCH) == ["first+0x4", "first|second+0x10", "first+0x4"]
    assert uncertain_frames(perfsym) == [False, True, False]


def test_counter_values_become_times(perfsym, tmp_path):
    rec = recording(tmp_path, [(1149, 0x20), (1150, 0x20), (1450, 0x20)], reusing_dump(cycles=True),
                    clockid=None)
    rec.raw(79, rec.words([1, 3, 1000]))  # TIME_CONV: 1000 + cycles * 3 / 2
    rec.records.insert(0, rec.records.pop())
    assert names_in(perfsym, rec, *SEARCH) == [None, "first+0x20", "second+0x10"]


def test_a_cut_dump_keeps_its_intact_records(perfsym, tmp_path):
    dump = reusing_dump()
    dump.data = dump.data[:-1]
    rec = recording(tmp_path, [(400, 0x104), (400, 0x48)], dump)
    assert names_in(perfsym, rec, *SEARCH) == ["first+0x4", None]
    assert re.search(rf"jit-{PID}.dump: the record at offset \d+ is cut", perfsym.run("script").stderr)


@pytest.mark.parametrize("v8, bias", [(False, 0), (False, 0x40), (True, 0x40), (True, 0)])
def test_lines_and_code_follow_a_move(perfsym, tmp_path, v8, bias):
    (tmp_path / "a.js").write_text("one\ntwo\n")
    dump = JitDump(v8=v8)
    lines = [(bias + 1, str(tmp_path / "a.js"), 1), (bias + 2, "\xff", 2)]
    dump.move(200, dump.load(100, CODE, "f", b"\x55\x90\xc3", lines), CODE, CODE + 0x100, 3)
    listing, = annotations(perfsym, recording(tmp_path, [(150, 2), (250, 0x102)], dump))
    rows = listing["instructions"]
    assert [(row["text"].split()[0], row.get("source"), row["samples"]) for row in rows] == [
        ("pushq", None, 0), ("nop", "one", 0), ("retq", "two", 2)]


@pytest.mark.parametrize("name", ["JS:*get x {}:1:13", "LazyCompile:*get x {}:1"], ids=["node20", "node18"])
def test_node_overwrites_the_start_of_a_path(perfsym, tmp_path, name):
    path = "/home/someone/my app/hot.js"
    freed = "z\x9d\x02".ljust(8, "\0") + "A/\xb2\xc6\xd11\xd4\xbb" + path[16:]
    dump = JitDump(v8=True)
    dump.load(100, CODE, name.format(path), b"\x55\x90\xc3",
              [(0x40, freed, 1), (0x41, "node:fs", 7), (0x42, freed, 3)])
    listing, = annotations(perfsym, recording(tmp_path, [(150, 2)], dump))
    assert [(row["file"], row["line"]) for row in listing["instructions"]] == [
        (path, 1), ("node:fs", 7), (path, 3)]


def test_code_without_lines_shows_its_address(perfsym, tmp_path):
    recording(tmp_path, [(150, 0x20)], reusing_dump()).write(tmp_path / "perf.data")
    assert f"[JIT] tid {PID}[{CODE + 0x20:x}]" in perfsym("script", "-F", "ip,sym,srcline")


def test_java_signatures_read_as_after_perf_inject(perfsym, tmp_path):
    dump = JitDump()
    dump.load(100, CODE, "LHot;work([I)J")
    assert names_in(perfsym, recording(tmp_path, [(150, 2)], dump)) == ["Hot.work(int[])+0x2"]


def test_a_perf_map_has_no_code(perfsym, tmp_path):
    recording(tmp_path, [(10, 0)], perf_map=f"{CODE:x} 10 f\n").write(tmp_path / "perf.data")
    assert "jitdump" in perfsym.run("annotate", "f", *SEARCH, status=1).stderr


def test_node(perfsym, tmp_path):
    (tmp_path / "hot.js").write_text("""function hot(n) {
        let sum = 0;
        for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }
    for (let i = 0; i < 400; i++) hot(100000);""")
    record = "perf record -qN -k mono -e cpu-clock:u -F 999 -o perf.data".split()
    if subprocess.run([*record, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("perf cannot record here")
    subprocess.run([*record, "node", "--perf-prof", "hot.js"], cwd=tmp_path, check=True)
    listing = json.loads(perfsym("annotate", "--json").splitlines()[0])
    assert "hot" in listing["function"]
    assert "sum * 31" in max(listing["instructions"], key=lambda row: row["samples"])["source"]
