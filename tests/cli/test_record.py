"""What `record` writes and keeps. It records only the tests' own processes."""
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from support import FIXTURES, PROGRAM
from support.toolchain import run

# Each part burns CPU time, so a loaded machine changes no count.
SOURCE = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa))
volatile long sum;
APART void LEAF(void) { for (int i = 0; i < 1000000; i++) sum++; }
APART void burn(int ms) { for (clock_t end = clock() + ms * 1000; clock() < end;) LEAF(); }
APART void big(void) { volatile char room[40000]; room[0] = 1; burn(600); sum += room[0]; }
APART void handler(int number) { burn(100); sum++; }
APART void generate(const char *name)
{
    static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
    static void *code;
    char path[64];
    code = code ?: memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), loop, 6);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, *name == 'f' ? "w" : "a");
    fprintf(map, "%lx 6 %s\n", (long)code, name), fclose(map);
    for (clock_t end = clock() + 400000; clock() < end;) ((void (*)(long))code)(1000000);
    if (*name == 's') unlink(path);
}
int main(int count, char **words)
{
    volatile char secret[16];
    for (int i = 0; i < 15; i++) secret[i] = 'A' + i;
    if (count == 1) burn(100);
    else if (*words[1] == 'b') big();
    else if (*words[1] == 's') signal(SIGUSR1, handler), raise(SIGUSR1);
    else if (*words[1] == 'j') generate("first"), generate("second");
    else burn(atoi(words[1]));
    return secret[0] - 'A';
}
"""


@pytest.fixture
def build(perfsym):
    if perfsym.run("record", "-o", "/dev/null", "true", status=None).returncode:
        pytest.skip("the kernel allows no recording here")
    (perfsym.folder / "app.c").write_text(SOURCE)
    return lambda name="app", leaf="leaf", *flags: run(
        "gcc", "-O2", "-w", f"-DLEAF={leaf}", *flags, perfsym.folder / "app.c", "-o", perfsym.folder / name)


def samples(perfsym, *flags, **options):
    return [json.loads(line) for line in perfsym("script", "--json", "--no-inline", *flags, **options).splitlines()]


def count(found, *functions):
    """How many stacks hold these functions in a row."""
    stacks = (" ".join(str(frame["function"]) for frame in sample["frames"]) for sample in found)
    return sum(f" {' '.join(functions)} " in f" {stack} " for stack in stacks)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("flags", [[], ["-z"], ["-d", "--sample-cpu"], ["--keep-stacks"]])
def test_whole_stacks_without_frame_pointers(perfsym, build, flags):
    build()
    perfsym("record", *flags, "./app")
    path, found = perfsym.folder / "perf.data", samples(perfsym)
    assert count(found, "leaf", "burn", "main") > 30
    assert path.stat().st_mode & 0o777 == 0o600
    assert (b"ABCDEFGHIJKLMNO" in path.read_bytes()) == (flags == ["--keep-stacks"])


def test_pipe_holds_none_of_the_commands_output(perfsym, build):
    build()
    done = perfsym.run("record", "-o", "-", "sh", "-c", "echo hello; ./app", text=False)
    assert "hello" in done.stderr
    assert count(samples(perfsym, "-i", "-", stdin=done.stdout), "leaf", "burn", "main") > 30


@pytest.mark.parametrize("mode, callers", [("big", ["burn", "big", "main"]), ("signal", ["raise", "main"])])
def test_stacks_pass_untouched_pages_and_signal_frames(perfsym, build, mode, callers):
    build()
    perfsym("record", "./app", mode)
    assert count(samples(perfsym), *callers) > 30


def test_cut_stack_keeps_its_reason(perfsym, build):
    build()
    assert "cut short" in perfsym.run("record", "--call-graph", "dwarf,8", "./app").stderr
    assert "stack copy exhausted" in perfsym.run("script").stderr


@pytest.mark.parametrize("linking", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_each_build_at_one_path_keeps_its_names_also_in_an_archive(perfsym, build, linking):
    build("one", "first", linking), build("two", "second", linking)
    perfsym("record", "sh", "-c", "mv one app; ./app; mv two app; ./app; rm app")
    perfsym("archive", "-o", "all.tar")
    found = samples(perfsym)
    assert count(found, "first", "burn") > 30 and count(found, "second", "burn") > 30
    shutil.rmtree(perfsym.home / ".debug")
    assert count(samples(perfsym), "burn") == 0
    assert count(samples(perfsym, "-i", "all.tar"), "burn") == count(found, "burn")


@pytest.mark.parametrize("flags", [[], ["-N"]])
def test_file_that_is_emptied_while_its_samples_wait_does_not_end_the_recorder(perfsym, build, flags):
    build(), build("later", "other")
    perfsym("record", *flags, "sh", "-c",
            "./app 400; kill -STOP $PPID; ./app signal; : >app; kill -CONT $PPID; ./later")
    assert count(samples(perfsym), "other", "burn", "main") > 10


def test_file_with_other_contents_gives_no_names(perfsym, build):
    build("app", "first", "-Wl,--build-id=none")
    perfsym("record", "./app")
    shutil.rmtree(perfsym.home / ".debug")
    assert count(samples(perfsym), "first", "burn") > 30
    build("app", "other", "-Wl,--build-id=none")
    assert "its contents are not those that were recorded" in perfsym.run("script").stderr
    assert count(samples(perfsym), "burn") == 0


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the generated code is for x86-64")
def test_perf_map_is_kept_with_times(perfsym, build):
    build()
    perfsym("record", "./app", "jit")
    names = [sample["frames"][0]["function"] for sample in samples(perfsym)]
    names = [name for name in names if name in ("first", "second")]
    assert names == sorted(names) and names.count("first") > 30 and names.count("second") > 30
    perfsym("buildid-cache", "--purge-all")
    assert not list(perfsym.home.rglob("*perf.map"))


def test_status_and_older_file(perfsym, build):
    def files():
        return [(path.name, path.read_bytes()) for path in sorted(perfsym.folder.glob("*perf*"))]
    perfsym("record", "true")
    [(_, first)] = files()
    perfsym("record", "sh", "-c", "exit 7", status=7)
    both = files()
    assert both[1] == ("perf.data.old", first)
    assert "cannot run ./missing" in perfsym.run("record", "./missing", status=127).stderr
    perfsym("record", "-o", "no/such/folder", "touch", "ran", status=1)
    assert files() == both and not (perfsym.folder / "ran").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_recorder_that_is_interrupted_or_killed_leaves_names(perfsym, build, ending):
    build()
    path = perfsym.folder / "perf.data"
    with subprocess.Popen([perfsym.folder / "app", "60000"]) as app:
        with subprocess.Popen([PROGRAM, "record", "-p", str(app.pid)], cwd=perfsym.folder, env=perfsym.env) as recorder:
            try:
                wait_for(lambda: path.exists() and count(samples(perfsym), "leaf") > 30)
            finally:
                recorder.send_signal(ending)
                app.kill()
    assert recorder.returncode == (0 if ending == signal.SIGINT else -ending)
    (perfsym.folder / "app").unlink()
    assert count(samples(perfsym), "leaf", "burn", "main") > 30


def test_each_switched_file_reads_on_its_own(perfsym, build):
    build()
    said = perfsym.run("record", "--switch-output=4K", "--switch-max-files", "3", "./app", "1000").stderr
    files = sorted(perfsym.folder.glob("perf.data*"))
    assert len(files) == 3 < said.count("wrote") and "perf.data" not in [path.name for path in files]
    assert count(samples(perfsym, "-i", files[0]), "leaf", "burn", "main") > 0


def test_jit_environment_keeps_the_users_own_values(perfsym, build):
    printed = perfsym("record", "--jit", "sh", "-c", "echo $PYTHONPERFSUPPORT $DOTNET_PerfMapEnabled $NODE_OPTIONS",
                      env={"NODE_OPTIONS": "--mine", "DOTNET_PerfMapEnabled": "3"})
    assert printed.startswith("1 3 --perf-basic-prof ") and printed.endswith(" --mine\n")


@pytest.mark.parametrize("flags, cause", [
    ("-F 0", "above 0"), ("-z99", "level up to 22"), ("--switch-output=5x", "a size such as"),
    ("--filter a -e cpu-clock", "must follow an -e"), ("--kcore", "a flag of perf")])
def test_bad_flags(perfsym, flags, cause):
    assert cause in perfsym.run("record", *flags.split(), "true", status=2).stderr


def test_format_1_still_reads(perfsym):
    """A removed program with no build id ran `generate` twice, with a copy of 64 bytes."""
    run("tar", "-xf", FIXTURES / "record-v1.tar.zst", "-C", perfsym.folder)
    flags = "--buildid-dir", "cache"
    found = samples(perfsym, *flags)
    assert count(found, "first", "generate") > 5 and count(found, "second", "generate") > 5
    assert "stack copy exhausted" in perfsym.run("script", *flags).stderr
