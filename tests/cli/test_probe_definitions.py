"""probe -D, --add, --del, --vars and --funcs: on stand-ins for kernels, and with a folder in place of tracefs."""
import json
import re
import struct

import pytest

from support.sysfs import write_files
from support.toolchain import addresses_of, run

SOURCE = """\
struct inode { short mode; unsigned dirty : 1, state : 4; };
struct file { long position; struct inode *inode; char name[8]; };
volatile long jiffies;
static __attribute__((used, noinline)) void show(int x) { jiffies = x; }
static inline __attribute__((always_inline)) void touch(long when)
{
    jiffies = when;
}
__attribute__((noinline)) long fetch(void) { return jiffies; }
long vfs_read(struct file *file, unsigned int count)
{
    long got;

    touch(count);
    got = fetch();
    file->position += got;
    touch(got);
    return got;
}
"""
OTHER = """\
extern volatile long jiffies;
static __attribute__((used, noinline)) void show(int x) { jiffies = x + 1; }
static inline __attribute__((always_inline)) void fetch(void) { jiffies = 9; }
void vfs_write(void) { jiffies = 3; fetch(); }
"""


def link(folder, compiler, *flags):
    (folder / "read.c").write_text(SOURCE)
    (folder / "write.c").write_text(OTHER)
    (folder / "kernel.lds").write_text(
        "SECTIONS { . = 0x1000000; .text : { _text = .; _stext = .; . += 64; *(.text*) } .bss : { *(.bss*) } }")
    run(*compiler.split(), "-O2", "-g", "-fno-pie", "-nostdlib", "-static", "-Wl,-T,kernel.lds,-e,vfs_read", *flags,
        "read.c", "write.c", "-o", "vmlinux", cwd=folder)
    return folder / "vmlinux"


@pytest.fixture(scope="module")
def vmlinux(tmp_path_factory):
    return link(tmp_path_factory.mktemp("kernel"), "gcc")


def define(perfsym, vmlinux, *probes, flags=()):
    return perfsym("probe", "-k", vmlinux, *flags, *(word for probe in probes for word in ("-D", probe))).splitlines()


def refusal(perfsym, *flags, status=1):
    done = perfsym.run("probe", *flags, status=status)
    assert not done.stdout
    return done.stderr


@pytest.mark.parametrize("target, first, second, word, shift, entry", [
    ("x86_64-linux-gnu", "%di", "%si", 8, 17, 0), ("aarch64-linux-gnu", "%x0", "%x1", 8, 17, 0),
    ("aarch64_be-linux-gnu", "%x0", "%x1", 8, 11, 0), ("armv7-linux-gnueabihf", "%r0", "%r1", 4, 17, 0),
    ("powerpc64le-linux-gnu", "%gpr3", "%gpr4", 8, 17, 8), ("riscv64-linux-gnu", "%a0", "%a1", 8, 17, 0),
    ("s390x-linux-gnu", "%r2", "%r3", 8, 11, 0)])
def test_module_of_each_architecture(perfsym, tmp_path, target, first, second, word, shift, entry):
    (tmp_path / "read.c").write_text(SOURCE)
    run("clang", f"--target={target}", "-O2", "-g", "-c", "read.c", "-o", "my-fs.ko", cwd=tmp_path)
    probe = "vfs_read $params file->inode->state file->name:string jiffies"
    assert perfsym("probe", "-m", "my-fs.ko", "-D", probe) == (
        f"p:probe/vfs_read my_fs:vfs_read+{entry} file={first}:x{8 * word} count={second}:x32 "
        f"state=+0(+{word}({first})):b4@{shift}/32 name=+{2 * word}({first}):string jiffies=@jiffies+0:s{8 * word}\n")
    line, = perfsym("probe", "-m", "my-fs.ko", "-D", "vfs_read:7 got").splitlines()
    assert re.fullmatch(rf"p:probe/vfs_read_L7 my_fs:vfs_read\+[1-9]\d* got=%\w+:s{8 * word}", line)


def test_places(perfsym, vmlinux):
    assert define(perfsym, vmlinux, "vfs_read%return $retval", "group:name=vfs_read@read.c+0 a=%ax:u8", "vfs_*",
                  "0xffffffff81000010") == [
        "r:probe/vfs_read__return vfs_read+0 $retval", "p:group/name vfs_read+0 a=%ax:u8",
        "p:probe/vfs_read vfs_read+0", "p:probe/vfs_write vfs_write+0",
        "p:probe/abs_ffffffff81000010 0xffffffff81000010"]
    relative, absolute = define(perfsym, vmlinux, "vfs_read:6", "read.c:16")
    assert relative.split()[1] == absolute.split()[1] != "vfs_read+0"


def test_ambiguous_name_is_counted_from_the_start(perfsym, vmlinux):
    starts = [int(line.split()[0], 16) - addresses_of(vmlinux)["_text"]
              for line in run("nm", "-n", vmlinux).splitlines() if line.endswith(" show")]
    assert [line.split()[1].split("text+")[1] for line in define(perfsym, vmlinux, "show")] == [*map(str, starts)]
    assert len(define(perfsym, vmlinux, "show@write.c")) == 1


def test_every_inlined_copy_is_found(perfsym, vmlinux):
    """A pattern has every unit read, and a name only those that its bytes are in."""
    assert len(define(perfsym, vmlinux, "touch")) == 2
    assert define(perfsym, vmlinux, "fetch") == define(perfsym, vmlinux, "[f]etch")
    assert [line.split()[1].split("+")[0] for line in define(perfsym, vmlinux, "fetch")] == ["fetch", "vfs_write"]
    assert define(perfsym, vmlinux, "fetch", flags=["--no-inlines"]) == ["p:probe/fetch fetch+0"]
    done = perfsym.run("probe", "-k", vmlinux, "-D", "fetch%return")
    assert done.stdout == "r:probe/fetch__return fetch+0\n" and "misses 1 inlined copy" in done.stderr


def test_copies_with_other_arguments_are_other_events(perfsym, vmlinux):
    events = [line.split()[0] for line in define(perfsym, vmlinux, "both=[sv]*@write.c $params")]
    assert sorted(events) == ["p:probe/both", "p:probe/both_1"]


@pytest.mark.parametrize("probe, status, message", [
    ("vfs_read got", 1, "got is not available at vfs_read; the nearest lines that have it: vfs_read:6, "),
    ("vfs_read absent", 1, "there is no variable absent"), ("vfs_read:3", 1, "vfs_read:2 and vfs_read:4"),
    ("vfs_read file.name", 1, "write '->'"), ("vfs_read file->size", 1, "(struct file*) has no member size"),
    ("vfs_read count:string", 1, "is not a string"), ("touch%return", 1, "always inlined"),
    ("vfs_read+4000", 1, "outside the function"), ("absent", 1, "has no code of absent"),
    ("vfs_read%return count", 2, "it has $retval"), ("vfs_read:1+2", 2, "exclude one another"),
    ("vfs_read count:int", 2, "a type is"), ("a-b=vfs_read", 2, "letters, digits"), ("%marker", 2, "with -x"),
    ("vfs_read\n-:probe/other", 2, "control character"), ("vfs_read %ax#", 1, "no blank or '#'")])
def test_refusals(perfsym, vmlinux, probe, status, message):
    assert message in refusal(perfsym, "-k", vmlinux, "-D", "vfs_write", "-D", probe, status=status)


def test_too_many_places(perfsym, vmlinux):
    assert "more than 1 places" in refusal(perfsym, "-k", vmlinux, "--max-probes", "1", "-D", "touch")


def test_variables_and_functions(perfsym, vmlinux):
    assert perfsym("probe", "-k", vmlinux, "-V", "vfs_read") == (
        "Available variables at vfs_read\n\t@<vfs_read+0>\n\t\tstruct file*\tfile\n\t\tunsigned int\tcount\n")
    assert perfsym("probe", "-k", vmlinux, "-V", "vfs_read", "--externs", "--filter", "j*").endswith(
        ">\n\t\tlong int\tjiffies\n")
    assert re.search(r"\[INV\]\tlong int\tgot\t@<vfs_read\+\[\d+-\d+", perfsym("probe", "-k", vmlinux, "-V", "vfs_read",
                                                                               "--range"))
    assert perfsym("probe", "-k", vmlinux, "-F").split() == ["fetch", "show", "vfs_read", "vfs_write"]
    assert perfsym("probe", "-k", vmlinux, "-F", "--filter", "!(show|*read)").split() == ["fetch", "vfs_write"]


def test_lines_of_a_file(perfsym, vmlinux):
    assert perfsym("probe", "-k", vmlinux, "-L", "read.c:13+2") == "<" + str(vmlinux.parent) + (
        "/read.c:13>\n         \n     14      touch(count);\n")


def test_functions_from_kallsyms(perfsym, tmp_path):
    (tmp_path / "kallsyms").write_text("""\
ffffffff81000000 T _text
ffffffff81000100 T vfs_read
ffffffff81000200 t vfs_readv
ffffffff81000300 T _etext
ffffffff81001000 D jiffies
ffffffffc0000000 t hash_update\t[hash]
ffffffffc0000100 t hash_final\t[hash]
""")
    assert perfsym("probe", "--kallsyms", "kallsyms", "-F").split() == ["vfs_read", "vfs_readv"]
    assert perfsym("probe", "--kallsyms", "kallsyms", "-D", "vfs_read+4", "-D", "vfs_*v", "-D", "hash_update") == (
        "p:probe/vfs_read _text+260\np:probe/vfs_readv _text+512\np:probe/hash_update hash:hash_update+0\n")


def btf():
    """struct file { long position; unsigned mode:4 at bit 66; }, vfs_read(file, count), and vfs_write(wide, count)."""
    strings = b"\0long\0file\0position\0mode\0count\0vfs_read\0vfs_write\0"

    def entry(name, kind, size_or_type, *items, count=0, flag=0):
        words = [strings.index(b"\0" + word.encode() + b"\0") + 1 if isinstance(word, str) else word
                 for word in (name, flag << 31 | kind << 24 | count, size_or_type, *items)]
        return struct.pack(f"<{len(words)}I", *words)

    types = b"".join([
        entry("long", 1, 8, 1 << 24 | 64),
        entry("file", 4, 16, "position", 1, 0, "mode", 1, 4 << 24 | 66, count=2, flag=1),
        entry(0, 2, 2), entry(0, 13, 1, "file", 3, "count", 1, count=2), entry("vfs_read", 12, 4),
        entry(0, 13, 0, "file", 2, "count", 1, count=2), entry("vfs_write", 12, 6)])
    return struct.pack("<HBB5I", 0xeb9f, 1, 0, 24, 0, len(types), len(types), len(strings)) + types + strings


def test_parameters_from_btf(perfsym, tmp_path):
    bare = link(tmp_path, "clang --target=x86_64-linux-gnu -fuse-ld=lld", "-Wl,--strip-debug")
    assert "has no debug data for vfs_read" in refusal(perfsym, "-k", bare, "-D", "vfs_read count")
    (tmp_path / "btf").write_bytes(btf())
    run("llvm-objcopy", "--add-section", ".BTF=btf", bare, cwd=tmp_path)
    assert define(perfsym, bare, "vfs_read $params file->position file->mode", "vfs_write $params") == [
        "p:probe/vfs_read vfs_read+0 file=%di:x64 count=%si:s64 position=+0(%di):s64 mode=+8(%di):b4@2/64",
        "p:probe/vfs_write vfs_write+0"]
    assert "only at a function's entry" in refusal(perfsym, "-k", bare, "-D", "vfs_read+4 count")


class Tracefs:
    """Plain files, which keep what is written to them."""
    def __init__(self, perfsym, program):
        self.perfsym, self.program, self.folder = perfsym, program, perfsym.folder / "tracefs"
        self.folder.mkdir()
        self.fill(kprobe_events="", uprobe_events="", dynamic_events="")

    def fill(self, **files):
        self.before = {**getattr(self, "before", {}), **files}
        for name, text in self.before.items():
            (self.folder / name).write_text(text)

    def __call__(self, *flags, **options):
        return self.perfsym.run("probe", "--tracefs", self.folder, *flags, **options)

    def written(self, name="uprobe_events"):
        text = (self.folder / name).read_text()
        assert text.startswith(self.before[name])
        return [line.split()[0] for line in text[len(self.before[name]):].splitlines()]


@pytest.fixture
def tracefs(perfsym, vmlinux):
    return Tracefs(perfsym, vmlinux)


def test_add(tracefs):
    tracefs.fill(uprobe_events="p:probe_vmlinux/vfs_read /bin/other:0x10\n")
    flags = ["-x", tracefs.program, "-a", "touch", "-a", "vfs_read count"]
    assert "probe_vmlinux:vfs_read exists" in tracefs(*flags, status=1).stderr
    assert "Would add" in tracefs(*flags, "-f", "-n").stdout and tracefs.written() == []
    said = tracefs(*flags, "-f").stdout
    assert tracefs.written() == ["p:probe_vmlinux/touch"] * 2 + ["p:probe_vmlinux/vfs_read_1"]
    assert f"probe_vmlinux:vfs_read_1 (on vfs_read in {tracefs.program} with count)" in said and "at 2 places" in said


def test_probes_go_where_events_are_sought(tracefs, perfsym):
    env = {"TRACEFS_PATH": str(tracefs.folder)}
    perfsym("probe", "-x", tracefs.program, "vfs_write", env=env)
    assert tracefs.written() == ["p:probe_vmlinux/vfs_write"]
    write_files(tracefs.folder / "events/probe_vmlinux/vfs_write", {"id": 7})
    assert "probe_vmlinux:vfs_write" in perfsym("list", "tracepoint", env=env)


def test_operands_are_one_probe(tracefs):
    assert tracefs("-q", tracefs.program, "vfs_read", "count").stdout == ""
    tracefs("-x", tracefs.program, "vfs_write")
    assert tracefs.written() == ["p:probe_vmlinux/vfs_read", "p:probe_vmlinux/vfs_write"]


def test_adding_is_all_or_nothing(tracefs):
    tracefs("-x", tracefs.program, "-a", "touch", "-a", "absent", status=1)
    assert tracefs.written() == []
    (tracefs.folder / "kprobe_events").unlink()
    tracefs("-x", tracefs.program, "-a", "touch", "-m", "not_loaded", "-a", "its_function", status=1)
    assert tracefs.written() == ["p:probe_vmlinux/touch"] * 2 + ["-:probe_vmlinux/touch"]


def test_module_that_is_not_loaded_and_has_no_file(tracefs):
    tracefs("-m", "not-loaded", "-a", "its_function+8 %di")
    assert (tracefs.folder / "kprobe_events").read_text() == "p:probe/its_function not_loaded:its_function+8 %di\n"


KPROBES = "p:probe/vfs_read _text+1\np:probe/vfs_read _text+2\np:probe/vfs_readv _text+3\np:other/vfs_read _text+4\n"
DYNAMIC = KPROBES + """\
f:fprobes/vfs_open__exit vfs_open%return arg1=$retval
t:tracepoints/switch sched_switch prev=prev
e:eprobes/open syscalls.sys_enter_openat
s:synthetic/latency u64 delta
"""


def test_del_touches_only_what_matches(tracefs):
    tracefs.fill(kprobe_events=KPROBES, dynamic_events=DYNAMIC, uprobe_events="p:probe_app/main /bin/app:0x10\n")
    assert "no probe matches 'read'" in tracefs("--del", "read", status=1).stderr
    tracefs("--del", "", status=2)
    assert tracefs("--del", "*", "-n").stdout.count("Would remove") == 6
    assert tracefs("-d", "probe:vfs_read", "-d", "switch").stdout == (
        "Removed event: probe:vfs_read\nRemoved event: tracepoints:switch\n")
    assert [tracefs.written(name) for name in tracefs.before] == [["-:probe/vfs_read"], [], ["-:tracepoints/switch"]]


def test_list_of_dynamic_events(perfsym, tmp_path):
    (tmp_path / "events").write_text(DYNAMIC)
    assert perfsym("probe", "--dynamic-events", "events", "-l", "!vfs_read*") == (
        "  fprobes:vfs_open__exit (on vfs_open%return with arg1)\n"
        "  tracepoints:switch   (on tracepoint sched_switch with prev)\n")
    listed = json.loads(perfsym("probe", "--dynamic-events", "events", "-l", "--json"))
    assert [probe["type"] for probe in listed] == ["kprobe"] * 4 + ["fprobe", "tprobe"]


def test_record_runs_nothing_if_a_probe_makes_no_sense(perfsym, tmp_path, vmlinux):
    done = perfsym.run("record", "--probe", f"{vmlinux} vfs_read absent", "touch", "ran", status=1)
    assert "there is no variable absent" in done.stderr
    assert not (tmp_path / "ran").exists() and not (tmp_path / "perf.data").exists()
