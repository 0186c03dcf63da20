"""The rarer parts of script's text: the header, other records, hardware details and tracepoints."""
import pytest

from support.perfdata import Recording
from support.recordings import rich, trace_format
from support.toolchain import run

TARGETS = [dict(), dict(word_size=4), dict(big_endian=True), dict(big_endian=True, word_size=4)]


def script(perfsym, rec, *flags):
    rec.write(perfsym.folder / "perf.data")
    return perfsym("script", *flags).splitlines()


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_header(perfsym, target):
    rec = rich(hostname="a\x1bb", **target)
    rec.features.update(
        nrcpus=rec.pack("II", 4, 2), sample_time=rec.words([10**9, 1_500_000_000]),
        pmu_mappings=rec.pack("II", 1, 4) + rec.string("cpu"), cln_size=rec.pack("I", 64),
        numa_topology=rec.pack("IIQQ", 1, 0, 8, 4) + rec.string("0-3"))
    lines = script(perfsym, rec, "--header-only")
    assert lines[0] == "# ========" and lines[-2:] == ["# ========", "#"]
    for line in (
            "hostname : a\\x1bb", "os release : 6.1.0-test", "nrcpus online : 2", "nrcpus avail : 4",
            "cmdline : perf record ", "NUMA_TOPOLOGY info available, use -I to display",
            "pmu mappings: cpu = 4", "group: {cycles,instructions}", "sample duration :    500.000 ms",
            "bpf_prog_info 3: bpf_prog_0000000000000000_filter addr 0xf000 size 2", "cacheline size: 64",
            "event : name = cycles, , id = { 100 }, type = 1 (PERF_TYPE_SOFTWARE), size = 136, config = 0 "
            "(PERF_COUNT_SW_CPU_CLOCK), { sample_period, sample_freq } = 1000, sample_type = IP|TID|TIME|"
            "READ|CALLCHAIN|CPU|PERIOD|IDENTIFIER, read_format = ID|GROUP, sample_id_all = 1, "
            "defer_callchain = 1"):
        assert "# " + line in lines
    assert "# node0 cpu list : 0-3" in script(perfsym, rec, "--header-only", "-I")


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_other_records(perfsym, target):
    rec = Recording(**target)
    rec.kernel_mmap(0x8000, 0x100)
    rec.comm(10, "app", tid=11, exec=True)
    rec.mmap(10, 0x4000, 0x1000, "/a", build_id="ab" * 8)
    rec.mmap(10, 0x5000, 0x1000, "/b\n", offset=0x10, inode=7, device=(8, 1), prot="rw-", flags=1)
    rec.fork(12, 10)
    rec.switch(10, out=True, preempt=True)
    rec.switch(10, other=(1, 2))
    rec.lost(5)
    rec.exit(12)
    lines = script(perfsym, rec, *(f"--show-{kind}-events" for kind in ("mmap", "task", "switch", "lost")))
    assert [line.partition("PERF_RECORD_")[2] for line in lines] == [
        "MMAP -1/0: [0x8000(0x100) @ 0x8000]: x [kernel.kallsyms]_text",
        "COMM exec: app:10/11",
        "MMAP2 10/10: [0x4000(0x1000) @ 0 <abababababababab>]: r-xp /a",
        "MMAP2 10/10: [0x5000(0x1000) @ 0x10 08:01 7 0]: rw-s /b\\x0a",
        "FORK(12:12):(10:10)",
        "SWITCH OUT preempt",
        "SWITCH_CPU_WIDE IN           prev pid/tid:     1/2    ",
        "LOST lost 5",
        "EXIT(12:12):(1:1)"]


def test_data_sources(perfsym):
    rec = Recording()
    rec.event(fields="ip tid addr data_src")
    for value in 0x1e05080021, 0x68100142, 0x123a42800084:
        rec.sample(1, 1, data_src=value)
    assert script(perfsym, rec, "-F", "data_src") == [
        "      1e05080021 |OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A",
        "        68100142 |OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A",
        "    123a42800084 |OP STORE|LVL Remote node, same socket RAM miss|SNP HitM|TLB L2|LCK Yes|BLK  Data"]


def test_registers_and_branches(perfsym):
    rec = Recording()
    rec.event(fields="ip tid time branch_stack regs_intr", regs_intr=[0, 8])
    rec.mmap(1, 0x4000, 0x1000, "/missing", offset=0x1000)
    rec.sample(1, 1, regs_intr={0: 1, 8: 0xab}, branch_stack=[
        (0x4010, 0x9000, {"mispredicted": 1, "aborted": 1, "type": 15, "new_type": 1})])
    assert script(perfsym, rec, "-F", "iregs") == [" ABI:2    AX:0x1    IP:0xab "]
    assert script(perfsym, rec, "-F", "brstack,dsoff") == [
        " 0x4010 (/missing+0x1010)/0x9000 ([unknown])/M/-/A/0/FAULT_DATA/- "]
    assert script(perfsym, rec, "-F", "brstacksym") == ["[unknown]/[unknown]/M/-/A/0/FAULT_DATA/- "]


FIELDS = [("__data_loc char[] path", 8, 4), ("u32 count", 12, 4), ("u32 site", 16, 4)]


def traced(printing, place=3 << 16 | 20, count=2, size=None, **target):
    rec = Recording(**target)
    rec.event("test:open", type=2, config=7, fields="ip tid time raw")
    rec.tracing_data({"test": [trace_format("open", 7, FIELDS, printing)]})
    rec.kernel_mmap(0x80000000, 0x1000)
    rec.sample(1, 1, raw=(rec.pack("HxxiIII", 7, 1, place, count, 0x80000110) + b"\x1ba\0")[:size])
    return rec


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_tracepoint(perfsym, target):
    rec = traced('"path=%s half=%u %s at %pS", __get_str(path), 8 / REC->count, '
                 '__print_symbolic(REC->count, { 1, "ONE" }, { 2, "TWO" }), (void *)REC->site', **target)
    (perfsym.folder / "kallsyms").write_text("80000000 T _text\n80000100 T do_open\n80000200 T _etext\n")
    assert script(perfsym, rec, "-F", "trace", "--kallsyms", "kallsyms") == [
        "path=\\x1ba half=4 TWO at do_open+0x10"]


@pytest.mark.parametrize("damage", [dict(size=12), dict(place=3 << 16 | 60000), dict(place=999 << 16 | 20)],
                         ids=str)
def test_damaged_payload(perfsym, damage):
    assert script(perfsym, traced('"%s", __get_str(path)', **damage), "-F", "trace") == ["[damaged payload]"]


@pytest.mark.parametrize("printing, count", [
    ('"%d", 8 / REC->count', 0), ('"%d", 8 % REC->count', 0), ('"%*d", REC->count, 1', 2**31 - 1),
    ('"%s", __print_hex(REC->site, REC->count)', 2**31 - 1), ('"%999999999d", 1', 0), ('"%d %s"', 0),
    ('"%d", REC->site[REC->count]', 2**30), ('"%d", ' + "(" * 50000, 0), ('"%d", REC->count ?', 0),
    ('"%s", __print_flags(REC->missing, "|", { 1, "A" })', 0),
    ('"%d", REC->count ? 8 / REC->count : REC->site[1]', 0), ('"%d", a % b', 0),
    ('"%d", ' + "(u8)" * 2000 + "1", 0), ('"%d", ' + "1 ? 1 : " * 2000 + "1", 0),
], ids=range(14))
def test_print_format_that_cannot_be_followed_lists_the_fields(perfsym, printing, count):
    [line] = script(perfsym, traced(printing, count=count), "-F", "trace")
    assert line.startswith("[FAILED TO PARSE]") and f" count={count} " in line


FORK_WATCHER = r"""
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

static void tell(void)
{
    struct stat tasks;
    if (stat("/proc/self/task", &tasks) == 0)
        fprintf(stderr, "forks with %d thread(s)\n", (int)tasks.st_nlink - 2);
}

__attribute__((constructor)) static void watch(void) { pthread_atfork(tell, NULL, NULL); }
"""


@pytest.mark.parametrize("command", ["script -F trace", "script --json", "report --sort trace"])
def test_print_format_is_tried_before_other_threads_can_hold_a_lock(perfsym, command):
    rec = traced('"%d", 8 / REC->count')
    for _ in range(20000):
        rec.sample(1, 1, raw=rec.pack("HxxiIII", 7, 1, 20, 2, 0))
    rec.write(perfsym.folder / "perf.data")
    watcher = perfsym.folder / "watcher.so"
    run("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", watcher, input=FORK_WATCHER)
    done = perfsym.run(*command.split(), "--jobs", 8, env={"LD_PRELOAD": str(watcher)})
    assert [line for line in done.stderr.splitlines() if "forks" in line] == ["forks with 1 thread(s)"]
