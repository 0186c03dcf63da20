"""Small programs and recordings of them, for the tests of finding files."""
import fcntl
import json
import os
import re
import resource
import socket
import struct
import subprocess
import time

import pytest

from support import PROGRAM
from support.elfwriter import Elf
from support.perfdata import USER, Recording
from support.toolchain import addresses_of, build_id_of, run

HOST = socket.gethostname()
ID, OTHER_ID = "a1" * 20, "b2" * 20
BASE = 0x10000000
NO_PID = 2**22 + 10  # beyond the kernel's largest
FS_IOC_GETVERSION = 0x80007601 | struct.calcsize("l") << 16

SPIN = """
#include <stdio.h>
#include <time.h>
volatile long sink;
static inline __attribute__((always_inline)) void step(long i) { sink += i * i; }
__attribute__((noinline)) void spin(void) { for (long i = 0; i < 1000000; i++) step(i); }
int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        spin();
    if (argc > 1) { /* lives on until its input ends */
        puts("ready");
        fflush(stdout);
        getchar();
    }
}
"""


def program(path, function="right", build_id=ID, size=0x100, **options):
    """Writes a program with one function, which recording_of() and sample() fit."""
    elf = Elf(build_id=build_id, **{key: options.pop(key) for key in ["machine"] if key in options})
    elf.section(".text", addr=0x1000, size=size)
    elf.symbol(function, 0x1000, 0x40)
    return elf.write(path, **options)


def link_of(folder, build_id=ID, suffix=""):
    return folder / ".build-id" / build_id[:2] / (build_id[2:] + suffix)


def cache_entry(cache, path, name="elf", build_id=ID):
    """Makes the link to an entry of perf's cache, and returns where its file belongs."""
    entry = f"{str(path).lstrip('/')}/{build_id}"
    link = link_of(cache, build_id)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"../../{entry}")
    (cache / entry).parent.mkdir(parents=True, exist_ok=True)
    if name:
        (cache / entry).mkdir()
    return cache / entry / name


def inode_of(path):
    """What the kernel records of a file in place of a build id."""
    status = os.stat(path)
    with open(path) as file:
        try:
            generation = struct.unpack_from("I", fcntl.ioctl(file, FS_IOC_GETVERSION, bytes(8)))[0]
        except OSError:
            generation = 0
    return dict(inode=status.st_ino, device=(os.major(status.st_dev), os.minor(status.st_dev)),
                generation=generation)


def recording_of(path, pid=NO_PID, hostname=HOST, offset=0x1000, size=0x1000, at=0x10, **identity):
    """One sample, `at` bytes into a map of `path` that is made now."""
    rec = Recording(hostname=hostname)
    rec.time = time.monotonic_ns()
    rec.comm(pid, "app")
    rec.mmap(pid, BASE + offset, size, path, offset, **identity)
    sample(rec, BASE + offset + at, pid=pid)
    return rec


def sample(rec, *addresses, pid=NO_PID, **fields):
    rec.sample(pid, addresses[0], [USER, *addresses], **fields)


def names(output):
    """The function of each frame in the output of `script -F ip,sym`."""
    return [line.split(None, 1)[1].strip() for line in output.splitlines() if line.strip()]


def script(perfsym, *flags, **options):
    """The names in perf.data, and the warnings."""
    done = perfsym.run("script", "-F", "ip,sym", *flags, **options)
    return names(done.stdout), done.stderr


def doctor(perfsym, *flags):
    return json.loads(perfsym("doctor", "--json", *flags))


def run_out_of_room(perfsym, *arguments):
    """Gives the messages of a run that may write no file over 1000 bytes."""
    done = subprocess.run([PROGRAM, *arguments], cwd=perfsym.folder, env=perfsym.env, capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 1, done.stderr
    return done.stderr


def interrupt_writing(perfsym, folder, signal, *arguments):
    """Sends `signal` once the command has begun a temporary file in `folder`."""
    with subprocess.Popen([PROGRAM, *arguments], cwd=perfsym.folder, env=perfsym.env) as writer:
        while writer.poll() is None and not any(folder.glob(".perfsym-*")):
            time.sleep(0.001)
        time.sleep(0.01)
        writer.send_signal(signal)


def compile_spin(folder, *flags, output="app"):
    """Builds SPIN, and returns the build id and the offset of `spin` in the file."""
    (folder / "spin.c").write_text(SPIN)
    run("gcc", "-O2", "-g", "-fPIE", "-pie", "spin.c", "-o", output, *flags, cwd=folder)
    return build_id_of(folder / output), addresses_of(folder / output)["spin"]


def record_spin(folder, *flags):
    """Builds SPIN as `app`, and writes a perf.data with samples spread over `spin`."""
    build_id, address = compile_spin(folder, *flags)
    rec = recording_of(folder / "app", offset=address & ~0xfff, at=address & 0xfff, build_id=build_id)
    size = int(re.search(r"^spin T \w+ (\w+)", run("nm", "-P", folder / "app"), re.M)[1], 16)
    for step in range(1, 36):
        sample(rec, BASE + address + step * size // 36)
    rec.write(folder / "perf.data")
    return build_id


def record(perfsym, *arguments):
    """Records for real into perf.data, or skips the test where that is not allowed."""
    command = ["perf", "record", "-q", "-e", "cpu-clock:u", "-F", "499", "-o", "perf.data"]
    options = {"cwd": perfsym.folder, "env": perfsym.env, "capture_output": True, "text": True}
    if subprocess.run([*command, "-B", "true"], **options).returncode:
        pytest.skip("perf cannot record here")
    done = subprocess.run([*command, *arguments], **options)
    if done.returncode and "perf_event_paranoid" in done.stderr:
        pytest.skip("this user may not make such a recording")
    assert done.returncode == 0, done.stderr
    return done.stdout
