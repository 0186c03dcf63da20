"""Input that never ends: what has exited is freed, what lives keeps its names, and a run can be stopped."""
import subprocess

import pytest

from support import PROGRAM, TOOLS
from support.jitdump import JitDump
from support.perfdata import USER, Recording
from support.stand_ins import Program, stacks
from support.toolchain import run

BASE, MANY = 0x10000, 3000


def short_processes(rec, count, program=None):
    """Each runs `program`, or else a missing file of its own."""
    for pid in range(10000 + len(rec.records), 10000 + len(rec.records) + count):
        rec.fork(pid, 1)
        rec.comm(pid, f"job{pid}", exec=True)
        if program:
            program.map(rec, pid, BASE)
        rec.mmap(pid, 2 * BASE, 0x1000, f"/missing/{pid}", build_id=f"{pid:040x}")
        rec.sample(pid, 2 * BASE, [USER, 2 * BASE, *[BASE + 4] * bool(program)])
        rec.exit(pid)
        if pid % 100 == 0:
            rec.round()


def start_app(perfsym, rec):
    rec.comm(10, "app", exec=True)
    Program(perfsym.folder / "app", "work").map(rec, 10, BASE)


def of_app(perfsym, rec, *flags):
    return [stack for stack in stacks(perfsym, rec, *flags) if not stack.startswith("job")]


def test_objects_and_frames_do_not_grow_with_exited_processes(perfsym):
    rec = Recording()
    short_processes(rec, 10000)
    output = run(TOOLS / "run_live", rec.write(perfsym.folder / "perf.data"), env=perfsym.env)
    samples, objects, frames = map(int, output.split())
    assert samples == 10000 and objects < 4000 and frames < 2000


@pytest.mark.parametrize("jobs", [1, 4])
def test_collections_change_no_name(perfsym, jobs):
    rec, tool = Recording(), Program(perfsym.folder / "tool", "main")
    start_app(perfsym, rec)
    for _ in range(4):
        rec.sample(10, BASE + 4, [USER, BASE + 4])
        short_processes(rec, MANY // 4, tool)
    found = stacks(perfsym, rec, "--jobs", jobs)
    assert found.count("app: work") == 4
    assert len({stack for stack in found if stack.endswith(": ? main")}) == MANY == len(found) - 4


def test_samples_that_follow_an_exit_keep_the_process(perfsym):
    rec = Recording()
    start_app(perfsym, rec)
    rec.exit(10)
    for _ in range(6):
        short_processes(rec, 500)
        rec.sample(10, BASE + 4, [USER, BASE + 4])
    short_processes(rec, MANY)
    rec.sample(10, BASE + 4, [USER, BASE + 4])
    assert of_app(perfsym, rec) == ["app: work"] * 6 + [":10: ?"]


@pytest.mark.parametrize("survivor", ["thread", "exec", "reused tid", "off-CPU sums"])
def test_process_that_goes_on_after_an_exit_record_is_kept(perfsym, survivor):
    rec, tid = Recording(), 10
    rec.event("offcpu-time" if survivor == "off-CPU sums" else "cpu-clock", fields="ip tid time callchain")
    start_app(perfsym, rec)
    if survivor == "thread":
        rec.fork(10, 10, tid=11)
    rec.exit(10)
    if survivor == "reused tid":
        rec.fork(10, 1)
    if survivor in ("exec", "reused tid"):
        start_app(perfsym, rec)
    short_processes(rec, MANY)
    if survivor == "thread":
        rec.fork(10, 10, tid=(tid := 12), parent_tid=11)
    rec.sample(10, BASE + 4, [USER, BASE + 4], tid=tid)
    assert of_app(perfsym, rec) == ["app: work"]


def test_generated_code_outlives_the_parent_that_made_it(perfsym):
    rec, dump = Recording(), JitDump()
    dump.load(1, BASE, "compiled")
    (perfsym.folder / "jit-10.dump").write_bytes(dump.data)
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 4 * BASE, 0x1000, perfsym.folder / "jit-10.dump")
    rec.mmap(10, BASE, 0x1000, "//anon")
    rec.fork(11, 10)
    rec.exit(10)
    short_processes(rec, MANY)
    rec.sample(11, BASE + 4, [USER, BASE + 4])
    assert of_app(perfsym, rec, "--symfs", "/") == ["app: compiled"]


def test_report_keeps_the_names_of_threads_that_were_freed(perfsym):
    rec = Recording()
    start_app(perfsym, rec)
    rec.sample(10, BASE + 4, [USER, BASE + 4], period=10**9)
    rec.exit(10)
    short_processes(rec, MANY)
    rec.write(perfsym.folder / "perf.data")
    assert perfsym("report", "-q", "-g", "none", "--no-children", "--sort", "pid,symbol").split()[1:4] == [
        "10:app", "[.]", "work"]


def silent_pipe():
    """Three rounds of samples, of which the last must wait for more."""
    rec = Recording()
    for _ in range(3):
        for _ in range(1000):
            rec.sample(1, BASE)
        rec.round()
    return rec.pipe()


def test_counts_are_handed_over_and_a_silent_pipe_is_stopped(perfsym):
    with subprocess.Popen([TOOLS / "run_live", "-", "2000"], env=perfsym.env, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdin.write(silent_pipe())
        process.stdin.flush()
        assert process.wait(60) == 0
        assert process.stdout.read().split()[0] == b"3000"


def test_failure_ends_a_run_while_its_pipe_is_silent(perfsym):
    with open("/dev/full", "wb") as full, subprocess.Popen(
            [PROGRAM, "script", "--jobs", "4", "-i", "-"], env=perfsym.env, stdin=subprocess.PIPE, stdout=full,
            stderr=subprocess.PIPE, bufsize=0) as process:
        rec = Recording()
        for _ in range(2):
            rec.sample(1, BASE)
            rec.round()
        process.stdin.write(rec.pipe())
        assert process.wait(60) == 1
        assert b"No space left" in process.stderr.read()
