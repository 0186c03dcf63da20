"""`top` and `record` go on, with the right names, if a file that they read is emptied or written over."""
import json
import re
import struct
import subprocess

import pytest

from support import PROGRAM
from support.toolchain import run

# Spins in FIRST until the file `switch` exists, and then for a while in SECOND.
SOURCE = """
#include <time.h>
#include <unistd.h>
volatile long sink;
#define SPIN(name, step) __attribute__((noipa)) void name(void) { for (long i = 0; i < 300000; i++) sink += step; }
SPIN(FIRST, 1) SPIN(SECOND, 2)
__attribute__((noipa)) void work(void) { access("switch", F_OK) ? FIRST() : SECOND(); sink++; }
int main(void)
{
    alarm(120);
    while (access("switch", F_OK))
        work();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        work();
}
"""
SAMPLE = 9
EVENT = ["-e", "cpu-clock:u"]


@pytest.fixture
def app(tmp_path):
    """`app` has its symbols and unwind tables in app.debug. `other` is laid out alike, with other names."""
    (tmp_path / "app.c").write_text(SOURCE)
    for name, first, second in ("app", "before", "after"), ("other", "wrong1", "wrong"):
        run("gcc", "-O2", "-g", "-fno-asynchronous-unwind-tables", f"-DFIRST={first}", f"-DSECOND={second}",
            "app.c", "-o", f"{name}.whole", cwd=tmp_path)
        run("objcopy", "--only-keep-debug", f"{name}.whole", f"{name}.debug", cwd=tmp_path)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={name}.debug", f"{name}.whole", name, cwd=tmp_path)


def last_table(top):
    text = top.stdout.read()
    assert top.wait() == 0
    return re.findall(r"\[\.\] (\S+)", text.split("\n\n")[-2])


def start_top(perfsym, script):
    return subprocess.Popen([PROGRAM, "top", *EVENT, "-d", "0.1", "-E", "1000", "sh", "-c", script],
                            cwd=perfsym.folder, env=perfsym.env, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("replacement", ["/dev/null", "other.debug"])
def test_top_and_a_debug_file(perfsym, app, tmp_path, replacement):
    with start_top(perfsym, "./app") as top:
        next(line for line in top.stdout if line.endswith("before\n"))
        run("sh", "-c", f"cat {replacement} >app.debug; touch switch", cwd=tmp_path)
        assert {"before", "after", "work", "main"} <= set(last_table(top))


@pytest.mark.parametrize("replacement", ["/dev/null", "other.whole"])
def test_top_and_a_program_that_has_ended(perfsym, app, tmp_path, replacement):
    script = f"./app.whole; cat {replacement} >app.whole; head -c 100M /dev/zero | md5sum >sum"
    with start_top(perfsym, script) as top:
        next(line for line in top.stdout if line.endswith("before\n"))
        (tmp_path / "switch").touch()
        assert {"before", "after", "work", "main"} <= set(last_table(top))


def read_samples(pipe, count):
    """The start of a recording, up to that many samples."""
    data = pipe.read(16)
    while count:
        kind, _, size = struct.unpack("IHH", header := pipe.read(8))
        data += header + pipe.read(size - 8)
        count -= kind == SAMPLE
    return data


@pytest.mark.parametrize("flags", [[], ["-N"]])
def test_record_and_a_debug_file(perfsym, app, tmp_path, flags):
    with subprocess.Popen([PROGRAM, "record", *EVENT, *flags, "-o", "-", "./app"], cwd=tmp_path, env=perfsym.env,
                          stdout=subprocess.PIPE) as recorder:
        data = read_samples(recorder.stdout, 50)
        run("sh", "-c", "mv app.debug old; cp old app.debug; : >old; touch switch", cwd=tmp_path)
        (tmp_path / "perf.data").write_bytes(data + recorder.stdout.read())
        assert recorder.wait() == 0
    stacks = [[frame["function"] for frame in json.loads(line)["frames"][:3]]
              for line in perfsym("script", "--json").splitlines()]
    assert stacks.count(["after", "work", "main"]) > 30


@pytest.mark.parametrize("flags", [[], ["-N"]])
def test_record_and_a_perf_map(perfsym, tmp_path, flags):
    (tmp_path / "hot.js").write_text("""
        const spin = ms => { for (const end = Date.now() + ms; Date.now() < end;); };
        const map = `/tmp/perf-${process.pid}.map`, fs = require("fs");
        spin(400), fs.truncateSync(map), spin(200), fs.unlinkSync(map);""")
    perfsym("record", *EVENT, *flags, "node", "--perf-basic-prof", "hot.js")
    assert perfsym("script", "-F", "comm").split().count("node") > 30
