"""Whom `record` samples, and what it says when the kernel refuses. It records only the tests' own processes."""
import collections
import errno
import json
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import PROGRAM
from support.toolchain import run

# Says "ready" and its first thread's id, and spins until its input ends. With an argument, main() leaves first.
THREADS = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
volatile long sum;
#define SPIN for (;;) sum++
__attribute__((noipa)) void *first(void *p) { printf("ready %d\n", gettid()); fflush(stdout); SPIN; }
__attribute__((noipa)) void *second(void *p) { SPIN; }
void *await_end(void *p) { getchar(); exit(0); }
int main(int count, char **words)
{
    pthread_t thread;
    pthread_create(&thread, 0, second, 0), pthread_create(&thread, 0, await_end, 0);
    pthread_create(&thread, 0, first, 0);
    if (count > 1)
        pthread_exit(0);
    pause();
}
"""
# Burns that many ms of CPU time.
BURN = r"""
#include <stdlib.h>
#include <time.h>
volatile long sum;
int main(int count, char **words)
{
    while (clock() < atoi(words[1]) * (CLOCKS_PER_SEC / 1000))
        for (int i = 0; i < 100000; i++)
            sum++;
}
"""
# Runs a command for which perf_event_open fails with that error number.
CONFINE = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **words)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | atoi(words[1])), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }))
        execv(words[2], words + 2);
    return 99;
}
"""
NOBODY = 65534
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
needs_plain_user = pytest.mark.skipif(PARANOID != 2, reason="needs kernel.perf_event_paranoid=2")


@pytest.fixture(scope="module")
def programs():
    """A folder that any user can use."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for program, source in ("threads", THREADS), ("burn", BURN), ("confine", CONFINE):
            run("gcc", "-O1", "-pthread", "-xc", "-", "-o", folder / program, input=source)
        shutil.copy(PROGRAM, folder)
        yield folder


@pytest.fixture
def start_threads(programs):
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([programs / "threads", *arguments], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE))
        return started[-1], int(started[-1].stdout.readline().split()[1])

    yield start
    for process in started:
        process.communicate()


def samples(perfsym, *flags):
    return [json.loads(line) for line in perfsym("script", "--json", *flags).splitlines()]


def leaves(perfsym):
    return {sample["frames"][0]["function"] for sample in samples(perfsym)}


@pytest.mark.parametrize("arguments", [[], ["leave"]], ids=["whole", "first thread has exited"])
def test_process_with_all_its_threads(perfsym, programs, start_threads, arguments):
    process, _ = start_threads(*arguments)
    perfsym("record", "-e", "cpu-clock:u", "-p", process.pid, programs / "burn", 150)
    assert leaves(perfsym) == {"first", "second"}
    assert {sample["comm"] for sample in samples(perfsym)} == {"threads"}


def test_one_thread(perfsym, programs, start_threads):
    _, tid = start_threads()
    perfsym("record", "-e", "cpu-clock:u", "-t", tid, programs / "burn", 150)
    assert leaves(perfsym) == {"first"}


def test_recording_ends_with_its_target(perfsym, tmp_path, start_threads):
    process, _ = start_threads()
    with subprocess.Popen([PROGRAM, "record", "-o", "-", "-p", str(process.pid)], cwd=tmp_path, env=perfsym.env,
                          stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.read(8) in (b"PERFILE2", b"2ELIFREP")
        process.stdin.write(b"x"), process.stdin.flush()
        recorder.communicate(timeout=60)
        assert recorder.returncode == 0


def test_no_such_target(perfsym):
    assert "there is no process 4194304" in perfsym.run("record", "-p", 4194304, status=1).stderr
    assert "CPU 65000 is not online" in perfsym.run("record", "-C", 65000, "-p", os.getpid(), status=2).stderr
    assert "there is no user" in perfsym.run("record", "-u", "no such user", status=2).stderr


def test_delay(perfsym, programs):
    perfsym("record", "-D", 600000, programs / "burn", 30)
    assert not samples(perfsym)
    perfsym("record", "-e", "cpu-clock:u", "-D", 1, programs / "burn", 300)
    assert "main" in leaves(perfsym)


def test_each_event_gets_its_own_samples(perfsym, programs):
    perfsym("record", "-e", "cpu-clock/name=ticks/u,page-faults/period=1,call-graph=no/u", programs / "burn", 50)
    counts = collections.Counter(sample["event"] for sample in samples(perfsym))
    assert len(counts) == 2 and counts["ticks"] > 10 and min(counts.values()) > 10


def test_leader_samples_for_its_group(perfsym, programs):
    perfsym("record", "-e", "{cpu-clock,task-clock}:Su", programs / "burn", 100)
    periods = collections.Counter()
    for sample in samples(perfsym):
        periods[sample["event"]] += sample["period"]
    assert periods.keys() == {"cpu-clock", "task-clock"} and min(periods.values()) > 50e6


def record_as_user(programs, *flags, limits=()):
    def become():
        for kind, value in limits:
            resource.setrlimit(kind, (value, value))
        if os.geteuid() == 0:
            os.setgroups([]), os.setgid(NOBODY), os.setuid(NOBODY)

    return subprocess.run([programs / "perfsym", "record", *map(str, flags)], cwd=programs, preexec_fn=become,
                          env={"HOME": str(programs)}, capture_output=True, text=True)


@needs_plain_user
def test_user_gets_user_stacks_in_whatever_memory_they_may_lock(perfsym, programs):
    done = record_as_user(programs, "-e", "cpu-clock", "./burn", 50, limits=[(resource.RLIMIT_MEMLOCK, 4 << 20)])
    assert done.returncode == 0, done.stderr
    found = samples(perfsym, "-f", "-i", programs / "perf.data")
    assert {sample["event"] for sample in found} == {"cpu-clock:u"}
    assert any(sample["frames"][-1]["function"] == "_start" for sample in found)


@needs_plain_user
@pytest.mark.parametrize("flags, remedy", [
    (["-e", "cpu-clock:k"], "sample the kernel; run `sudo sysctl kernel.perf_event_paranoid=1`"),
    (["-m", "64M"], "run `sudo prlimit --pid $$ --memlock="),
])
def test_refusal_to_a_user_names_its_remedy(programs, flags, remedy):
    done = record_as_user(programs, *flags, "true", limits=[(resource.RLIMIT_MEMLOCK, 1 << 20)])
    assert done.returncode == 1 and remedy in done.stderr


@needs_plain_user
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
def test_process_of_another_user(programs, start_threads):
    done = record_as_user(programs, "-p", start_threads()[0].pid, "true")
    assert done.returncode == 1 and "run perfsym with sudo" in done.stderr


@pytest.mark.parametrize("number", [errno.EPERM, errno.ENOSYS])
def test_seccomp_is_named(perfsym, tmp_path, programs, number):
    done = subprocess.run([programs / "confine", str(number), PROGRAM, "record", "true"], cwd=tmp_path,
                          env=perfsym.env, capture_output=True, text=True)
    assert done.returncode == 1 and "seccomp" in done.stderr and "--cap-add PERFMON" in done.stderr


@pytest.mark.parametrize("hard, status", [(False, 0), (True, 1)])
def test_descriptors_run_out(perfsym, tmp_path, hard, status):
    few = 2 * os.cpu_count() + 32
    limits = few, few if hard else resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = subprocess.run([PROGRAM, "record", "-e", ",".join(["faults:u"] * 40), "-m", "32", "true"], cwd=tmp_path,
                          env=perfsym.env, capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert done.returncode == status and ("--nofile=" in done.stderr) == hard
