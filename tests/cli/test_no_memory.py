"""Each allocation fails in turn. A run then says so with status 1, or gives its usual result."""
import os
import re
import resource
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from support import FIXTURES, PROGRAM, ROOT, SANITIZED, TOOLS, kernel
from support.addr2line import symbols
from support.jitdump import JitDump
from support.perfdata import KERNEL, USER, Recording
from support.recordings import rich
from support.toolchain import run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's allocator cannot be replaced")

DEMO = ROOT / "demo/demo.tar.zst"
MOST_RUNS, SAMPLED_RUNS = 1500, 100  # LLVM alone allocates thousands of times as it is loaded

COMMANDS = {
    "addr2line": "addr2line -f -i -C -e app main",
    "annotate": "annotate --jobs 1 --kallsyms kallsyms",
    "annotate --stdio2": "annotate --jobs 1 --kallsyms kallsyms --stdio2 --group --source work",
    "unmatched names": "report --jobs 1 -S work,mian --dsos app,libc",
    "archive": "archive --kallsyms kallsyms -o result",
    "buildid-cache": "--buildid-dir result buildid-cache --add app",
    "buildid-list": "buildid-list -i perf.data",
    "decode": "decode -k app dmesg",
    "diff": "diff --jobs 1 perf.data perf.data",
    "diff table": "diff --jobs 1 -p -s comm,symbol perf.data perf.data perf.data",
    "doctor": "doctor --jobs 1",
    "evlist": "evlist -v --trace-fields -i rich.data",
    "export": "export --jobs 1 -o result",
    "flamegraph": "flamegraph --jobs 1 -o result",
    "list": "list -v sw",
    "maps": "maps -i perf.data --pid 10",
    "probe": "probe -x app --line main",
    "report": "report --jobs 1 --kallsyms kallsyms",
    "report -D": "report --jobs 1 -D -i rich.data",
    "report --mmaps": "report --mmaps",
    "report by cgroup": "report --jobs 1 -s cgroup,symbol_size -i cgroup.data",
    "resolve": "resolve -i perf.data --kallsyms kallsyms ffffffff81001010",
    "script": "script --jobs 1 -F +srcline --kallsyms kallsyms",
    "script of source": "script --jobs 1 -F +srccode --stop-bt main --show-kernel-path --kallsyms kallsyms",
    "script to files": "script --jobs 1 --per-event-dump -i cgroup.data",
    "script of tracepoints": "script --jobs 1 -i rich.data",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with a recording of a C++ program, generated code, the kernel and a module."""
    folder = tmp_path_factory.mktemp("inputs")
    run("gcc", "-shared", "-fPIC", FIXTURES / "fail_allocation.c", "-o", folder / "fail.so")
    (folder / "app.cc").write_text(
        "volatile int v;\n"
        "template <class T> inline __attribute__((always_inline)) void inner(T x) { v = x; }\n"
        "namespace n { __attribute__((noinline)) void work() { inner(1); } }\n"
        "int main() { n::work(); }\n")
    run("g++", "-O2", "-g", "-gz", "-no-pie", f"-Wl,--build-id=0x{'ab' * 20}", folder / "app.cc", "-o", folder / "app")
    work, main = (symbols(folder / "app")[name][0] for name in ("_ZN1n4workEv", "main"))
    (folder / "kallsyms").write_text(
        kernel.kallsyms(kernel.image_symbols() + kernel.module_symbols("fs", kernel.MODULES)))
    size = symbols(folder / "app")["main"][1]
    (folder / "dmesg").write_text(f"[    1.000000] Call Trace:\n[    1.000001]  main+0x1/{size:#x}\n")
    dump = JitDump()
    dump.load(1, 0x700000, "compiled", lines=[(0, "a.js", 3)])
    (folder / "jit-10.dump").write_bytes(dump.data)

    rec = kernel.recording(modules=[("fs", kernel.MODULES, 0x1000)])
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 0x401000, 0x1000, folder / "app", offset=0x1000, build_id="ab" * 20)
    rec.mmap(10, 0x600000, 0x1000, folder / "jit-10.dump")
    rec.mmap(10, 0x700000, 0x1000, "//anon")
    rec.fork(11, 10)
    rec.sample(10, work + 1, [USER, work + 1, 0x700010, main + 5])
    rec.sample(11, kernel.MODULES + 8, [KERNEL, kernel.MODULES + 8, kernel.TEXT + 0x1010, USER, main + 5])
    rec.compress()
    rec.write(folder / "perf.data")
    rich().write(folder / "rich.data")
    rec = Recording()
    rec.event(fields="ip tid time cgroup")
    rec.record(19, rec.words([9]) + b"/jobs\0")
    rec.sample(10, 0x1000, cgroup=9)
    rec.write(folder / "cgroup.data")
    kernel.cache(SimpleNamespace(home=folder), kernel.IMAGE, (folder / "kallsyms").read_text())
    return folder


def run_failing(folder, number, command):
    """The status, the standard error, and all that the command made."""
    result, scratch = folder / "result", folder / "tmp"
    scratch.mkdir(exist_ok=True)
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, env={
        "PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": scratch, "LD_PRELOAD": folder / "fail.so",
        "FAIL_AT": str(number)})
    made = None
    if result.is_dir():
        made = {path: path.is_file() and path.read_bytes() for path in result.rglob("*")}
        shutil.rmtree(result)
    elif result.exists():
        made = result.read_bytes()
        result.unlink()
    return done.returncode, done.stderr.decode(), (done.stdout, made)


def sweep(folder, *command):
    status, warnings, usual = run_failing(folder, 0, command)
    assert status == 0 and any(usual), warnings
    count, failures, wrong = int((folder / "allocations").read_text()), 0, {}
    for number in range(1, count + 1, 1 if count <= MOST_RUNS else count // SAMPLED_RUNS):
        status, said, result = run_failing(folder, number, command)
        news = [line for line in said.splitlines() if line not in warnings]
        if status == 1 and len(news) == 1 and news[0].endswith("out of memory"):
            failures += 1
        elif (status, said, result) != (0, warnings, usual):
            wrong[number] = (status, news)
    assert not wrong
    assert failures


def test_every_command_is_swept(perfsym):
    live = {"record", "top"}  # no two of their runs give the same result
    assert set(re.findall(r"^  ([a-z0-9-]+)  ", perfsym("help"), re.M)) - live <= set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_command(inputs, name):
    sweep(inputs, PROGRAM, *COMMANDS[name].split())
    assert not list(inputs.glob(".perfsym-*")) and not list(inputs.glob("tmp/*"))


def test_library_reading_call_chains(inputs):
    sweep(inputs, TOOLS / "stacks", "perf.data")


def test_library_unwinding(inputs):
    """The archive is unpacked first: libarchive itself ends the process when memory runs out."""
    (inputs / ".debug").mkdir(exist_ok=True)
    run("tar", "-xf", DEMO, "-C", inputs / ".debug")
    sweep(inputs, TOOLS / "stacks", ".debug/perf.data")


def test_library_naming_an_address(inputs):
    sweep(inputs, TOOLS / "resolve", "app", f"{symbols(inputs / 'app')['_ZN1n4workEv'][0] + 1:x}")


def test_limit_on_address_space(perfsym):
    """Here mmap() fails too: for files, libraries and the stacks of threads."""
    command = [PROGRAM, "script", "-i", DEMO, "-F", "+srcline"]
    usual, outcomes = perfsym(*command[1:], text=False), set()
    for megabytes in [*range(12, 100, 2), 1000]:
        done = subprocess.run(command, env=perfsym.env, capture_output=True, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_AS, (megabytes << 20,) * 2))
        outcomes.add(done.returncode)
        if done.returncode:
            assert done.returncode == 1 and done.stderr.endswith(b"out of memory\n"), (megabytes, done.stderr)
        else:
            assert done.stdout == usual, megabytes
    assert outcomes == {0, 1}
