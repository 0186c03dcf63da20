"""`maps` and `resolve`, on recordings, on a kernel's files alone, and on a live process."""
import subprocess

import pytest

from support import PROGRAM
from support.elfwriter import Elf
from support.kernel import (ID, IMAGE, MODULES, TEXT, cache, cache_kallsyms, image_symbols, kallsyms,
                            module_path, module_symbols, recording, vmlinux)
from support.toolchain import addresses_of, run

SLIDE = 0x1a00000
APP_ID = "ab" * 20
SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { sink = 1; }
void outer(void) { inner(); }
__attribute__((section(".text.unlikely"))) void rare(void) { sink = 2; }
"""


def compile_c(perfsym, name, source, *flags):
    (perfsym.folder / f"{name}.c").write_text(source)
    run("gcc", "-g", "-O2", f"{name}.c", "-o", name, *flags, cwd=perfsym.folder)
    return perfsym.folder / name


def rows(text):
    header, *lines = text.splitlines()
    assert header.split() == ["RANGE", "OBJECT", "BUILD", "ID", "SYMBOLS"]
    return [line.split(None, 3) for line in lines]


@pytest.fixture
def recorded(perfsym):
    """Process 7 maps /bin/app at second 2. A BPF program is loaded from second 3 to 4."""
    elf = Elf(build_id=APP_ID)
    text = elf.section(".text", addr=0x1000, size=0x100)
    elf.symbol("_ZN3app4mainEv", 0x1000, 0x40)
    files = cache(perfsym, "/bin/app", elf.to_bytes(), APP_ID, "elf"), cache_kallsyms(perfsym,
                                                                                      image_symbols())
    rec = recording(modules=[("fs", MODULES, 0x3000)])
    rec.comm(7, "app")
    rec.mmap(7, 0x400000, 0x1000, "/bin/app", text.offset, build_id=APP_ID, time=2 * 10**9)
    rec.mmap(7, 0x500000, 0x1000, "/lib/gone\x1b.so", time=2 * 10**9)
    rec.ksymbol(MODULES + 0x8000, 0x100, "bpf_prog_00_a", time=3 * 10**9)
    rec.ksymbol(MODULES + 0x8000, 0x100, "bpf_prog_00_a", unregister=True, time=4 * 10**9)
    rec.write(perfsym.folder / "perf.data")
    return files


@pytest.fixture
def live(perfsym):
    """A running program, and the address of its function `outer`."""
    main = '#include <stdio.h>\nint main(void) { printf("%p\\n", outer); fflush(stdout); return getchar(); }'
    program = compile_c(perfsym, "app", SOURCE + main, "-fcf-protection=none", f"-Wl,--build-id=0x{APP_ID}")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.pid, int(process.stdout.readline(), 16)


def test_maps_of_the_kernel(perfsym, recorded):
    assert rows(perfsym("maps", "-i", "perf.data", "--kernel", "--time", "3.5")) == [
        ["ffffffff81000000-ffffffff81005000", IMAGE, ID, str(recorded[1])],
        ["ffffffffc0000000-ffffffffc0003000", module_path("fs"), "-", "(file missing)"],
        ["ffffffffc0008000-ffffffffc0008100", "bpf_prog_00_a", "-", "perf.data"]]


def test_maps_of_a_recorded_process(perfsym, recorded):
    app, gone = rows(perfsym("maps", "-i", "perf.data", "--pid", 7))
    assert app[:3] == ["00400000-00401000", "/bin/app", APP_ID] and recorded[0].samefile(app[3])
    assert gone == ["00500000-00501000", r"/lib/gone\x1b.so", "-", "(file missing)"]
    assert rows(perfsym("maps", "-i", "perf.data", "--pid", 7, "--time", "1.9")) == []


def test_resolve_in_a_recording(perfsym, recorded):
    assert perfsym("resolve", "-i", "perf.data", "--pid", 7, "0x400010", "400080", "500000", "600000",
                   f"{TEXT + 0x1004:X}").splitlines() == [
        "400010 app::main+0x10 (/bin/app)",
        "400080 [unknown] (/bin/app) [no symbol]",
        r"500000 [unknown] (/lib/gone\x1b.so) [file missing]",
        "600000 [unknown] ([unknown]) [not mapped]",
        "ffffffff81001004 vfs_read+0x4 ([kernel.kallsyms])"]


@pytest.mark.parametrize("time, name",
                         [("2.9", "[unknown]"), ("3", "bpf_prog_00_a+0x0"), ("4.0", "[unknown]")])
def test_resolve_at_a_time(perfsym, recorded, time, name):
    assert perfsym("resolve", "-i", "perf.data", "--time", time, "ffffffffc0008000").split()[1] == name


def test_an_address_list_as_users_save_it(perfsym, recorded):
    text = "\ufeff\r\n 0xFFFFFFFF81001000\t\r\n\nffffffff81001200\tffffffff81001204"
    assert perfsym("resolve", "-i", "perf.data", stdin=text).split()[1::3] == [
        "vfs_read+0x0", "vfs_write+0x0", "vfs_write+0x4"]


def test_a_word_that_is_no_address_keeps_the_answers_in_step(perfsym, recorded):
    done = perfsym.run("resolve", "-i", "perf.data", stdin="oops\nffffffff81001000\n", status=1)
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["[unknown]", "vfs_read+0x0"]
    assert "not hexadecimal" in done.stderr


def test_each_line_is_answered_before_the_next_is_read(perfsym, recorded):
    with subprocess.Popen([PROGRAM, "resolve", "-i", "perf.data"], cwd=perfsym.folder, env=perfsym.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for offset, name in (0x1000, "vfs_read"), (0x1200, "vfs_write"):
            print(f"{TEXT + offset:x}", file=process.stdin)
            assert name in process.stdout.readline()


@pytest.mark.parametrize("arguments, status, message", [
    ("maps -i perf.data --kernel --pid 7", 2, "either"),
    ("maps -i perf.data --pid x", 2, "not a process id"),
    ("maps -i perf.data --pid 8", 1, "has no process 8"),
    ("maps -i perf.data --time soon", 2, "not a time"),
    ("maps --time 1", 2, "needs a recording"),
    ("maps --pid 2147483647", 1, "no process 2147483647"),
    ("resolve -i perf.data 12g", 2, "not a hexadecimal address"),
    ("resolve -i -", 2, "cannot be both"),
])
def test_refusals(perfsym, recorded, arguments, status, message):
    assert message in perfsym.run(*arguments.split(), status=status).stderr


def test_a_kernel_given_by_kallsyms_alone(perfsym):
    symbols = image_symbols() + module_symbols("fs",
                                               MODULES) + [(MODULES + 0x8000, "t", "bpf_prog_00_a", "bpf")]
    (perfsym.folder / "kallsyms").write_text(kallsyms(symbols))
    assert perfsym("resolve", "--kallsyms", "kallsyms", "ffffffff81001004", "ffffffffc0000204",
                   "ffffffffc0008004").splitlines() == [
        "ffffffff81001004 vfs_read+0x4 ([kernel.kallsyms])", "ffffffffc0000204 fs_write+0x4 ([fs])",
        "ffffffffc0008004 bpf_prog_00_a+0x4 (bpf_prog_00_a)"]
    assert [row[1] for row in rows(perfsym("maps", "--kallsyms", "kallsyms"))] == [
        IMAGE, "[fs]", "bpf_prog_00_a"]


def test_a_kernel_given_by_vmlinux_alone_lies_where_it_was_linked(perfsym):
    vmlinux().write(perfsym.folder / "vmlinux")
    assert perfsym("resolve", "-k", "vmlinux", "ffffffff81001204") == (
        "ffffffff81001204 vfs_write+0x4 ([kernel.kallsyms])\n")


@pytest.mark.parametrize("slid_by", ["recording", "kallsyms"])
def test_the_slide_applies_to_dwarf(perfsym, slid_by):
    path = compile_c(perfsym, "vmlinux", SOURCE, "-fcf-protection=none", "-nostdlib", "-static", "-fpie",
                     f"-Wl,-Ttext={TEXT:#x},-e,outer,--defsym,_text=ADDR(.text),--build-id=0x{ID}")
    address = addresses_of(path)["outer"] + SLIDE
    recording(TEXT + SLIDE).write(perfsym.folder / "perf.data")
    (perfsym.folder / "kallsyms").write_text(kallsyms([(TEXT + SLIDE, "T", "_text"),
                                                       (address, "T", "outer")]))
    flags = ["-i", "perf.data"] if slid_by == "recording" else ["--kallsyms", "kallsyms"]
    assert perfsym("resolve", *flags, "-k", path, "--inline", "--lines", hex(address)).splitlines() == [
        f"{address:x} inner (inlined) at {path}.c:2", f"{address:x} outer+0x0 ({IMAGE}) at {path}.c:3"]


@pytest.mark.parametrize("separate", [False, True])
def test_lines_in_each_section_of_a_module(perfsym, separate):
    plain = compile_c(perfsym, "fs.o", SOURCE, "-c", "-fcf-protection=none")
    run("ld", "-r", f"--build-id=0x{APP_ID}", plain, "-o", "fs.ko", cwd=perfsym.folder)
    module = perfsym.folder / "fs.ko"
    if separate:
        cache(perfsym, module_path("fs"), module.read_bytes(), APP_ID, "debug")
        run("objcopy", "--strip-debug", "-R", ".data", "-R", ".comment", module)
    cache(perfsym, module_path("fs"), module.read_bytes(), APP_ID, "elf")
    cache_kallsyms(perfsym, image_symbols() +
                   [(MODULES, "t", "outer", "fs"), (MODULES + 0x40, "t", "rare", "fs")])
    recording(modules=[("fs", MODULES, 0x3000, APP_ID)]).write(perfsym.folder / "perf.data")
    lines = perfsym("resolve", "-i", "perf.data", "--inline", "--lines", hex(MODULES), hex(MODULES + 0x40))
    assert [(line.split()[1], line.rpartition(":")[2]) for line in lines.splitlines()] == [
        ("inner", "2"), ("outer+0x0", "3"), ("rare+0x0", "4")]


def test_resolve_in_a_live_process(perfsym, live):
    pid, address = live
    app = perfsym.folder / "app"
    assert perfsym("resolve", "--pid", pid, hex(address)) == f"{address:x} outer+0x0 ({app})\n"
    assert perfsym("resolve", "--pid", pid, "--lines", hex(address)).endswith(f"({app}) at {app}.c:2\n")
    assert perfsym("resolve", "--pid", pid, "--inline", hex(address)).split()[1::3] == ["inner", "outer+0x0"]


def test_maps_of_a_live_process(perfsym, live):
    pid, address = live
    done = perfsym.run("maps", "--pid", pid)
    bounds = {tuple(int(end, 16) for end in row[0].split("-")): row[1:] for row in rows(done.stdout)}
    row = next(row for (start, end), row in bounds.items() if start <= address < end)
    assert row[:2] == [str(perfsym.folder / "app"), APP_ID] and row[2].startswith(row[0])
    assert "[stack]" in done.stdout and not done.stderr


def test_the_running_kernel_is_named_or_says_why_not(perfsym):
    with open("/proc/kallsyms") as listing:
        address = next(line.split()[0] for line in listing if line.endswith(" T schedule\n"))
    answer = perfsym("resolve", address if int(address, 16) else hex(TEXT))
    assert (" schedule+0x0 " if int(address, 16) else "[addresses hidden]") in answer
