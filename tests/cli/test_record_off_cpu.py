"""`record --off-cpu`, on programs that the tests start."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from support import PROGRAM
from support.toolchain import run

pytestmark = pytest.mark.skipif(
    os.geteuid() and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1,
    reason="sampling context switches needs root, or kernel.perf_event_paranoid at 1")

SOURCE = r"""
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#define OWN __attribute__((noinline))
volatile long sum;
static long now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000 + t.tv_nsec;
}
OWN void nap(void) { usleep(300000); sum++; }
OWN void doze(void) { usleep(1000); sum += 2; }
OWN void spin(void) { for (long end = now() + 100000000; now() < end;) sum++; }
OWN void *sleeper(void *unused) { pause(); sum++; return unused; }
int main(int argc, char **argv)
{
    long start = now(), napped;
    if (argc > 1) {
        pthread_t thread;
        pthread_create(&thread, 0, sleeper, 0);
        puts("ready"), fflush(stdout);
        return pthread_join(thread, 0);
    }
    nap();
    napped = now() - start;
    for (int i = 0; i < 20; i++) doze();
    spin();
    printf("%ld %ld\n", napped, now() - start);
}
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    run("cc", "-O2", "-pthread", "app.c", "-o", "app", cwd=tmp_path)
    return tmp_path / "app"


def weight(perfsym, event, part):
    lines = perfsym("export", "-e", event).splitlines()
    return sum(int(line.rsplit(" ", 1)[1]) for line in lines if part in line)


def test_waits_and_lifetime(perfsym, app):
    napped, lived = map(int, perfsym("record", "--off-cpu", app).split())
    assert weight(perfsym, "offcpu-time", ";main;nap;") == pytest.approx(napped, rel=0.02)
    assert weight(perfsym, "offcpu-time", ";main;doze;") >= 20e6
    assert weight(perfsym, "wall-time", ";main;") == pytest.approx(lived, rel=0.1)
    assert weight(perfsym, "wall-time", "") >= lived
    assert "offcpu-switch" not in perfsym("report")


def test_a_thread_that_sleeps_throughout(perfsym, app):
    with subprocess.Popen([app, "sleep"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            while any(") S " not in task.read_text() for task in Path(f"/proc/{process.pid}/task").glob("*/stat")):
                time.sleep(0.01)
            perfsym("record", "--off-cpu", "-p", process.pid, "--", "sleep", 0.5)
        finally:
            process.kill()
    slept = weight(perfsym, "offcpu-time", ";sleeper;")
    assert slept >= 0.5e9 and weight(perfsym, "wall-time", "[blocked]") == pytest.approx(2 * slept, rel=0.1)


def test_some_cpus_are_refused(perfsym, app):
    assert "does not go with -C" in perfsym.run("record", "--off-cpu", "-C", 0, app, status=2).stderr


@pytest.mark.skipif(os.geteuid() or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2,
                    reason="needs root, to become a user who may sample only user mode")
def test_the_lacking_permission_is_named():
    with open(PROGRAM, "rb") as program:
        done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "record", "--off-cpu", "-o", "/dev/null", "true"],
                              pass_fds=[program.fileno()], user=65534, cwd="/", capture_output=True, text=True,
                              env={"PATH": os.defpath})
    assert done.returncode == 1 and "sysctl kernel.perf_event_paranoid=1" in done.stderr
