"""script's rarer fields, and the flags by which a line depends on those before it."""
import json
import os

import pytest

from support import kernel
from support.elfwriter import EM_ARM, Elf
from support.perfdata import USER, Recording
from support.toolchain import addresses_of, build_id_of, run
from support.toyprogram import Toy


def script(perfsym, rec, *flags, **options):
    rec.write(perfsym.folder / "perf.data")
    return perfsym("script", *flags, **options).splitlines()


def test_misc(perfsym):
    rec = Recording()
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 0x1000, 0x1000, "/a", prot="rw-")
    rec.switch(10, out=True, preempt=True)
    for mode in "user", "kernel", "guest_kernel":
        rec.sample(10, 1, mode=mode)
    lines = script(perfsym, rec, "-F", "tid,misc,event",
                   *(f"--show-{kind}-events" for kind in ("mmap", "task", "switch")))
    assert [line[8:17] for line in lines] == [
        "E     PER", "UM    PER", "Sp    PER", "U     cpu", "K     cpu", "G     cpu"]


def test_time_of_day(perfsym):
    rec = Recording()
    rec.sample(10, 1, time=5_000_001_234)
    rec.write(perfsym.folder / "perf.data")
    assert "record with -k" in perfsym.run("script", "-F", "+tod", status=1).stderr
    rec.features["clock_data"] = rec.pack("IIQQ", 1, 1, 86400 * 10**9, 3 * 10**9)
    assert script(perfsym, rec, "-F", "tod,time", env={"TZ": "UTC-1"}) == ["1970-01-02 01:00:02.000001     5.000001: "]
    assert script(perfsym, rec, "-F", "tod", "--ns", env={"TZ": "UTC"}) == ["1970-01-02 00:00:02.000001234 "]


def test_deltatime_counts_from_the_last_line_shown(perfsym):
    rec = Recording()
    for number in range(6000):
        rec.sample(number % 2, 1, time=10**9 + 1000 * number * number)
    lines = script(perfsym, rec, "-F", "time", "--deltatime", "--pid", "1", "--jobs", "4")
    assert lines == [f"{0:12.6f}: "] + [f"{(4 * n - 4) / 1e6:12.6f}: " for n in range(3, 6000, 2)]
    perfsym.run("script", "--deltatime", "--reltime", status=2)


@pytest.mark.parametrize("big_endian", [False, True])
def test_cgroup_is_named_from_its_record_on(perfsym, big_endian):
    rec = Recording(big_endian=big_endian)
    rec.event(fields="ip tid time cgroup")
    rec.sample(10, 1, cgroup=9)
    rec.record(19, rec.words([9]) + b"/a\tb\0")
    rec.sample(10, 1, cgroup=9)
    assert script(perfsym, rec, "-F", "cgroup") == [" unknown", " /a\\x09b"]


def test_bpf_output(perfsym):
    rec = Recording()
    rec.event("out", config=10, fields="ip tid time raw")
    rec.sample(10, 1, raw=b"hello world")
    rec.sample(10, 1, raw=b"\x1b")
    assert script(perfsym, rec, "-F", "bpf-output") == [
        "", "      BPF output: 0000: 68 65 6c 6c 6f 20 77 6f  hello wo",
        "                  0008: 72 6c 64 00              rld.    ", '      BPF string: "hello world"', "",
        "", "      BPF output: 0000: 1b 00 00 00              ....    ", ""]
    assert "BPF string" in perfsym("script") and "BPF" not in perfsym("script", "-F", "-bpf-output")


def test_branches_as_offsets(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["main"], events=[{"fields": "ip tid time branch_stack"}])
    toy.sample("main", branch_stack=[(toy.address("main"), 5)])
    assert script(perfsym, toy.recording, "-F", "brstackoff") == [" 0x1008/0x5/-/-/-/0//- "]


def test_range_of_addresses(perfsym):
    rec = Recording()
    for address in range(0x4000, 0x4006):
        rec.sample(10, address)
    for flags, kept in (["4001"], "4001"), (["0x4001,4005", "--addr-range", "2"], "4001 4002 4005"):
        assert " ".join(script(perfsym, rec, "-G", "-F", "ip", "-S", *flags)).split() == kept.split()


@pytest.mark.parametrize("flags, kept", [
    ("--switch-on on", "3 4 5 6 7"), ("--switch-off off", "1 2 3"), ("--switch-on on --switch-off off", "3 7"),
    ("--switch-on on --switch-off off --show-on-off-events", "2 3 4 6 7"), ("--switch-on on --switch-off on", "3 4 5")])
def test_event_switch(perfsym, flags, kept):
    rec = Recording()
    events = {name: rec.event(name, fields="identifier ip tid time") for name in ("work", "on", "off")}
    for address, name in enumerate("work on work off work on work".split(), 1):
        rec.sample(10, address, event=events[name])
    assert " ".join(script(perfsym, rec, "-F", "ip", *flags.split())).split() == kept.split()
    tables = json.loads(perfsym("report", "--json", *flags.split()))["events"]
    assert sum(table["samples"] for table in tables) == len(kept.split())
    assert "it has work, on, off" in perfsym.run("script", "--switch-on", "of", status=1).stderr


def test_a_filtered_sample_switches_report_but_not_script(perfsym):
    rec = Recording()
    work, on = (rec.event(name, fields="identifier ip tid time") for name in ("work", "on"))
    rec.sample(11, 1, event=on)
    rec.sample(10, 2, event=work)
    assert script(perfsym, rec, "--switch-on", "on", "--pid", "10") == []
    assert "100.00%" in perfsym("report", "--switch-on", "on", "--pid", "10")


def test_a_file_for_each_event(perfsym, tmp_path):
    rec = Recording()
    events = [rec.event(name, fields="identifier ip tid time") for name in ("a", "/../b", "a", "none")]
    for address in range(9000):
        rec.sample(10, address, event=events[address % 3])
    said = script(perfsym, rec, "--per-event-dump", "-F", "ip")
    files = {path.name: [int(word, 16) for word in path.read_text().split()] for path in tmp_path.glob("*.dump")}
    assert files == {"perf.data.a.dump": [n for n in range(9000) if n % 3 != 1],
                     "perf.data._.._b.dump": list(range(1, 9000, 3)), "perf.data.none.dump": []}
    assert said[0] == "[ perf script: Wrote 0.103 MB perf.data.a.dump (6000 samples) ]" and len(said) == 3


def test_kernel_is_demangled_and_called_by_its_file_only_on_request(perfsym, tmp_path):
    rec = kernel.recording()
    kernel.sample(rec, kernel.TEXT + 0x1000)
    functions = {**kernel.FUNCTIONS, "_ZN4rust4readEv": 0x1000}
    del functions["vfs_read"]
    kernel.vmlinux(functions=functions).write(tmp_path / "vmlinux")

    def frame(*flags):
        return script(perfsym, rec, "-k", "vmlinux", "-G", "-F", "ip,sym,dso", *flags)[0].split()[1:]
    assert frame() == frame("--no-itrace", "--merge-callchains") == ["_ZN4rust4readEv", "([kernel.kallsyms])"]
    assert frame("--demangle-kernel", "--show-kernel-path") == ["rust::read", "(vmlinux)"]
    assert frame("--demangle-kernel", "--no-demangle")[0] == "rust::read"
    assert frame("--show-kernel-path", "--ignore-vmlinux")[1] == "([kernel.kallsyms])"


def program_of(tmp_path, code, arch="x86_64", thumb=0, **options):
    elf = Elf(build_id="ab" * 20, **options)
    elf.symbol("work", 0x1000 + thumb, len(code), section=elf.section(".text", code, addr=0x1000, offset=0x1000))
    elf.write(tmp_path / "app")
    rec = Recording(arch=arch)
    rec.event()
    rec.mmap(10, 0x5000, 0x1000, tmp_path / "app", offset=0x1000, build_id="ab" * 20)
    return rec


def test_instructions(perfsym, tmp_path):
    rec = program_of(tmp_path, bytes.fromhex("f00fb113 75fa"))
    for address in 0x5000, 0x5004, 9:
        rec.sample(10, address)
    assert script(perfsym, rec, "-F", "insn,insnlen") == [
        " ilen: 4 insn: f0 0f b1 13", " ilen: 2 insn: 75 fa", " ilen: 0"]
    assert [line.split() for line in script(perfsym, rec, "-F", "disasm")] == [
        ["lock", "cmpxchgl", "%edx,", "(%rbx)"], ["jne", "0x5000"], []]


def test_thumb_instruction(perfsym, tmp_path):
    rec = program_of(tmp_path, bytes.fromhex("7047 7047"), "armv7l", thumb=1, machine=EM_ARM, bits=32)
    rec.sample(10, 0x5000)
    assert script(perfsym, rec, "-F", "insn,disasm")[0].split() == ["insn:", "70", "47", "bx", "lr"]


SOURCE = """volatile int v;
static inline __attribute__((always_inline)) void inner(void) {
\tv = 1; /* \x1b */
}
__attribute__((noinline)) void work(void) { inner(); }
int main(void) { work(); return 0; }
"""


def compiled(tmp_path, source=SOURCE):
    """A recording that maps the program, and the addresses of work() and main()."""
    (tmp_path / "app.c").write_text(source)
    run("gcc", "-O2", "-g", "-no-pie", "-fcf-protection=none", "-Wl,--build-id", tmp_path / "app.c",
        "-o", tmp_path / "app")
    rec, at = Recording(), addresses_of(tmp_path / "app")
    rec.mmap(10, 0x401000, 0x1000, tmp_path / "app", offset=0x1000, build_id=build_id_of(tmp_path / "app"))
    return rec, at["work"], at["main"]


@pytest.mark.parametrize("names, kept", [
    ("inner", "inner"), ("main,work", "inner work"), ("main", "inner work main"), ("other", "inner work main main")])
def test_stack_stops_at_a_name(perfsym, tmp_path, names, kept):
    rec, work, main = compiled(tmp_path)
    rec.sample(10, work, [USER, work, main + 1, main + 1])
    lines = script(perfsym, rec, "-F", "ip,sym", "--stop-bt", names)
    assert [line.split()[1] for line in lines if line] == kept.split()


def source_lines(perfsym, rec, *flags):
    return [line for line in script(perfsym, rec, "-F", "+srccode", *flags) if line.startswith("|")]


def test_source_line_is_printed_when_it_changes_for_its_thread(perfsym, tmp_path):
    rec, work, main = compiled(tmp_path)
    for tid, address in (10, work), (10, work), (11, work), (10, 5), (10, main), (11, work), (10, work):
        rec.sample(10, address, [USER, address], tid=tid)
    store, call = "|3        \tv = 1; /* \\x1b */", "|6        " + SOURCE.splitlines()[5]
    assert source_lines(perfsym, rec) == [store, store, call, store]
    os.renames(tmp_path / "app.c", tmp_path / "moved/app.c")
    assert source_lines(perfsym, rec) == []
    assert source_lines(perfsym, rec, "--source-dir", "moved") == [store, store, call, store]


def test_debug_data_leads_to_no_file_that_is_not_source(perfsym, tmp_path):
    (tmp_path / "id_rsa").write_text("DECOY\n" * 9)
    rec, work, _ = compiled(tmp_path, f'#line 1 "{tmp_path}/id_rsa"\n' + SOURCE)
    rec.sample(10, work, [USER, work])
    assert source_lines(perfsym, rec) == [] and "id_rsa:3" in perfsym("script", "-F", "+srcline")
    assert source_lines(perfsym, rec, "-f") == ["|3        DECOY"]
