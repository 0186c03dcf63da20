"""Threads, processes and their maps, as records change them."""
import os

import pytest

from support.perfdata import KERNEL, USER, Recording
from support.stand_ins import Program, samples, stacks

AT = 0x400000


@pytest.fixture
def shell(tmp_path):
    return Program(tmp_path / "sh", "wait", "execve")


@pytest.fixture
def app(tmp_path):
    return Program(tmp_path / "app", "work", "rest", "main")


@pytest.fixture
def rec(shell):
    rec = Recording()
    rec.comm(10, "sh", exec=True)
    shell.map(rec, 10, AT)
    rec.sample(10, AT)
    return rec


@pytest.fixture
def perf_map():
    """A pid that no process has, and the path of its perf map."""
    pid = 2**30 + os.getpid()
    yield pid, f"/tmp/perf-{pid}.map"
    os.unlink(f"/tmp/perf-{pid}.map")


def test_a_child_inherits_name_and_maps_and_then_goes_its_own_way(perfsym, rec, app):
    rec.fork(11, 10)
    rec.sample(11, AT)
    app.map(rec, 11, AT)
    rec.comm(11, "child")
    rec.sample(11, AT)
    rec.sample(10, AT)
    assert stacks(perfsym, rec)[1:] == ["sh: wait", "child: work", "sh: wait"]


def test_threads_share_maps_but_not_names(perfsym, rec, app):
    rec.fork(10, 10, tid=12)
    rec.comm(10, "pool", tid=12)
    app.map(rec, 10, 2 * AT, tid=12)
    rec.sample(10, 2 * AT)
    rec.sample(10, AT, tid=12)
    rec.sample(10, AT, tid=13)
    assert stacks(perfsym, rec)[1:] == ["sh: work", "pool: wait", ":13: wait"]


def test_a_synthesized_fork_inherits_no_maps(perfsym, rec):
    rec.fork(11, 10, synthesized=True)
    rec.sample(11, AT)
    assert stacks(perfsym, rec)[1:] == ["sh: ?"]


def test_the_old_program_is_named_during_exec_and_never_after(perfsym, rec, app):
    rec.comm(10, "app", exec=True)
    app.map(rec, 10, 2 * AT)
    rec.sample(10, 2**63, callchain=[KERNEL, 2**63, USER, AT + 0x100])
    rec.sample(10, 2 * AT, callchain=[USER, 2 * AT, AT + 0x110])
    assert stacks(perfsym, rec)[1:] == ["app: ? execve", "app: work ?"]


def test_the_old_maps_go_once_the_loader_runs_even_without_user_samples(perfsym, rec, app):
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 0x7ffff7fc0000, 0x2000, "[vdso]")
    app.map(rec, 10, 2 * AT)
    rec.sample(10, 2**63, callchain=[KERNEL, 2**63, USER, 2 * AT, AT + 0x110])
    assert stacks(perfsym, rec)[1:] == ["app: ? work ?"]


def test_a_sample_after_exit_keeps_name_and_maps(perfsym, rec):
    rec.exit(10)
    rec.sample(10, AT)
    assert stacks(perfsym, rec)[1:] == ["sh: wait"]


def test_a_reused_pid_starts_afresh(perfsym, rec, app):
    rec.comm(20, "app", exec=True)
    app.map(rec, 20, 2 * AT)
    rec.exit(10)
    rec.fork(10, 20)
    rec.sample(10, 2 * AT, callchain=[USER, 2 * AT, AT + 8])
    assert stacks(perfsym, rec)[1:] == ["app: work ?"]


def test_a_tid_reused_in_another_process_without_a_fork_record(perfsym, rec, app):
    app.map(rec, 20, AT)
    rec.sample(20, AT, tid=10)
    assert stacks(perfsym, rec)[1:] == [":10: work"]


def test_a_new_map_splits_the_one_under_it(perfsym, rec, app, shell):
    app.map(rec, 10, AT)
    rec.mmap(10, AT + 0x100, 0x100, shell.path, offset=0x1100, build_id=shell.build_id)
    for offset in 0xff, 0x100, 0x1ff, 0x200:
        rec.sample(10, AT + offset)
    assert stacks(perfsym, rec)[1:] == ["sh: work", "sh: execve", "sh: execve", "sh: main"]


def test_the_idle_task_and_unknown_tasks(perfsym):
    rec = Recording()
    for pid in 0, 7, -1:
        rec.sample(pid, AT)
    assert stacks(perfsym, rec) == ["swapper: ?", ":7: ?", ":-1: ?"]


def test_an_empty_chain_shows_the_samples_own_address(perfsym, rec):
    rec.sample(10, AT + 0x104, callchain=[])
    assert samples(perfsym, rec)[1]["frames"][0]["addr"] == "0x0000000000400104"


def test_two_builds_at_one_path_stay_two_objects(perfsym, tmp_path):
    rec = Recording()
    for pid, name in (1, "old"), (2, "new"):
        program = Program(tmp_path / "app", name)
        perfsym("buildid-cache", "--add", program.path)
        program.map(rec, pid, AT)
        rec.sample(pid, AT)
    assert stacks(perfsym, rec) == [":1: old", ":2: new"]


def test_moved_text_keeps_its_names_only_in_the_main_executable(perfsym, rec, app):
    app.map(rec, 10, 2 * AT)
    rec.mmap(10, AT, 0x1000, "//anon", prot="rw-")
    rec.mmap(10, AT + 0x100, 2 * AT, "//anon")
    rec.sample(10, AT + 0x104)
    rec.sample(10, 2 * AT)
    moved, library = (sample["frames"][0] for sample in samples(perfsym, rec)[1:])
    assert (moved["function"], moved["offset"], moved["uncertain"]) == ("execve", 4, True)
    assert library["function"] is None


def test_a_jit_entry_wins_over_moved_text_and_over_a_memfd(perfsym, app, perf_map):
    pid, path = perf_map
    with open(path, "w") as entries:
        entries.write(f"{AT:x} 10 generated\n{2 * AT:x} 10 in_memfd\n")
    rec = Recording(hostname=os.uname().nodename, osrelease=os.uname().release)
    app.map(rec, pid, AT)
    rec.mmap(pid, AT, 0x1000, "//anon")
    rec.mmap(pid, 2 * AT, 0x1000, "/memfd:code (deleted)")
    rec.sample(pid, AT, callchain=[USER, AT, AT + 0x20, 2 * AT + 4])
    assert stacks(perfsym, rec) == [f":{pid}: generated work in_memfd"]


def test_a_damaged_record_costs_only_itself(perfsym, rec, tmp_path):
    rec.record(10, b"\1" * 8)
    rec.sample(10, AT)
    done = perfsym.run("script", "-F", "ip,sym", "-G", "-i", rec.write(tmp_path / "bad.data"))
    assert done.stdout.split() == ["400000", "wait"] * 2
    assert "bad.data" in done.stderr and "damaged" in done.stderr
