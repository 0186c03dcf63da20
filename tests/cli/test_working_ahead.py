"""Workers scan records and load files before their turn, and nothing that users see depends on it."""
import random
import subprocess
import threading

import pytest

from support import PROGRAM, TOOLS
from support.finding import BASE, ID, NO_PID, OTHER_ID, names, program
from support.perfdata import Recording
from support.toolchain import run

LARGE = bytes(4096)  # a sample of this size is always among those that are looked at ahead


@pytest.fixture
def rec():
    rec = Recording(hostname="elsewhere")
    rec.event(fields="ip tid time period raw")
    return rec


def preloaded(perfsym, rec):
    text = run(TOOLS / "preload", rec.write(perfsym.folder / "perf.data"), env=perfsym.env)
    return [line.split() for line in text.splitlines()]


def test_object_is_predicted_once_and_a_round_early(perfsym, rec):
    for _ in range(3):
        for _ in range(10):
            rec.sample(1, 5, raw=LARGE)
        rec.round()
    rec.mmap(1, BASE, 0x1000, "/late", 0x3000, build_id=ID)
    for _ in range(3):
        rec.sample(1, BASE + 0x10, raw=LARGE)
        rec.sample(1, BASE + 0x20, raw=LARGE)
        rec.round()
    assert preloaded(perfsym, rec) == [["/late", "20", "0x3010", "0x3020"]]


def test_only_the_map_that_a_sample_fell_in_is_predicted(perfsym, rec):
    rec.build_id("/listed", ID)
    rec.mmap(1, BASE, 0x1000, "/replaced", build_id=ID, time=1)
    rec.mmap(1, BASE, 0x1000, "/too-late", build_id=ID, time=9)
    rec.mmap(1, BASE, 0x1000, "/listed", time=2)
    rec.mmap(2, BASE, 0x1000, "/other-process", build_id=ID, time=3)
    rec.mmap(1, BASE + 0x1000, 0x1000, "/unsampled", build_id=ID, time=3)
    rec.mmap(1, BASE + 0x2000, 0x1000, "//anon", time=3)
    rec.mmap(1, BASE + 0x3000, 0x1000, "/data", build_id=ID, prot="r--", time=3)
    for offset in 0xfff, 0x2000, 0x3000:
        rec.sample(1, BASE + offset, raw=LARGE, time=5)
    rec.sample(1, BASE + 0x1000, raw=LARGE, time=5, mode="kernel")
    assert preloaded(perfsym, rec) == [["/listed", "0", "0xfff"]]


def test_file_without_an_id_is_predicted_if_its_first_map_seems_known(perfsym, rec):
    for index, (name, pid, time, generation) in enumerate([
            ("/alone", 1, 3, 1), ("/shared", 2, 3, 1), ("/mapped-earlier", 1, 1, 1), ("/rewritten", 1, 3, 2)]):
        start = BASE + index * 0x2000
        rec.mmap(1, start, 0x1000, name, inode=7, generation=1, time=2)
        rec.mmap(pid, start + 0x1000, 0x1000, name, 0x1000, inode=7, generation=generation, time=time)
        rec.sample(pid, start + 0x1010, raw=LARGE, time=5)
    assert preloaded(perfsym, rec) == [["/alone", "0", "0x1010"]]


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize("fitting", [[1, 2], [1], [2], []])
def test_file_without_an_id_is_judged_by_its_earliest_map(perfsym, tmp_path, rec, jobs, fitting):
    path = program(tmp_path / "app")
    for pid in 2, 1:  # the order of the file is not that of time
        rec.time = pid * 10**9
        rec.mmap(NO_PID + pid, BASE, 0x1000 if pid in fitting else 0x9000, path, 0x1000, inode=7)
        for _ in range(2000):
            rec.sample(NO_PID + pid, BASE + 0x10, raw=LARGE)
    rec.write(tmp_path / "perf.data")
    done = perfsym.run("script", "-F", "ip,sym", "--jobs", jobs, "--symfs", "/")
    assert names(done.stdout) == ["right" if 1 in fitting else "[unknown]"] * 4000
    if len(fitting) != 1:
        assert done.stderr.count("app is not used") == (not fitting)


@pytest.mark.parametrize("jobs", [1, 4])
def test_file_is_opened_once_and_only_if_a_wanted_sample_is_in_it(perfsym, tmp_path, rec, jobs):
    program(tmp_path / "good")
    for name in "stale", "unsampled":
        program(tmp_path / name, "wrong", OTHER_ID)
    # The order of the file is not that of time.
    for pid, name, start in (NO_PID + 1, "stale", 5000), (NO_PID + 2, "stale", 3000), (NO_PID, "good", 1000):
        rec.time = start * 1000
        rec.mmap(pid, BASE, 0x1000, tmp_path / name, 0x1000, build_id=ID)
        rec.mmap(pid, 2 * BASE, 0x1000, tmp_path / "unsampled", 0x1000, build_id=ID)
        for _ in range(600):
            rec.sample(pid, BASE + 0x10, raw=LARGE)
    rec.write(tmp_path / "perf.data")
    done = perfsym.run("script", "-F", "ip,sym", "--jobs", jobs)
    assert names(done.stdout) == ["right"] * 600 + ["[unknown]"] * 1200
    assert done.stderr.count("stale is not used") == 1 and "unsampled" not in done.stderr
    done = perfsym.run("script", "-F", "ip,sym", "--jobs", jobs, "--pid", NO_PID)
    assert (names(done.stdout), done.stderr) == (["right"] * 600, "")


@pytest.mark.parametrize("form", ["file", "pipe", "zstd", "directory"])
def test_order_does_not_depend_on_who_scans(perfsym, rec, form):
    generator, times, parts = random.Random(1), [], [[], []]
    for turn in range(30):
        # Each CPU's records reach into the next round's time.
        for cpu in range(2):
            start = 1 + cpu + turn * 2000 + cpu * 1000
            for time in range(start, start + 2000, 2 * generator.choice([1, 5, 50])):
                rec.sample(1, time, time=time, raw=bytes(generator.choice([0, 0, 2000])))
                times.append(time)
            if form == "directory":
                parts[cpu] += rec.take()
        if form != "directory":
            rec.round()
    path, stdin = perfsym.folder / "perf.data", None
    if form == "zstd":
        rec.compress(piece=60000)
    if form == "directory":
        rec.write_directory(path, parts)
    elif form == "pipe":
        path, stdin = "-", rec.pipe()
    else:
        rec.write(path)
    for jobs in 1, 2, 8:
        text = perfsym("script", "-F", "ip", "--jobs", jobs, "-i", path, stdin=stdin)
        assert [int(word, 16) for word in text.split()] == sorted(times)


@pytest.mark.parametrize("jobs", [1, 2, 8])
def test_every_round_of_a_live_pipe_is_printed_when_it_is_due(perfsym, rec, jobs):
    rounds, each = 40, 500

    def send(data):
        process.stdin.write(data)
        process.stdin.flush()

    with subprocess.Popen([PROGRAM, "script", "-F", "ip", "--jobs", str(jobs), "-i", "-"], env=perfsym.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            send(rec.pipe())
            for turn in range(rounds):
                for number in range(each):
                    rec.sample(1, turn * each + number)
                rec.round()
                send(b"".join(rec.take()))
                due = range(max(turn - 1, 0) * each, turn * each)
                assert [int(process.stdout.readline(), 16) for _ in due] == list(due)
            process.stdin.close()
            assert len(process.stdout.readlines()) == each
        finally:
            watchdog.cancel()
