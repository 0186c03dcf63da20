"""The rarer parts of script's text: the header, other records and hardware details."""
import pytest

from support.perfdata import Recording
from support.recordings import rich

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
