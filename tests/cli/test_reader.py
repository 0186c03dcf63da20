"""perf.data in all its forms, seen through `script` and `report --stats`."""
import os
import random
import subprocess
import threading

import pytest

from support import PROGRAM, SANITIZED
from support.perfdata import (BRANCH_COUNTERS, BRANCH_HW_INDEX, FIELDS, KERNEL, USER, USER_DEFERRED,
                              Recording)
from support.recordings import trace_format


@pytest.fixture(params=[("x86_64", False, 8), ("i686", False, 4), ("s390x", True, 8), ("ppc", True, 4)],
                ids=lambda target: target[0])
def rec(request):
    return Recording(*request.param)


def rows(perfsym, rec, fields, *flags):
    """The words of each line, which must be the same from a file and from a pipe."""
    rec.write(perfsym.folder / "perf.data")
    text = perfsym("script", "-F", fields, *flags)
    assert perfsym("script", "-F", fields, *flags, "-i", "-", stdin=rec.pipe()) == text
    return [line.split() for line in text.splitlines() if line.strip()]


def addresses(perfsym, *flags, **options):
    return [int(word, 16) for word in perfsym("script", "-G", "-F", "ip", *flags, **options).split()]


def test_every_sample_field(perfsym, rec):
    rec.event(fields=" ".join(set(FIELDS) - {"weight"}), read_format="time_enabled id lost", regs_user=[0, 2],
              regs_intr=[1], stack_user=16, branch_sample_type=BRANCH_HW_INDEX | BRANCH_COUNTERS)
    rec.sample(10, 0x1234, [USER, 0x1234], tid=11, time=5_000_001_000, cpu=3, addr=0xabc, read=77, raw=b"xyz",
               branch_stack=[(1, 2, {"predicted": 1, "cycles": 300, "type": 6, "speculation": 3})],
               regs_user={0: 7, 2: 8}, regs_intr={1: 9}, stack_user=b"12345678", abi=2, phys_addr=0xdef,
               weight_struct=6 << 48 | 5 << 32 | 4, data_page_size=4096, code_page_size=2 << 20, aux=b"a")
    [row] = rows(perfsym, rec, "pid,tid,cpu,time,period,addr,weight,ins_lat,retire_lat,ip,iregs,uregs,"
                 "brstack,phys_addr,data_page_size,code_page_size", "-G")
    assert [word.partition(":0x")[2] or word for word in row] == [
        "10/11", "[003]", "5.000001:", "77", "abc", "4", "5", "6", "1234", "ABI:2", "9", "ABI:2", "7", "8",
        "0x1/0x2/P/-/-/300/RET/SPEC_CORRECT_PATH", "def", "4K", "2M"]


def test_events_with_different_layouts(perfsym, rec):
    short = rec.event("short", fields="identifier ip tid time", ids=[5, 6])
    long = rec.event("long", fields="identifier ip tid time addr stream_id cpu period")
    rec.sample(1, 0xa, event=short, id=6, time=30)
    rec.comm(1, "app", event=long, time=20)
    rec.sample(1, 0xb, event=long, period=7, time=10)
    assert rows(perfsym, rec, "comm,period,event,ip") == [[":1", "7", "long:", "b"],
                                                          ["app", "1000", "short:", "a"]]


@pytest.mark.parametrize("attr_size", [64, 80, 144, 200])
def test_other_versions_of_the_format(perfsym, attr_size):
    rec = Recording(attr_size=attr_size)
    rec.event("clock")
    rec.features.update({40: b"a future feature", 200: b"another"})
    rec.sample(1, 0xa)
    for kind in 40, 84, 100, 1000:
        rec.raw(kind, bytes(24))
    rec.sample(1, 0xb)
    assert rows(perfsym, rec, "event,ip") == [["clock:", "a"], ["clock:", "b"]]
    assert perfsym.run("script", "-F", "event").stderr == ""


def test_first_magic_number(perfsym, rec):
    rec.sample(1, 0xa)
    (perfsym.folder / "perf.data").write_bytes(b"PERFFILE" + rec.file()[8:])
    assert addresses(perfsym) == [0xa]


def test_aux_trace_is_skipped_with_one_notice(perfsym, rec):
    for number in 1, 2:
        rec.sample(1, number)
        decoy = rec.records[-1] * 30000
        rec.records.append(rec.frame(71, rec.words([len(decoy), 0, 0, 0, 0])) + decoy)
    assert rows(perfsym, rec, "ip", "-G") == [["1"], ["2"]]
    assert perfsym.run("script").stderr.count("AUX trace") == 1


def perf_order(stream):
    """The plain counterpart of the reader's merge. An item is (time, value), or None for a round."""
    result, queue, limit = [], [], 0
    for item in stream:
        if item and item[0] in (0, 2**64 - 1):
            result.append(item)
        elif item:
            queue.append(item)
        elif queue:
            queue.sort(key=lambda entry: entry[0])
            result += [entry for entry in queue if entry[0] <= limit]
            queue, limit = [entry for entry in queue if entry[0] > limit], queue[-1][0]
    return [value for _, value in result + sorted(queue, key=lambda entry: entry[0])]


@pytest.mark.parametrize("seed", range(4))
def test_order_is_perfs(perfsym, seed):
    generator, rec, stream = random.Random(seed), Recording(), []
    for number in range(3000):
        if generator.random() < 0.05:
            rec.round()
            stream.append(None)
            continue
        usual = 1 + number // 5 + generator.randrange(4**seed)
        [time] = generator.choices([0, 2**64 - 1, usual], [1, 1, 50])
        rec.sample(1, number, time=time)
        stream.append((time, number))
    assert [int(ip, 16) for ip, in rows(perfsym, rec, "ip", "-G")] == perf_order(stream)


def test_file_without_times_in_other_records_keeps_its_order(perfsym):
    rec = Recording()
    rec.event(flags="")
    rec.sample(1, 1, time=9)
    rec.sample(1, 2, time=8)
    rec.write(perfsym.folder / "perf.data")
    assert addresses(perfsym) == [1, 2]


@pytest.mark.parametrize("kind", [81, 83])
def test_records_straddle_compressed_ones(perfsym, rec, kind):
    for number in range(200):
        rec.sample(1, number, [0] * 1000)
    rec.compress(kind, piece=50001)
    assert [int(ip, 16) for ip, in rows(perfsym, rec, "ip", "-G")] == list(range(200))


@pytest.mark.parametrize("compress", [False, True])
def test_directory_is_merged_although_its_files_are_not_sorted(perfsym, rec, compress):
    threads = []
    for thread in range(3):
        # Each serves two CPUs, and writes more than a block of one before it turns to the other.
        for cpu in 2 * thread, 2 * thread + 1:
            for time in range(1 + cpu, 241, 6):
                rec.sample(1, time, [0] * 4000, time=time)
        if compress:
            rec.compress(piece=60000)
        threads.append(rec.take())
    rec.write_directory(perfsym.folder / "perf.data", threads + [[]])
    assert addresses(perfsym) == list(range(1, 241))
    assert "give its folder" in perfsym.run("script", "-i", "perf.data/data").stderr


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_ways_to_hand_over_a_recording(perfsym, form):
    rec = Recording()
    rec.sample(1, 0xa)
    data, stored, fifo = getattr(rec, form)(), perfsym.folder / "stored", perfsym.folder / "fifo"
    stored.write_bytes(data)
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[data], daemon=True).start()
    assert addresses(perfsym, "-i", fifo) == addresses(perfsym, "-i", stored) == [0xa]
    assert addresses(perfsym, "-i", "-", stdin=data) == [0xa]
    with stored.open() as stdin:
        assert subprocess.check_output([PROGRAM, "script", "-G", "-F", "ip", "-i", "-"], stdin=stdin,
                                       env=perfsym.env).split() == [b"a"]


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would be measured")
@pytest.mark.parametrize("form", ["file", "pipe", "directory"])
def test_memory_does_not_follow_the_size(perfsym, form):
    rec, path = Recording(), perfsym.folder / "perf.data"
    rec.event(fields="ip tid time raw")
    for _ in range(1500):
        rec.sample(1, 1, raw=bytes(50000))
        if form != "directory":
            rec.round()
    if form == "directory":
        records = rec.take()
        rec.write_directory(path, [records[::2], records[1::2]])
    else:
        rec.write(path, pipe=form == "pipe")
    source = "cat perf.data |" if form == "pipe" else ""
    command = f'{source} /usr/bin/time -o peak -f %M "$0" report --stats -i {"-" if source else "perf.data"}'
    text = subprocess.check_output(["sh", "-c", command, PROGRAM], cwd=perfsym.folder, env=perfsym.env)
    assert b"SAMPLE events:       1500" in text
    assert int((perfsym.folder / "peak").read_text()) < 40_000


def test_group_gives_a_sample_for_each_count_that_rose(perfsym, rec):
    fields = "identifier ip tid time read"
    leader = rec.event("leader", fields=fields + " cpu", read_format="group id lost time_running")
    member = rec.event("member", fields=fields)
    for counts in (10, 5), (30, 5), (30, 12):
        rec.sample(1, 0xa, read=dict(zip((leader, member), counts)))
    assert rows(perfsym, rec, "period,event") == [["10", "leader:"], ["5", "member:"], ["20", "leader:"],
                                                  ["7", "member:"]]


def test_inherited_counter_counts_for_each_thread(perfsym, rec):
    rec.event(fields="ip tid time read", read_format="id", flags="sample_id_all inherit")
    for tid, count in (1, 10), (2, 3), (1, 15):
        rec.sample(tid, 0xa, read=count)
    assert rows(perfsym, rec, "period") == [["10"], ["3"], ["5"]]


def chains(perfsym, rec):
    rec.write(perfsym.folder / "perf.data")
    return [block.split() for block in perfsym("script", "-F", "tid,weight,ip").split("\n\n") if block]


def test_deferred_chains(perfsym, rec):
    rec.event(fields="ip tid time callchain weight", flags="sample_id_all defer_callchain")
    for tid, ip, cookie in (1, 0xa, 7), (3, 0xe, 1), (2, 0xb, 8), (1, 0xc, 7), (1, 0xd, 6):
        rec.sample(tid, ip, [KERNEL, ip, USER_DEFERRED, cookie], weight=5)
    rec.sample(2, 0xf, [USER, 0xf], weight=5)
    rec.deferred(1, 7, [0x100, 0x200])
    assert chains(perfsym, rec) == [
        ["2", "5", "f"], ["1", "5", "a", "100", "200"], ["1", "5", "c", "100", "200"], ["1", "5", "d"],
        ["3", "5", "e"], ["2", "5", "b"]]


def test_off_cpu_sample_is_its_payload(perfsym, rec):
    rec.event("offcpu-time", config=10, fields="ip tid time period raw")
    rec.comm(7, "sleeper", tid=8)
    rec.sample(1, 0xbad, raw=rec.words([7 << 32 | 8, 5000, 3, USER, 0xa, 0xb, 0]))
    assert rows(perfsym, rec, "comm,pid,tid,period,ip") == [["sleeper", "7/8", "5000"], ["a"], ["b"]]


def test_names_of_events_that_were_recorded_without_one(perfsym, rec):
    names = {
        "cycles:upp": dict(type=0, flags="exclude_kernel exclude_hv precise_ip_high"),
        "page-faults:H": dict(config=2, flags="exclude_guest"),
        "LLC-store-misses": dict(type=3, config=0x10102),
        "raw 0x1a8": dict(type=4, config=0x1a8),
        "mem:0x1000:rw": dict(type=5, bp_type=3, config1=0x1000),
        "sched:wake": dict(type=2, config=9),
        "unknown tracepoint id=0xa": dict(type=2, config=10),
    }
    if rec.big_endian:  # the two bits of precise_ip are one field
        names["cycles:upp"]["flags"] = "exclude_kernel exclude_hv precise_ip_low"
    rec.tracing_data({"sched": [trace_format("wake", 9, [], '""')]})
    for event in [rec.event(None, fields="identifier ip", **options) for options in names.values()]:
        rec.sample(1, 1, event=event)
    assert [" ".join(row) for row in rows(perfsym, rec, "event")] == [name + ":" for name in names]


def test_architecture_from_the_elf_machine_number(perfsym):
    rec = Recording(arch=None)
    rec.features["e_machine"] = rec.pack("II", 183, 0)
    rec.event(fields="ip tid regs_intr", regs_intr=[30])
    rec.sample(1, 1, regs_intr={30: 5})
    assert rows(perfsym, rec, "iregs") == [["ABI:2", "lr:0x5"]]


def test_stats(perfsym, rec):
    first, second, _ = (rec.event(name, fields="identifier ip tid time") for name in ("a", "b", "idle"))
    rec.comm(1, "app")
    for event in first, second, first:
        rec.sample(1, 1, event=event)
    rec.lost_samples(9, event=second)
    rec.write(perfsym.folder / "perf.data")
    assert perfsym("report", "--stats") == """
Aggregated stats:
               TOTAL events:          5
                COMM events:          1  (20.0%)
              SAMPLE events:          3  (60.0%)
        LOST_SAMPLES events:          1  (20.0%)
a stats:
              SAMPLE events:          2
b stats:
              SAMPLE events:          1
        LOST_SAMPLES events:          9
"""
