"""-D of script and report, and the records that only --show-*-events print."""
import random
import re

import pytest

from support import kernel
from support.perfdata import BRANCH_COUNTERS, USER, Recording
from support.recordings import rare, rich

ORDERS = pytest.mark.parametrize("big_endian", [False, True], ids=["little", "big"])
PLACE = re.compile(r"^(0|0x[0-9a-f]+)@(\S+) \[(0x[0-9a-f]+)\]: event: (\d+)$", re.M)


def output(perfsym, rec, *arguments, pipe=False):
    rec.write(perfsym.folder / "perf.data", pipe=pipe)
    return perfsym(*arguments)


def meanings(text):
    """What a dump says of each record, from its name on."""
    return [part.partition("]: PERF_RECORD_")[2].strip("\n")
            for part in re.split(r"^\S+@.*: event: \d+$|^Aggregated[\s\S]*", text, flags=re.M)
            if "]: PERF_RECORD_" in part]


def dumped_bytes(text):
    return [bytes.fromhex("".join(re.findall(r"^\.  [0-9a-f]{4}: (.{48})", part, re.M)))
            for part in text.split("raw event:")[1:]]


def test_layout(perfsym):
    rec = Recording()
    rec.event(fields="ip tid time")
    rec.sample(0x41, 0x4142, time=5)
    dump = """
0x108@perf.data [0x20]: event: 9
.
. ... raw event: size 32 bytes
.  0000:  09 00 00 00 02 00 20 00 42 41 00 00 00 00 00 00  ...... .BA......
.  0010:  41 00 00 00 41 00 00 00 05 00 00 00 00 00 00 00  A...A...........

5 0x108 [0x20]: PERF_RECORD_SAMPLE(IP, 0x2): 65/65: 0x4142 period: 1000 addr: 0
 ... thread: :65:65
 ...... dso: <not found>
"""
    assert output(perfsym, rec, "script", "-D") == dump + perfsym("script")
    assert perfsym("script", "-D", "--pid", "1") == dump
    assert perfsym("report", "-D", "-q") == dump + perfsym("report", "--stats")
    assert perfsym("report", "-D").startswith("# To display the perf.data header")


@ORDERS
def test_each_record_is_dumped_once_with_its_place_and_bytes(perfsym, big_endian):
    rec = rich(big_endian=big_endian)
    text, data = output(perfsym, rec, "script", "-D"), rec.file()
    assert sorted(dumped_bytes(text)) == sorted(rec.records)
    assert [data[int(at, 16):][:int(size, 16)] for at, _, size, _ in PLACE.findall(text)] == dumped_bytes(text)
    assert dumped_bytes(perfsym("script", "--dump-unsorted-raw-trace")) == rec.records
    assert dumped_bytes(perfsym("report", "-D", "--disable-order")) == rec.records


@ORDERS
def test_rare_records(perfsym, big_endian):
    assert meanings(output(perfsym, rare(big_endian=big_endian), "report", "-D")) == [
        "ID_INDEX nr: 1\n ... id: 100  idx: 0  cpu: -1  tid: 10",
        "THREAD_MAP nr: 2 threads: 10, 11",
        "CPU_MAP: 0-2,5", "CPU_MAP: 0,2-3", "CPU_MAP: 4-7",
        "EVENT_UPDATE\n... id:    100\n... unit:  msec",
        "EVENT_UPDATE\n... id:    100\n... scale: 0.500000",
        "TIME_CONV\n... Time Shift      31\n... Time Multiplier 7\n... Time Zero       9",
        "BPF_METADATA prog filter\n  entry 0:              version = 1.2",
        "COMM: app:10/10",
        "NAMESPACES 10/10 - nr_namespaces: 5\n"
        "\t\t[0/net: 4/0xf0, 1/uts: 4/0xf0, 2/ipc: 4/0xf0, 3/pid: 4/0xf0, \n\t\t 4/user: 4/0xf0]",
        "CGROUP cgroup: 9 /jobs",
        "KSYMBOL addr f000 len 2 type 1 flags 0x0 name bpf_prog_0_filter",
        "BPF_EVENT type 1, flags 0, id 3",
        "TEXT_POKE f000  old len 1 new len 2\n            Old bytes: 90\n            New bytes: eb 02",
        "AUX offset: 0x10 size: 0x20 flags: 0x5 [TP]",
        "ITRACE_START pid: 10 tid: 11",
        "READ: 10 11 cpu-clock 7\n... time enabled : 8\n... id           : 100",
        "LOST: id:100: lost:2",
        "LOST_SAMPLES: id:100: lost samples :3",
        "THROTTLE: unhandled!"]


@pytest.mark.parametrize("kind, names", [
    ("namespace", ["NAMESPACES"]), ("cgroup", ["CGROUP"]), ("bpf", ["BPF_METADATA", "KSYMBOL", "BPF_EVENT"]),
    ("text-poke", ["KSYMBOL", "TEXT_POKE"])])
def test_each_flag_shows_its_records(perfsym, kind, names):
    text = output(perfsym, rare(), "script", f"--show-{kind}-events", "-F", "comm")
    assert re.findall(r"^(?: +app )?PERF_RECORD_(\w+)", text, re.M) == names


def test_poked_code_is_named(perfsym):
    rec = kernel.recording()
    kernel.cache_kallsyms(perfsym, kernel.image_symbols())
    kernel.sample(rec, kernel.TEXT)
    rec.record(20, rec.pack("QHH", kernel.TEXT + 0x1004, 1, 1) + b"\x90\xcc")
    assert "TEXT_POKE ffffffff81001004 vfs_read+0x4 old len 1 new len 1\n" in output(
        perfsym, rec, "script", "--show-text-poke-events", "-F", "tid")


@ORDERS
def test_fields_of_a_sample(perfsym, big_endian):
    rec = Recording(big_endian=big_endian)
    rec.event(regs_user=[7], regs_intr=[0], stack_user=16, branch_sample_type=BRANCH_COUNTERS,
              read_format="time_enabled id lost", fields=(
                  "ip tid time addr read callchain branch_stack regs_user stack_user weight_struct data_src "
                  "transaction regs_intr phys_addr data_page_size code_page_size"))
    rec.sample(10, 0x40, [USER, 0x40], addr=8, read=6, branch_stack=[(1, 2, {"mispredicted": 1, "cycles": 7})],
               regs_user={7: 0x70}, regs_intr={0: 1}, stack_user=bytes(8), weight_struct=3 | 4 << 32 | 5 << 48,
               data_src=0x42, transaction=0x1f, phys_addr=0x99, data_page_size=2 << 20, code_page_size=4096)
    assert meanings(output(perfsym, rec, "report", "-D"))[0].splitlines()[:-2] == [
        "SAMPLE(IP, 0x2): 10/10: 0x40 period: 1000 addr: 0x8",
        "... FP chain: nr:2", ".....  0: fffffffffffffe00 (PERF_CONTEXT_USER)", ".....  1: 0000000000000040",
        "... branch stack: nr:1", ".....  0: 0000000000000001 -> 0000000000000002 7 cycles M    0  ",
        "... branch stack counters: nr:1 (counter width: 0 max counter nr:0)", ".....  0: 0000000000000000",
        "... user regs: mask 0x80 ABI 64-bit", ".... SP    0x0000000000000070",
        "... intr regs: mask 0x1 ABI 64-bit", ".... AX    0x0000000000000001",
        "... ustack: size 8, offset 0x98", "... weight: 3,0x4,0x5", " . data_src: 0x42", " .. phys_addr: 0x99",
        " .. data page size: 2M", " .. code page size: 4K", "... transaction: 1f",
        "... sample_read:", "...... time enabled 0000000000000001",
        "..... id 0000000000000064, value 0000000000000006, lost 0"]


def test_script_prints_a_group_once_its_deferred_frames_have_come(perfsym):
    def owners(command):
        said = meanings(output(perfsym, rich(), command, "-D"))
        (sample,), (frames,) = ([text for text in said if mark in text] for mark in ("(deferred)", "DEFERRED(IP"))
        return sample.count("... thread:"), frames.count("... thread:")
    assert (owners("script"), owners("report")) == ((0, 2), (2, 0))


def unsorted():
    rec = Recording()
    rec.event(fields="ip tid time")
    for times in [3, 1], [4, 2, 6], [5]:
        for time in times:
            rec.sample(1, time, time=time)
        rec.round()
    return rec


def test_records_of_perf_come_as_they_are_read_and_the_kernels_in_order_of_time(perfsym):
    text = output(perfsym, unsorted(), "report", "-D")
    assert "".join(re.findall(r"^(\d) \S+ \S+ PERF_RECORD", text, re.M)) == "001230456"


def test_rounds_are_shown_in_the_order_of_the_file(perfsym):
    text = output(perfsym, unsorted(), "script", "--show-round-events", "-F", "ip")
    assert text.replace("PERF_RECORD_FINISHED_ROUND", "|").split() == list("31|426|5|")


def test_pipe(perfsym):
    rec = unsorted()
    text, data = output(perfsym, rec, "script", "-D", pipe=True), rec.pipe()[16:]
    places = PLACE.findall(text)
    assert {name for _, name, _, _ in places} == {"pipe"}
    assert [data[int(at, 16):][:int(size, 16)] for at, _, size, _ in places] == dumped_bytes(text)
    assert "\n-1 -1 0 [0x98]: PERF_RECORD_ATTR, type = 1 (PERF_TYPE_SOFTWARE), size = 136," in text
    assert "PERF_RECORD_FEATURE, # os release : 6.1.0-test\n" in text


def test_inflated_records_are_placed_at_their_compressed_one(perfsym):
    rec = unsorted()
    records = list(rec.records)
    rec.compress(piece=64)
    text, data = output(perfsym, rec, "script", "--dump-unsorted-raw-trace"), rec.file()
    offsets = {int(at, 16) for at, _, _, _ in PLACE.findall(text)}
    assert dumped_bytes(text) == records and len(offsets) > 1 and {data[at] for at in offsets} == {83}


def test_folder(perfsym, tmp_path):
    rec = unsorted()
    records = rec.take()
    rec.write_directory(tmp_path / "perf.data", [records[:2], records[3:6]])
    assert [(at, name[-1]) for at, name, _, _ in PLACE.findall(perfsym("script", "-D"))] == [
        ("0x20", "0"), ("0x20", "1"), ("0", "0"), ("0", "1"), ("0x40", "1")]


def test_a_dump_of_many_blocks_holds_the_usual_text_for_any_jobs(perfsym):
    rec, rng = Recording(), random.Random(1)
    rec.event(fields="ip tid time")
    for number in range(20000):
        rec.sample(1, number, time=1 + number + rng.randrange(500))
        if number % 1000 == 0:
            rec.round()
    usual = output(perfsym, rec, "script", "-F", "ip")
    text = perfsym("script", "-D", "-F", "ip", "--jobs", "4")
    assert re.findall(r"^ +[0-9a-f]+$", text, re.M) == usual.splitlines()
    assert text == perfsym("script", "-D", "-F", "ip", "--jobs", "1")


def test_damaged_and_unknown_records_are_dumped_too(perfsym):
    rec = Recording()
    rec.comm(10, "a\x1bb")
    rec.raw(9, bytes(8))
    rec.raw(9, rec.words([1, 2, 2 * 10**9, 4, 1000]))
    rec.raw(200, bytes(8))
    assert sorted(meanings(output(perfsym, rec, "report", "-D"))) == [
        "COMM: a\\x1bb:10/10", "SAMPLE: damaged", "SAMPLE: unhandled!", "UNKNOWN: unhandled!"]
