"""probe --list and --line, on a small stand-in for a kernel that KASLR has moved."""
import json
from types import SimpleNamespace

import pytest

from support.addr2line import SOURCES, ask, build, levels, symbols
from support.toolchain import run

LINKED, SLIDE, MODULE = 0xffffffff81000000, 0x34600000, 0xffffffffc0752000
FILES = {
    "include/pages.h": """extern volatile int pages;
static inline __attribute__((always_inline)) void take_pages(int count)
{
    pages += count;
    pages *= 3;
}
""",
    "fs/read.c": """#include "pages.h"
volatile int pages;

static __attribute__((used, noinline)) void m_show(void) { pages = 1; }

int vfs_read(int count)
{
    pages = 2;
    /* no code */
    take_pages(count);
\treturn pages;
}
""",
    "kernel/module.c": """#include "pages.h"
static __attribute__((used, noinline)) void m_show(void)
{
    pages = 4;
}

void vfs_open(void)
{
    pages = 5;
}
""",
    "crypto/wp-hash.c": """volatile int state;
void hash_init(void) { state = 0; }
void hash_update(int length)
{
    state = length;
    state ^= 9;
}
"""}
FLAGS = ["-O2", "-g", "-Iinclude", "-mcmodel=kernel", "-fno-pie"]


def link_kernel(folder, name, *flags):
    (folder / "kernel.lds").write_text(
        f"SECTIONS {{ . = {LINKED:#x}; .text : {{ _text = .; _stext = .; . += 64; *(.text*) _etext = .; }} }}")
    run("gcc", *FLAGS, *flags, "-nostdlib", "-static", "-Wl,-T,kernel.lds,--build-id=none", "fs/read.c",
        "kernel/module.c", "-o", name, cwd=folder)


def listed(path):
    rows = map(str.split, run("nm", "-n", "--defined-only", path).splitlines())
    return [(int(addr, 16), kind, name) for addr, kind, name in rows if kind in "tT"]


def first_at(path, addresses, line):
    """The first address that binutils puts on that line."""
    places = run("addr2line", "-se", path, *map(hex, addresses)).splitlines()
    return addresses[places.index(line)]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    link_kernel(folder, "vmlinux")
    run("gcc", *FLAGS, "-c", "crypto/wp-hash.c", "-o", "wp-hash.ko", cwd=folder)
    vmlinux, module = folder / "vmlinux", folder / "wp-hash.ko"
    (folder / "kallsyms").write_text(
        "".join(f"{addr + SLIDE:016x} {kind} {name}\n" for addr, kind, name in listed(vmlinux)) +
        "".join(f"{addr + MODULE:016x} t {name}\t[wp_hash]\n" for addr, _, name in listed(module)))
    code = symbols(vmlinux)["vfs_read"]
    shows = [addr for addr, _, name in listed(vmlinux) if name == "m_show"]
    update = symbols(module)["hash_update"]
    found = SimpleNamespace(
        folder=folder, vmlinux=vmlinux, module=module, kallsyms=folder / "kallsyms", read=code.start,
        open=symbols(vmlinux)["vfs_open"].start, call=first_at(vmlinux, code, "pages.h:4"),
        inside=first_at(vmlinux, code, "pages.h:5"), late=first_at(vmlinux, code, "read.c:11"),
        update=update.start, update_late=first_at(module, update, "wp-hash.c:6") - update.start)
    found.events = (
        f"r10:probe/vfs_read__return _text+{found.read - LINKED} arg1=$retval\n"
        f"p:probe/m_show _text+{shows[0] - LINKED} m=%di:x64 n=+8(%si):u32\n"
        f"p:probe/m_show _text+{shows[1] - LINKED}\n"
        f"p:probe/call _text+{found.call - LINKED}\n"
        f"p:probe/inside _stext+{found.inside - LINKED}\n"
        f"p:kprobes/late vfs_read+{found.late - found.read}\n"
        f"p:probe/update wp_hash:hash_update+{found.update_late} len=%dx:x32\n")
    return found


def listing(perfsym, events, *flags, placed=None, **options):
    (perfsym.folder / "events").write_bytes(events.encode())
    if placed:
        (perfsym.folder / "placed").write_text(placed)
        flags += ("--kprobes-list", "placed")
    return perfsym.run("probe", "--kprobe-events", "events", "--list", *flags, **options)


def places(done):
    return [line.split(" (on ")[1][:-1] for line in done.stdout.splitlines()]


EXPECTED = """\
  kprobes:late         (on vfs_read:5@fs/read.c)
  probe:call           (on vfs_read:4@fs/read.c)
  probe:inside         (on take_pages:3@include/pages.h)
  probe:m_show         (on m_show@kernel/module.c)
  probe:m_show         (on m_show@fs/read.c with m n)
  probe:update         (on hash_update:3@crypto/wp-hash.c in wp_hash with len)
  probe:vfs_read__return (on vfs_read%return@fs/read.c with arg1)
"""


@pytest.mark.parametrize("with_kallsyms", [True, False])
def test_source_positions(perfsym, kernel, with_kallsyms):
    flags = ["--kallsyms", kernel.kallsyms] if with_kallsyms else []
    done = listing(perfsym, kernel.events, "-k", kernel.vmlinux, "-m", kernel.module, *flags)
    assert (done.stdout, done.stderr) == (EXPECTED, "")


def test_running_addresses_lose_the_slide(perfsym, kernel):
    events = (f"p:probe/a {kernel.late + SLIDE:#x}\np:probe/b {MODULE + kernel.update:#x}\n"
              f"p:probe/c {kernel.late:#x}\np:probe/d hash_update\n")
    done = listing(perfsym, events, "-k", kernel.vmlinux, "-m", kernel.module, "--kallsyms", kernel.kallsyms)
    in_module = "hash_update@crypto/wp-hash.c in wp_hash"
    assert places(done) == ["vfs_read:5@fs/read.c", in_module, hex(kernel.late), in_module]


def test_without_debug_data_kallsyms_names_them(perfsym, kernel):
    assert places(listing(perfsym, kernel.events, "--kallsyms", kernel.kallsyms)) == [
        *(f"vfs_read+{addr - kernel.read}" for addr in (kernel.late, kernel.call, kernel.inside)),
        "m_show", "m_show with m n", f"hash_update+{kernel.update_late} in wp_hash with len",
        "vfs_read%return with arg1"]


def test_copies_are_not_looked_up_in_the_running_kernel(perfsym):
    done = listing(perfsym, "p:probe/a _text+4096\n")
    assert places(done) == ["_text+4096"]
    assert "--kallsyms" in done.stderr


def test_files_of_another_build_are_not_used(perfsym, kernel):
    link_kernel(kernel.folder, "other", "-O0")
    (perfsym.folder / "wp-hash.c").write_text(FILES["crypto/wp-hash.c"].replace("state = 0;", "state++;" * 9))
    run("gcc", *FLAGS, "-c", "wp-hash.c", "-o", "wp-hash.ko", cwd=perfsym.folder)
    done = listing(perfsym, kernel.events, "--kallsyms", kernel.kallsyms, "-k", kernel.folder / "other",
                   "-m", "wp-hash.ko")
    assert done.stdout == listing(perfsym, kernel.events, "--kallsyms", kernel.kallsyms).stdout
    assert "other is not used" in done.stderr and "wp-hash.ko is not used" in done.stderr


@pytest.mark.parametrize("shown", ["0x(____ptrval____)", "0x00000000c3a1f07e", "0x(ptrval)"])
def test_hidden_addresses(perfsym, kernel, shown):
    def entry(addr, kind, place, flags=""):
        return f"{addr + SLIDE:016x}  {kind}  {place}    [DISABLED]{flags}\n"

    events = f"p:probe/known vfs_read\np:probe/raw {shown}\nr:probe/ret vfs_read\n"
    flags = ["-k", kernel.vmlinux, "--kallsyms", kernel.kallsyms]
    placed = (entry(kernel.read + 4, "k", "vfs_read+0x4", "[FTRACE]") +
              entry(kernel.read + 4, "r", "vfs_read+0x4", "[FTRACE]") +
              entry(kernel.open + 4, "k", "vfs_open+0x4", "[FTRACE]"))
    assert places(listing(perfsym, events, *flags, placed=placed))[1] == "vfs_open@kernel/module.c"
    assert places(listing(perfsym, events, placed=placed))[1] == "vfs_open"
    for doubtful in None, placed + entry(kernel.late, "k", "vfs_read+0x28"):
        done = listing(perfsym, events, *flags, placed=doubtful)
        assert places(done)[1] == "a hidden address"
        assert "kprobes/list" in done.stderr


@pytest.mark.parametrize("filter, events", [
    ("m_*", ["m_show", "m_show"]), ("kprobes:*", ["late"]), ("call|late", ["late", "call"]),
    ("probe:* & !*_*", ["call", "inside", "update"]), ("absent", [])])
def test_filters(perfsym, kernel, filter, events):
    assert [probe["event"] for probe in json.loads(listing(perfsym, kernel.events, filter, "--json").stdout)
            ] == events


def test_json(perfsym, kernel):
    done = listing(perfsym, kernel.events, "update", "--json", "--kallsyms", kernel.kallsyms,
                   "-m", kernel.module)
    assert json.loads(done.stdout) == [{
        "type": "kprobe", "group": "probe", "event": "update", "return": False, "hidden": False,
        "object": "wp_hash", "address": hex(MODULE + kernel.update + kernel.update_late),
        "symbol": "hash_update", "offset": kernel.update_late, "function": "hash_update",
        "file": "crypto/wp-hash.c", "line": 6, "relative_line": 3,
        "arguments": [{"name": "len", "fetch": "%dx:x32"}]}]


def test_definitions_as_people_save_them(perfsym, kernel):
    events = "# saved\r\n\r\n" + kernel.events.replace(" ", " \t").replace("\n", " \r\n\r\n").rstrip()
    events = events.replace(f"+{kernel.call - LINKED}", f"+0X{kernel.call - LINKED:X}")
    assert listing(perfsym, events, "-k", kernel.vmlinux, "-m", kernel.module).stdout == EXPECTED


def test_bad_lines_cost_only_themselves(perfsym, kernel):
    done = listing(perfsym, "p\nx:a/b c\np:a/b\np:a/\033[1m vfs_open\np:a/b f+z\n", "-k", kernel.vmlinux)
    assert done.stdout == "  a:\\x1b[1m            (on vfs_open@kernel/module.c)\n"
    assert "events: passing over 4 lines" in done.stderr


def test_uprobes(perfsym, tmp_path):
    (tmp_path / "root/bin").mkdir(parents=True)
    path = build(tmp_path / "root/bin", "gcc")
    run("objcopy", "--strip-debug", path, path.with_name("plain"))
    code, base = symbols(path)["outer"], 0x400000
    inlined = code[[levels(answer)[0][0] for answer in ask(perfsym, path, code)].index("middle")]
    (tmp_path / "events").write_text(
        f"p:app/a /bin/program:{code.start - base:#018x} count=%di:s32\n"
        f"p:app/b /bin/program:{inlined + 1 - base:#018x}(0x4020)\n"
        f"p:app/c /bin/plain:{code.start + 7 - base:#018x}\n"
        f"p:app/d /bin/gone:0x00000000000013e0\n"
        f"r:app/e /bin/program:{code.start - base:#018x}\n")
    done = perfsym.run("probe", "-l", "--uprobe-events", "events", "--symfs", "root")
    assert places(done) == [
        f"outer@{SOURCES}/first.c in /bin/program with count", f"middle:2@{SOURCES}/shapes.h in /bin/program",
        "outer+7 in /bin/plain", "0x13e0 in /bin/gone", f"outer%return@{SOURCES}/first.c in /bin/program"]
    assert "/bin/gone: No such file" in done.stderr
    flat = perfsym.run("probe", "-l", "--uprobe-events", "events", "--symfs", "root/bin,flat")
    assert flat.stdout == done.stdout
    assert perfsym("addr2line", "-fe", "/bin/program", "--symfs", "root/bin,flat", hex(code.start)).startswith("outer")


def test_lines_of_a_function(perfsym, kernel):
    assert perfsym("probe", "--line", "vfs_read", "-k", kernel.vmlinux) == (
        "<vfs_read@fs/read.c:0>\n"
        "      0  int vfs_read(int count)\n"
        "      1  {\n"
        "      2      pages = 2;\n"
        "             /* no code */\n"
        "      4      take_pages(count);\n"
        "      5  \treturn pages;\n"
        "         }\n")
    for lines in ":3-4", ":3+2":
        assert perfsym("probe", "-L", "vfs_read" + lines, "-k", kernel.vmlinux) == (
            "<vfs_read@fs/read.c:3>\n             /* no code */\n      4      take_pages(count);\n")


def test_which_functions_a_name_means(perfsym, kernel, tmp_path):
    def found(name, *flags):
        return [(function["function"], function["file"].split("/")[-1], function["relative_lines"])
                for function in json.loads(perfsym("probe", "--json", "-L", name, *flags))]

    both = [("m_show", "read.c", [0]), ("m_show", "module.c", [0, 1, 2])]
    assert found("m_show", "-k", kernel.vmlinux) == both
    assert found("m_show@module.c", "-k", kernel.vmlinux) == both[1:]
    assert found("take_pages", "-k", kernel.vmlinux) == [("take_pages", "pages.h", [0, 2, 3])]
    assert found("hash_update", "-m", kernel.module) == [("hash_update", "wp-hash.c", [0, 1, 2, 3])]
    run("g++", "-O2", "-g", SOURCES / "scopes.cc", cwd=tmp_path)
    for name in "scale", "store::scale", "store::scale<int>", "_ZN5store5scaleIiEET_S1_":
        assert [function[:2] for function in found(name, "-x", "a.out")] == [("store::scale<int>", "scopes.cc")]
    assert found("Row::fill", "-x", "a.out")[0][2] == [0, 2]


def test_lines_without_their_source(perfsym, kernel):
    link_kernel(kernel.folder, "moved", f"-fdebug-prefix-map={kernel.folder}=/build")
    flags = ["probe", "-L", "take_pages:2", "-k", kernel.folder / "moved"]
    done = perfsym.run(*flags)
    assert done.stdout.splitlines()[1:] == ["      2  include/pages.h:4", "      3  include/pages.h:5"]
    assert "--source" in done.stderr
    assert "      3      pages *= 3;\n" in perfsym(*flags, "--source", kernel.folder)


@pytest.mark.parametrize("flags, status, message", [
    ([], 2, "give a probe to add"), (["--cache"], 2, "--cache is a flag of perf"),
    (["-L", "f:9-2"], 2, "is not FUNCTION"), (["-L", "absent"], 1, "has no code of a function absent"),
    (["-l", "--kprobe-events", "absent"], 1, "absent: No such file")])
def test_refusals(perfsym, kernel, flags, status, message):
    assert message in perfsym.run("probe", "-k", kernel.vmlinux, *flags, status=status).stderr
